#include "module/objects/image.h"

#include "instrumentation/initialization.h"

cl_mem image_create_handle(const Context *context, cl_mem_flags flags, cl_image_format format,
                           const cl_image_desc *description, void *host, cl_int *status) {
  flags = encode_driver_flags(flags);
  if (context->common.version >= 120)
    return driver.clCreateImage(context->handle, flags, &format, description, host, status);
  if (description->image_type == CL_MEM_OBJECT_IMAGE2D)
    return driver.clCreateImage2D(context->handle, flags, &format, description->image_width, description->image_height,
                                  description->image_row_pitch, host, status);
  return driver.clCreateImage3D(context->handle, flags, &format, description->image_width, description->image_height,
                                description->image_depth, description->image_row_pitch, description->image_slice_pitch,
                                host, status);
}

Image *image_new(Context *context, cl_mem handle, const ImageShape *shape, cl_mem_flags flags, Buffer *parent,
                 Label label) {
  Image *image = (Image *)buffer_adopt(context, handle, sizeof *image, label);
  if (parent) buffer_init_child(&image->buffer, parent, (cl_buffer_region){0, get_image_size(shape)}, flags);
  else buffer_init_root(&image->buffer, get_image_size(shape), flags);
  /* Kernel checks do not record a write to an image. */
  if (parent) end_initialization_tracking(&parent->memory);
  image->shape = *shape;
  image->buffer.memory.image = &image->shape;
  return image;
}

Type get_image_element_type(cl_image_format format) {
  static const Type UNSIGNED[] = {TYPE_UCHAR, TYPE_USHORT, TYPE_UINT}, SIGNED[] = {TYPE_CHAR, TYPE_SHORT, TYPE_INT},
                    REAL[] = {TYPE_HALF, TYPE_HALF, TYPE_FLOAT};
  const ChannelType *type = find_channel_type(format);
  bool is_signed = type->kind == CHANNEL_SIGNED || type->kind == CHANNEL_SNORM;
  return (type->kind == CHANNEL_FLOAT ? REAL : is_signed ? SIGNED : UNSIGNED)[type->size / 2];
}

static void destroy_sampler(Object *object) { driver.clReleaseSampler(((Sampler *)object)->handle); }

Sampler *sampler_new(Context *context, bool is_normalized, cl_addressing_mode addressing, cl_filter_mode filter,
                     SourceLocation location, cl_int *status) {
  static const ObjectVtable VTABLE = {.destroy = destroy_sampler, .owns_context = true};
  cl_sampler handle = driver.clCreateSampler(context->handle, is_normalized, addressing, filter, status);
  if (*status != CL_SUCCESS) return nullptr;
  Sampler *sampler = object_new(sizeof *sampler, &VTABLE, context->object.registry, context, location);
  sampler->handle = handle;
  sampler->serial = ++context->object.registry->last_serial;
  sampler->is_normalized = is_normalized;
  sampler->addressing = addressing;
  sampler->filter = filter;
  return sampler;
}
