#include "tracker/access_log.h"

/* Bounds the unordered records that one insertion visits, so that its cost is constant. */
constexpr int MAX_UNORDERED_VISITS = 8;
constexpr size_t MIN_SWEEP_COUNT = 32;

typedef struct {
  IntervalNode node;
  Access access;
} Record;

/* One kind of access by one queue. A command that follows that whole queue skips the group at once. */
struct AccessLogGroup {
  AccessLogGroup *next;
  Epoch latest;
  bool writes, is_kernel_group;
  IntervalTree records;
  size_t count, sweep_threshold;
  size_t max_scope_size;
};

static Record *find_next_record(const AccessLogGroup *group, Range range, const Record *after) {
  return (Record *)interval_tree_find_next(&group->records, range, after ? &after->node : nullptr);
}

static void ref_access(const Access *access) {
  timeline_ref(access->epoch.timeline)->log_references++;
  origin_ref(&access->origin);
}

static void unref_access(const Access *access) {
  access->epoch.timeline->log_references--;
  timeline_unref(access->epoch.timeline);
  origin_unref(&access->origin);
}

static void remove_record(AccessLogGroup *group, Record *record) {
  interval_tree_remove(&group->records, &record->node);
  unref_access(&record->access);
  group->count--;
  free(record);
}

static void free_group(AccessLogGroup **link) {
  AccessLogGroup *group = *link;
  while (group->records.root) remove_record(group, (Record *)group->records.root);
  timeline_unref(group->latest.timeline);
  *link = group->next;
  free(group);
}

void access_log_free(AccessLog *log) {
  while (log->groups) free_group(&log->groups);
}

static bool accesses_match(const Access *prior_access, const Access *access, Match match) {
  if (match == MATCH_SCOPE) return ranges_overlap(prior_access->scope, access->scope);
  if ((match == MATCH_HOST_BYTES || match == MATCH_MAPPED_BYTES) && prior_access->scope.end) return false;
  if (match == MATCH_MAPPED_BYTES && prior_access->mapping && prior_access->mapping != access->mapping) return false;
  if (match == MATCH_BYTES_BUT_OWN_KERNELS && prior_access->kernel_device == access->kernel_device) return false;
  if (match == MATCH_BYTES_BUT_ALL_KERNELS && prior_access->kernel_device) return false;
  return extents_overlap(&prior_access->bytes, &access->bytes);
}

/* Records are sorted by their bytes, which lie within their scopes, so every match is in the returned range. */
static Range get_search_range(const AccessLogGroup *group, const Access *access, Match match) {
  if (match != MATCH_SCOPE) return access->bytes.bounds;
  return (Range){access->scope.start - min_size(access->scope.start, group->max_scope_size),
                 multiply_add(1, access->scope.end, group->max_scope_size)};
}

const Access *access_log_find_conflict(const AccessLog *log, const HappensBeforeSet *predecessors, const Access *access,
                                       Match match) {
  const Access *found = nullptr;
  bool writes = access_is_write(access);
  for (const AccessLogGroup *group = log->groups; group; group = group->next) {
    if (!(writes || group->writes) || (found && group->is_kernel_group) || happens_before(predecessors, group->latest))
      continue;
    Range range = get_search_range(group, access, match);
    for (const Record *record = nullptr; (record = find_next_record(group, range, record));) {
      const Access *prior_access = &record->access;
      if (!(writes || access_is_write(prior_access)) || happens_before(predecessors, prior_access->epoch) ||
          !accesses_match(prior_access, access, match))
        continue;
      if (!group->is_kernel_group) return prior_access;
      found = prior_access;
      break;
    }
  }
  return found;
}

[[nodiscard]] static AccessLogGroup *find_or_add_group(AccessLog *log, const Access *access) {
  Timeline *queue = timeline_get_queue(access->epoch.timeline);
  bool is_kernel_group = access->kernel_device != nullptr;
  AccessLogGroup *found = nullptr;
  for (AccessLogGroup **link = &log->groups; *link;) {
    AccessLogGroup *group = *link;
    if (group->latest.timeline == queue && group->writes == access->writes && group->is_kernel_group == is_kernel_group)
      found = group;
    if (group != found && is_host_synchronized(group->latest)) free_group(link);
    else link = &group->next;
  }
  if (found) return found;
  found = malloc(sizeof *found);
  if (!found) return nullptr;
  *found = (AccessLogGroup){
      log->groups, {timeline_ref(queue), 0}, access->writes, is_kernel_group, .sweep_threshold = MIN_SWEEP_COUNT};
  return log->groups = found;
}

