#include "module/workarounds/memory_creation.h"

#include "module/workarounds/workarounds.h"

bool is_format_hidden(const Context *context, cl_image_format format) {
  cl_channel_order order = format.image_channel_order;
  return (order == CL_Rx || order == CL_RGx || order == CL_RGBx) && !find_channel_type(format)->is_packed &&
         context_needs_workaround(context, WORKAROUND_PADDED_FORMATS_HIDDEN);
}

static bool has_gaps(const ImageShape *shape) { return get_image_size(shape) != get_packed_image_size(shape); }

void check_host_image_pitches(lua_State *L, Context *context, const ImageShape *shape) {
  bool has_gaps_between_slices = shape->sizes[2] > 1 && shape->slice_pitch != shape->sizes[1] * shape->row_pitch;
  WorkaroundId fault = WORKAROUND_IMAGE_KEPT_OFF_HOST;
  if (has_gaps(shape) && !context_needs_workaround(context, fault)) fault = WORKAROUND_IMAGE_CONTENTS_COPIED;
  if (has_gaps_between_slices && !context_needs_workaround(context, fault)) fault = WORKAROUND_LENT_SLICES_REFUSED;
  if (context_apply_workaround(context, fault, get_script_location(L)))
    raise_cl_error(
        L, CL_INVALID_OPERATION,
        FORMAT("this driver gets the wrong bytes from such a use_host_ptr image (%s)", WORKAROUNDS[fault].name),
        FORMAT("use %s",
               fault == WORKAROUND_IMAGE_KEPT_OFF_HOST ? "copy_host_ptr" : "copy_host_ptr, or memory without gaps"));
}

bool is_created_without_host_memory(Context *context, const ImageShape *shape, cl_mem_flags flags,
                                    SourceLocation location) {
  if (!(flags & COPY_OR_ALLOC)) return false;
  return context_apply_workaround(context, WORKAROUND_IMAGE_KEPT_OFF_HOST, location) ||
         (has_gaps(shape) && context_apply_workaround(context, WORKAROUND_IMAGE_CONTENTS_COPIED, location));
}

/* The pixels are staged in a buffer, since the image's flags may forbid a write. */
cl_int write_initial_contents(const Image *image, char *host) {
  static const size_t ZERO_ORIGIN[3] = {};
  const ImageShape *shape = &image->shape;
  Context *context = image->buffer.object.context;
  Transfer transfer = {.to_device = true};
  transfer_set_image(&transfer, shape, ZERO_ORIGIN, shape->sizes,
                     (HostRows){host, shape->row_pitch, shape->slice_pitch});
  char *packed = malloc(transfer_get_size(&transfer));
  cl_int status = packed ? context_create_service_queue(context) : CL_OUT_OF_HOST_MEMORY;
  cl_mem buffer = nullptr;
  if (!status) {
    transfer_copy_rows(&transfer, make_packed_rows(packed, transfer.region), false);
    buffer =
        driver.clCreateBuffer(context->handle, CL_MEM_COPY_HOST_PTR, transfer_get_size(&transfer), packed, &status);
  }
  free(packed);
  if (status) return status;
  status = driver.clEnqueueCopyBufferToImage(context->service_queue, buffer, image->buffer.handle, 0, ZERO_ORIGIN,
                                             shape->sizes, 0, nullptr, nullptr);
  if (!status) status = RETRY_ONCE(driver.clFinish(context->service_queue));
  driver.clReleaseMemObject(buffer);
  return status;
}

void equalize_array_pitches(Context *context, cl_mem_object_type type, size_t *row_pitch, size_t *slice_pitch,
                            SourceLocation location) {
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && *row_pitch != *slice_pitch &&
      context_apply_workaround(context, WORKAROUND_ARRAY_PITCHES_EQUALIZED, location))
    *row_pitch = *slice_pitch = max_size(*row_pitch, *slice_pitch);
}

cl_int flush_initial_contents(const Buffer *buffer) {
  Context *context = buffer->object.context;
  if (!context_apply_workaround(context, WORKAROUND_CONTENTS_SENT_AT_ONCE, buffer->object.location)) return CL_SUCCESS;
  cl_int status = context_create_service_queue(context);
  if (status == CL_SUCCESS)
    status = driver.clEnqueueMigrateMemObjects(context->service_queue, 1, &buffer->handle, 0, 0, nullptr, nullptr);
  return status == CL_SUCCESS ? RETRY_ONCE(driver.clFinish(context->service_queue)) : status;
}
