#include "module/objects/host_pointer_reference.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"

constexpr double CALLBACK_TIMEOUT_SECONDS = 0.5;

struct HostPointerReference {
  ListNode link;
  Object *memory;
  atomic_bool is_completed;
};

/* The driver may call this on any of its threads. */
static void CL_CALLBACK mark_reference_completed(cl_mem, void *reference) {
  ((HostPointerReference *)reference)->is_completed = true;
}

HostPointerReference *host_pointer_reference_create(cl_mem buffer, Object *memory, cl_int *status) {
  HostPointerReference *reference = allocate_zeroed(sizeof *reference);
  require_memory(reference);
  *status = driver.clSetMemObjectDestructorCallback(buffer, mark_reference_completed, reference);
  if (*status != CL_SUCCESS) {
    free(reference);
    return nullptr;
  }
  reference->memory = memory;
  object_retain(memory);
  return reference;
}

void host_pointer_reference_close(HostPointerReference *reference) {
  if (!reference->is_completed) {
    list_append(&reference->memory->registry->host_pointer_references, &reference->link);
    return;
  }
  object_release(reference->memory);
  free(reference);
}

static void poll_oldest_reference(Registry *registry) {
  HostPointerReference *reference = CONTAINER_OF(registry->host_pointer_references.next, HostPointerReference, link);
  list_remove(&reference->link);
  host_pointer_reference_close(reference);
}

void release_some_completed_references(Registry *registry) {
  for (int i = 0; i < 4 && !list_is_empty(&registry->host_pointer_references); i++) poll_oldest_reference(registry);
}

void release_completed_references(Registry *registry) {
  size_t count = 0;
  for (ListNode *link = registry->host_pointer_references.next; link != &registry->host_pointer_references;
       link = link->next)
    count++;
  while (count--) poll_oldest_reference(registry);
}

void wait_for_destructor_callbacks(Registry *registry) {
  for (double until = get_monotonic_seconds() + CALLBACK_TIMEOUT_SECONDS;
       !list_is_empty(&registry->host_pointer_references) && get_monotonic_seconds() < until; sched_yield())
    release_completed_references(registry);
}
