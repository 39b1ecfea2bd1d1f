/* The functions that a loader looks up in a layer. Not every system has <CL/cl_layer.h>. */
#ifndef CLBUF_LAYER_INTERCEPT_LOADER_H
#define CLBUF_LAYER_INTERCEPT_LOADER_H

#include "driver/opencl.h"

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_returned);
EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint entry_count, const cl_icd_dispatch *next, cl_uint *entry_count_returned,
                                        const cl_icd_dispatch **table);
EXPORTED cl_int CL_API_CALL clInitLayerWithProperties(cl_uint entry_count, const cl_icd_dispatch *next,
                                                      cl_uint *entry_count_returned, const cl_icd_dispatch **table,
                                                      const cl_ulong *);
EXPORTED cl_int CL_API_CALL clDeinitLayer(void);

#endif
