#include "tracker/vector_clock.h"

#include <stdatomic.h>

/* A node of a Patricia tree keyed by timeline id. Its two flags only cache the results of traversals. */
struct VectorClock {
  size_t references, size;
  uint64_t prefix, bit; /* A branch holds the ids that match `prefix` above `bit`. A leaf has no bit, and one id. */
  bool is_obsolete;     /* No entry in this subtree can affect a later query. */
  bool may_contain_user_event;
  union {
    Epoch epoch;
    VectorClock *children[2];
  };
};

Timeline *timeline_new(Timeline *queue) {
  static _Atomic uint64_t last_id;
  Timeline *timeline = malloc(sizeof *timeline);
  if (timeline)
    *timeline = (Timeline){.queue = queue ? timeline_ref(queue) : nullptr, .id = ++last_id, .references = 1};
  return timeline;
}

void timeline_unref(Timeline *timeline) {
  if (!timeline || --timeline->references) return;
  timeline_unref(timeline->queue);
  free(timeline);
}

VectorClock *vector_clock_ref(VectorClock *clock) {
  if (clock) clock->references++;
  return clock;
}

void vector_clock_unref(VectorClock *clock) {
  if (!clock || --clock->references) return;
  if (clock->bit) {
    vector_clock_unref(clock->children[0]);
    vector_clock_unref(clock->children[1]);
  } else {
    clock->epoch.timeline->clock_references--;
    timeline_unref(clock->epoch.timeline);
  }
  free(clock);
}

size_t vector_clock_get_size(const VectorClock *clock) { return clock ? clock->size : 0; }

static VectorClock *filter_obsolete(VectorClock *clock) {
  if (!clock || clock->is_obsolete) return nullptr;
  if (clock->bit) return clock;
  const Timeline *timeline = clock->epoch.timeline;
  clock->is_obsolete = is_host_synchronized(clock->epoch) || timeline->references == timeline->clock_references;
  return clock->is_obsolete ? nullptr : clock;
}

static uint64_t get_prefix(uint64_t id, uint64_t bit) { return bit ? id & ~(bit | (bit - 1)) : id; }

/* Joins two trees with no id in common. Consumes the caller's references to them. */
static VectorClock *join_trees(VectorClock *a, VectorClock *b, bool *failed) {
  if (!a || !b) return a ? a : b;
  VectorClock *branch = malloc(sizeof *branch);
  if (!branch) {
    *failed = true;
    vector_clock_unref(b);
    return a;
  }
  uint64_t bit = (uint64_t)1 << (63 - __builtin_clzll(a->prefix ^ b->prefix));
  *branch = (VectorClock){.references = 1,
                          .size = a->size + b->size,
                          .prefix = get_prefix(a->prefix, bit),
                          .bit = bit,
                          .may_contain_user_event = a->may_contain_user_event || b->may_contain_user_event,
                          .children = {a->prefix & bit ? b : a, a->prefix & bit ? a : b}};
  return branch;
}

static bool has_children(const VectorClock *branch, VectorClock *const children[2]) {
  return branch->bit && branch->children[0] == children[0] && branch->children[1] == children[1];
}

/* Joins `children`, reusing `old` or `other_old` if it has exactly those. Sharing keeps later merges fast. */
static VectorClock *rebuild_branch(VectorClock *old, VectorClock *other_old, VectorClock *children[2], bool *failed) {
  VectorClock *same = has_children(old, children) ? old : has_children(other_old, children) ? other_old : nullptr;
  if (!same) return join_trees(children[0], children[1], failed);
  vector_clock_unref(children[0]);
  vector_clock_unref(children[1]);
  return vector_clock_ref(same);
}

