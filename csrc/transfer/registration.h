/* Pins ordinary host memory in place, by a use_host_ptr buffer that no command ever uses. Any plain read or write that
 * lies wholly inside the range then runs at the pinned rate, in every context of that driver.
 *
 * If the pages are replaced while they are registered, as by free, munmap or madvise, the driver silently transfers the
 * old pages' bytes. A range that shares a page with another use_host_ptr buffer is silently left pageable. */
#ifndef CLBUF_TRANSFER_REGISTRATION_H
#define CLBUF_TRANSFER_REGISTRATION_H

#include "driver/device.h"

/* A zeroed HostRegistration is valid, and pins nothing. */
typedef struct {
  cl_mem buffer;
  struct DestructorState *destructor;
} HostRegistration;

/* Other drivers gain nothing, or are not known to, and some copy the whole range. */
static inline bool is_registration_effective(const Device *device) {
  return (device->driver_kinds & DRIVER_NVIDIA) && !device->unified;
}

/* `size` is 1 to the device's max_allocation. Thread-safe. */
[[nodiscard]] cl_int host_registration_create(HostRegistration *registration, cl_context context, void *data,
                                              size_t size);

/* No transfer of the range may be in flight. Waits until the driver has destroyed the buffer. Returns false after a
 * timeout: the pages may then still be pinned, and must never be freed. Thread-safe. */
[[nodiscard]] bool host_registration_free(HostRegistration *registration);

#endif
