#include "module/commands/cold_launch.h"

#include <sched.h>

#include "base/clock.h"
#include "base/hash.h"
#include "module/objects/interruptible_wait.h"
#include "module/objects/kernel_checks.h"

/* PoCL compiles a kernel again for each work-group size, which it may derive from the range. */
static uint64_t get_range_bit(const Call *call) {
  const WorkRange *range = call->range;
  uint64_t hash = mix_hash((uintptr_t)call->queue->device, range->has_offset);
  for (size_t i = 0; i < range->dimensions; i++)
    hash = mix_hash(mix_hash(hash, range->global[i]), range->has_group ? range->group[i] : 0);
  return (uint64_t)1 << hash % 64;
}

/* Returns false if a signal or an error ends the wait. */
[[nodiscard]] static bool wait_while_status(const Event *event, cl_int status) {
  Cancellation cancellation = get_cancellation(event->object.registry);
  for (cl_int execution; event_query_status(event, &execution) == CL_SUCCESS; sched_yield()) {
    if (execution < status) return true;
    if (cancellation.is_requested(cancellation.context)) break;
  }
  return false;
}

static bool has_concurrent_command(const Event *event) {
  for (Event *other = nullptr; (other = find_next_event_in_flight(event->object.registry, other));)
    if (other != event && !event_find_pending_user_event(other) && !event_is_finished(other)) return true;
  return false;
}

/* PoCL compiles while the command has the status CL_SUBMITTED. The clock stops for that time, if nothing else runs. */
[[nodiscard]] static bool exclude_compilation(const Command *command) {
  const Event *event = command->recorded;
  unsigned driver_kinds = command->queue->state.device->driver_kinds;
  if (!(driver_kinds & DRIVER_POCL) || (driver_kinds & (DRIVER_POCL_BASIC | DRIVER_POCL_REMOTE)) ||
      event_find_pending_user_event(event) || queue_flush(command->queue) != CL_SUCCESS ||
      !wait_while_status(event, CL_QUEUED) || has_concurrent_command(event))
    return false;
  double start_time = get_monotonic_seconds();
  bool has_started = wait_while_status(event, CL_SUBMITTED);
  event->object.registry->kernel_checks.excluded_seconds += get_monotonic_seconds() - start_time;
  return has_started;
}

void record_kernel_variant(const Command *command, Kernel *kernel) {
  Registry *registry = kernel->object.registry;
  uint64_t bit = get_range_bit(&command->call);
  bool is_cold = kernel->checked_ranges & ~kernel->original_ranges & bit;
  *(command->checked_launch ? &kernel->checked_ranges : &kernel->original_ranges) |= bit;
  if (is_cold && registry->kernel_checks.mode == CHECK_MODE_TIMED && !exclude_compilation(command))
    print_warning(registry, command->call.origin.location, "cold_kernel",
                  FORMAT("the %s had run only with kernel checks, so this time includes the costs of a first launch",
                         kernel->operation_name),
                  "time it again, or use cl.measure, which warms up");
}
