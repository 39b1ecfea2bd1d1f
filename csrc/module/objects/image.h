/* Images, which are buffers with a shape, and samplers. */
#ifndef CLBUF_OBJECTS_IMAGE_H
#define CLBUF_OBJECTS_IMAGE_H

#include "module/objects/buffer.h"

typedef struct {
  Buffer buffer;
  ImageShape shape;
} Image;

/* `flags` are in clbuf's encoding. The context's OpenCL version selects the driver function. */
[[nodiscard]] cl_mem image_create_handle(const Context *context, cl_mem_flags flags, cl_image_format format,
                                         const cl_image_desc *description, void *host, cl_int *status);

/* Takes ownership of `handle`, and copies label.name. `parent` is the image's buffer, or nullptr. */
Image *image_new(Context *context, cl_mem handle, const ImageShape *shape, cl_mem_flags flags, Buffer *parent,
                 Label label);

/* The element type for an image's pixels: that of a channel, or of a whole pixel if `format` is packed. */
Type get_image_element_type(cl_image_format format);

typedef struct {
  Object object;
  cl_sampler handle;
  uint64_t serial;
  bool is_normalized;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
} Sampler;

[[nodiscard]] Sampler *sampler_new(Context *context, bool is_normalized, cl_addressing_mode addressing,
                                   cl_filter_mode filter, SourceLocation location, cl_int *status);

#endif
