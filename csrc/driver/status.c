#include "driver/status.h"

typedef struct {
  cl_int status;
  const char *name, *description;
} Status;

#define STATUS(code, description) {code, #code, description}

static const Status STATUSES[] = {
    STATUS(CL_SUCCESS, "The call succeeded."),
    STATUS(CL_DEVICE_NOT_FOUND, "No device matches the request."),
    STATUS(CL_DEVICE_NOT_AVAILABLE, "The device exists, but cannot be used now."),
    STATUS(CL_COMPILER_NOT_AVAILABLE, "The driver has no compiler for source text."),
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE,
           "There is no memory for a buffer. Many drivers detect this only at its first use."),
    STATUS(CL_OUT_OF_RESOURCES, "The device is out of resources, or an earlier kernel has overrun its buffer."),
    STATUS(CL_OUT_OF_HOST_MEMORY, "The host has run out of memory."),
    STATUS(CL_PROFILING_INFO_NOT_AVAILABLE,
           "The event is incomplete, is a user event, or its queue has profiling disabled."),
    STATUS(CL_MEM_COPY_OVERLAP, "The source and the destination of a copy overlap."),
    STATUS(CL_IMAGE_FORMAT_MISMATCH, "The two images of a copy have different formats."),
    STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, "The device has no images of this format."),
    STATUS(CL_BUILD_PROGRAM_FAILURE, "The program does not compile. The build log says why."),
    STATUS(CL_MAP_FAILURE, "The driver could not map the range into the host's address space."),
    STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, "A sub-buffer does not start at a multiple of the device's alignment."),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "An event in the wait list has failed."),
    STATUS(CL_COMPILE_PROGRAM_FAILURE, "The program does not compile. The build log says why."),
    STATUS(CL_LINKER_NOT_AVAILABLE, "The driver has no linker."),
    STATUS(CL_LINK_PROGRAM_FAILURE, "The programs do not link. The build log says why."),
    STATUS(CL_DEVICE_PARTITION_FAILED, "The device cannot be divided in that way."),
    STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "The driver has no information on the kernel's parameters."),
    STATUS(CL_INVALID_VALUE, "A flag, size, offset, pitch or pointer is not one that the call allows."),
    STATUS(CL_INVALID_DEVICE_TYPE, "No such type of device exists."),
    STATUS(CL_INVALID_PLATFORM, "The platform is not valid."),
    STATUS(CL_INVALID_DEVICE, "The device is not valid, or is not one of the context's."),
    STATUS(CL_INVALID_CONTEXT, "The context is not valid, or the call mixes objects of different contexts."),
    STATUS(CL_INVALID_QUEUE_PROPERTIES, "The device has no queues with these properties."),
    STATUS(CL_INVALID_COMMAND_QUEUE, "The queue is not valid, or an earlier command has broken it."),
    STATUS(CL_INVALID_HOST_PTR, "A host pointer is missing, or was given without a flag that takes one."),
    STATUS(CL_INVALID_MEM_OBJECT, "A buffer or image is not valid, or is of the wrong kind for the call."),
    STATUS(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "The channel order and the channel type are not a valid combination."),
    STATUS(CL_INVALID_IMAGE_SIZE, "The image is larger than the device allows."),
    STATUS(CL_INVALID_SAMPLER, "The sampler is not valid."),
    STATUS(CL_INVALID_BINARY, "The binary is not one that this device can load."),
    STATUS(CL_INVALID_BUILD_OPTIONS, "The compiler does not recognize one of the build options."),
    STATUS(CL_INVALID_PROGRAM, "The program is not valid."),
    STATUS(CL_INVALID_PROGRAM_EXECUTABLE, "The program has not been built for this device."),
    STATUS(CL_INVALID_KERNEL_NAME, "The program has no kernel of that name."),
    STATUS(CL_INVALID_KERNEL_DEFINITION, "The kernel's parameters differ between the program's devices."),
    STATUS(CL_INVALID_KERNEL, "The kernel is not valid."),
    STATUS(CL_INVALID_ARG_INDEX, "The kernel has no parameter with that index."),
    STATUS(CL_INVALID_ARG_VALUE, "An argument does not match its parameter."),
    STATUS(CL_INVALID_ARG_SIZE, "An argument's size differs from that of its parameter."),
    STATUS(CL_INVALID_KERNEL_ARGS, "Not every argument of the kernel has been set."),
    STATUS(CL_INVALID_WORK_DIMENSION, "A range needs one, two or three dimensions."),
    STATUS(CL_INVALID_WORK_GROUP_SIZE,
           "The group is too large, does not divide the range, or is not the required one."),
    STATUS(CL_INVALID_WORK_ITEM_SIZE, "The group is wider in one dimension than the device allows."),
    STATUS(CL_INVALID_GLOBAL_OFFSET, "The offset and the range together are too large."),
    STATUS(CL_INVALID_EVENT_WAIT_LIST, "The wait list contains an invalid event, or does not match its count."),
    STATUS(CL_INVALID_EVENT, "The event is not valid, or is of the wrong kind for the call."),
    STATUS(CL_INVALID_OPERATION, "The object's flags or state forbid the call, or the device lacks the feature."),
    STATUS(CL_INVALID_GL_OBJECT, "The object of OpenGL is not valid, or cannot be shared."),
    STATUS(CL_INVALID_BUFFER_SIZE, "The size is 0, or more than the device can allocate at once."),
    STATUS(CL_INVALID_MIP_LEVEL, "The image has no such level of detail."),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, "The range is missing or too large."),
    STATUS(CL_INVALID_PROPERTY, "A property is unknown, repeated or has a bad value."),
    STATUS(CL_INVALID_IMAGE_DESCRIPTOR, "The image's type, sizes and pitches do not agree."),
    STATUS(CL_INVALID_COMPILER_OPTIONS, "The compiler does not recognize one of the options."),
    STATUS(CL_INVALID_LINKER_OPTIONS, "The linker does not recognize one of the options."),
    STATUS(CL_INVALID_DEVICE_PARTITION_COUNT, "The requested partitions exceed the device's limits."),
    STATUS(CL_INVALID_PIPE_SIZE, "A pipe has no packets, or their size is 0 or more than the device allows."),
    STATUS(CL_INVALID_DEVICE_QUEUE, "A parameter of type queue_t needs a queue on the device."),
    STATUS(CL_INVALID_SPEC_ID, "The program has no specialization constant of that number."),
    STATUS(CL_MAX_SIZE_RESTRICTION_EXCEEDED, "An argument is larger than its parameter declares that it may be."),
    STATUS(CL_PLATFORM_NOT_FOUND_KHR, "The loader has found no OpenCL driver."),
};

