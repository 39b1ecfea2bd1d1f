/* The methods that compare the elements of a view, with each other or with those of another. */
#include <math.h>

#include "memory/bulk.h"
#include "memory/search.h"
#include "module/binding/fields.h"
#include "module/classes/inspection.h"
#include "module/classes/view_methods.h"

static int push_extremum(lua_State *L, bool is_maximum) {
  check_argument_count(L, 1);
  const ElementType *type = check_homogeneous_type(L, is_maximum ? "max" : "min");
  const View *view = check_whole_view(L, ACCESS_READ);
  char element[sizeof(Scalar)];
  if (view->count) {
    Dimension storage;
    StridedArray array = select_scalars(get_view_array(view), type, &storage);
    bulk_find_extremum(type->scalar, &array, is_maximum, element);
    push_element(L, type->scalar, element, 0);
  } else {
    lua_pushnil(L);
  }
  return 1;
}

static int get_minimum(lua_State *L) { return push_extremum(L, false); }
static int get_maximum(lua_State *L) { return push_extremum(L, true); }

static double check_optional_tolerance(lua_State *L, int index, const char *name) {
  int is_number = true;
  double value = lua_isnil(L, index) ? 0 : lua_tonumberx(L, index, &is_number);
  if (!is_number || !isfinite(value) || value < 0)
    raise_argument_error(L, CL_INVALID_VALUE, index, name, "a finite number that is not negative");
  return value;
}

static Tolerance read_tolerance(lua_State *L, int index, const ElementType *type) {
  READ_OPTIONS(options, L, index, absolute, relative, ulps);
  lua_Integer ulps = lua_isnil(L, options.ulps) ? 0 : check_integer(L, options.ulps, "ulps");
  if (ulps < 0) raise_argument_error(L, CL_INVALID_VALUE, options.ulps, "ulps", "a whole number that is not negative");
  if (ulps && type->scalar_count && !type_is_float(type->scalar))
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("ulps are steps between floating-point numbers, and the view holds %s", type->name),
                   "give `absolute`");
  return (Tolerance){check_optional_tolerance(L, options.absolute, "absolute"),
                     check_optional_tolerance(L, options.relative, "relative"), (uint64_t)ulps};
}

static int return_index(lua_State *L, bool differs, size_t index) {
  if (differs) lua_pushinteger(L, (lua_Integer)index + 1);
  else lua_pushnil(L);
  return 1;
}

typedef struct {
  StridedArray actual, expected;
  Tolerance tolerance;
  size_t count; /* What both have: scalars of a homogeneous type, and otherwise elements. */
  const ElementType *type, *expected_type;
  size_t expected_size;
} Comparison;

/* Lowers the comparison's `count` to the index of the first mismatch. */
static bool compare_part(void *context, Member part, const char *) {
  Comparison *comparison = context;
  Dimension storage[2];
  Type scalar = part.type->scalar;
  size_t scalar_count = part.type->scalar_count, size = scalar_count * get_type_size(scalar);
  StridedArray actual = select_bytes(comparison->actual, part.offset, size, &storage[0]);
  StridedArray expected = select_bytes(comparison->expected, part.offset, size, &storage[1]);
  comparison->count = bulk_find_outside_tolerance(scalar, &actual, scalar, &expected, comparison->count * scalar_count,
                                                  &comparison->tolerance) /
                      scalar_count;
  return comparison->count > 0;
}

static bool are_comparable(const ElementType *type, const ElementType *other) {
  if (!type->scalar_count || !other->scalar_count) return are_types_equal(type, other);
  return type->scalar == other->scalar || !is_64_bit_integer(type->scalar);
}

/* Reads and validates the arguments: a view, the expected values and a tolerance. */
static Comparison check_comparison(lua_State *L) {
  const ElementType *type = check_strided_view(L, 1)->type, *other_type = type;
  Tolerance tolerance = read_tolerance(L, 3, type);
  if (lua_istable(L, 2)) {
    if (type->kind == KIND_SCALAR && !is_64_bit_integer(type->scalar)) other_type = get_scalar_type(TYPE_DOUBLE);
    pack_list(L, 2, other_type);
  }
  const View *view = check_strided_view(L, 1);
  Bytes other = check_bytes(L, 2, "a view, a list or a string");
  if (other.view) other_type = other.view->type;
  else other.array = make_contiguous_array(other.array.base, other_type->size, other.size / other_type->size);
  if (!are_comparable(type, other_type))
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("a view of %s cannot be compared exactly with one of %s", type->name, other_type->name),
                   "give the same type, or a list");
  /* Homogeneous types are compared as sequences of scalars, and others by elements. */
  size_t width = max_size(type->scalar_count, 1), other_width = max_size(other_type->scalar_count, 1);
  size_t count = min_size(view->count * width, other.array.count * other_width);
  validate_view_pair(L, ACCESS_READ, 0, (count + width - 1) / width * type->size, &other,
                     (count + other_width - 1) / other_width * other_type->size);
  return (Comparison){get_view_array(view), other.array, tolerance, count, type, other_type, other.size};
}