/* Whether everything that conflicts with `prior_access` also conflicts with `access`. A possible write may later be
 * proved a read, so it subsumes only accesses through the same parameter. */
static bool is_subsuming(const Access *access, const Access *prior_access) {
  bool same_side = !access->scope.end == !prior_access->scope.end && access->mapping == prior_access->mapping;
  return same_side && (!access->origin.may_write || access->origin.may_write == prior_access->origin.may_write) &&
         extent_contains(&access->bytes, &prior_access->bytes) &&
         (!access->scope.end || range_contains(access->scope, prior_access->scope));
}

/* Once its event is released, a command of an out-of-order queue can be waited for only with that whole queue. */
static bool has_no_event(const Record *record) {
  const Timeline *timeline = record->access.epoch.timeline;
  return timeline->queue && timeline->references == timeline->log_references;
}

static void remove_subsumed_records(AccessLogGroup *group, const HappensBeforeSet *predecessors, const Access *access) {
  Record from = {.node.range = access->bytes.bounds}, *without_event = nullptr;
  Record *next = find_next_record(group, access->bytes.bounds, &from);
  for (int unordered = 0; next && unordered < MAX_UNORDERED_VISITS;) {
    Record *record = next;
    next = find_next_record(group, access->bytes.bounds, record);
    if (happens_before(predecessors, record->access.epoch)) {
      if (is_subsuming(access, &record->access)) remove_record(group, record);
      continue;
    }
    unordered++;
    if (!has_no_event(record)) continue;
    if (without_event && without_event->access.epoch.number <= record->access.epoch.number &&
        is_subsuming(&record->access, &without_event->access)) {
      remove_record(group, without_event);
      unordered--;
    }
    without_event = record;
  }
}

static void remove_synchronized_records(AccessLogGroup *group) {
  for (Record *record = find_next_record(group, FULL_RANGE, nullptr), *next; record; record = next) {
    next = find_next_record(group, FULL_RANGE, record);
    if (is_host_synchronized(record->access.epoch)) remove_record(group, record);
  }
  group->sweep_threshold = 2 * group->count + MIN_SWEEP_COUNT;
}

bool access_log_add(AccessLog *log, const HappensBeforeSet *predecessors, const Access *access) {
  AccessLogGroup *group = find_or_add_group(log, access);
  if (!group) return false;
  group->latest.number = access->epoch.number;
  group->max_scope_size = max_size(group->max_scope_size, access->scope.end - access->scope.start);

  /* A loop that repeats one command reuses its one record, and so allocates nothing. */
  Record *record = (Record *)group->records.root;
  if (group->count == 1 && extents_equal(&record->access.bytes, &access->bytes) &&
      is_subsuming(access, &record->access) && happens_before(predecessors, record->access.epoch)) {
    ref_access(access);
    unref_access(&record->access);
    record->access.scope = access->scope;
    record->access.epoch = (Epoch){access->epoch.timeline, access->epoch.number};
    record->access.origin = access->origin;
    return true;
  }
  record = malloc(sizeof *record);
  if (!record) return false;
  ref_access(access);
  remove_subsumed_records(group, predecessors, access);
  if (group->count >= group->sweep_threshold) remove_synchronized_records(group);
  record->access = *access;
  interval_tree_insert(&group->records, &record->node, access->bytes.bounds);
  group->count++;
  return true;
}

void access_log_roll_back(AccessLog *log, Range range, Epoch epoch) {
  for (AccessLogGroup *group = log->groups; group; group = group->next)
    for (Record *record = find_next_record(group, range, nullptr), *next; record; record = next) {
      next = find_next_record(group, range, record);
      if (record->access.epoch.timeline == epoch.timeline && record->access.epoch.number == epoch.number)
        remove_record(group, record);
    }
}
