#include "rules/ranges.h"

size_t layout_get_offset(const Layout *layout, const size_t position[3]) {
  const size_t pitches[3] = {1, layout->row_pitch, layout->slice_pitch};
  size_t offset = 0;
  for (size_t i = 0; i < 3; i++)
    offset = multiply_add(position[i], pitches[i], multiply_add(layout->origin[i], pitches[i], offset));
  return offset;
}

Layout layout_normalize_origin(const Layout *layout, size_t offset) {
  size_t in_slice = offset % layout->slice_pitch;
  return (Layout){{in_slice % layout->row_pitch, in_slice / layout->row_pitch, offset / layout->slice_pitch},
                  layout->row_pitch,
                  layout->slice_pitch};
}

bool check_allocation_size(uint64_t size, const Device *device, ValidationError *error) {
  if (size > 0 && size <= device->max_allocation && size <= SIZE_MAX) return true;
  return set_validation_error(
      error, CL_INVALID_BUFFER_SIZE, FORMAT("the size is %s", format_size(size).text),
      FORMAT("expected 1 byte up to the device's limit of %s", format_size(device->max_allocation).text));
}

bool check_range(size_t offset, size_t size, size_t limit, const Label *label, ValidationError *error) {
  if (is_within_bounds(offset, size, limit)) return true;
  return set_validation_error(
      error, CL_INVALID_VALUE,
      FORMAT("%zu bytes at offset %zu exceed the %zu bytes of %s", size, offset, limit, format_label(label).text),
      "offsets and sizes are bytes, from 0");
}

bool check_region(const size_t region[3], ValidationError *error) {
  if (region[0] && region[1] && region[2]) return true;
  return set_validation_error(
      error, CL_INVALID_VALUE, "the region is missing or has a zero dimension",
      select_by_language("pass region = {bytes, rows, slices}", "pass 1 for each unused dimension"));
}

bool check_pitches(Layout *layout, const size_t region[3], bool needs_whole_rows, const char *side,
                   ValidationError *error) {
  if (!layout->row_pitch) layout->row_pitch = region[0];
  if (layout->row_pitch < region[0])
    return set_validation_error(
        error, CL_INVALID_VALUE,
        FORMAT("the %s's row pitch of %zu is below the region's width", side, layout->row_pitch),
        FORMAT("expected at least %zu", region[0]));
  size_t min_slice_pitch = multiply_add(region[1], layout->row_pitch, 0);
  if (!layout->slice_pitch) layout->slice_pitch = min_slice_pitch;
  else if (layout->slice_pitch < min_slice_pitch || (needs_whole_rows && layout->slice_pitch % layout->row_pitch))
    return set_validation_error(
        error, CL_INVALID_VALUE, FORMAT("the %s's slice pitch is %zu", side, layout->slice_pitch),
        FORMAT("expected %sat least %zu", needs_whole_rows ? "a multiple of its row pitch that is " : "",
               min_slice_pitch));
  return true;
}

bool check_rectangle(const Layout *layout, const size_t region[3], size_t limit, const char *side, Extent *bytes,
                     ValidationError *error) {
  size_t end = layout_get_offset(layout, (size_t[]){region[0], region[1] - 1, region[2] - 1});
  if (end > limit || end == SIZE_MAX)
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("the rectangle exceeds the %zu bytes of the %s", limit, side),
                                "widths and pitches are bytes");
  *bytes =
      make_rectangle_extent(layout_get_offset(layout, (size_t[3]){}), region, layout->row_pitch, layout->slice_pitch);
  return true;
}

bool check_pattern(size_t pattern_size, size_t start, size_t size, ValidationError *error) {
  if (pattern_size == 0 || pattern_size > MAX_PATTERN_SIZE || (pattern_size & (pattern_size - 1)))
    return set_validation_error(error, CL_INVALID_VALUE, FORMAT("the pattern has %zu bytes", pattern_size),
                                FORMAT("expected a power of two up to %d", MAX_PATTERN_SIZE));
  if (((start | size) & (pattern_size - 1)) == 0) return true;
  return set_validation_error(
      error, CL_INVALID_VALUE,
      FORMAT("the start and the size of %zu bytes are not both multiples of the pattern size, %zu", size, pattern_size),
      "align both to the pattern size");
}

bool check_sub_buffer_origin(size_t origin, const Device *device, ValidationError *error) {
  if (origin % device->alignment == 0) return true;
  return set_validation_error(
      error, CL_MISALIGNED_SUB_BUFFER_OFFSET, FORMAT("the sub-buffer starts at byte %zu", origin),
      FORMAT("on %s it must start at a multiple of %zu (%s)", device->name, device->alignment,
             select_by_language("device.alignment", "CL_DEVICE_MEM_BASE_ADDR_ALIGN, which counts bits")));
}

bool check_sub_buffer_range(cl_buffer_region range, size_t parent_size, const Device *device, ValidationError *error) {
  if (range.size == 0) return check_allocation_size(0, device, error);
  if (!is_within_bounds(range.origin, range.size, parent_size))
    return set_validation_error(
        error, CL_INVALID_VALUE,
        FORMAT("%zu bytes at offset %zu exceed the parent's %zu bytes", range.size, range.origin, parent_size),
        "reduce the offset or the size");
  return check_sub_buffer_origin(range.origin, device, error);
}
