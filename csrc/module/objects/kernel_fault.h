/* Recognizes that a kernel has faulted on a GPU, and names the launches that may have caused it.
 *
 * The driver reports a fault from whichever call comes next, and then stays unusable until the process ends. */
#ifndef CLBUF_OBJECTS_KERNEL_FAULT_H
#define CLBUF_OBJECTS_KERNEL_FAULT_H

#include "module/objects/event.h"

/* Keeps a retired launch as a candidate, unless a successful wait has covered it. */
void record_retired_launch(const Event *event);

/* Returns whether the driver's `status` stems from a fault, which registry->fault then describes. */
[[nodiscard]] bool detect_kernel_fault(Registry *registry, cl_int status);

static inline bool has_kernel_fault(const Registry *registry, const Device *device) {
  return registry->fault.platform == device->platform;
}

#endif
