/* Detects two threads that call the driver on one queue at once. They may reach it in another order than they reached
 * the model, which would then count a command as complete while the driver still accesses its host memory. Monitoring
 * stops at the first such race. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_HOST_ACCESS_QUEUE_RACES_H
#define CLBUF_LAYER_HOST_ACCESS_QUEUE_RACES_H

#include "layer/tools/host_access/host_access.h"

/* A call in progress: a clFinish, or the enqueue of a command that accesses monitored memory. */
typedef struct {
  ListNode link;
  cl_command_queue queue;
  bool is_finish;
} QueueCall;

/* Call this for every command, since the wait for any may cover an earlier one. */
void detect_queue_race(cl_command_queue queue);

void queue_call_begin(QueueCall *call, cl_command_queue queue, bool is_finish);
void queue_call_end(QueueCall *call);

/* A forked child has none of the threads that made the calls. */
void discard_queue_calls(void);

#endif
