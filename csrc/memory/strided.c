#include "memory/strided.h"

#include "memory/loops.h"

/* Removes from the first `*rank` dimensions the innermost ones that share a stride, and returns them as one. */
static Dimension pop_merged_dimension(const StridedArray *array, size_t *rank) {
  Dimension merged = {1, array->element_size};
  for (; *rank; --*rank) {
    Dimension outer = array->dimensions[*rank - 1];
    if (merged.length == 1) merged = outer.length == 1 ? merged : outer;
    else if (outer.length == 1 || outer.stride == merged.length * merged.stride) merged.length *= outer.length;
    else break;
  }
  return merged;
}

Segment get_segment(const StridedArray *array, size_t index, size_t max_count) {
  if (!array->rank) return (Segment){array->base + index * array->element_size, max_count, array->element_size};
  /* A field of a flat view needs no division. */
  if (array->rank == 1 && array->dimensions->length > 1) {
    size_t stride = array->dimensions->stride;
    index += array->first;
    return (Segment){array->base + index * stride, min_size(max_count, array->dimensions->length - index), stride};
  }
  size_t rank = array->rank;
  Dimension inner = pop_merged_dimension(array, &rank);
  index += array->first;
  size_t column = index % inner.length, offset = column * inner.stride;
  for (index /= inner.length; index; index /= array->dimensions[rank].length) {
    rank--;
    offset += index % array->dimensions[rank].length * array->dimensions[rank].stride;
  }
  return (Segment){array->base + offset, min_size(max_count, inner.length - column), inner.stride};
}

bool next_contiguous_range(RangeIterator *iterator) {
  if (iterator->offset >= iterator->end) return false;
  const StridedArray *array = iterator->array;
  size_t element_size = array->element_size, index = iterator->offset / element_size;
  size_t skipped_size = iterator->offset % element_size;
  Segment segment = get_segment(array, index, array->count - index);
  size_t size = (segment.stride == element_size ? segment.count : 1) * element_size - skipped_size;
  iterator->data = segment.data + skipped_size;
  iterator->size = min_size(size, iterator->end - iterator->offset);
  iterator->offset += iterator->size;
  return true;
}

bool is_array_contiguous(const StridedArray *array) {
  RangeIterator range = {.array = array, .end = array->count * array->element_size};
  return !next_contiguous_range(&range) || range.offset == range.end;
}

/* Returns the distance from `base` to the end of the last element of the dimensions. */
static size_t measure_span(const StridedArray *array, bool *is_ascending) {
  size_t span = array->element_size;
  *is_ascending = true;
  for (size_t i = array->rank; i--;) {
    Dimension dimension = array->dimensions[i];
    if (dimension.length > 1 && dimension.stride < span) *is_ascending = false;
    span += (dimension.length - 1) * dimension.stride;
  }
  return span;
}

Range get_array_bounds(const StridedArray *array) {
  uintptr_t base = (uintptr_t)array->base;
  if (!array->rank || !array->count) return (Range){base, base + array->count * array->element_size};
  bool is_ascending;
  size_t span = measure_span(array, &is_ascending);
  if (!is_ascending) return (Range){base, base + span};
  return (Range){(uintptr_t)get_element_address(array, 0),
                 (uintptr_t)get_element_address(array, array->count - 1) + array->element_size};
}

size_t find_packed_offset(const StridedArray *array, uintptr_t address) {
  if (!range_contains(get_array_bounds(array), (Range){address, address + 1})) return SIZE_MAX;
  size_t index = 0, offset = address - (uintptr_t)array->base;
  if (!array->rank) return offset;
  bool is_ascending;
  measure_span(array, &is_ascending);
  if (!is_ascending) return SIZE_MAX;
  for (size_t i = 0; i < array->rank; i++) {
    Dimension dimension = array->dimensions[i];
    size_t coordinate = dimension.length > 1 ? min_size(offset / dimension.stride, dimension.length - 1) : 0;
    index = index * dimension.length + coordinate;
    offset -= coordinate * dimension.stride;
  }
  return offset < array->element_size ? (index - array->first) * array->element_size + offset : SIZE_MAX;
}

bool array_contains_range(const StridedArray *array, Range addresses) {
  if (addresses.start == addresses.end) return range_contains(get_array_bounds(array), addresses);
  RangeIterator range = {
      .array = array, .offset = find_packed_offset(array, addresses.start), .end = array->count * array->element_size};
  return next_contiguous_range(&range) && range.size >= addresses.end - addresses.start;
}

static void copy_elements(const StridedArray *array, size_t offset, size_t size, char *packed, bool to_array) {
  size_t element_size = array->element_size, rank = array->rank;
  bool has_inner_stride = pop_merged_dimension(array, &rank).stride != element_size;
  RangeIterator range = {.array = array, .offset = offset, .end = offset + size};
  while (range.offset < range.end) {
    char *bytes = packed + (range.offset - offset);
    size_t whole_count = has_inner_stride ? (range.end - range.offset) / element_size : 0;
    if (whole_count && range.offset % element_size == 0) {
      Segment segment = get_segment(array, range.offset / element_size, whole_count);
      if (to_array) get_loops()->scatter_fields(segment.data, bytes, element_size, segment.stride, segment.count);
      else get_loops()->gather_fields(bytes, segment.data, element_size, segment.stride, segment.count);
      range.offset += segment.count * element_size;
    } else if (next_contiguous_range(&range)) {
      memcpy(to_array ? range.data : bytes, to_array ? bytes : range.data, range.size);
    }
  }
}

void pack_elements(char *to, const StridedArray *from, size_t offset, size_t size) {
  if (from->rank) copy_elements(from, offset, size, to, false);
  else if (size) memcpy(to, from->base + offset, size);
}

void unpack_elements(const StridedArray *to, size_t offset, const char *from, size_t size) {
  copy_elements(to, offset, size, (char *)from, true);
}

bool compute_strides(const StridedArray *array, Dimension *dimensions, size_t rank) {
  size_t source_rank = array->rank, source_count = 1;
  for (size_t i = 0; i < source_rank; i++) source_count *= array->dimensions[i].length;
  Dimension remaining = {1, array->element_size};
  if (!source_rank || source_count != array->count) {
    Segment segment = get_segment(array, 0, array->count);
    if (segment.count < array->count) return false;
    remaining = (Dimension){segment.count, segment.stride};
    source_rank = 0;
  }
  for (size_t i = rank; i--;) {
    size_t length = max_size(dimensions[i].length, 1);
    if (remaining.length == 1 && source_rank) remaining = pop_merged_dimension(array, &source_rank);
    if (remaining.length % length) return false;
    dimensions[i].stride = remaining.stride;
    remaining = (Dimension){remaining.length / length, remaining.stride * length};
  }
  return true;
}
