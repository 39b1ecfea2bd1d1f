#include "rules/image_formats.h"

constexpr size_t MAX_SUGGESTIONS = 3;

const ChannelOrder CHANNEL_ORDERS[CHANNEL_ORDER_COUNT] = {
    {"r", CL_R, 1, 1},
    {"rg", CL_RG, 2, 2},
    {"rgb", CL_RGB, 3, 3},
    {"rgba", CL_RGBA, 4, 4},
    {"bgra", CL_BGRA, 4, 4},
    {"argb", CL_ARGB, 4, 4},
    {"abgr", CL_ABGR, 4, 4},
    {"a", CL_A, 1, 4},
    {"ra", CL_RA, 2, 4},
    {"rx", CL_Rx, 2, 1},
    {"rgx", CL_RGx, 3, 2},
    {"rgbx", CL_RGBx, 4, 3},
    {"intensity", CL_INTENSITY, 1, 1},
    {"luminance", CL_LUMINANCE, 1, 1},
    {"depth", CL_DEPTH, 1, 1},
    {"srgb", CL_sRGB, 3, 3},
    {"srgbx", CL_sRGBx, 4, 3},
    {"srgba", CL_sRGBA, 4, 4},
    {"sbgra", CL_sBGRA, 4, 4},
};

const ChannelType CHANNEL_TYPES[CHANNEL_TYPE_COUNT] = {
    {"unorm_int8", CL_UNORM_INT8, CHANNEL_UNORM, 1, false},
    {"unorm_int16", CL_UNORM_INT16, CHANNEL_UNORM, 2, false},
    {"snorm_int8", CL_SNORM_INT8, CHANNEL_SNORM, 1, false},
    {"snorm_int16", CL_SNORM_INT16, CHANNEL_SNORM, 2, false},
    {"unsigned_int8", CL_UNSIGNED_INT8, CHANNEL_UNSIGNED, 1, false},
    {"unsigned_int16", CL_UNSIGNED_INT16, CHANNEL_UNSIGNED, 2, false},
    {"unsigned_int32", CL_UNSIGNED_INT32, CHANNEL_UNSIGNED, 4, false},
    {"signed_int8", CL_SIGNED_INT8, CHANNEL_SIGNED, 1, false},
    {"signed_int16", CL_SIGNED_INT16, CHANNEL_SIGNED, 2, false},
    {"signed_int32", CL_SIGNED_INT32, CHANNEL_SIGNED, 4, false},
    {"half_float", CL_HALF_FLOAT, CHANNEL_FLOAT, 2, false},
    {"float", CL_FLOAT, CHANNEL_FLOAT, 4, false},
    {"unorm_short_565", CL_UNORM_SHORT_565, CHANNEL_UNORM, 2, true},
    {"unorm_short_555", CL_UNORM_SHORT_555, CHANNEL_UNORM, 2, true},
    {"unorm_int_101010", CL_UNORM_INT_101010, CHANNEL_UNORM, 4, true},
    {"unorm_int_101010_2", CL_UNORM_INT_101010_2, CHANNEL_UNORM, 4, true},
};

const ChannelOrder *find_channel_order(cl_image_format format) {
  for (const ChannelOrder *order = CHANNEL_ORDERS; order < CHANNEL_ORDERS + CHANNEL_ORDER_COUNT; order++)
    if (order->code == format.image_channel_order) return order;
  return nullptr;
}

const ChannelType *find_channel_type(cl_image_format format) {
  for (const ChannelType *type = CHANNEL_TYPES; type < CHANNEL_TYPES + CHANNEL_TYPE_COUNT; type++)
    if (type->code == format.image_channel_data_type) return type;
  return nullptr;
}

size_t get_pixel_size(cl_image_format format) {
  const ChannelOrder *order = find_channel_order(format);
  const ChannelType *type = find_channel_type(format);
  return !order || !type ? 0 : type->is_packed ? type->size : type->size * order->channels;
}

StringBuffer format_image_format(cl_image_format format) {
  return format_string("%s %s", find_channel_order(format)->name, find_channel_type(format)->name);
}

/* The distance is smallest for a format that can represent the same values, with more or larger channels. */
static size_t get_format_distance(cl_image_format from, cl_image_format to) {
  const ChannelOrder *requested_order = find_channel_order(from), *order = find_channel_order(to);
  const ChannelType *requested_type = find_channel_type(from), *type = find_channel_type(to);
  size_t channels =
      order->channels < requested_order->channels ? 16 : 2 * (order->channels - requested_order->channels);
  size_t size = type->size < requested_type->size ? 8 : 2 * (type->size - requested_type->size);
  return (order != requested_order) + channels + size + (type->kind != requested_type->kind ? 3 : 0) +
         (type->is_packed != requested_type->is_packed ? 3 : 0);
}

/* Returns the rule of the specification that `format` violates, or nullptr. */
static const char *find_violated_rule(cl_image_format format) {
  cl_channel_order order = format.image_channel_order;
  if (format.image_channel_data_type == CL_UNORM_INT_101010_2)
    return order == CL_RGBA ? nullptr : "this type requires the order rgba";
  if (find_channel_type(format)->is_packed)
    return order == CL_RGB || order == CL_RGBx ? nullptr : "this type requires the order rgb or rgbx";
  size_t pixel_size = get_pixel_size(format);
  return pixel_size & (pixel_size - 1) ? "the pixel size must be a power of two" : nullptr;
}

bool check_format_supported(cl_image_format format, const cl_image_format *supported, size_t count,
                            ValidationError *error) {
  constexpr size_t MAX_DISTANCE = 32;
  for (size_t i = 0; i < count; i++)
    if (formats_equal(format, supported[i])) return true;
  StringBuffer nearest = {""};
  for (size_t limit = 1, suggestion_count = 0; limit <= MAX_DISTANCE; limit++)
    for (size_t i = 0; i < count && suggestion_count < MAX_SUGGESTIONS; i++) {
      if (!get_pixel_size(supported[i]) || get_format_distance(format, supported[i]) != limit) continue;
      string_append_item(&nearest, ", ", format_image_format(supported[i]).text);
      suggestion_count++;
    }
  StringBuffer hint = nearest.text[0] ? format_string("the nearest formats that the device has are %s", nearest.text)
                                      : format_string("the device has no images of this kind");
  const char *rule = find_violated_rule(format);
  if (rule)
    return set_validation_error(error, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                                FORMAT("%s is not a valid image format: %s", format_image_format(format).text, rule),
                                hint.text);
  return set_validation_error(error, CL_IMAGE_FORMAT_NOT_SUPPORTED,
                              FORMAT("the device has no such images of %s", format_image_format(format).text),
                              hint.text);
}
