/* Builds a probe without printing the compiler's summary.
 *
 * An in-process compiler prints "1 error generated." on standard error, and no build option suppresses it. For a probe
 * that is expected to fail, that would look like an error in the user's own program. */
#ifndef CLBUF_DRIVER_QUIET_BUILD_H
#define CLBUF_DRIVER_QUIET_BUILD_H

#include "driver/device.h"

/* The module forwards all other output to standard error when the build ends. In the layer the descriptors belong to
 * the user's program, so a compiler that needs none of them runs on a thread with a descriptor table of its own. */
[[nodiscard]] cl_int driver_build_quietly(cl_program program, cl_device_id device, unsigned driver_kinds,
                                          const char *options);

/* In the layer, NVIDIA's compiler prints its summary: it needs the descriptors of the process. */
bool can_build_quietly(unsigned driver_kinds);

#endif
