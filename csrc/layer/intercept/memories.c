/* The creation of buffers, images and SVM. */
#include "layer/intercept/commands.h"
#include "layer/objects/devices.h"

/* A driver may have flags of its own, which are no concern of the rules. */
static cl_mem_flags get_standard_flags(cl_mem_flags flags) {
  return flags &
         (KERNEL_ACCESS_FLAGS | HOST_ACCESS_FLAGS | HOST_POINTER_FLAGS | CL_MEM_ALLOC_HOST_PTR | FLAG_IMMUTABLE);
}

/* An unknown flag may give host_ptr any meaning, as DESCRIPTOR_FLAGS do, and may change any rule. */
static bool has_opaque_flags(cl_mem_flags flags) {
  ValidationError error;
  return (flags & DESCRIPTOR_FLAGS) || !check_known_flags(decode_driver_flags(flags, nullptr), FLAGS_BUFFER, &error);
}

static void report_creation_error(MemoryCreation *creation, const ValidationError *error) {
  RUN_HOOKS(rule_violated, &creation->origin, error);
  creation->has_reported_error = true;
}

[[nodiscard]] static bool check_creation_flags(const MemoryCreation *creation, ValidationError *error) {
  cl_mem_flags flags = get_standard_flags(creation->flags);
  if (!creation->parent) return check_buffer_flags(flags, creation->host, error);
  layer_lock();
  const MemoryRecord *record = find_memory_record(creation->parent);
  cl_mem_flags parent_flags = record ? record->memory->flags : 0;
  layer_unlock();
  return !record || check_image_over_buffer_flags(flags, parent_flags, error);
}

/* `size` is that of the buffer, or as much as is known of an image's host memory before the driver has made it. */
static void begin_creation(MemoryCreation *creation, size_t size, bool is_image) {
  Device common;
  ValidationError error;
  this_thread.call_depth++;
  if (has_opaque_flags(creation->flags)) {
    record_unchecked(
        "Buffers and images with an unknown flag, or whose host_ptr is a descriptor of an external allocation.");
    return;
  }
  if (!query_context_devices(creation->context, &common)) return;
  creation->flags = decode_driver_flags(creation->flags, &common);
  if (!check_creation_flags(creation, &error)) report_creation_error(creation, &error);
  else if (!is_image && size == 0 && !check_allocation_size(size, &common, &error))
    report_creation_error(creation, &error);
  if (!creation->host || !size || creation->has_reported_error) return;
  creation->host_size = size;
  layer_lock();
  RUN_HOOKS(host_pointer_passed, creation);
  layer_unlock();
}

/* Drivers may allow more than the largest size that they state, so that is an error only where one rejects. */
static void report_creation_failure(MemoryCreation *creation, cl_int status, size_t size) {
  Device common;
  ValidationError error;
  if (creation->has_reported_error) return;
  if (status == CL_INVALID_BUFFER_SIZE && query_context_devices(creation->context, &common) &&
      !check_allocation_size(size, &common, &error))
    report_creation_error(creation, &error);
  else RUN_HOOKS(driver_rejected, &creation->origin, status);
}

static void end_creation(MemoryCreation *creation, MemoryRecord *record) {
  RUN_HOOKS(creation_finished, creation, record);
  layer_unlock();
  this_thread.call_depth--;
}

static cl_mem end_buffer(MemoryCreation *creation, cl_mem buffer, size_t size, cl_int status, cl_int *code) {
  if (!buffer) report_creation_failure(creation, status, size);
  layer_lock();
  Label label = {"buffer", nullptr, creation->origin.location};
  end_creation(creation,
               buffer && !has_opaque_flags(creation->flags)
                   ? memory_record_add(buffer, creation->context, size, creation->flags, creation->host, label)
                   : nullptr);
  set_error_code(code, status);
  return buffer;
}

#define CREATION(operation_name)                                                                                       \
  {.origin = {operation_name, get_call_location(), nullptr}, .context = context, .flags = flags, .host = host}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code) {
  MemoryCreation creation = CREATION("clCreateBuffer");
  begin_creation(&creation, size, false);
  cl_int status;
  cl_mem buffer = downstream.clCreateBuffer(context, flags, size, host, &status);
  return end_buffer(&creation, buffer, size, status, code);
}

/* Properties may bring in memory of another interface, with rules of its own. */
static bool is_unchecked_creation(const cl_mem_properties *properties) {
  bool has_any = properties && properties[0];
  if (has_any) record_unchecked("Buffers and images that were made with properties.");
  return has_any;
}

