/* Arrays whose elements are separated by byte strides. Indices count from 0, in row-major order. */
#ifndef CLBUF_MEMORY_STRIDED_H
#define CLBUF_MEMORY_STRIDED_H

#include "base/extent.h"

/* NumPy's limit. */
enum { MAX_RANK = 64 };

typedef struct {
  size_t length, stride;
} Dimension;

/* Elements `first` to `first + count - 1` of the array that `dimensions` describe, slowest dimension first. Strides may
 * have any order, but elements never overlap. With a `rank` of 0 the elements are contiguous from `base`. */
typedef struct {
  char *base;
  size_t element_size, count, first, rank;
  const Dimension *dimensions;
} StridedArray;

static inline StridedArray make_contiguous_array(const char *data, size_t element_size, size_t count) {
  return (StridedArray){.base = (char *)data, .element_size = element_size, .count = count};
}

static inline StridedArray slice_array(StridedArray array, size_t first, size_t count) {
  if (array.rank) array.first += first;
  else array.base += first * array.element_size;
  array.count = count;
  return array;
}

/* Returns the array of `size` bytes from `offset` in each element. The result may point to `storage`. */
static inline StridedArray select_bytes(StridedArray array, size_t offset, size_t size, Dimension *storage) {
  if (!array.rank && size != array.element_size) {
    *storage = (Dimension){array.count, array.element_size};
    array.dimensions = storage;
    array.rank = 1;
  }
  if (array.count) array.base += offset;
  array.element_size = size;
  return array;
}

/* Consecutive elements with one stride between them. */
typedef struct {
  char *data;
  size_t count, stride;
} Segment;

/* Returns the longest segment that starts at `index` and has at most `max_count` elements. */
Segment get_segment(const StridedArray *array, size_t index, size_t max_count);

static inline char *get_element_address(const StridedArray *array, size_t index) {
  return get_segment(array, index, 1).data;
}

/* Visits the contiguous ranges that hold bytes `offset` to `end` of the elements, where offsets leave out padding.
 * Initialize the first three fields. Each call of next_contiguous_range that returns true sets `data` and `size`. */
typedef struct {
  const StridedArray *array;
  size_t offset, end;
  char *data;
  size_t size;
} RangeIterator;

[[nodiscard]] bool next_contiguous_range(RangeIterator *iterator);

bool is_array_contiguous(const StridedArray *array);

/* Returns a range of addresses that contains every element. It is exact if addresses rise with indices. */
Range get_array_bounds(const StridedArray *array);

/* Returns the offset of the byte at `address` among the elements' bytes. Returns SIZE_MAX if that byte is in no
 * element, or if addresses do not rise with indices. */
size_t find_packed_offset(const StridedArray *array, uintptr_t address);

/* Whether `addresses` holds consecutive elements and no padding. This is false unless addresses rise with indices. */
bool array_contains_range(const StridedArray *array, Range addresses);

/* These copy `size` bytes of the elements from byte `offset`, where offsets leave out padding. */
void pack_elements(char *to, const StridedArray *from, size_t offset, size_t size);
void unpack_elements(const StridedArray *to, size_t offset, const char *from, size_t size);

/* Returns those bytes in place if the array has no dimensions, and otherwise packs them into `buffer`. */
static inline const char *read_elements(const StridedArray *array, size_t offset, size_t size, char *buffer) {
  if (!array->rank) return array->base + offset;
  pack_elements(buffer, array, offset, size);
  return buffer;
}

/* Sets the strides of `dimensions`, whose lengths multiply to `array->count`, so that they describe the same elements.
 * Returns false if no strides do. */
[[nodiscard]] bool compute_strides(const StridedArray *array, Dimension *dimensions, size_t rank);

#endif
