/* What staging needs for each of the program's in-order queues.
 *
 * A staged transfer runs in a queue of the layer's, so it pauses the program's queue meanwhile. A command from another
 * thread then waits for a barrier that completes afterwards. No thread is made to wait, since it could be one that
 * the driver needs. */
#ifndef CLBUF_LAYER_ACCELERATE_QUEUES_H
#define CLBUF_LAYER_ACCELERATE_QUEUES_H

#include "layer/tools/accelerate/accelerate.h"
#include "layer/tools/accelerate/contexts.h"

typedef struct {
  AcceleratedContext *context;
  cl_command_queue side_queue; /* The first staged transfer makes this. */
  atomic_size_t calls_begun, calls_ended;
  atomic_bool is_paused;
  cl_event resumed; /* This is the user event for which those barriers wait. */
} AcceleratedQueue;

/* Hold the lock for the first of these, and not for the second. `queue` may be nullptr. */
AcceleratedQueue *new_accelerated_queue(cl_command_queue handle);
void free_accelerated_queue(AcceleratedQueue *queue);

/* Returns nullptr for a queue that is out of order, or that the layer does not know. */
static inline AcceleratedQueue *get_accelerated_queue(const Call *call) {
  return call->queue ? get_queue_record(call)->object->slots[accelerate_tool.slot] : nullptr;
}

/* Every command goes between these two. The first returns its number, or 0 if another thread is using the queue. */
size_t queue_begin_call(AcceleratedQueue *queue, cl_command_queue handle);
static inline void queue_end_call(AcceleratedQueue *queue) { queue->calls_ended++; }

/* Fails if another call has begun since the call with `call_number`. */
[[nodiscard]] bool queue_pause(AcceleratedQueue *queue, size_t call_number);
void queue_resume(AcceleratedQueue *queue);

#endif
