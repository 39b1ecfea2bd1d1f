#include "rules/images.h"

#include <assert.h>

#include "rules/flags.h"

Layout get_image_host_layout(const ImageShape *shape, size_t row_pitch, size_t slice_pitch) {
  /* Each layer of a one-dimensional array is one row, but OpenCL gives their distance as the slice pitch. */
  if (shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return (Layout){.row_pitch = slice_pitch ? slice_pitch : row_pitch};
  return (Layout){.row_pitch = row_pitch, .slice_pitch = image_has_slice_pitch(shape->type) ? slice_pitch : 0};
}

Layout get_image_call_pitches(const ImageShape *shape, size_t row_pitch, size_t slice_pitch) {
  if (shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return (Layout){.row_pitch = row_pitch, .slice_pitch = row_pitch};
  return get_image_host_layout(shape, row_pitch, slice_pitch);
}

bool check_image_host_pitches(const ImageShape *shape, size_t row_size, Layout *layout, ValidationError *error) {
  if (layout->slice_pitch && !image_has_slice_pitch(shape->type))
    return set_validation_error(error, CL_INVALID_VALUE,
                                FORMAT("the slice pitch is %zu, and a %s image has no slices", layout->slice_pitch,
                                       get_image_kind(shape)->name),
                                select_by_language("pass the row pitch alone, as pitch = bytes", "pass 0"));
  if (shape->type != CL_MEM_OBJECT_IMAGE1D_ARRAY) return true;
  /* Each layer is a slice of one row. */
  if (!check_pitches(layout, (size_t[]){row_size, 1, 1}, false, "host memory", error)) return false;
  *layout = get_image_host_layout(shape, layout->row_pitch, layout->slice_pitch);
  return true;
}

ImageShape make_image_shape(const cl_image_desc *description, size_t pixel_size) {
  cl_mem_object_type type = description->image_type;
  ImageShape shape = {.type = type, .pixel_size = pixel_size, .sizes = {description->image_width, 1, 1}};
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) shape.sizes[1] = description->image_array_size;
  else if (type != CL_MEM_OBJECT_IMAGE1D && type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
    shape.sizes[1] = description->image_height;
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) shape.sizes[2] = description->image_array_size;
  if (type == CL_MEM_OBJECT_IMAGE3D) shape.sizes[2] = description->image_depth;
  Layout pitches = get_image_host_layout(&shape, description->image_row_pitch, description->image_slice_pitch);
  shape.row_pitch = max_size(pitches.row_pitch, multiply_add(shape.sizes[0], pixel_size, 0));
  shape.slice_pitch = max_size(pitches.slice_pitch, multiply_add(shape.sizes[1], shape.row_pitch, 0));
  return shape;
}

size_t get_image_size(const ImageShape *shape) {
  const size_t *sizes = shape->sizes;
  Layout layout = {.row_pitch = shape->row_pitch, .slice_pitch = shape->slice_pitch};
  return layout_get_offset(&layout,
                           (size_t[]){multiply_add(sizes[0], shape->pixel_size, 0), sizes[1] - 1, sizes[2] - 1});
}

bool check_image_region(const ImageShape *shape, const size_t origin[3], const size_t region[3], Extent *bytes,
                        ValidationError *error) {
  for (size_t i = 0; i < 3; i++)
    if (!is_within_bounds(origin[i], region[i], shape->sizes[i]))
      return set_validation_error(
          error, CL_INVALID_VALUE,
          FORMAT("%zu x %zu x %zu pixels from (%zu, %zu, %zu) exceed an image of %zu x %zu x %zu", region[0], region[1],
                 region[2], origin[0], origin[1], origin[2], shape->sizes[0], shape->sizes[1], shape->sizes[2]),
          "origins and regions of images are pixels, from 0");
  size_t start = origin[2] * shape->slice_pitch + origin[1] * shape->row_pitch + origin[0] * shape->pixel_size;
  *bytes = make_rectangle_extent(start, (size_t[]){region[0] * shape->pixel_size, region[1], region[2]},
                                 shape->row_pitch, shape->slice_pitch);
  return true;
}

const ImageKind IMAGE_KINDS[IMAGE_KIND_COUNT] = {
    {"1d", "image1d_t", CL_MEM_OBJECT_IMAGE1D, {"width"}, {LIMIT_2D_WIDTH}},
    {"2d", "image2d_t", CL_MEM_OBJECT_IMAGE2D, {"width", "height"}, {LIMIT_2D_WIDTH, LIMIT_2D_HEIGHT}},
    {"3d",
     "image3d_t",
     CL_MEM_OBJECT_IMAGE3D,
     {"width", "height", "depth"},
     {LIMIT_3D_WIDTH, LIMIT_3D_HEIGHT, LIMIT_3D_DEPTH}},
    {"1d_array", "image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, {"width", "layers"}, {LIMIT_2D_WIDTH, LIMIT_LAYERS}},
    {"2d_array",
     "image2d_array_t",
     CL_MEM_OBJECT_IMAGE2D_ARRAY,
     {"width", "height", "layers"},
     {LIMIT_2D_WIDTH, LIMIT_2D_HEIGHT, LIMIT_LAYERS}},
    {"1d_buffer", "image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER, {"width"}, {LIMIT_BUFFER_WIDTH}},
};

const ImageKind *get_image_kind(const ImageShape *shape) {
  const ImageKind *kind = IMAGE_KINDS;
  while (kind < IMAGE_KINDS + IMAGE_KIND_COUNT - 1 && kind->type != shape->type) kind++;
  return kind;
}

[[nodiscard]] static bool check_dimensions(const ImageShape *shape, const Device *device, ValidationError *error) {
  const ImageKind *kind = get_image_kind(shape);
  for (size_t i = 0; i < 3 && kind->dimensions[i]; i++) {
    size_t limit = device->image_limits[kind->limits[i]];
    if (shape->sizes[i] == 0 || shape->sizes[i] > limit)
      return set_validation_error(
          error, CL_INVALID_IMAGE_SIZE,
          FORMAT("the %s image has %s = %zu", kind->name, kind->dimensions[i], shape->sizes[i]),
          FORMAT("expected 1 to %zu, the device's %s", limit, IMAGE_LIMIT_QUERIES[kind->limits[i]].name));
  }
  return true;
}

bool check_image_on_device(const ImageShape *shape, const Device *device, ValidationError *error) {
  return check_has_images(device, error) && check_dimensions(shape, device, error);
}

[[nodiscard]] static bool check_allocation_limit(const ImageShape *shape, const Device *device,
                                                 ValidationError *error) {
  if (get_image_size(shape) <= device->max_allocation) return true;
  return set_validation_error(
      error, CL_INVALID_IMAGE_SIZE, FORMAT("the image requires %s", format_size(get_image_size(shape)).text),
      FORMAT("keep it within %s, the device's CL_DEVICE_MAX_MEM_ALLOC_SIZE", format_size(device->max_allocation).text));
}

[[nodiscard]] static bool check_creation_pitches(const ImageShape *shape, Layout pitches, ValidationError *error) {
  size_t row = shape->sizes[0] * shape->pixel_size;
  if (pitches.row_pitch && (pitches.row_pitch < row || pitches.row_pitch % shape->pixel_size))
    return set_validation_error(
        error, CL_INVALID_IMAGE_DESCRIPTOR, FORMAT("the row pitch is %zu bytes", pitches.row_pitch),
        FORMAT("expected a multiple of the pixel's %zu that is at least %zu", shape->pixel_size, row));
  size_t row_pitch = max_size(pitches.row_pitch, row);
  size_t slice = multiply_add(shape->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : shape->sizes[1], row_pitch, 0);
  if (!pitches.slice_pitch) return true;
  assert(row_pitch > 0); /* check_dimensions has rejected a width of 0. */
  if (pitches.slice_pitch >= slice && pitches.slice_pitch % row_pitch == 0) return true;
  return set_validation_error(error, CL_INVALID_IMAGE_DESCRIPTOR,
                              FORMAT("the slice pitch is %zu bytes", pitches.slice_pitch),
                              FORMAT("expected a multiple of the row pitch that is at least %zu", slice));
}

[[nodiscard]] static bool check_image_over_buffer(const ImageShape *shape, const ImageMemory *backing,
                                                  const Device *device, ValidationError *error) {
  if (shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER) return true;
  if (shape->type != CL_MEM_OBJECT_IMAGE2D)
    return set_validation_error(error, CL_INVALID_IMAGE_DESCRIPTOR,
                                FORMAT("a %s image cannot be created from a buffer", get_image_kind(shape)->name),
                                "make a 1d or a 2d one");
  size_t pitch_alignment = device->image_limits[LIMIT_PITCH_ALIGNMENT] * shape->pixel_size;
  size_t base_alignment = max_size(device->image_limits[LIMIT_BASE_ALIGNMENT], 1) * shape->pixel_size;
  if (!pitch_alignment)
    return set_validation_error(error, CL_INVALID_OPERATION,
                                FORMAT("%s cannot make a 2d image over a buffer", device->name),
                                "make a 1d one, or copy the buffer to an image");
  if (shape->row_pitch % pitch_alignment)
    return set_validation_error(error, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                                FORMAT("the row pitch is %zu bytes", shape->row_pitch),
                                FORMAT("over a buffer, expected a multiple of %zu, the device's %s in bytes",
                                       pitch_alignment, IMAGE_LIMIT_QUERIES[LIMIT_PITCH_ALIGNMENT].name));
  if (backing->address % base_alignment == 0) return true;
  return set_validation_error(error, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the buffer's memory is not aligned",
                              FORMAT("start it at a multiple of %zu, the device's %s in bytes", base_alignment,
                                     IMAGE_LIMIT_QUERIES[LIMIT_BASE_ALIGNMENT].name));
}

[[nodiscard]] static bool check_backing_memory(const ImageShape *shape, const ImageMemory *backing,
                                               ValidationError *error) {
  const char *memory_name = backing->is_buffer ? "buffer" : "host memory";
  cl_int code = backing->is_buffer ? CL_INVALID_IMAGE_DESCRIPTOR : CL_INVALID_HOST_PTR;
  /* Drivers read the padding of the last row too. */
  size_t required_size = multiply_add(shape->sizes[2], shape->slice_pitch, 0);
  if (required_size > backing->size)
    return set_validation_error(error, code,
                                FORMAT("the image requires %zu bytes with its pitches, and the %s has %zu",
                                       required_size, memory_name, backing->size),
                                "pass a larger one, or reduce the image's size or pitches");
  size_t alignment = shape->pixel_size & -shape->pixel_size;
  if (backing->address % alignment == 0) return true;
  return set_validation_error(error, code, FORMAT("the %s is not aligned to a pixel", memory_name),
                              FORMAT("start it at a multiple of %zu", alignment));
}

bool check_has_images(const Device *device, ValidationError *error) {
  if (device->has_images) return true;
  return set_validation_error(error, CL_INVALID_OPERATION, FORMAT("%s has no images", device->name), "use buffers");
}

bool check_image_description(const cl_image_desc *description, size_t pixel_size, const ImageMemory *backing,
                             const Device *device, ValidationError *error) {
  ImageShape shape = make_image_shape(description, pixel_size);
  Layout pitches = {.row_pitch = description->image_row_pitch, .slice_pitch = description->image_slice_pitch};
  if (!check_has_images(device, error)) return false;
  if (!backing && (pitches.row_pitch || pitches.slice_pitch))
    return set_validation_error(error, CL_INVALID_IMAGE_DESCRIPTOR,
                                "a pitch describes the host memory or buffer of an image, and this has neither",
                                "omit the pitch");
  if (shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER && pitches.row_pitch)
    return set_validation_error(error, CL_INVALID_IMAGE_DESCRIPTOR,
                                FORMAT("the row pitch is %zu, and a 1d_buffer image takes none", pitches.row_pitch),
                                "omit pitch");
  return (device_has_image_type(device, shape.type) ||
          check_version(device, 120, format_string("a %s image", get_image_kind(&shape)->name).text, error)) &&
         check_dimensions(&shape, device, error) && check_allocation_limit(&shape, device, error) &&
         check_creation_pitches(&shape, pitches, error) &&
         (!backing || !backing->is_buffer || check_image_over_buffer(&shape, backing, device, error)) &&
         (!backing || check_backing_memory(&shape, backing, error));
}

bool is_declared_for_other_kind(const ImageShape *shape, const char *declaration) {
  if (strstr(declaration, "image2d_depth_t ")) return shape->type != CL_MEM_OBJECT_IMAGE2D;
  if (strstr(declaration, "image2d_array_depth_t ")) return shape->type != CL_MEM_OBJECT_IMAGE2D_ARRAY;
  for (const ImageKind *kind = IMAGE_KINDS; kind < IMAGE_KINDS + IMAGE_KIND_COUNT; kind++) {
    const char *found = strstr(declaration, kind->kernel_type);
    if (found && found[strlen(kind->kernel_type)] == ' ') return kind->type != shape->type;
  }
  return false;
}
