/* The driver's reference to the host memory of a use_host_ptr buffer. Only the destructor callback ends it. */
#ifndef CLBUF_OBJECTS_HOST_POINTER_REFERENCE_H
#define CLBUF_OBJECTS_HOST_POINTER_REFERENCE_H

#include "driver/opencl.h"
#include "module/objects/object.h"

typedef struct HostPointerReference HostPointerReference;

/* Retains `memory`. Returns nullptr, with the code in `status`, if the driver rejects the callback. */
[[nodiscard]] HostPointerReference *host_pointer_reference_create(cl_mem buffer, Object *memory, cl_int *status);

/* Call this once the buffer is released. */
void host_pointer_reference_close(HostPointerReference *reference);

/* These release the memory of closed references whose callback has run: of all, or of a few in constant time. */
void release_completed_references(Registry *registry);
void release_some_completed_references(Registry *registry);

/* Waits, with a timeout, for the pending destructor callbacks of `registry`. Memory whose callback does not run is
 * never freed, since the driver may still use it. */
void wait_for_destructor_callbacks(Registry *registry);

#endif
