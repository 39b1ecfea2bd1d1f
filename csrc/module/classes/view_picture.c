/* Interprets a view as a picture. */
#include <math.h>

#include "memory/available_memory.h"
#include "memory/picture.h"
#include "module/binding/fields.h"
#include "module/classes/inspection.h"
#include "module/classes/view_methods.h"
#include "module/objects/image.h"

const cl_image_format *find_view_image_format(const View *view) {
  const cl_image_format *format = &view_get_backing(view)->image_format;
  if (!format->image_channel_order || !has_view_shape(view) || view->layout->rank < 2) return nullptr;
  const ElementType *type = view->type;
  Dimension row = view->layout->dimensions[view->layout->rank - 1];
  size_t pixel_size = get_pixel_size(*format);
  /* A field, a reinterpretation or a crop within a pixel holds something else. */
  bool has_pixels = type->scalar == get_image_element_type(*format) && type->scalar_count &&
                    (type->scalar_count == 1 || type->size == pixel_size) && row.stride == type->size &&
                    row.length * type->size % pixel_size == 0 &&
                    (size_t)(view->data - view_get_backing(view)->memory->host) % pixel_size == 0;
  return has_pixels ? format : nullptr;
}

static void set_image_channels(Picture *picture, cl_image_format format) {
  static const struct {
    cl_channel_type code;
    const char *channels;
    uint8_t bit_widths[4];
  } PACKED_TYPES[] = {{CL_UNORM_SHORT_565, "bgr", {5, 6, 5}},
                      {CL_UNORM_SHORT_555, "bgr", {5, 5, 5}},
                      {CL_UNORM_INT_101010, "bgr", {10, 10, 10}},
                      {CL_UNORM_INT_101010_2, "abgr", {2, 10, 10, 10}}};
  const ChannelOrder *order = find_channel_order(format);
  /* The name of an order spells its channels, after an "s" for sRGB. */
  picture->channels = order->channels == 1 ? "l" : order->name + (*order->name == 's');
  for (size_t i = 0; i < COUNT_OF(PACKED_TYPES); i++)
    if (PACKED_TYPES[i].code == format.image_channel_data_type) {
      picture->channels = PACKED_TYPES[i].channels;
      memcpy(picture->bit_widths, PACKED_TYPES[i].bit_widths, sizeof picture->bit_widths);
    }
}

/* The picture's `scalars` are left to the caller. */
static Picture check_picture(lua_State *L) {
  static const char *const CHANNELS_BY_COUNT[] = {"l", "rg", "rgb", "rgba"};
  const ElementType *type = check_homogeneous_type(L, "a picture");
  const View *view = check_strided_view(L, 1);
  const cl_image_format *format = find_view_image_format(view);
  size_t rank = has_view_shape(view) ? view->layout->rank : 1, channel_count = type->scalar_count;
  const Dimension *dimensions = rank > 1 ? view->layout->dimensions : nullptr;
  /* In an image's shape {height, width, channels}, each column is a whole pixel. */
  size_t column_size = type->size;
  if (format && rank > 2 && column_size < get_pixel_size(*format) &&
      dimensions[rank - 1].length * column_size == get_pixel_size(*format))
    column_size *= dimensions[--rank].length;
  /* One slice of a volume is a picture too. */
  for (; rank > 2 && dimensions->length == 1 && (format || rank > 3 || channel_count > 1 || dimensions[2].length > 4);
       rank--)
    dimensions++;
  if (rank == 3 && channel_count == 1 && !format) channel_count = dimensions[--rank].length;
  if (rank != 2 || !view->count || channel_count > COUNT_OF(CHANNELS_BY_COUNT))
    raise_cl_error(L, CL_INVALID_VALUE,
                   "a picture needs a non-empty view of shape {height, width}, with 1 to 4 channels",
                   "use :reshape{height, width} or {height, width, channels}, or :crop one slice");
  Picture picture = {.type = type->scalar,
                     .width = dimensions[1].length,
                     .height = dimensions[0].length,
                     .channels = CHANNELS_BY_COUNT[channel_count - 1]};
  if (format) {
    picture.width = picture.width * column_size / get_pixel_size(*format);
    set_image_channels(&picture, *format);
  }
  return picture;
}

static void read_value_range(lua_State *L, int index, Picture *picture) {
  double bounds[2] = {NAN, NAN};
  for (int i = 0; i < 2 && lua_istable(L, index) && lua_rawlen(L, index) == 2; i++) {
    if (lua_rawgeti(L, index, i + 1) == LUA_TNUMBER) bounds[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  if (!isfinite(bounds[0]) || !isfinite(bounds[1]) || bounds[0] >= bounds[1])
    raise_argument_error(L, CL_INVALID_VALUE, index, "the range", "{low, high}, with low < high");
  picture->low = bounds[0];
  picture->high = bounds[1];
}

static size_t divide_rounding_up(size_t dividend, size_t divisor) { return (dividend - 1) / max_size(divisor, 1) + 1; }

/* The arguments are a view, a range or nil, and optionally the largest width and height of the result. */
int render_picture(lua_State *L) {
  check_argument_count(L, 4);
  Picture picture = check_picture(L);
  size_t factor = max_size(divide_rounding_up(picture.width, check_optional_size(L, 3, "the width", SIZE_MAX)),
                           divide_rounding_up(picture.height, check_optional_size(L, 4, "the height", SIZE_MAX)));
  size_t width = divide_rounding_up(picture.width, factor), height = divide_rounding_up(picture.height, factor);
  size_t size = multiply_add(width * height, sizeof(Pixel), 0);
  if (!is_memory_available(multiply_add(size, 2, 0))) raise_out_of_host_memory(L, size);
  Pixel *pixels = lua_newuserdatauv(L, size, 0);
  const View *view = check_whole_view(L, ACCESS_READ);
  Dimension storage;
  picture.scalars = select_scalars(get_view_array(view), view->type, &storage);
  if (lua_isnil(L, 2)) choose_picture_range(&picture);
  else read_value_range(L, 2, &picture);
  for (size_t row = 0; row < height; row++)
    if (!render_picture_row(&picture, factor, row, pixels + row * width)) raise_out_of_host_memory(L, width);
  lua_newtable(L);
  lua_pushlstring(L, (const char *)pixels, size);
  lua_setfield(L, -2, "pixels");
  set_integer_field(L, "width", width);
  set_integer_field(L, "height", height);
  set_integer_field(L, "source_width", picture.width);
  set_integer_field(L, "source_height", picture.height);
  set_integer_field(L, "factor", factor);
  set_string_field(L, "channels", picture.channels);
  set_number_field(L, "low", picture.low);
  set_number_field(L, "high", picture.high);
  return 1;
}
