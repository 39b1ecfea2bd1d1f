/* Finds the host and the device taking turns. A stall is a call that waits until its queue is empty. The device then
 * has nothing to do until the thread gives it more, and that much of the host's own work could have hidden the wait. */
#ifndef CLBUF_LAYER_PROFILE_STALLS_H
#define CLBUF_LAYER_PROFILE_STALLS_H

#include "layer/tools/profile/counters.h"

typedef struct {
  CallSiteCounters *counters;
  uint64_t unhidden, since;
} Stall;

static inline void stall_begin(Stall *stall, CallSiteCounters *counters, uint64_t call_time, uint64_t return_time) {
  add_to_counter(&counters->stalls, 1);
  *stall = (Stall){counters, return_time - call_time, return_time};
}

/* The thread has come back to OpenCL. Set `since` again when it leaves, and clear `unhidden` if the device has work. */
static inline void stall_count_until(Stall *stall, uint64_t now) {
  uint64_t hidden = now - stall->since < stall->unhidden ? now - stall->since : stall->unhidden;
  if (hidden) add_to_counter(&stall->counters->overlap, hidden);
  stall->unhidden -= hidden;
}

#endif
