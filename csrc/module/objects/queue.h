/* A command queue, and its commands in flight. */
#ifndef CLBUF_OBJECTS_QUEUE_H
#define CLBUF_OBJECTS_QUEUE_H

#include "model/call.h"
#include "module/objects/context.h"

/* A second driver queue, for commands that a user event blocks. See workarounds/out_of_order.c. */
typedef struct {
  cl_command_queue handle;
  VectorTimestamp last;
} SideQueue;

typedef struct Queue {
  Object object;
  QueueState state;
  cl_command_queue handle;
  uint64_t number, last_serial;
  bool profiling, needs_flush;
  ListNode in_flight, busy, by_last_use;
  size_t in_flight_count, failed_count, since_poll;

  /* Only an out-of-order queue uses the rest. */
  struct Event *barrier; /* This is the last one, while it is in flight. */
  ListNode since_fence;  /* In flight: the last FENCE_AFTER_ALL command, and those enqueued since. */
  VECTOR(SideQueue) side_queues;
  size_t side_command_count, last_side_queue, next_side_queue;
} Queue;

[[nodiscard]] cl_command_queue queue_create_handle(const Context *context, const Device *device, bool out_of_order,
                                                   bool profiling, cl_int *status);
[[nodiscard]] Queue *queue_new(Context *context, const Device *device, bool out_of_order, bool profiling,
                               SourceLocation location, cl_int *status);

/* Returns a pending user event that blocks a command of `queue`, or nullptr. */
static inline struct Event *queue_find_pending_user_event(const Queue *queue) {
  VectorTimestamp all = queue_order_get_timestamp(&queue->state.order);
  return timestamp_find_pending_user_event(&all);
}

[[nodiscard]] cl_int queue_flush(Queue *queue);

/* Creates context->service_queue, unless it exists. */
[[nodiscard]] cl_int context_create_service_queue(Context *context);

#endif
