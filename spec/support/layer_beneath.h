/* The entry points of a loader layer between clbuf's layer and the driver. The including file defines
 * replace_entries. */
#ifndef CLBUF_SPEC_LAYER_BENEATH_H
#define CLBUF_SPEC_LAYER_BENEATH_H

#include "driver/opencl.h"

static cl_icd_dispatch next;
static void replace_entries(cl_icd_dispatch *table);

// NOLINTBEGIN(misc-definitions-in-headers)
cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_returned) {
  constexpr cl_uint API_VERSION = 0x4240;
  if (name != API_VERSION || size < sizeof(cl_uint)) return CL_INVALID_VALUE;
  *(cl_uint *)value = 100;
  if (size_returned) *size_returned = sizeof(cl_uint);
  return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target_dispatch, cl_uint *count_returned,
                               const cl_icd_dispatch **table) {
  static cl_icd_dispatch layer_dispatch;
  *count_returned = count < sizeof next / sizeof(void *) ? count : sizeof next / sizeof(void *);
  memcpy(&next, target_dispatch, *count_returned * sizeof(void *));
  layer_dispatch = next;
  replace_entries(&layer_dispatch);
  *table = &layer_dispatch;
  return CL_SUCCESS;
}
// NOLINTEND(misc-definitions-in-headers)

#endif
