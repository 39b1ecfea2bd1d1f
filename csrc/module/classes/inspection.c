#include "module/classes/inspection.h"
#include "memory/bulk.h"
#include "memory/search.h"
#include "memory/statistics.h"
#include "module/binding/fields.h"
#include "module/classes/view_methods.h"

/* Appends the statistics of one part of every element to the list on top of the stack. */
static bool describe_part(void *L, Member part, const char *path) {
  Type type = part.type->scalar;
  Dimension storage;
  StridedArray array = select_bytes(get_view_array(check_whole_view(L, ACCESS_READ)), part.offset,
                                    part.type->scalar_count * get_type_size(type), &storage);
  Statistics statistics = compute_statistics(type, &array);
  lua_createtable(L, 0, 12);
  if (*path) set_string_field(L, "name", path);
  set_string_field(L, "type", get_type_name(type));
  set_integer_field(L, "count", array.count * part.type->scalar_count);
  set_integer_field(L, "nan_count", statistics.counts.nan_count);
  set_integer_field(L, "infinity_count", statistics.counts.infinity_count);
  set_integer_field(L, "zero_count", statistics.counts.zero_count);
  if (statistics.finite_count) {
    for (size_t i = 0; i < 2; i++) {
      push_element(L, type, statistics.extrema[i], 0);
      lua_setfield(L, -2, i ? "max" : "min");
    }
    set_number_field(L, "mean", statistics.mean);
    if (type_is_float(type)) set_number_field(L, "bin_width", statistics.bin_width.real);
    else set_integer_field(L, "bin_width", statistics.bin_width.integer);
    lua_createtable(L, HISTOGRAM_BIN_COUNT, 0);
    for (int bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++) {
      lua_pushinteger(L, (lua_Integer)statistics.histogram[bin]);
      lua_rawseti(L, -2, bin + 1);
    }
    lua_setfield(L, -2, "histogram");
  }
  append_to_list(L);
  return true;
}

static int describe_fields(lua_State *L) {
  check_argument_count(L, 1);
  const ElementType *type = check_strided_view(L, 1)->type;
  lua_newtable(L);
  if (type->scalar_count) describe_part(L, (Member){.type = type}, "");
  lua_newtable(L);
  if (type->kind == KIND_VECTOR || !type->scalar_count) visit_summary_fields(type, describe_part, L);
  lua_rawgeti(L, 2, 1);
  return 2;
}

/* The arguments are a view, the old view or nil, a condition, the first index to search, and a limit. */
static Search check_search(lua_State *L, size_t *first, size_t *limit) {
  const View *view = check_strided_view(L, 1);
  Search search = {.type = view->type};
  search.condition =
      lua_isnil(L, 2) ? check_enum(L, 3, "condition", NAMES("nan", "infinite", "nonzero")) : CONDITION_CHANGED;
  Bytes old = lua_isnil(L, 2) ? (Bytes){} : check_bytes(L, 2, "a view");
  luaL_argcheck(L, !old.view || (old.array.count == view->count && old.size == view_get_size(view)), 2, "size differs");
  validate_view_pair(L, ACCESS_READ, 0, view_get_size(view), &old, old.size);
  *first = min_size(check_size(L, 4, "the first index") - 1, view->count);
  *limit = check_optional_size(L, 5, "the limit", SIZE_MAX);
  search.array = get_view_array(view);
  search.old = old.view ? old.array : search.array;
  return search;
}

static Search slice_search(Search search, size_t first, size_t count) {
  search.array = slice_array(search.array, first, count);
  search.old = slice_array(search.old, first, count);
  return search;
}

static bool flag_element(Search *search, const ScalarMatch *match) {
  ((bool *)search->context)[match->element_index] = true;
  return true;
}

/* Returns the number of elements from `first` on that are the same in both arrays, even in their padding. */
static size_t count_identical_elements(const Search *search, size_t first) {
  Search rest = slice_search(*search, first, search->array.count - first);
  return bulk_mismatch_arrays(&rest.array, &rest.old, rest.array.count * search->type->size) / search->type->size;
}

/* lua_rawseti runs no finalizer, so the views stay valid. */
static int find_elements(lua_State *L) {
  check_argument_count(L, 6);
  lua_newtable(L);
  bool flags[1024], is_inverted = lua_toboolean(L, 6);
  size_t first, limit, found_count = 0;
  Search search = check_search(L, &first, &limit);
  search.on_match = flag_element;
  search.context = flags;
  if (search.condition == CONDITION_CHANGED && !is_inverted) first += count_identical_elements(&search, first);
  /* A diff needs only the first match, which is usually near, so the blocks start small. */
  size_t max_count = min_size(limit, COUNT_OF(flags));
  for (size_t count; first < search.array.count && found_count < limit; first += count) {
    count = min_size(search.array.count - first, max_count);
    max_count = min_size(4 * max_count, COUNT_OF(flags));
    memset(flags, 0, count);
    Search block = slice_search(search, first, count);
    search_scalars(&block);
    for (const bool *flag = flags;
         found_count < limit && (flag = memchr(flag, !is_inverted, count - (size_t)(flag - flags))); flag++) {
      lua_pushinteger(L, (lua_Integer)first + (flag - flags) + 1);
      lua_rawseti(L, 7, (lua_Integer)++found_count);
    }
  }
  return 1;
}

