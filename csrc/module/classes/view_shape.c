/* The methods that make a view of the same memory with another range, shape or type. */
#include "module/classes/view_methods.h"

/* Returns the rank. A view without a shape has one. */
static size_t get_dimensions(const View *view, Dimension dimensions[MAX_RANK]) {
  if (!has_view_shape(view)) {
    dimensions[0] = (Dimension){view->count, view->type->size};
    return 1;
  }
  memcpy(dimensions, view->layout->dimensions, view->layout->rank * sizeof *dimensions);
  return view->layout->rank;
}

static int slice_view(lua_State *L) {
  check_argument_count(L, 3);
  const View *source = check_live_view(L, 1);
  View *view = view_derive(L, 1, is_view_contiguous(source) ? NO_LAYOUT : source->layout->rank);
  lua_Integer count = (lua_Integer)source->count, first = lua_isnil(L, 2) ? 1 : check_integer(L, 2, "the first index");
  lua_Integer last = lua_isnil(L, 3) ? count : check_integer(L, 3, "the last index");
  if (first < 1 || last > count || last < first - 1)
    raise_error(L, "out_of_range", FORMAT("elements %lld to %lld are not part of a view of %lld", first, last, count),
                "elements count from 1");
  set_view_elements(view, slice_array(get_view_array(source), (size_t)(first - 1), (size_t)(last - first + 1)));
  return 1;
}

/* Returns a number of elements of the type. One that is written with a unit is in bytes. */
static size_t check_optional_count(lua_State *L, int index, const char *name, const ElementType *type,
                                   size_t default_value) {
  if (lua_isnil(L, index)) return default_value;
  if (lua_tonumber(L, index) < 0)
    raise_error(L, "out_of_range", FORMAT("%s is %s, which lies outside the view", name, format_value(L, index).text),
                "give 0 or more");
  bool has_unit;
  uint64_t value = check_large_size(L, index, name, CL_INVALID_VALUE, &has_unit);
  if (value >= SIZE_MAX) return SIZE_MAX;
  if (!has_unit || !value) return (size_t)value;
  check_whole_elements(L, "view", (size_t)value, type);
  return (size_t)value / type->size;
}

/* Gives `view` the layout of `source` in the view's own type. Returns false if that type does not fit the rows. */
[[nodiscard]] static bool reinterpret_layout(View *view, const View *source) {
  size_t size = view->type->size, source_size = source->type->size;
  if (!has_view_shape(source)) {
    if (size == source_size) set_view_elements(view, get_view_array(source));
    return size == source_size;
  }
  Dimension dimensions[MAX_RANK];
  size_t rank = get_dimensions(source, dimensions);
  if (size != source_size) {
    if (!rank) return false;
    Dimension *row = &dimensions[rank - 1];
    if ((row->length > 1 && row->stride != source_size) || row->length * source_size % size) return false;
    *row = (Dimension){row->length * source_size / size, size};
  }
  set_view_shape(view, source->data, dimensions, rank);
  return true;
}

/* Gives `view` the elements of a padded `source` within `bytes`. Returns false unless those begin and end with one. */
[[nodiscard]] static bool select_elements(View *view, const View *source, Range bytes) {
  size_t size = view->type->size;
  if (size != source->type->size || bytes.start == bytes.end) return false;
  StridedArray array = get_view_array(source);
  size_t first = find_packed_offset(&array, (uintptr_t)source->data + bytes.start);
  size_t last = find_packed_offset(&array, (uintptr_t)source->data + bytes.end - size);
  if (first == SIZE_MAX || last == SIZE_MAX || first % size || last % size) return false;
  set_view_elements(view, slice_array(array, first / size, (last - first) / size + 1));
  return true;
}

static int reinterpret_view(lua_State *L) {
  check_argument_count(L, 4);
  const View *source = check_live_view(L, 1);
  bool keeps_layout = source->layout && lua_isnil(L, 3) && lua_isnil(L, 4);
  View *view = view_derive(L, 1, source->layout ? source->layout->rank : NO_LAYOUT);
  const ElementType *type = check_element_type(L, 2);
  set_view_type(view, type);
  if (keeps_layout && reinterpret_layout(view, source)) return 1;
  size_t size = view_get_memory_region(source).size,
         offset = check_optional_count(L, 3, "the offset", get_scalar_type(TYPE_UCHAR), 0);
  size_t max_count = offset <= size ? (size - offset) / type->size : 0;
  size_t count = check_optional_count(L, 4, "the count", type, max_count);
  if (offset > size || count > max_count)
    raise_error(L, "out_of_range",
                FORMAT("%zu of %s at offset %zu go past the view's %zu bytes", count, type->name, offset, size),
                "offsets are bytes from 0");
  if (!is_view_contiguous(source)) {
    Range bytes = {offset, lua_isnil(L, 4) ? size : offset + count * type->size};
    if (select_elements(view, source, bytes)) return 1;
    check_no_padding(L, source, bytes, "use :as on one :row(y), or on a :snapshot()");
  }
  set_view_elements(view, make_contiguous_array(source->data + offset, type->size, count));
  return 1;
}

