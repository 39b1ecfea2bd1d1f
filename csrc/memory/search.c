#include "memory/search.h"

#include <math.h>

#include "memory/statistics.h"

/* These two set a flag for each scalar. They return false instead if no scalar matches. */

static bool flag_values(bool *flags, Condition condition, Type type, const StridedArray *array, size_t first,
                        size_t count) {
  alignas(64) double values[MAX_CONVERTED_ELEMENTS];
  read_as_doubles(values, type, array, first, count);
  ValueCounts counts = get_loops()->count_special_values(TYPE_DOUBLE, (const char *)values, count);
  const uint64_t match_counts[] = {counts.nan_count, counts.infinity_count, count - counts.zero_count};
  if (!match_counts[condition]) return false;
  for (size_t i = 0; i < count; i++)
    flags[i] = condition == CONDITION_NAN        ? isnan(values[i])
               : condition == CONDITION_INFINITE ? isinf(values[i])
                                                 : values[i] != 0;
  return true;
}

static bool flag_changes(bool *flags, size_t size, const StridedArray *array, const StridedArray *old, size_t first,
                         size_t count) {
  alignas(64) char buffers[2][BLOCK_BYTES];
  const char *a = read_elements(array, first * size, count * size, buffers[0]);
  const char *b = read_elements(old, first * size, count * size, buffers[1]);
  if (memcmp(a, b, count * size) == 0) return false;
  for (size_t i = 0; i < count; i++) {
    size_t position = i * size;
    while (position < (i + 1) * size && a[position] == b[position]) position++;
    flags[i] = position < (i + 1) * size;
  }
  return true;
}

static bool search_part(void *context, Member part, const char *path) {
  Search *search = context;
  Type type = part.type->scalar;
  size_t size = get_type_size(type), width = part.type->scalar_count;
  if (search->condition <= CONDITION_INFINITE && !type_is_float(type)) return true;
  Dimension storage[2];
  StridedArray array = select_bytes(search->array, part.offset, width * size, &storage[0]);
  StridedArray old = select_bytes(search->old, part.offset, width * size, &storage[1]);
  ScalarMatch match = {.part = part, .part_path = path};
  for (size_t first = 0, count; first < array.count * width; first += count) {
    bool flags[MAX_CONVERTED_ELEMENTS];
    count = min_size(array.count * width - first, MAX_CONVERTED_ELEMENTS);
    bool has_matches = search->condition == CONDITION_CHANGED
                           ? flag_changes(flags, size, &array, &old, first, count)
                           : flag_values(flags, search->condition, type, &array, first, count);
    for (size_t i = 0; has_matches && i < count; i++) {
      if (!flags[i]) continue;
      match.element_index = width == 1 ? first + i : (first + i) / width;
      match.offset = (first + i - match.element_index * width) * size;
      if (!search->on_match(search, &match)) return false;
    }
  }
  return true;
}

void search_scalars(Search *search) { visit_homogeneous_parts(search->type, search_part, search); }

StringBuffer format_scalar_path(const char *part_path, const ElementType *part_type, size_t offset) {
  StringBuffer inner = format_path_at_offset(part_type, offset);
  return format_string("%s%s%s", part_path, *part_path && *inner.text && *inner.text != '[' ? "." : "", inner.text);
}