/* Lists scalars of one element, each as its path and two texts. All three end in a null character. */
typedef struct {
  FILE *out;
  size_t remaining_count;
  const char *element;
  bool is_hexadecimal;
} Listing;

static bool append_listing_row(Listing *listing, const char *path, const char *value, const char *old_value) {
  fprintf(listing->out, "%s%c%s%c%s%c", path, 0, value, 0, old_value, 0);
  return --listing->remaining_count > 0;
}

static bool list_match(Search *search, const ScalarMatch *match) {
  Type type = match->part.type->scalar;
  size_t offset = match->part.offset + match->offset;
  return append_listing_row(search->context, format_scalar_path(match->part_path, match->part.type, match->offset).text,
                            format_scalar(type, get_element_address(&search->array, 0) + offset).text,
                            format_scalar(type, get_element_address(&search->old, 0) + offset).text);
}

static int list_matches(lua_State *L) {
  check_argument_count(L, 5);
  size_t index;
  Listing listing = {};
  Search search = check_search(L, &index, &listing.remaining_count);
  search = slice_search(search, index, index < search.array.count);
  search.on_match = list_match;
  search.context = &listing;
  TextStream stream;
  listing.out = open_text_stream(L, &stream);
  search_scalars(&search);
  push_text_stream(L, &stream);
  return 1;
}

static bool list_scalar(void *context, Member part, const char *path) {
  Listing *listing = context;
  const char *data = listing->element + part.offset;
  size_t size = part.type->size;
  Type bits_type = size == 1 ? TYPE_UCHAR : size == 2 ? TYPE_USHORT : size == 4 ? TYPE_UINT : TYPE_ULONG;
  unsigned long long bits = get_loops()->sum_elements(bits_type, data, 1).integer;
  StringBuffer value =
      listing->is_hexadecimal ? format_string("%0*llx", 2 * (int)size, bits) : format_scalar(part.type->scalar, data);
  return append_listing_row(listing, path, value.text, "");
}

static int list_scalars(lua_State *L) {
  check_argument_count(L, 4);
  const View *view = check_strided_view(L, 1);
  size_t offset = view_get_element_offset(L, view, check_integer(L, 2, "the index"));
  view_validate_access(L, 1, ACCESS_READ, offset, view->type->size);
  StridedArray array = get_view_array(view);
  Listing listing = {nullptr, check_size(L, 3, "the limit"), get_element_address(&array, offset / view->type->size),
                     lua_toboolean(L, 4)};
  TextStream stream;
  listing.out = open_text_stream(L, &stream);
  visit_scalars(view->type, list_scalar, &listing);
  push_text_stream(L, &stream);
  return 1;
}

void write_coordinates(FILE *out, const Dimension *dimensions, size_t rank, size_t index, size_t first_axis) {
  for (size_t axis = 0; axis < rank; axis++) {
    size_t length = max_size(dimensions[rank - 1 - axis].length, 1);
    if (axis >= first_axis)
      fprintf(out, "%s%s=%zu", axis > first_axis ? ", " : "", format_axis_name(axis).text, index % length);
    index /= length;
  }
}

static int format_coordinates(lua_State *L) {
  check_argument_count(L, 3);
  Dimension dimensions[MAX_RANK];
  size_t count, rank = read_shape(L, 1, dimensions, &count);
  size_t index = check_size(L, 2, "the index") - 1, first_axis = check_optional_size(L, 3, "the first axis", 0);
  TextStream stream;
  write_coordinates(open_text_stream(L, &stream), dimensions, rank, index, first_axis);
  push_text_stream(L, &stream);
  return 1;
}

static int get_memory_class(lua_State *L) {
  const Class *class = get_class(L, 1);
  bool is_memory = class && (class->id == CLASS_VIEW || class->id == CLASS_BUFFER || class->id == CLASS_IMAGE);
  lua_pushstring(L, is_memory ? class->name : nullptr);
  return 1;
}

const luaL_Reg INSPECTION_FUNCTIONS[] = {{"get_memory_class", get_memory_class},
                                         {"describe_fields", describe_fields},
                                         {"compare_fields", compare_fields},
                                         {"find_elements", find_elements},
                                         {"list_matches", list_matches},
                                         {"list_scalars", list_scalars},
                                         {"format_coordinates", format_coordinates},
                                         {"render_picture", render_picture},
                                         {"read_memory_object", read_memory_object},
                                         {}};
