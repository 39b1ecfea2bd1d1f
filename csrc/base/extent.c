#include "base/extent.h"

Extent make_rectangle_extent(size_t start, const size_t region[3], size_t row_pitch, size_t slice_pitch) {
  size_t size = (region[2] - 1) * slice_pitch + (region[1] - 1) * row_pitch + region[0];
  if (size == region[0] * region[1] * region[2]) return make_contiguous_extent(start, size);
  return (Extent){{start, start + size}, region[0], region[1], row_pitch, slice_pitch};
}

size_t extent_count_rows(const Extent *extent) {
  if (!extent->width) return 1;
  size_t last_byte = extent->bounds.end - 1 - extent->bounds.start;
  return (last_byte / extent->slice_pitch + 1) * extent->rows;
}

Range extent_get_row(const Extent *extent, size_t row) {
  if (!extent->width) return extent->bounds;
  size_t start =
      extent->bounds.start + row / extent->rows * extent->slice_pitch + row % extent->rows * extent->row_pitch;
  return (Range){start, start + extent->width};
}

bool extent_overlaps_range(const Extent *extent, Range range) {
  if (!ranges_overlap(extent->bounds, range)) return false;
  if (!extent->width || range.start <= extent->bounds.start) return true;
  /* Only the last row that starts at or before `range`, or the next row, can be the first to overlap it. */
  size_t offset = range.start - extent->bounds.start;
  size_t in_slice = min_size(offset % extent->slice_pitch / extent->row_pitch, extent->rows - 1);
  size_t row = offset / extent->slice_pitch * extent->rows + in_slice;
  return ranges_overlap(extent_get_row(extent, row), range) ||
         (row + 1 < extent_count_rows(extent) && ranges_overlap(extent_get_row(extent, row + 1), range));
}

bool extents_overlap(const Extent *a, const Extent *b) {
  if (!ranges_overlap(a->bounds, b->bounds)) return false;
  size_t rows = extent_count_rows(a);
  if (rows > extent_count_rows(b)) return extents_overlap(b, a);
  for (size_t row = 0; row < rows; row++)
    if (extent_overlaps_range(b, extent_get_row(a, row))) return true;
  return false;
}

bool extent_contains(const Extent *outer, const Extent *inner) {
  return outer->width ? extents_equal(outer, inner) : range_contains(outer->bounds, inner->bounds);
}
