/* A process may have a second loader, such as the copy in a Python wheel. Calls on an object reach its driver through
 * either loader, but each has its own list of platforms, so the calls that consult it return to the calling loader. */
#ifndef CLBUF_LAYER_INTERCEPT_SECOND_LOADER_H
#define CLBUF_LAYER_INTERCEPT_SECOND_LOADER_H

#include "driver/opencl.h"

/* Replaces those calls in `table`, which is the first loader's. */
void route_platform_calls(cl_icd_dispatch *table);

/* Returns the table for a further loader, whose own functions are in `next`. */
const cl_icd_dispatch *attach_second_loader(const cl_icd_dispatch *entry_points, const cl_icd_dispatch *next);

#endif
