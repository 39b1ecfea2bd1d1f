#include "module/commands/images.h"

#include <assert.h>

#include "model/call_transfer.h"
#include "module/commands/threaded_transfer.h"
#include "module/objects/image.h"

void read_image_origin(lua_State *L, int origin, Operand *operand) {
  read_sizes(L, origin, "the origin", operand->layout.origin, 3, CL_INVALID_VALUE);
}

void read_image_region(lua_State *L, int index, const Operand *operand, size_t region[3]) {
  const ImageShape *image = operand->memory_region.memory->image;
  assert(image);
  const size_t *sizes = image->sizes, *origin = operand->layout.origin;
  /* From an origin outside the image this gives one pixel, so that the error names the origin. */
  for (size_t i = 0; i < 3; i++) region[i] = origin[i] < sizes[i] ? sizes[i] - origin[i] : 1;
  read_sizes(L, index, "the region", region, 3, CL_INVALID_VALUE);
}

cl_int enqueue_image_transfer(Command *command, const Buffer *image, const HostSide *host, Layout pitches) {
  Transfer transfer =
      call_get_transfer(&command->call, command->handle, image->handle, 0, get_host_side_pointer(command, host));
  return transfer_enqueue_image(&transfer, &pitches, command_is_blocking(command), EVENTS(command));
}

bool transfer_image(Command *command, const Target *image, bool to_device, bool uses_fastest_strategy) {
  lua_State *L = command->L;
  Call *call = &command->call;
  HostSide host = check_host_side(command, 3, image, to_device);
  Operand *host_operand = to_device ? &call->from : &call->to, *device_operand = to_device ? &call->to : &call->from;
  NAME_OPTIONS(
      options,
      read_options(L, 4, NAMES("origin", "region", "pitch", "wait", uses_fastest_strategy ? nullptr : "blocking")),
      origin, region, pitch, wait, blocking);
  call->is_rectangle = true;
  read_image_origin(L, options.origin, device_operand);
  read_image_region(L, options.region, device_operand, call->region);
  read_pitches(L, options.pitch, &host_operand->layout);
  const Layout pitches = host_operand->layout;
  command_read_waits(command, options.wait);
  call->blocking = uses_fastest_strategy || check_optional_boolean(L, options.blocking, "blocking", true);
  if (!command_prepare(command)) return false;
  cl_int status;
  if (!uses_fastest_strategy || !try_threaded_transfer(command, image, &host, &status))
    status = CALL_OVERRIDABLE(enqueue_image_transfer, command, image->buffer, &host, pitches);
  return command_commit(command, status);
}

/* `start` is the stack index of this side's option: an origin for an image, and an offset for a buffer. */
static void read_copy_start(lua_State *L, int start, int shared_origin, Operand *operand) {
  if (!operand->memory_region.memory->image) {
    operand->layout.origin[0] = check_optional_size(L, start, "the offset", 0);
    return;
  }
  if (!lua_isnil(L, start) && !lua_isnil(L, shared_origin))
    raise_cl_error(L, CL_INVALID_VALUE, "origin sets both src_origin and dst_origin",
                   "pass either origin or those options");
  read_image_origin(L, lua_isnil(L, start) ? shared_origin : start, operand);
}

CopySide get_copy_side(Command *command, const Buffer *buffer, const Operand *operand) {
  DriverBuffer given = get_rectangle_copy_buffer(command, buffer);
  const size_t *origin = operand->layout.origin;
  return (CopySide){given.handle, buffer->memory.image, {given.start + origin[0], origin[1], origin[2]}};
}

cl_int enqueue_copy_region(Command *command, const CopySide *from, const CopySide *to, const size_t region[3]) {
  if (!from->image)
    return driver.clEnqueueCopyBufferToImage(command->handle, from->handle, to->handle, from->origin[0], to->origin,
                                             region, EVENTS(command));
  if (!to->image)
    return driver.clEnqueueCopyImageToBuffer(command->handle, from->handle, to->handle, from->origin, region,
                                             to->origin[0], EVENTS(command));
  return driver.clEnqueueCopyImage(command->handle, from->handle, to->handle, from->origin, to->origin, region,
                                   EVENTS(command));
}

[[nodiscard]] static cl_int enqueue_image_copy(Command *command, const Buffer *from, const Buffer *to) {
  const Call *call = &command->call;
  CopySide source = get_copy_side(command, from, &call->from), destination = get_copy_side(command, to, &call->to);
  return enqueue_copy_region(command, &source, &destination, call->region);
}

