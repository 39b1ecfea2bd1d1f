/* The names and meanings of OpenCL's error codes. */
#ifndef CLBUF_DRIVER_STATUS_H
#define CLBUF_DRIVER_STATUS_H

#include "driver/opencl.h"

/* NVIDIA's driver returns this after a kernel has made an illegal memory access. */
constexpr cl_int STATUS_NVIDIA_FAULT = -9999;

/* The specification's name for the code, or "driver_error" for a vendor's own. */
const char *get_status_name(cl_int status);

/* A sentence on what the code means, or nullptr for a vendor's own. */
const char *get_status_description(cl_int status);

/* What a user can do when the driver itself returns this code. */
const char *get_status_hint(cl_int status);

static inline bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
}

#endif
