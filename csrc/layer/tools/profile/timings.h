/* Keeps the events of timed commands until they are complete, and then adds their times to the counters. */
#ifndef CLBUF_LAYER_PROFILE_TIMINGS_H
#define CLBUF_LAYER_PROFILE_TIMINGS_H

#include "layer/tools/profile/counters.h"
#include "layer/tools/profile/queues.h"

typedef struct Timing {
  struct Timing *next;
  cl_event event;
  CallSiteCounters *counters;
  TraceEntry *entry;
  uint64_t in_call;
  unsigned sample_weight; /* The number of commands that this one represents. */
  bool follows_work;      /* It follows a command that the program did not know to be complete. */
} Timing;

void timings_reset_after_fork(void);

/* Takes ownership of one reference to `timing->event`. */
void timing_add(ProfiledQueue *queue, const Timing *timing, bool may_be_complete);

/* Counts the timings of complete commands. It never waits. */
void timings_collect(void);

#endif