static VectorClock *merge_trees(VectorClock *a, VectorClock *b, bool *failed) {
  a = filter_obsolete(a);
  b = filter_obsolete(b);
  if (!a || !b || a == b) return vector_clock_ref(a ? a : b);
  if (a->bit < b->bit) return merge_trees(b, a, failed);
  if (get_prefix(b->prefix, a->bit) != a->prefix) return join_trees(vector_clock_ref(a), vector_clock_ref(b), failed);
  if (!a->bit) return vector_clock_ref(a->epoch.number >= b->epoch.number ? a : b);
  VectorClock *children[2];
  for (size_t side = 0; side < 2; side++) {
    VectorClock *subtree_b = a->bit == b->bit ? b->children[side] : !(b->prefix & a->bit) == !side ? b : nullptr;
    children[side] = merge_trees(a->children[side], subtree_b, failed);
  }
  return rebuild_branch(a, b, children, failed);
}

static VectorClock *prune_tree(VectorClock *clock, bool *failed) {
  if (!filter_obsolete(clock)) return nullptr;
  if (!clock->bit) return vector_clock_ref(clock);
  VectorClock *children[2] = {prune_tree(clock->children[0], failed), prune_tree(clock->children[1], failed)};
  clock->is_obsolete = !children[0] && !children[1];
  return rebuild_branch(clock, clock, children, failed);
}

[[nodiscard]] static bool replace_clock(VectorClock **clock, VectorClock *result, bool failed) {
  vector_clock_unref(failed ? result : *clock);
  if (!failed) *clock = result;
  return !failed;
}

bool vector_clock_merge(VectorClock **clock, VectorClock *other) {
  bool failed = false;
  VectorClock *result = merge_trees(*clock, other, &failed);
  return replace_clock(clock, result, failed);
}

bool vector_clock_prune(VectorClock **clock) {
  bool failed = false;
  VectorClock *result = prune_tree(*clock, &failed);
  return replace_clock(clock, result, failed);
}

bool vector_clock_add(VectorClock **clock, Epoch epoch) {
  VectorClock *leaf = malloc(sizeof *leaf);
  if (!leaf) return false;
  *leaf = (VectorClock){.references = 1,
                        .size = 1,
                        .prefix = epoch.timeline->id,
                        .may_contain_user_event = epoch.timeline->user_event != nullptr,
                        .epoch = epoch};
  timeline_ref(epoch.timeline)->clock_references++;
  bool succeeded = vector_clock_merge(clock, leaf);
  vector_clock_unref(leaf);
  return succeeded;
}

bool vector_clock_includes(const VectorClock *clock, const Timeline *timeline, uint64_t number) {
  while (clock && clock->bit) clock = clock->children[(timeline->id & clock->bit) != 0];
  return clock && clock->epoch.timeline == timeline && clock->epoch.number >= number;
}

void vector_clock_mark_host_synchronized(VectorClock *clock) {
  if (!clock || clock->is_obsolete) return;
  clock->is_obsolete = true;
  if (!clock->bit) {
    mark_host_synchronized(clock->epoch);
    return;
  }
  vector_clock_mark_host_synchronized(clock->children[0]);
  vector_clock_mark_host_synchronized(clock->children[1]);
}

void *vector_clock_find_pending_user_event(VectorClock *clock, const VectorClock *except) {
  if (!clock || !clock->may_contain_user_event) return nullptr;
  while (except && except->bit > clock->bit) except = except->children[(clock->prefix & except->bit) != 0];
  if (clock == except) return nullptr;
  if (!clock->bit) {
    const Timeline *timeline = clock->epoch.timeline;
    clock->may_contain_user_event = !is_host_synchronized(clock->epoch);
    return clock->may_contain_user_event && !vector_clock_includes(except, timeline, 1) ? timeline->user_event
                                                                                        : nullptr;
  }
  void *found = vector_clock_find_pending_user_event(clock->children[0], except);
  if (!found) found = vector_clock_find_pending_user_event(clock->children[1], except);
  clock->may_contain_user_event =
      clock->children[0]->may_contain_user_event || clock->children[1]->may_contain_user_event;
  return found;
}
