#include "module/objects/kernel_fault.h"

#include "driver/status.h"

static Launch get_launch(const Event *event) {
  return (Launch){event->operation_name, event->object.location, event->object.context->common.platform};
}

static void add_launch(LaunchSet *set, Launch launch) {
  for (size_t i = 0; i < set->count; i++)
    if (set->items[i].name == launch.name && locations_equal(set->items[i].location, launch.location)) return;
  if (set->count < COUNT_OF(set->items)) set->items[set->count++] = launch;
  else set->is_truncated = true;
}

void record_retired_launch(const Event *event) {
  Launches *launches = &event->object.registry->launches;
  launches->pending_count--;
  launches->last = get_launch(event);
  if (!event->failed && !is_host_synchronized(event->timestamp.epoch))
    add_launch(&launches->unconfirmed, launches->last);
}

static LaunchSet find_candidates(Registry *registry) {
  LaunchSet candidates = registry->launches.unconfirmed;
  for (Event *event = nullptr; (event = find_next_event_in_flight(registry, event));)
    if (event->is_launch && !event->failed && !event_find_pending_user_event(event))
      add_launch(&candidates, get_launch(event));
  /* A driver may report the launch as complete, and fail the call after it. */
  if (!candidates.count && registry->launches.last.name) add_launch(&candidates, registry->launches.last);
  return candidates;
}

static bool may_follow_fault(cl_int status) {
  return status == STATUS_NVIDIA_FAULT || status == CL_OUT_OF_RESOURCES || status == CL_INVALID_COMMAND_QUEUE;
}

/* The standard codes have other causes too, but those do not make a later clFinish fail. */
static bool has_broken_queue(Registry *registry) {
  FOR_EACH (Queue, queue, &registry->queues_by_last_use, by_last_use) {
    if (!queue_find_pending_user_event(queue) && !queue->failed_count &&
        may_follow_fault(driver.clFinish(queue->handle)))
      return true;
  }
  return false;
}

static StringBuffer format_fault(const LaunchSet *candidates, cl_int status) {
  StringBuffer text = format_string("a kernel probably accessed memory out of bounds (driver code %d): %s", status,
                                    candidates->count > 1 ? "one of " : "");
  for (size_t i = 0; i < candidates->count; i++)
    string_append(&text, "%s%s launched at %s", i ? ", " : "", candidates->items[i].name,
                  format_location(candidates->items[i].location).text);
  if (candidates->is_truncated) string_append(&text, ", or a later launch");
  return text;
}

bool detect_kernel_fault(Registry *registry, cl_int status) {
  if (!may_follow_fault(status) && !is_out_of_memory(status) && status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    return false;
  if (registry->fault.platform) return true;
  LaunchSet candidates = find_candidates(registry);
  if (!candidates.count || (status != STATUS_NVIDIA_FAULT && !has_broken_queue(registry))) return false;
  registry->fault = (KernelFault){candidates.items[0].platform, status, format_fault(&candidates, status)};
  return true;
}
