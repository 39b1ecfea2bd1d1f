#include "layer/tools/host_access/queue_races.h"

#include "layer/tools/host_access/monitor.h"

static ListNode active_calls = {&active_calls, &active_calls};

static void stop_on_active_call(cl_command_queue queue, bool is_finish) {
  FOR_EACH (QueueCall, call, &active_calls, link) {
    if (call->queue == queue && call->is_finish == is_finish)
      monitor_stop("The host's own loads and stores, once two threads had used one queue at the same time. "
                   "Give each thread its own queue.");
  }
}

void detect_queue_race(cl_command_queue queue) { stop_on_active_call(queue, false); }

void queue_call_begin(QueueCall *call, cl_command_queue queue, bool is_finish) {
  stop_on_active_call(queue, !is_finish);
  *call = (QueueCall){.queue = queue, .is_finish = is_finish};
  list_append(&active_calls, &call->link);
}

void queue_call_end(QueueCall *call) { list_remove(&call->link); }

void discard_queue_calls(void) {
  FOR_EACH (QueueCall, call, &active_calls, link) queue_call_end(call);
}
