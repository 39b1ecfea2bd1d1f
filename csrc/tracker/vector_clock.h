/* Timelines of commands, and vector clocks over them.
 *
 * A timeline is a totally ordered sequence of commands: an in-order queue, a chain of waits in an out-of-order queue,
 * or one user event. A clock is a persistent tree that shares subtrees with the clocks that it was merged from, so a
 * merge costs time proportional to their difference. */
#ifndef CLBUF_TRACKER_VECTOR_CLOCK_H
#define CLBUF_TRACKER_VECTOR_CLOCK_H

#include "base/base.h"

typedef struct Timeline {
  struct Timeline *queue; /* For a chain, the timeline of its whole queue. */
  uint64_t id;
  uint64_t last, synchronized; /* The numbers of the latest command, and of the latest host-synchronized one. */
  size_t references;
  size_t log_references, clock_references; /* Included in `references`. */
  void *user_event;                        /* The frontend's record, if the timeline is a user event. */
} Timeline;

/* Returns nullptr if allocation fails. */
[[nodiscard]] Timeline *timeline_new(Timeline *queue);
void timeline_unref(Timeline *timeline);

static inline Timeline *timeline_ref(Timeline *timeline) {
  timeline->references++;
  return timeline;
}

static inline Timeline *timeline_get_queue(Timeline *timeline) { return timeline->queue ? timeline->queue : timeline; }

/* One command of a timeline. */
typedef struct {
  Timeline *timeline;
  uint64_t number;
} Epoch;

/* Whether the host has observed the command's completion, by a wait or a blocking call. */
static inline bool is_host_synchronized(Epoch epoch) {
  const Timeline *timeline = epoch.timeline;
  return epoch.number <= timeline->synchronized || (timeline->queue && epoch.number <= timeline->queue->synchronized);
}

static inline void mark_host_synchronized(Epoch epoch) {
  if (epoch.number > epoch.timeline->synchronized) epoch.timeline->synchronized = epoch.number;
}

/* nullptr is the empty clock. */
typedef struct VectorClock VectorClock;

VectorClock *vector_clock_ref(VectorClock *clock);
void vector_clock_unref(VectorClock *clock);
size_t vector_clock_get_size(const VectorClock *clock);

/* These three replace `*clock`. If allocation fails, they leave it unchanged and return false. */
[[nodiscard]] bool vector_clock_add(VectorClock **clock, Epoch epoch);
[[nodiscard]] bool vector_clock_merge(VectorClock **clock, VectorClock *other);
/* Removes host-synchronized epochs, and timelines that only clocks reference. */
[[nodiscard]] bool vector_clock_prune(VectorClock **clock);

bool vector_clock_includes(const VectorClock *clock, const Timeline *timeline, uint64_t number);

/* Marks every epoch in `clock` as synchronized with the host. */
void vector_clock_mark_host_synchronized(VectorClock *clock);

/* Returns a pending user event that is in `clock` and not in `except`, or nullptr. */
void *vector_clock_find_pending_user_event(VectorClock *clock, const VectorClock *except);

#endif
