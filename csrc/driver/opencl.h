/* OpenCL's headers, and the table through which all of clbuf calls the driver.
 *
 * The module fills the table from the loader at run time, so it also loads where the library lacks later functions.
 * The layer fills it from the next layer, so that it does not intercept its own calls. */
#ifndef CLBUF_DRIVER_OPENCL_H
#define CLBUF_DRIVER_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

#include "base/base.h"

extern cl_icd_dispatch driver;

/* Fills the table from the system's loader, once. Returns false if there is no loader. */
[[nodiscard]] bool driver_load(void);

/* The newest version for which the table has the functions that clbuf calls, as 120 for OpenCL 1.2. */
int get_dispatch_table_version(void);

/* Retries a failed call once. A failed cleanup call would leak, or leave the driver using memory. */
#define RETRY_ONCE(call) ((call) == CL_SUCCESS ? CL_SUCCESS : (call))

#endif
