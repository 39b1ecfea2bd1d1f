/* A layer that prints the options of each build. With $VENDOR_EXTENSIONS, it simulates a device of OpenCL 1.2 with
 * ARM's non-uniform groups and Intel's planar images. */
#include <stdio.h>

#include "../support/layer_beneath.h"

static constexpr cl_channel_order NV12 = 0x410E;

static cl_mem planar_image;

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                            void(CL_CALLBACK *callback)(cl_program, void *), void *data) {
  printf("build [%s]\n", options ? options : "");
  return next.clBuildProgram(program, count, devices, options, callback, data);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *size_returned) {
  const char *text = name == CL_DEVICE_VERSION ? "OpenCL 1.2 " : "cl_arm_non_uniform_work_group_size";
  if (name != CL_DEVICE_VERSION && name != CL_DEVICE_EXTENSIONS)
    return next.clGetDeviceInfo(device, name, size, value, size_returned);
  if (value) snprintf(value, size, "%s", text);
  if (size_returned) *size_returned = strlen(text) + 1;
  return CL_SUCCESS;
}

static cl_int launch_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                            const size_t *global, const size_t *, cl_uint count, const cl_event *waits,
                            cl_event *event) {
  return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, nullptr, count, waits, event);
}

/* The planar image and each of its planes become independent images. */
static cl_mem create_image(cl_context context, cl_mem_flags, const cl_image_format *format, const cl_image_desc *,
                           void *, cl_int *status) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
  cl_mem image =
      next.clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &description, nullptr, status);
  if (format->image_channel_order == NV12) planar_image = image;
  return image;
}

static cl_int get_image_info(cl_mem image, cl_image_info name, size_t size, void *value, size_t *size_returned) {
  cl_int status = next.clGetImageInfo(image, name, size, value, size_returned);
  if (!status && value && name == CL_IMAGE_FORMAT && image == planar_image)
    ((cl_image_format *)value)->image_channel_order = NV12;
  return status;
}

static void replace_entries(cl_icd_dispatch *table) {
  table->clBuildProgram = build_program;
  if (!getenv("VENDOR_EXTENSIONS")) return;
  table->clGetDeviceInfo = get_device_info;
  table->clEnqueueNDRangeKernel = launch_kernel;
  table->clCreateImage = create_image;
  table->clGetImageInfo = get_image_info;
}