bool copy_with_image(Command *command, const Target *from, const Target *to) {
  lua_State *L = command->L;
  Call *call = &command->call;
  NAME_OPTIONS(options,
               read_options(L, 4,
                            NAMES("region", "origin", is_image(from) ? "src_origin" : "src_offset",
                                  is_image(to) ? "dst_origin" : "dst_offset", "wait")),
               region, origin, src_start, dst_start, wait);
  call->is_rectangle = true;
  read_copy_start(L, options.src_start, options.origin, &call->from);
  read_copy_start(L, options.dst_start, options.origin, &call->to);
  read_image_region(L, options.region, is_image(from) ? &call->from : &call->to, call->region);
  command_read_waits(command, options.wait);
  return command_prepare(command) &&
         command_commit(command, CALL_OVERRIDABLE(enqueue_image_copy, command, from->buffer, to->buffer));
}

typedef union {
  float reals[4];
  uint32_t integers[4];
} Colour;

/* The value is on top of the stack. */
static void read_component(lua_State *L, const ChannelType *type, Colour *colour, size_t index) {
  if (type->kind != CHANNEL_SIGNED && type->kind != CHANNEL_UNSIGNED) {
    int min_value = type->kind == CHANNEL_UNORM ? 0 : -1;
    lua_Number value = lua_tonumber(L, -1);
    bool is_real = type->kind == CHANNEL_FLOAT;
    if (lua_type(L, -1) != LUA_TNUMBER || !(is_real || (value >= min_value && value <= 1)))
      raise_argument_error(L, CL_INVALID_VALUE, -1, "a colour component",
                           is_real ? "a number"
                                   : format_string("a number from %d to 1 for %s", min_value, type->name).text);
    colour->reals[index] = (float)value;
    return;
  }
  lua_Integer count = (lua_Integer)1 << (8 * type->size), min_value = type->kind == CHANNEL_SIGNED ? -count / 2 : 0;
  lua_Integer value = check_integer(L, -1, "a colour component");
  if (value < min_value || value >= min_value + count)
    raise_argument_error(L, CL_INVALID_VALUE, -1, "a colour component",
                         format_string("from %lld to %lld for %s", min_value, min_value + count - 1, type->name).text);
  colour->integers[index] = (uint32_t)value;
}

static Colour read_colour(lua_State *L, cl_image_format format) {
  bool is_list = lua_istable(L, 3);
  size_t required_count = find_channel_order(format)->components;
  size_t count = is_list ? check_list(L, 3, "the colour", CL_INVALID_VALUE) : 4;
  if (count < required_count || count > 4)
    raise_cl_error(
        L, CL_INVALID_VALUE,
        FORMAT("the colour has %zu numbers, and %s needs %zu", count, find_channel_order(format)->name, required_count),
        "give {red, green, blue, alpha}");
  Colour colour = {};
  for (size_t i = 0; i < count; i++) {
    if (is_list) lua_rawgeti(L, 3, (lua_Integer)i + 1);
    else lua_pushvalue(L, 3);
    read_component(L, find_channel_type(format), &colour, i);
    lua_pop(L, 1);
  }
  return colour;
}

cl_int enqueue_image_fill(Command *command, const Buffer *image, const void *colour) {
  const Call *call = &command->call;
  return driver.clEnqueueFillImage(command->handle, image->handle, colour, call->to.layout.origin, call->region,
                                   EVENTS(command));
}

bool fill_image(Command *command, const Target *image) {
  lua_State *L = command->L;
  Call *call = &command->call;
  alignas(16) Colour colour = read_colour(L, image->memory_region.memory->image->format);
  READ_OPTIONS(options, L, 4, origin, region, wait);
  call->is_rectangle = true;
  call->to.memory_region = image->memory_region;
  read_image_origin(L, options.origin, &call->to);
  read_image_region(L, options.region, &call->to, call->region);
  command_read_waits(command, options.wait);
  return command_prepare(command) &&
         command_commit(command, CALL_OVERRIDABLE(enqueue_image_fill, command, image->buffer, &colour));
}

void set_packed_image_shape(View *view, const ImageShape *image, const size_t region[3]) {
  size_t row_size = region[0] * image->pixel_size, element_size = view->type->size;
  if (row_size % element_size) return;
  const Dimension dimensions[] = {
      {region[2], row_size * region[1]}, {region[1], row_size}, {row_size / element_size, element_size}};
  bool has_slices = image->type == CL_MEM_OBJECT_IMAGE3D || image->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  set_view_shape(view, view->data, dimensions + !has_slices, 2 + has_slices);
  view_get_backing(view)->image_format = image->format;
}
