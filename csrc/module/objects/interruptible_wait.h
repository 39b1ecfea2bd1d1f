/* Waits that a signal can end, which OpenCL's own cannot.
 *
 * These run ahead of the driver's blocking call, which then has nothing long to wait for. They synchronize nothing
 * with the host and retire no event. They return at once unless the process handles signals and long work is pending.
 */
#ifndef CLBUF_OBJECTS_INTERRUPTIBLE_WAIT_H
#define CLBUF_OBJECTS_INTERRUPTIBLE_WAIT_H

#include "module/objects/event.h"
#include "module/objects/stop_state.h"

/* This is returned in place of an OpenCL status, which is never positive. */
constexpr cl_int WAIT_INTERRUPTED = 1;

/* A kernel can run for any time. Other commands are long only in bulk. */
static inline bool may_wait_long(const Queue *queue) {
  constexpr size_t MAX_SHORT_COMMAND_COUNT = 64;
  const Registry *registry = queue->object.registry;
  return registry->stop_state && (registry->launches.pending_count > registry->launch_history.pending_short_count ||
                                  queue->in_flight_count > MAX_SHORT_COMMAND_COUNT);
}

/* Both return WAIT_INTERRUPTED once the StopState is `threshold` or later. They skip commands behind a user event. */
[[nodiscard]] cl_int event_wait_interruptibly(Event *event, StopState threshold);
[[nodiscard]] cl_int queue_wait_interruptibly(Queue *queue, StopState threshold);

/* Ends the analyzer when a signal arrives. */
Cancellation get_cancellation(const Registry *registry);

/* Joins the thread that an interrupted wait left in the driver. The event must be complete. */
[[nodiscard]] cl_int event_join_waiter(Event *event);

#endif