static cl_mem CL_API_CALL create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
                                                        cl_mem_flags flags, size_t size, void *host, cl_int *code) {
  if (is_unchecked_creation(properties))
    return downstream.clCreateBufferWithProperties(context, properties, flags, size, host, code);
  MemoryCreation creation = CREATION("clCreateBufferWithProperties");
  begin_creation(&creation, size, false);
  cl_int status;
  cl_mem buffer = downstream.clCreateBufferWithProperties(context, properties, flags, size, host, &status);
  return end_buffer(&creation, buffer, size, status, code);
}

CreateBufferNv *_Atomic driver_create_buffer_nv;

cl_mem CL_API_CALL create_buffer_nv(cl_context context, cl_mem_flags flags, cl_bitfield nv_flags, size_t size,
                                    void *host, cl_int *code) {
  MemoryCreation creation = CREATION("clCreateBufferNV");
  creation.flags |= (nv_flags << NV_FLAGS_SHIFT) & NV_FLAGS;
  begin_creation(&creation, size, false);
  cl_int status;
  cl_mem buffer = driver_create_buffer_nv(context, flags, nv_flags, size, host, &status);
  return end_buffer(&creation, buffer, size, status, code);
}

static cl_mem CL_API_CALL create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                            const void *info, cl_int *code) {
  MemoryCreation creation = {.origin = {"clCreateSubBuffer", get_call_location(), nullptr}};
  const cl_buffer_region *range = type == CL_BUFFER_CREATE_TYPE_REGION ? info : nullptr;
  layer_lock();
  MemoryRecord *parent = range ? find_memory_record(buffer) : nullptr;
  layer_unlock();
  Device common;
  ValidationError error;
  bool has_devices = parent && query_context_devices((cl_context)parent->memory->context, &common);
  creation.flags = decode_driver_flags(flags, has_devices ? &common : nullptr);
  if (has_devices && !(check_new_sub_buffer(parent->memory, *range, &common, &error) &&
                       check_sub_buffer_flags(get_standard_flags(creation.flags), parent->memory->flags, &error)))
    report_creation_error(&creation, &error);
  cl_int status;
  cl_mem sub = downstream.clCreateSubBuffer(buffer, flags, type, info, &status);
  if (!sub) report_creation_failure(&creation, status, 1);
  layer_lock();
  MemoryRecord *record = nullptr;
  if (sub && parent && is_within_bounds(range->origin, range->size, parent->memory->size))
    record = memory_record_add_child(sub, parent, *range, creation.flags,
                                     (Label){"sub-buffer", nullptr, creation.origin.location});
  RUN_HOOKS(creation_finished, &creation, record);
  layer_unlock();
  set_error_code(code, status);
  return sub;
}

static MemoryRecord *record_image(const MemoryCreation *creation, cl_mem image, const cl_image_desc *description,
                                  size_t pixel_size, cl_image_format format) {
  ImageShape shape = make_image_shape(description, pixel_size);
  Label label = {"image", nullptr, creation->origin.location};
  MemoryRecord *record, *parent = description->buffer ? find_memory_record(description->buffer) : nullptr;
  if (description->buffer && !parent) return nullptr;
  /* An image over another image has that one's pitches. */
  if (parent && parent->memory->image) shape = *parent->memory->image;
  if (parent)
    record =
        memory_record_add_child(image, parent, (cl_buffer_region){0, get_image_size(&shape)}, creation->flags, label);
  else
    record =
        memory_record_add(image, creation->context, get_image_size(&shape), creation->flags, creation->host, label);
  if (!record) return nullptr;
  record->shape = shape;
  record->shape.format = format;
  record->shape.parent = parent ? parent->memory : nullptr;
  record->memory->image = &record->shape;
  return record;
}

/* The planes of a vendor's format, such as Intel's NV12, are images with their own shapes and access flags. */
static bool is_vendor_format(const cl_image_format *format) { return format->image_channel_order > CL_ABGR; }

/* The size of a pixel is known only once the driver has made the image, and it is at least one byte. */
static void begin_image(MemoryCreation *creation, const cl_image_desc *description) {
  creation->parent = description ? description->buffer : nullptr;
  ImageShape shape = make_image_shape(description ? description : &(cl_image_desc){}, 1);
  begin_creation(creation,
                 description && shape.sizes[0] && shape.sizes[1] && shape.sizes[2] ? get_image_size(&shape) : 0, true);
}

