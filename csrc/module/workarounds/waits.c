/* Workarounds for drivers that mishandle wait lists, flushes and user events, in queues of either kind. */
#include "module/binding/waiting.h"
#include "module/objects/user_event.h"
#include "module/workarounds/workarounds.h"

static void reject_pending_user_event(Command *command, const Event *event) {
  if (is_pending_user_event(event) && command_apply_workaround(command, WORKAROUND_USER_EVENT_REFUSED))
    raise_error(
        command->L, "deadlock",
        FORMAT("%s hangs when a user event that a command waits for is set", command->queue->state.device->name),
        "set it first, or use PoCL's pthread device");
}

/* Moves all waits but one to markers. The driver's queue is in order, so the command still follows each. It keeps a
 * blocked event, so that the driver skips the command if that event fails. */
static void reduce_to_single_wait(Command *command) {
  CommandLists *lists = command->lists;
  if (!happens_before_set_find_pending_user_event(&lists->hazard_check.predecessors) ||
      !command_apply_workaround(command, WORKAROUND_ONE_WAIT_AT_A_TIME))
    return;
  cl_event *handles = lists->wait_handles.items;
  size_t kept = 0;
  for (size_t i = 0; i < lists->waits.count; i++)
    if (event_find_pending_user_event(lists->waits.items[i])) kept = i;
  for (size_t i = 0; i < lists->wait_handles.count; i++) {
    cl_int status =
        i == kept ? CL_SUCCESS : driver.clEnqueueMarkerWithWaitList(command->handle, 1, &handles[i], nullptr);
    check_driver_status(command->L, status, "marker");
  }
  handles[0] = handles[kept];
  lists->wait_handles.count = 1;
}

static bool is_host_resident(const Memory *memory) { return memory->root->flags & FLAG_LOCATION_HOST_NV; }

static bool may_transfer_no_data(const Call *call) {
  if (call->operation == OPERATION_MAP)
    return (call->flags & CL_MAP_WRITE_INVALIDATE_REGION) || is_host_resident(call->to.memory_region.memory);
  if (call->operation != OPERATION_UNMAP) return call->operation == OPERATION_MIGRATE;
  const Memory *target = call->mapping->target;
  return (target->kind == MEMORY_SVM && !call->mapping->range.writes) || is_host_resident(target);
}

/* Gives the command a marker's event, if its own would not block its waiters. */
static void append_ordering_marker(Command *command) {
  CommandLists *lists = command->lists;
  bool follows_work = lists->wait_handles.count || command->queue->in_flight_count;
  /* A blocking call is ordered correctly. */
  if (!may_transfer_no_data(&command->call) || !follows_work || command_is_blocking(command)) return;
  /* The command does not propagate the order of earlier work, so the marker has the command's waits as well. */
  require_memory(VECTOR_PUSH(lists->wait_handles, command->event));
  cl_event marker;
  if (RETRY_ONCE(driver.clEnqueueMarkerWithWaitList(command->handle, WAIT_LIST(command), &marker)) != CL_SUCCESS)
    return;
  context_record_workaround(command->context, WORKAROUND_ORDER_PASSED_ON_BY_MARKER, command->call.origin.location);
  command->first_handle = command->event;
  command->is_timed_by_first_handle = true;
  command->event = marker;
}

/* Waits for the commands that write the source `view`, if a host read of it would now be a hazard. */
static void wait_for_source(Command *command, const View *view, WorkaroundId fault) {
  const Call *call = &command->call;
  ResourceUsage usage =
      make_usage(call->from.memory_region.memory, offset_extent(call->from.bytes, call->from.memory_region.start),
                 USAGE_HOST_SIDE, ACCESS_READ, &call->origin);
  HazardReport report;
  if (call_is_in_place(call) || !detect_host_hazard(&usage, &report)) return;
  command_apply_workaround(command, fault);
  for (Event *event = nullptr; (event = find_next_event_retaining(view->handle.object, event));) {
    if (!happens_before(&command->lists->hazard_check.predecessors, event->timestamp.epoch)) continue;
    raise_if_deadlocked(command->L, event_find_pending_user_event(event),
                        "write, whose source this driver reads at once,");
    wait_for_event_interruptibly(command->L, event, call->origin.operation_name);
    check_driver_status(command->L, driver.clWaitForEvents(1, &event->handle), "wait");
  }
}

static void synchronize_source(Command *command, const View *source) {
  if (context_needs_workaround(command->context, WORKAROUND_SOURCE_AWAITED))
    wait_for_source(command, source, WORKAROUND_SOURCE_AWAITED);
  else if (command->call.blocking) wait_for_source(command, source, WORKAROUND_BLOCKING_SOURCE_AWAITED);
}

/* An out-of-order queue has its blocked commands in its side queues, so its own flush is safe. */
static bool should_defer_flush(Queue *queue) {
  return !queue->state.order.out_of_order && queue_find_pending_user_event(queue) &&
         context_apply_workaround(queue->object.context, WORKAROUND_FLUSH_PUT_OFF, queue->object.location);
}

/* This driver runs a command only during a wait for it. */
[[nodiscard]] static cl_int start_by_waiting(const Event *event) { return driver.clWaitForEvents(1, &event->handle); }

void install_wait_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_USER_EVENT_REFUSED))
    context->command_hooks->validate_wait = reject_pending_user_event;
  if (context_needs_workaround(context, WORKAROUND_ONE_WAIT_AT_A_TIME))
    context->command_hooks->reduce_wait_list = reduce_to_single_wait;
  if (context_needs_workaround(context, WORKAROUND_ORDER_PASSED_ON_BY_MARKER))
    context->command_hooks->after_enqueue = append_ordering_marker;
  if (context_needs_workaround(context, WORKAROUND_SOURCE_AWAITED) ||
      context_needs_workaround(context, WORKAROUND_BLOCKING_SOURCE_AWAITED))
    context->command_hooks->before_host_read = synchronize_source;
  if (context_needs_workaround(context, WORKAROUND_FLUSH_PUT_OFF)) {
    context->hooks.should_defer_flush = should_defer_flush;
    context->hooks.start_polled_command = start_by_waiting;
  }
}
