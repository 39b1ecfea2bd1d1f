/* The exact bytes that a command accesses: a contiguous range, or the rows of a rectangle. */
#ifndef CLBUF_BASE_EXTENT_H
#define CLBUF_BASE_EXTENT_H

#include "base/base.h"

/* From `start` up to, but not including, `end`. */
typedef struct {
  size_t start, end;
} Range;

#define FULL_RANGE ((Range){0, SIZE_MAX})

static inline Range intersect_ranges(Range a, Range b) {
  return (Range){max_size(a.start, b.start), min_size(a.end, b.end)};
}
static inline bool ranges_overlap(Range a, Range b) { return max_size(a.start, b.start) < min_size(a.end, b.end); }

static inline bool range_contains(Range outer, Range inner) {
  return outer.start <= inner.start && inner.end <= outer.end;
}

typedef struct {
  Range bounds;
  /* All zero for a contiguous range. Rows never overlap, and their addresses increase with their indexes. */
  size_t width, rows, row_pitch, slice_pitch;
} Extent;

static inline Extent make_contiguous_extent(size_t start, size_t size) {
  return (Extent){.bounds = {start, start + size}};
}

/* The caller has checked the pitches, and that the last byte's offset does not overflow. */
Extent make_rectangle_extent(size_t start, const size_t region[3], size_t row_pitch, size_t slice_pitch);

static inline Extent offset_extent(Extent extent, size_t offset) {
  extent.bounds = (Range){extent.bounds.start + offset, extent.bounds.end + offset};
  return extent;
}

size_t extent_count_rows(const Extent *extent);
Range extent_get_row(const Extent *extent, size_t row);
bool extent_overlaps_range(const Extent *extent, Range range);
bool extents_overlap(const Extent *a, const Extent *b);

static inline bool extents_equal(const Extent *a, const Extent *b) {
  return a->bounds.start == b->bounds.start && a->bounds.end == b->bounds.end && a->width == b->width &&
         (!a->width || (a->rows == b->rows && a->row_pitch == b->row_pitch && a->slice_pitch == b->slice_pitch));
}

/* May return false for a rectangle that contains a different one. */
bool extent_contains(const Extent *outer, const Extent *inner);

#endif