static cl_mem end_image(MemoryCreation *creation, cl_mem image, const cl_image_desc *description, cl_int status,
                        cl_int *code) {
  size_t pixel_size = 0;
  cl_image_format format = {};
  if (image) driver.clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, nullptr);
  if (image) driver.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_size, &pixel_size, nullptr);
  else report_creation_failure(creation, status, 1);
  if (is_vendor_format(&format)) record_unchecked("Images with a vendor's channel order, and their planes.");
  layer_lock();
  end_creation(creation, pixel_size && description->num_mip_levels <= 1 && !has_opaque_flags(creation->flags) &&
                                 !is_vendor_format(&format)
                             ? record_image(creation, image, description, pixel_size, format)
                             : nullptr);
  set_error_code(code, status);
  return image;
}

static cl_mem CL_API_CALL create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *description, void *host, cl_int *code) {
  MemoryCreation creation = CREATION("clCreateImage");
  begin_image(&creation, description);
  cl_int status;
  cl_mem image = downstream.clCreateImage(context, flags, format, description, host, &status);
  return end_image(&creation, image, description, status, code);
}

static cl_mem CL_API_CALL create_image_with_properties(cl_context context, const cl_mem_properties *properties,
                                                       cl_mem_flags flags, const cl_image_format *format,
                                                       const cl_image_desc *description, void *host, cl_int *code) {
  if (is_unchecked_creation(properties))
    return downstream.clCreateImageWithProperties(context, properties, flags, format, description, host, code);
  MemoryCreation creation = CREATION("clCreateImageWithProperties");
  begin_image(&creation, description);
  cl_int status;
  cl_mem image = downstream.clCreateImageWithProperties(context, properties, flags, format, description, host, &status);
  return end_image(&creation, image, description, status, code);
}

static cl_mem CL_API_CALL create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                                          size_t width, size_t height, size_t row_pitch, void *host, cl_int *code) {
  MemoryCreation creation = CREATION("clCreateImage2D");
  cl_image_desc description = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height, .image_row_pitch = row_pitch};
  begin_image(&creation, &description);
  cl_int status;
  cl_mem image = downstream.clCreateImage2D(context, flags, format, width, height, row_pitch, host, &status);
  return end_image(&creation, image, &description, status, code);
}

static cl_mem CL_API_CALL create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                                          size_t width, size_t height, size_t depth, size_t row_pitch,
                                          size_t slice_pitch, void *host, cl_int *code) {
  MemoryCreation creation = CREATION("clCreateImage3D");
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                               .image_width = width,
                               .image_height = height,
                               .image_depth = depth,
                               .image_row_pitch = row_pitch,
                               .image_slice_pitch = slice_pitch};
  begin_image(&creation, &description);
  cl_int status;
  cl_mem image =
      downstream.clCreateImage3D(context, flags, format, width, height, depth, row_pitch, slice_pitch, host, &status);
  return end_image(&creation, image, &description, status, code);
}

static void *CL_API_CALL allocate_svm(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  MemoryCreation creation = {.origin = {"clSVMAlloc", get_call_location(), nullptr}};
  void *address = downstream.clSVMAlloc(context, flags, size, alignment);
  Device common;
  ValidationError error;
  if (!address && query_context_devices(context, &common)) {
    /* A program may well ask for a kind of SVM to find out whether the device has it. */
    if (!check_svm_flags(flags, &common, &error) && error.code == CL_INVALID_VALUE)
      report_creation_error(&creation, &error);
    else RUN_HOOKS(driver_rejected, &creation.origin, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  }
  layer_lock();
  MemoryRecord *record = address ? svm_record_add(address, context, size, flags, creation.origin.location) : nullptr;
  RUN_HOOKS(creation_finished, &creation, record);
  if (address && (flags & CL_MEM_SVM_ATOMICS)) RUN_HOOKS(untracked_access, UNTRACKED_SVM_ATOMICS);
  layer_unlock();
  if (address) register_object(OBJECT_SVM, address);
  return address;
}

void intercept_memories(cl_icd_dispatch *table) {
  table->clCreateBuffer = create_buffer;
  table->clCreateBufferWithProperties = create_buffer_with_properties;
  table->clCreateSubBuffer = create_sub_buffer;
  table->clCreateImage = create_image;
  table->clCreateImageWithProperties = create_image_with_properties;
  table->clCreateImage2D = create_image_2d;
  table->clCreateImage3D = create_image_3d;
  table->clSVMAlloc = allocate_svm;
}