static const Status *find_status(cl_int status) {
  static const Status UNKNOWN = {.name = "driver_error"};
  for (size_t i = 0; i < COUNT_OF(STATUSES); i++)
    if (STATUSES[i].status == status) return &STATUSES[i];
  return &UNKNOWN;
}

const char *get_status_name(cl_int status) { return find_status(status)->name; }
const char *get_status_description(cl_int status) { return find_status(status)->description; }

const char *get_status_hint(cl_int status) {
  switch (status) {
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_OUT_OF_HOST_MEMORY:
  case CL_MAP_FAILURE:
    return "release buffers and views that are no longer needed, or use smaller ones";
  case CL_OUT_OF_RESOURCES:
    return "use less memory or a smaller group; on a GPU, also look for a kernel that overran its buffer";
  case STATUS_NVIDIA_FAULT:
    return "restart the process, since the driver is unusable after a kernel fault, and check the kernel's indices "
           "against its range and the sizes of its buffers";
  case CL_INVALID_WORK_GROUP_SIZE:
  case CL_INVALID_WORK_ITEM_SIZE:
    return "choose a group that divides the range and that the kernel and the device allow, or leave it to the driver";
  case CL_INVALID_ARG_SIZE:
    return "pass exactly as many bytes as the kernel declares";
  case CL_INVALID_QUEUE_PROPERTIES:
    return "this device has no such queue; create an in-order queue";
  default:
    return "the driver rejects the call; `clbuf devices` shows what the device offers";
  }
}
