/* The happens-before relation between commands, and their synchronization with the host. Nothing here queries a driver,
 * so nothing depends on timing. */
#ifndef CLBUF_TRACKER_HAPPENS_BEFORE_H
#define CLBUF_TRACKER_HAPPENS_BEFORE_H

#include "tracker/vector_clock.h"

/* A command's epoch, and the vector clock of all that happens before it. */
typedef struct {
  Epoch epoch;
  VectorClock *before;
} VectorTimestamp;

/* Returns false if allocation fails. */
[[nodiscard]] bool timestamp_init_user_event(VectorTimestamp *timestamp, void *user_event);
VectorTimestamp timestamp_copy(const VectorTimestamp *timestamp);
void timestamp_free(VectorTimestamp *timestamp);

/* Marks `timestamp`, and every command that happens before it, as synchronized with the host. */
static inline void timestamp_mark_host_synchronized(const VectorTimestamp *timestamp) {
  mark_host_synchronized(timestamp->epoch);
  if (timestamp->before) vector_clock_mark_host_synchronized(timestamp->before);
}

/* Returns a pending user event that blocks `timestamp`, or nullptr. */
static inline void *timestamp_find_pending_user_event(const VectorTimestamp *timestamp) {
  void *itself = timestamp->epoch.timeline->user_event;
  if (itself) return is_host_synchronized(timestamp->epoch) ? nullptr : itself;
  return timestamp->before ? vector_clock_find_pending_user_event(timestamp->before, nullptr) : nullptr;
}

typedef struct {
  Timeline *timeline;
  VectorClock *external; /* All that the queue's commands wait for outside the queue. */
  VectorTimestamp barrier;
  size_t prune_threshold;
  bool out_of_order;
} QueueOrder;

/* Returns false if allocation fails. */
[[nodiscard]] bool queue_order_init(QueueOrder *order, bool out_of_order);
void queue_order_free(QueueOrder *order);

/* The timestamp of all commands enqueued so far. It is borrowed, and valid until the queue's next command. */
static inline VectorTimestamp queue_order_get_timestamp(const QueueOrder *order) {
  return (VectorTimestamp){{order->timeline, order->timeline->last}, order->external};
}

typedef enum {
  FENCE_NONE = 0,
  FENCE_AFTER_ALL = 1,  /* The command follows every earlier one of its queue. */
  FENCE_BEFORE_ALL = 2, /* The command precedes every later one. */
} Fence;

/* Everything that happens before one operation. A zeroed set is the host's: it contains only the host-synchronized
 * commands.
 *
 * For a command, call happens_before_set_init, happens_before_set_add_wait for each event, and happens_before_set_seal.
 * They do all the allocation and return false if it fails, so happens_before_set_commit cannot fail after the driver
 * has accepted the command. */
typedef struct {
  QueueOrder *queue;
  Fence fence;
  uint64_t in_queue; /* The command follows all of its queue up to this number. */
  VectorClock *clock;
  VectorClock *external; /* The next value of an out-of-order queue's `external`. */
  Timeline *chain;       /* The timeline that an out-of-order command extends. */
} HappensBeforeSet;

[[nodiscard]] bool happens_before_set_init(HappensBeforeSet *predecessors, QueueOrder *queue, Fence fence);
[[nodiscard]] bool happens_before_set_add_wait(HappensBeforeSet *predecessors, const VectorTimestamp *timestamp);
[[nodiscard]] bool happens_before_set_seal(HappensBeforeSet *predecessors);

/* Appends the command to its queue, which must be unchanged since happens_before_set_init. `predecessors` remains
 * valid. */
VectorTimestamp happens_before_set_commit(const HappensBeforeSet *predecessors);
void happens_before_set_free(HappensBeforeSet *predecessors);

static inline bool happens_before(const HappensBeforeSet *predecessors, Epoch epoch) {
  Timeline *queue = timeline_get_queue(epoch.timeline);
  if (is_host_synchronized(epoch) || (epoch.number <= predecessors->in_queue && queue == predecessors->queue->timeline))
    return true;
  return predecessors->clock &&
         (vector_clock_includes(predecessors->clock, epoch.timeline, epoch.number) ||
          (queue != epoch.timeline && vector_clock_includes(predecessors->clock, queue, epoch.number)));
}

/* Returns a pending user event that blocks the command, or nullptr. */
static inline void *happens_before_set_find_pending_user_event(const HappensBeforeSet *predecessors) {
  return predecessors->clock ? vector_clock_find_pending_user_event(predecessors->clock, nullptr) : nullptr;
}

/* Whether every pending user event that blocks `timestamp` is also in `predecessors`. */
bool happens_before_set_shares_pending_user_events(const HappensBeforeSet *predecessors,
                                                   const VectorTimestamp *timestamp);

#endif
