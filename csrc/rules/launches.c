#include "rules/launches.h"

uint64_t count_work_items(const WorkRange *range) {
  uint64_t items = 1;
  for (size_t i = 0; i < range->dimensions; i++)
    if (__builtin_mul_overflow(items, range->global[i], &items)) items = UINT64_MAX;
  return items;
}

[[nodiscard]] static bool check_work_group(const WorkRange *range, const size_t required[3], const Device *device,
                                           ValidationError *error) {
  for (size_t i = 0; i < 3; i++) {
    bool is_used = i < range->dimensions;
    size_t width = is_used ? range->group[i] : 1;
    if (required[0] && width != required[i])
      return set_validation_error(
          error, CL_INVALID_WORK_GROUP_SIZE,
          FORMAT("the kernel requires groups of %zu x %zu x %zu", required[0], required[1], required[2]),
          "launch it with that group, in as many dimensions");
    if (is_used && width > device->max_items[i])
      return set_validation_error(error, CL_INVALID_WORK_ITEM_SIZE,
                                  FORMAT("the group size is %zu in dimension %zu", width, i + 1),
                                  FORMAT("the device's maximum is %zu", device->max_items[i]));
    /* Where groups need not divide the range, it also depends on the build options, so the driver decides. */
    if (is_used && (!width || (range->global[i] % width && !device->non_uniform_groups)))
      return set_validation_error(error, CL_INVALID_WORK_GROUP_SIZE,
                                  FORMAT("groups of %zu do not divide a range of %zu", width, range->global[i]),
                                  "round the range up, or leave the group to the driver");
  }
  return true;
}

bool check_work_range(const WorkRange *range, const size_t required[3], const Device *device, ValidationError *error) {
  if (range->dimensions < 1 || range->dimensions > 3)
    return set_validation_error(error, CL_INVALID_WORK_DIMENSION,
                                FORMAT("the range has %zu dimensions", range->dimensions), "expected 1, 2 or 3");
  for (size_t i = 0; range->has_offset && i < range->dimensions; i++)
    if (!is_within_bounds(range->offset[i], range->global[i], SIZE_MAX))
      return set_validation_error(error, CL_INVALID_GLOBAL_OFFSET, "the offset and the range overflow",
                                  "reduce the offset");
  return !range->has_group || check_work_group(range, required, device, error);
}
