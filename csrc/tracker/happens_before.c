#include "tracker/happens_before.h"

constexpr size_t MIN_PRUNE_SIZE = 32;

bool timestamp_init_user_event(VectorTimestamp *timestamp, void *user_event) {
  Timeline *timeline = timeline_new(nullptr);
  if (!timeline) return false;
  timeline->user_event = user_event;
  *timestamp = (VectorTimestamp){{timeline, ++timeline->last}, nullptr};
  return true;
}

VectorTimestamp timestamp_copy(const VectorTimestamp *timestamp) {
  return (VectorTimestamp){{timeline_ref(timestamp->epoch.timeline), timestamp->epoch.number},
                           vector_clock_ref(timestamp->before)};
}

void timestamp_free(VectorTimestamp *timestamp) {
  vector_clock_unref(timestamp->before);
  timeline_unref(timestamp->epoch.timeline);
  *timestamp = (VectorTimestamp){};
}

bool queue_order_init(QueueOrder *order, bool out_of_order) {
  *order =
      (QueueOrder){.timeline = timeline_new(nullptr), .prune_threshold = MIN_PRUNE_SIZE, .out_of_order = out_of_order};
  return order->timeline != nullptr;
}

void queue_order_free(QueueOrder *order) {
  timestamp_free(&order->barrier);
  vector_clock_unref(order->external);
  timeline_unref(order->timeline);
}

static bool is_after_whole_queue(const HappensBeforeSet *predecessors) {
  return !predecessors->queue->out_of_order || (predecessors->fence & FENCE_AFTER_ALL);
}

bool happens_before_set_init(HappensBeforeSet *predecessors, QueueOrder *queue, Fence fence) {
  *predecessors = (HappensBeforeSet){.queue = queue, .fence = fence};
  if (is_after_whole_queue(predecessors)) {
    predecessors->in_queue = queue->timeline->last;
    predecessors->clock = vector_clock_ref(queue->external);
    return true;
  }
  predecessors->external = vector_clock_ref(queue->external);
  return !queue->barrier.epoch.timeline || happens_before_set_add_wait(predecessors, &queue->barrier);
}

[[nodiscard]] static bool add_timestamp(VectorClock **clock, const VectorTimestamp *timestamp) {
  return vector_clock_merge(clock, timestamp->before) && vector_clock_add(clock, timestamp->epoch);
}

bool happens_before_set_add_wait(HappensBeforeSet *predecessors, const VectorTimestamp *timestamp) {
  if (happens_before(predecessors, timestamp->epoch)) return true;
  if (!add_timestamp(&predecessors->clock, timestamp)) return false;
  if (is_after_whole_queue(predecessors)) return true;
  Timeline *timeline = timestamp->epoch.timeline;
  if (timeline_get_queue(timeline) != predecessors->queue->timeline)
    return add_timestamp(&predecessors->external, timestamp);
  /* Extending a chain at its end bounds the number of timelines by the number of concurrent commands. */
  if (!predecessors->chain && timeline->queue && timestamp->epoch.number == timeline->last)
    predecessors->chain = timeline_ref(timeline);
  return true;
}

bool happens_before_set_seal(HappensBeforeSet *predecessors) {
  QueueOrder *queue = predecessors->queue;
  /* Without pruning, the clocks of a program that never synchronizes would grow without bound. */
  if ((predecessors->clock || predecessors->external) &&
      max_size(vector_clock_get_size(predecessors->clock), vector_clock_get_size(predecessors->external)) >
          queue->prune_threshold) {
    if (!vector_clock_prune(&predecessors->clock) || !vector_clock_prune(&predecessors->external)) return false;
    queue->prune_threshold =
        2 * max_size(vector_clock_get_size(predecessors->clock), vector_clock_get_size(predecessors->external)) +
        MIN_PRUNE_SIZE;
  }
  if (!is_after_whole_queue(predecessors) && !predecessors->chain) predecessors->chain = timeline_new(queue->timeline);
  return is_after_whole_queue(predecessors) || predecessors->chain;
}

VectorTimestamp happens_before_set_commit(const HappensBeforeSet *predecessors) {
  QueueOrder *queue = predecessors->queue;
  VectorClock *external = is_after_whole_queue(predecessors) ? predecessors->clock : predecessors->external;
  if (external != queue->external) {
    vector_clock_unref(queue->external);
    queue->external = vector_clock_ref(external);
  }
  Timeline *timeline = predecessors->chain ? predecessors->chain : queue->timeline;
  timeline->last = queue->timeline->last = queue->timeline->last + 1;
  VectorTimestamp timestamp = {{timeline_ref(timeline), timeline->last}, vector_clock_ref(predecessors->clock)};
  if (queue->out_of_order && (predecessors->fence & FENCE_BEFORE_ALL)) {
    timestamp_free(&queue->barrier);
    queue->barrier = timestamp_copy(&timestamp);
  }
  return timestamp;
}

void happens_before_set_free(HappensBeforeSet *predecessors) {
  if (predecessors->clock) vector_clock_unref(predecessors->clock);
  if (predecessors->external) vector_clock_unref(predecessors->external);
  if (predecessors->chain) timeline_unref(predecessors->chain);
  *predecessors = (HappensBeforeSet){};
}

bool happens_before_set_shares_pending_user_events(const HappensBeforeSet *predecessors,
                                                   const VectorTimestamp *timestamp) {
  return happens_before(predecessors, timestamp->epoch) ||
         !vector_clock_find_pending_user_event(timestamp->before, predecessors->clock);
}
