/* Some drivers break guarantees of an out-of-order queue on which hazard detection relies. On NVIDIA's, no command
 * overtakes one that waits for a user event; on PoCL's, no marker does, and barriers are not ordered among themselves.
 * Intel's crashes if that event fails. Such a command goes to a side queue, and wait lists name barriers explicitly. */
#include "module/workarounds/workarounds.h"

/* Probing only a few side queues keeps a command's cost constant, however many user events are pending. */
constexpr size_t MAX_SIDE_QUEUE_PROBES = 4;

/* A command may follow others in a side queue only if it also waits for each of their pending user events. */
static bool can_share_side_queue(const Queue *queue, size_t index, const HappensBeforeSet *predecessors) {
  const VectorTimestamp *last = &queue->side_queues.items[index].last;
  return !last->epoch.timeline || happens_before_set_shares_pending_user_events(predecessors, last);
}

/* A side queue may be in order, since can_share_side_queue ensures that this order blocks no command. */
static size_t select_side_queue(const Command *command) {
  Queue *queue = command->queue;
  const HappensBeforeSet *predecessors = &command->lists->hazard_check.predecessors;
  size_t count = queue->side_queues.count;
  if (count && can_share_side_queue(queue, queue->last_side_queue, predecessors)) return queue->last_side_queue;
  for (size_t tried = 0; tried < min_size(count, MAX_SIDE_QUEUE_PROBES); tried++) {
    size_t index = queue->next_side_queue++ % count;
    if (can_share_side_queue(queue, index, predecessors)) return index;
  }
  cl_int status;
  bool is_out_of_order = !context_needs_workaround(command->context, WORKAROUND_SIDE_QUEUE_IN_ORDER);
  SideQueue side = {
      .handle = queue_create_handle(command->context, queue->state.device, is_out_of_order, queue->profiling, &status)};
  check_driver_status(command->L, status, "creation of a queue");
  require_memory(VECTOR_PUSH(queue->side_queues, side));
  return count;
}

static void record_side_queue_command(Command *command, const Event *event) {
  Queue *queue = command->queue;
  VectorTimestamp *last = &queue->side_queues.items[queue->last_side_queue].last;
  timestamp_free(last);
  *last = timestamp_copy(&event->timestamp);
  if (event->queue && !context_apply_workaround(command->context, WORKAROUND_FLUSH_PUT_OFF, event->object.location))
    (void)RETRY_ONCE(driver.clFlush(event->side_queue));
}

static void add_driver_wait(Command *command, const Event *event) {
  require_memory(VECTOR_PUSH(command->lists->wait_handles, event->handle));
}

/* Completes the wait list, and selects the driver's queue. */
static void route_out_of_order(Command *command) {
  Queue *queue = command->queue;
  const HappensBeforeSet *predecessors = &command->lists->hazard_check.predecessors;
  bool uses_side_queue = happens_before_set_find_pending_user_event(predecessors) &&
                         (command_apply_workaround(command, WORKAROUND_SIDE_QUEUE) ||
                          command_apply_workaround(command, WORKAROUND_SIDE_QUEUE_IN_ORDER));
  bool is_split = uses_side_queue || queue->side_command_count;
  if (!(predecessors->fence & FENCE_AFTER_ALL)) {
    if (queue->barrier && (is_split || command_apply_workaround(command, WORKAROUND_BARRIER_IN_WAIT_LIST) ||
                           command_apply_workaround(command, WORKAROUND_ORDER_IN_WAIT_LIST)))
      add_driver_wait(command, queue->barrier);
  } else if (is_split || command_apply_workaround(command, WORKAROUND_ORDER_IN_WAIT_LIST)) {
    FOR_EACH (Event, event, &queue->since_fence, since_fence) add_driver_wait(command, event);
  }
  if (is_split) check_driver_status(command->L, queue_flush(queue), "flush");
  if (!uses_side_queue) return;
  queue->last_side_queue = select_side_queue(command);
  command->handle = queue->side_queues.items[queue->last_side_queue].handle;
}

void install_out_of_order_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_SIDE_QUEUE) ||
      context_needs_workaround(context, WORKAROUND_SIDE_QUEUE_IN_ORDER) ||
      context_needs_workaround(context, WORKAROUND_BARRIER_IN_WAIT_LIST) ||
      context_needs_workaround(context, WORKAROUND_ORDER_IN_WAIT_LIST)) {
    context->command_hooks->route_out_of_order = route_out_of_order;
    context->command_hooks->record_side_queue_command = record_side_queue_command;
  }
  if (context_needs_workaround(context, WORKAROUND_SIDE_QUEUE))
    context->command_hooks->avoids_blocking_behind_user_event = true;
}
