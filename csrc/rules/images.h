/* The shapes of images, and the rules for the parts of them that commands name. */
#ifndef CLBUF_RULES_IMAGES_H
#define CLBUF_RULES_IMAGES_H

#include "rules/image_formats.h"
#include "rules/ranges.h"

/* The layers of an array count as its last dimension, and a dimension that is not used has size 1. */
typedef struct {
  cl_mem_object_type type;
  size_t pixel_size, sizes[3];
  /* These are the pitches of the backing host memory or buffer, or else those of packed rows. */
  size_t row_pitch, slice_pitch;
  /* make_image_shape leaves these two zeroed. */
  cl_image_format format;
  const void *parent; /* This identifies the buffer or sub-buffer that the image was created from, if any. */
} ImageShape;

typedef struct {
  const char *name, *kernel_type;
  cl_mem_object_type type;
  const char *dimensions[3];
  ImageLimit limits[3];
} ImageKind;

constexpr int IMAGE_KIND_COUNT = 6;
extern const ImageKind IMAGE_KINDS[IMAGE_KIND_COUNT];
const ImageKind *get_image_kind(const ImageShape *shape);

/* The pitches of the description may be 0. */
ImageShape make_image_shape(const cl_image_desc *description, size_t pixel_size);

/* The bytes from the first pixel to the end of the last. */
size_t get_image_size(const ImageShape *shape);

/* The bytes of the pixels alone. */
static inline size_t get_packed_image_size(const ImageShape *shape) {
  return shape->pixel_size * shape->sizes[0] * shape->sizes[1] * shape->sizes[2];
}

/* Whether OpenCL's calls take a slice pitch for this type of image. */
static inline bool image_has_slice_pitch(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

/* The layout of host memory with the pitches that an image call takes or returns. */
Layout get_image_host_layout(const ImageShape *shape, size_t row_pitch, size_t slice_pitch);

/* The reverse: the pitches that an image call takes for host memory that has these. */
Layout get_image_call_pitches(const ImageShape *shape, size_t row_pitch, size_t slice_pitch);

/* Validates the pitch arguments of an image read or write, which `layout` holds, and converts them as
 * get_image_host_layout does. `row_size` is the region's width in bytes. */
[[nodiscard]] bool check_image_host_pitches(const ImageShape *shape, size_t row_size, Layout *layout,
                                            ValidationError *error);

/* `origin` and `region` are in pixels. On success, `bytes` is their extent. */
[[nodiscard]] bool check_image_region(const ImageShape *shape, const size_t origin[3], const size_t region[3],
                                      Extent *bytes, ValidationError *error);

/* The host memory or buffer that backs a new image. */
typedef struct {
  size_t size;
  uintptr_t address; /* This is 0 unless the image will lie in host memory that the program has given. */
  bool is_buffer;
} ImageMemory;

[[nodiscard]] bool check_has_images(const Device *device, ValidationError *error);

/* An image needs one capable device in its context, which may not be the device of a command's queue. */
[[nodiscard]] bool check_image_on_device(const ImageShape *shape, const Device *device, ValidationError *error);

/* `backing` is nullptr for an image without host memory or a buffer. */
[[nodiscard]] bool check_image_description(const cl_image_desc *description, size_t pixel_size,
                                           const ImageMemory *backing, const Device *device, ValidationError *error);

/* Whether a kernel's parameter is declared for another kind of image, which makes drivers crash or read wrongly. */
bool is_declared_for_other_kind(const ImageShape *shape, const char *declaration);

#endif