size_t read_shape(lua_State *L, int index, Dimension dimensions[MAX_RANK], size_t *count) {
  if (!lua_istable(L, index))
    raise_argument_error(L, CL_INVALID_VALUE, index, "the shape", "a list of lengths, such as {480, 640}");
  size_t rank = check_list(L, index, "the shape", CL_INVALID_VALUE);
  if (rank > MAX_RANK)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the shape has %zu dimensions", rank),
                   FORMAT("give at most %d", MAX_RANK));
  *count = 1;
  for (size_t i = 0; i < rank; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    int is_integer;
    lua_Integer length = lua_tointegerx(L, -1, &is_integer);
    if (!is_integer || length < 0 || (lua_Unsigned)length > PTRDIFF_MAX)
      raise_argument_error(L, CL_INVALID_VALUE, -1, format_string("shape[%zu]", i + 1).text, "a list of integers >= 0");
    lua_pop(L, 1);
    dimensions[i] = (Dimension){(size_t)length, 0};
    *count = multiply_add(*count, (size_t)length, 0);
  }
  return rank;
}

/* Sets the strides from the option `pitch` at `index`. A pitch of 0 means no padding, as in OpenCL. */
static void apply_pitches(lua_State *L, int index, const View *source, Dimension *dimensions, size_t rank) {
  size_t pitches[2] = {0}, pitch_count = read_sizes(L, index, "the pitch", pitches, 2, CL_INVALID_VALUE);
  if (pitch_count >= rank)
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("a %s pitch needs %zu dimensions, and the shape has %zu", pitch_count == 1 ? "row" : "slice",
                          pitch_count + 1, rank),
                   "add one, or omit that pitch");
  size_t stride = source->type->size, span = stride;
  for (size_t axis = 0; axis < rank; axis++) {
    Dimension *dimension = &dimensions[rank - 1 - axis];
    size_t pitch = axis == 1 || axis == 2 ? pitches[axis - 1] : 0;
    if (pitch && pitch < stride)
      raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the %s pitch is %zu", axis == 1 ? "row" : "slice", pitch),
                     FORMAT("give at least %zu, since pitches are bytes", stride));
    dimension->stride = max_size(pitch, stride);
    span = span && dimension->length ? multiply_add(dimension->length - 1, dimension->stride, span) : 0;
    stride = multiply_add(dimension->length, dimension->stride, 0);
  }
  if (span > view_get_size(source))
    raise_error(L, "out_of_range",
                FORMAT("the shape spans %zu bytes with this pitch, and the view has %zu", span, view_get_size(source)),
                "reduce the shape or pitch");
}

static int reshape_view(lua_State *L) {
  check_argument_count(L, 3);
  const View *source = check_live_view(L, 1);
  Dimension dimensions[MAX_RANK];
  size_t count, rank = read_shape(L, 2, dimensions, &count);
  READ_OPTIONS(options, L, 3, pitch);
  StridedArray array = get_view_array(source);
  if (!lua_isnil(L, options.pitch)) apply_pitches(L, options.pitch, check_view(L, 1), dimensions, rank);
  else if (count != source->count)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the shape holds %zu elements and the view %zu", count, source->count),
                   "give a shape that fits");
  else if (!compute_strides(&array, dimensions, rank))
    raise_cl_error(L, CL_INVALID_VALUE, "no strides give this shape to a view that is not contiguous",
                   "reshape a :snapshot()");
  set_view_shape(view_derive(L, 1, rank), source->data, dimensions, rank);
  return 1;
}

StringBuffer format_axis_name(size_t axis) {
  return axis < 3 ? format_string("%c", "xyz"[axis]) : format_string("axis %zu", axis);
}

