/* Passes the driver other host memory than the program's: a staging block as a destination, or the driver's own
 * mapping as a source. */
#ifndef CLBUF_LAYER_HOST_ACCESS_REDIRECTION_H
#define CLBUF_LAYER_HOST_ACCESS_REDIRECTION_H

#include "layer/tools/host_access/host_access.h"

extern const cl_icd_dispatch REDIRECTION_OVERRIDES;

/* Applies to this thread's next transfer only. A side that is nullptr keeps the program's pointer. */
void redirect_next_transfer(void *source, void *destination);

#endif
