#include "transfer/registration.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"

constexpr double DESTRUCTOR_TIMEOUT_SECONDS = 2;

/* This is on the heap, since the callback may run after the timeout. */
struct DestructorState {
  atomic_bool has_run;
};

static void CL_CALLBACK mark_destructor_run(cl_mem, void *state) { ((struct DestructorState *)state)->has_run = true; }

cl_int host_registration_create(HostRegistration *registration, cl_context context, void *data, size_t size) {
  struct DestructorState *destructor = calloc(1, sizeof *destructor);
  if (!destructor) return CL_OUT_OF_HOST_MEMORY;
  cl_int status;
  cl_mem buffer = driver.clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, data, &status);
  if (status == CL_SUCCESS) {
    status = driver.clSetMemObjectDestructorCallback(buffer, mark_destructor_run, destructor);
    if (status != CL_SUCCESS) driver.clReleaseMemObject(buffer);
  }
  if (status == CL_SUCCESS) *registration = (HostRegistration){buffer, destructor};
  else free(destructor);
  return status;
}

bool host_registration_free(HostRegistration *registration) {
  if (!registration->buffer) return true;
  struct DestructorState *destructor = registration->destructor;
  driver.clReleaseMemObject(registration->buffer);
  *registration = (HostRegistration){};
  for (double deadline = get_monotonic_seconds() + DESTRUCTOR_TIMEOUT_SECONDS; !destructor->has_run; sched_yield()) {
    if (get_monotonic_seconds() > deadline) return false;
  }
  free(destructor);
  return true;
}