static int crop_view(lua_State *L) {
  check_argument_count(L, 2);
  const View *source = check_live_view(L, 1);
  Dimension dimensions[MAX_RANK];
  size_t rank = get_dimensions(source, dimensions), origin[MAX_RANK] = {0}, region[MAX_RANK], offset = 0;
  READ_OPTIONS(options, L, 2, origin, region);
  /* Coordinates beyond the rank are accepted as they are for images: an origin of 0 and a region of 1. */
  size_t axis_count = max_size(rank, 3);
  read_sizes(L, options.origin, "the origin", origin, axis_count, CL_INVALID_VALUE);
  size_t region_count = read_sizes(L, options.region, "the region", region, axis_count, CL_INVALID_VALUE);
  for (size_t axis = 0; axis < axis_count; axis++) {
    Dimension absent = {1, 0}, *dimension = axis < rank ? &dimensions[rank - 1 - axis] : &absent;
    size_t length = dimension->length;
    if (axis >= region_count) region[axis] = origin[axis] < length ? length - origin[axis] : length > 0;
    if (!is_within_bounds(origin[axis], region[axis], length) || (axis >= rank && region[axis] != 1))
      raise_error(L, "out_of_range",
                  FORMAT("origin %zu and region %zu do not fit the length %zu of %s", origin[axis], region[axis],
                         length, format_axis_name(axis).text),
                  "coordinates are {x, y, z} from 0");
    offset += origin[axis] * dimension->stride;
    dimension->length = region[axis];
  }
  View *view = view_derive(L, 1, source->layout ? max_size(source->layout->rank, rank) : NO_LAYOUT);
  if (!has_view_shape(source)) {
    set_view_elements(view, slice_array(get_view_array(source), origin[0], region[0]));
    return 1;
  }
  for (size_t i = 0; i < rank; i++) offset = dimensions[i].length ? offset : 0;
  set_view_shape(view, source->data + offset, dimensions, rank);
  return 1;
}

/* Returns the byte offset of a coordinate in its dimension. */
static size_t check_coordinate(lua_State *L, int index, const char *name, Dimension dimension) {
  lua_Integer value = check_integer(L, index, format_string("the %s", name).text);
  if ((lua_Unsigned)value >= dimension.length)
    raise_error(L, "out_of_range",
                FORMAT("%s %lld lies outside a view of %zu %ss", name, value, dimension.length, name),
                FORMAT("%ss count from 0", name));
  return (size_t)value * dimension.stride;
}

static int get_row(lua_State *L) {
  check_argument_count(L, 3);
  const View *source = check_live_view(L, 1);
  Dimension dimensions[MAX_RANK];
  size_t rank = get_dimensions(source, dimensions);
  if (rank != 2 && rank != 3)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("row needs a view of 2 or 3 dimensions, and this has %zu", rank),
                   "use :reshape first");
  Dimension row = dimensions[rank - 1], slices = rank == 3 ? dimensions[0] : (Dimension){1, 0};
  if (lua_isnil(L, 3)) {
    lua_pushinteger(L, 0);
    lua_replace(L, 3);
  }
  size_t offset = check_coordinate(L, 2, "row", dimensions[rank - 2]) + check_coordinate(L, 3, "slice", slices);
  set_view_shape(view_derive(L, 1, 1), source->data + (row.length ? offset : 0), &row, 1);
  return 1;
}

int transpose_view(lua_State *L) {
  check_argument_count(L, 1);
  const View *source = check_live_view(L, 1);
  if (!has_view_shape(source)) return 1;
  Dimension dimensions[MAX_RANK];
  size_t rank = source->layout->rank;
  for (size_t i = 0; i < rank; i++) dimensions[i] = source->layout->dimensions[rank - 1 - i];
  set_view_shape(view_derive(L, 1, rank), source->data, dimensions, rank);
  return 1;
}

int get_view_shape(lua_State *L) {
  Dimension dimensions[MAX_RANK];
  size_t rank = get_dimensions(check_live_view(L, 1), dimensions);
  lua_createtable(L, (int)rank, 0);
  for (size_t i = 0; i < rank; i++) {
    lua_pushinteger(L, (lua_Integer)dimensions[i].length);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int push_stride(lua_State *L, size_t axis) {
  Dimension dimensions[MAX_RANK];
  size_t rank = get_dimensions(check_strided_view(L, 1), dimensions);
  if (axis < rank) lua_pushinteger(L, (lua_Integer)dimensions[rank - 1 - axis].stride);
  else lua_pushnil(L);
  return 1;
}

int get_view_pitch(lua_State *L) { return push_stride(L, 1); }
int get_view_slice_pitch(lua_State *L) { return push_stride(L, 2); }

const luaL_Reg SHAPE_METHODS[] = {{"slice", slice_view}, {"as", reinterpret_view}, {"reshape", reshape_view},
                                  {"crop", crop_view},   {"row", get_row},         {}};
