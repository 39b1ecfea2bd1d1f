/* A loader layer that emulates capabilities which no test driver has. It adds EXTENSIONS to every device and removes
 * their flags from each call. If a platform has several devices, the first has no SVM. */
#include "layer_beneath.h"

static const char EXTENSIONS[] = " cl_ext_immutable_memory_objects cl_intel_mem_force_host_memory cl_intel_planar_yuv"
                                 " cl_qcom_ext_host_ptr cl_khr_spirv_queries";
enum { IMMUTABLE = 1 << 6, FORCE_HOST_MEMORY = 1 << 20, UNRESTRICTED = 1 << 25, HOST_POINTER_QCOM = 1 << 29 };
enum { DEVICE_SPIRV_EXTENSIONS = 0x12BA };
static const cl_mem_flags EMULATED_FLAGS = IMMUTABLE | FORCE_HOST_MEMORY | UNRESTRICTED | HOST_POINTER_QCOM;

static bool is_svm_disabled(cl_device_id device) {
  cl_platform_id platform;
  cl_device_id first;
  cl_uint count = 0;
  next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr);
  next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, &count);
  return count > 1 && device == first;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                          size_t *size_returned) {
  if (name == DEVICE_SPIRV_EXTENSIONS) {
    static const char *const NAMES[] = {"SPV_KHR_first", "SPV_KHR_second"};
    if (size_returned) *size_returned = sizeof NAMES;
    if (value) memcpy(value, NAMES, min_size(size, sizeof NAMES));
    return CL_SUCCESS;
  }
  cl_int status = next.clGetDeviceInfo(device, name, size, value, size_returned);
  if (status) return status;
  if (name == CL_DEVICE_EXTENSIONS && size_returned) *size_returned += strlen(EXTENSIONS);
  if (name == CL_DEVICE_EXTENSIONS && value) strncat(value, EXTENSIONS, size - strlen(value) - 1);
  if (name == CL_DEVICE_SVM_CAPABILITIES && value && is_svm_disabled(device)) memset(value, 0, size);
  return CL_SUCCESS;
}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code) {
  if (flags & HOST_POINTER_QCOM) return next.clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, code);
  return next.clCreateBuffer(context, flags & ~EMULATED_FLAGS, size, host, code);
}

static cl_mem CL_API_CALL create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                            const void *region, cl_int *code) {
  if (flags >> 32) abort();
  return next.clCreateSubBuffer(parent, flags & ~EMULATED_FLAGS, type, region, code);
}

static cl_mem CL_API_CALL create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *description, void *host, cl_int *code) {
  return next.clCreateImage(context, flags & ~EMULATED_FLAGS, format, description, host, code);
}

static cl_int CL_API_CALL get_image_formats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                                            cl_uint capacity, cl_image_format *formats, cl_uint *count) {
  return next.clGetSupportedImageFormats(context, flags & IMMUTABLE ? CL_MEM_READ_ONLY : flags, type, capacity, formats,
                                         count);
}

static cl_int CL_API_CALL map_svm(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *address,
                                  size_t size, cl_uint count, const cl_event *waits, cl_event *event) {
  cl_device_id device;
  next.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
  if (is_svm_disabled(device)) return CL_INVALID_OPERATION;
  return next.clEnqueueSVMMap(queue, blocks, flags, address, size, count, waits, event);
}

static void replace_entries(cl_icd_dispatch *table) {
  table->clGetDeviceInfo = get_device_info;
  table->clCreateBuffer = create_buffer;
  table->clCreateSubBuffer = create_sub_buffer;
  table->clCreateImage = create_image;
  table->clGetSupportedImageFormats = get_image_formats;
  table->clEnqueueSVMMap = map_svm;
}