static int find_value_mismatch(lua_State *L) {
  Comparison comparison = check_comparison(L);
  const ElementType *type = comparison.type, *other_type = comparison.expected_type;
  size_t width = max_size(type->scalar_count, 1), other_width = max_size(other_type->scalar_count, 1);
  bool is_other_longer =
      comparison.count < comparison.expected.count * other_width || comparison.expected_size % other_type->size;
  if (type->scalar_count) {
    Dimension storage[2];
    StridedArray actual = select_scalars(comparison.actual, type, &storage[0]);
    StridedArray expected = select_scalars(comparison.expected, other_type, &storage[1]);
    comparison.count = bulk_find_outside_tolerance(type->scalar, &actual, other_type->scalar, &expected,
                                                   comparison.count, &comparison.tolerance);
  } else {
    visit_homogeneous_parts(type, compare_part, &comparison);
  }
  return return_index(L, comparison.count < comparison.actual.count * width || is_other_longer,
                      comparison.count / width);
}

static int find_mismatch(lua_State *L) {
  check_argument_count(L, 3);
  if (lua_istable(L, 2) || !lua_isnil(L, 3)) return find_value_mismatch(L);
  const View *view = check_strided_view(L, 1);
  Bytes other = check_bytes(L, 2, "a view, a list or a string");
  size_t common = min_size(view_get_size(view), other.size);
  validate_view_pair(L, ACCESS_READ, 0, common, &other, common);
  StridedArray array = get_view_array(view);
  size_t position = bulk_mismatch_arrays(&array, &other.array, common);
  return return_index(L, position < view_get_size(view) || position < other.size, position / view->type->size);
}

typedef struct {
  lua_State *L;
  Comparison comparison;
} FieldComparison;

/* Appends the summary of one part to the list on top of the stack. */
static bool summarize_part(void *context, Member part, const char *path) {
  lua_State *L = ((FieldComparison *)context)->L;
  const Comparison *comparison = &((FieldComparison *)context)->comparison;
  /* A finalizer may have released either view since the previous part. */
  check_strided_view(L, 1);
  check_bytes(L, 2, "a view");
  bool is_whole = comparison->type->scalar_count;
  const ElementType *types[] = {part.type, is_whole ? comparison->expected_type : part.type};
  StridedArray arrays[] = {comparison->actual, comparison->expected};
  Dimension storage[2];
  for (size_t i = 0; i < 2; i++)
    arrays[i] =
        select_bytes(arrays[i], part.offset, types[i]->scalar_count * get_type_size(types[i]->scalar), &storage[i]);
  size_t width = part.type->scalar_count, count = comparison->count * (is_whole ? 1 : width);
  ComparisonSummary summary =
      bulk_compare(types[0]->scalar, &arrays[0], types[1]->scalar, &arrays[1], count, &comparison->tolerance);
  char values[MAX_LISTED_MISMATCHES][2][sizeof(Scalar)];
  size_t listed_count = min_size(summary.mismatch_count, MAX_LISTED_MISMATCHES);
  for (size_t i = 0; i < listed_count; i++)
    for (size_t side = 0; side < 2; side++) {
      size_t size = get_type_size(types[side]->scalar);
      pack_elements(values[i][side], &arrays[side], summary.first_indices[i] * size, size);
    }
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  lua_createtable(L, 0, 8);
  if (!is_whole) set_string_field(L, "name", path);
  set_string_field(L, "type", get_type_name(types[0]->scalar));
  set_string_field(L, "expected_type", get_type_name(types[1]->scalar));
  set_integer_field(L, "count", count);
  set_integer_field(L, "mismatch_count", summary.mismatch_count);
  set_number_field(L, "max_absolute_error", summary.max_errors.absolute);
  set_number_field(L, "max_relative_error", summary.max_errors.relative);
  /* Copying a key on the stack is faster than interning it for each mismatch. */
  int keys_index = lua_gettop(L) + 1;
  lua_pushliteral(L, "actual");
  lua_pushliteral(L, "expected");
  lua_pushliteral(L, "index");
  lua_createtable(L, (int)listed_count, 0);
  for (size_t i = 0; i < listed_count; i++) {
    lua_createtable(L, 0, 4);
    size_t index = summary.first_indices[i];
    lua_pushvalue(L, keys_index + 2);
    lua_pushinteger(L, (lua_Integer)(index / width) + 1);
    lua_rawset(L, -3);
    if (comparison->type->kind != KIND_SCALAR)
      set_string_field(L, "field",
                       format_scalar_path(path, part.type, index % width * get_type_size(part.type->scalar)).text);
    for (int side = 0; side < 2; side++) {
      lua_pushvalue(L, keys_index + side);
      push_element(L, types[side]->scalar, values[i][side], 0);
      lua_rawset(L, -3);
    }
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, keys_index - 1, "mismatches");
  lua_settop(L, keys_index - 1);
  append_to_list(L);
  return true;
}

/* Returns the number of scalars in `size` bytes of elements, or of elements if `type` is not homogeneous. */
static lua_Integer count_comparison_units(const ElementType *type, size_t size) {
  size_t count = (size + type->size - 1) / type->size * max_size(type->scalar_count, 1);
  return (lua_Integer)count;
}

int compare_fields(lua_State *L) {
  check_argument_count(L, 3);
  FieldComparison context = {L, check_comparison(L)};
  const Comparison *comparison = &context.comparison;
  lua_createtable(L, 1, 0);
  if (comparison->type->scalar_count) summarize_part(&context, (Member){.type = comparison->type}, "");
  else visit_summary_fields(comparison->type, summarize_part, &context);
  lua_pushinteger(L, count_comparison_units(comparison->type, comparison->actual.count * comparison->type->size));
  lua_pushinteger(L, count_comparison_units(comparison->expected_type, comparison->expected_size));
  return 3;
}

const luaL_Reg COMPARE_METHODS[] = {{"min", get_minimum}, {"max", get_maximum}, {"mismatch", find_mismatch}, {}};
