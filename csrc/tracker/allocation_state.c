#include "tracker/allocation_state.h"

/* If several mappings contain the byte at `offset`, returns the most permissive. */
static const MappedRange *find_best_mapping(const AllocationState *allocation, const HappensBeforeSet *predecessors,
                                            size_t offset) {
  const MappedRange *best = nullptr;
  for (int writes = 1; writes >= 0; writes--)
    for (IntervalNode *node = nullptr;
         (node = interval_tree_find_next(&allocation->mappings[writes], (Range){offset, offset + 1}, node));) {
      const MappedRange *mapped = CONTAINER_OF(node, MappedRange, bounds);
      if (happens_before(predecessors, mapped->ready)) return mapped;
      if (!best) best = mapped;
    }
  return best;
}

Range allocation_pop_segment(const AllocationState *allocation, const HappensBeforeSet *predecessors, Range *remaining,
                             const MappedRange **mapped) {
  Range segment = *remaining;
  *mapped = find_best_mapping(allocation, predecessors, segment.start);
  if (*mapped) segment.end = min_size(segment.end, (*mapped)->bounds.range.end);
  for (size_t writes = 0; !*mapped && writes < 2; writes++) {
    const IntervalNode *next = interval_tree_find_next(&allocation->mappings[writes], segment, nullptr);
    if (next) segment.end = next->range.start;
  }
  remaining->start = segment.end;
  return segment;
}

bool allocation_tracks_dirty_bytes(const ResourceUsage *usage) {
  return !usage->through && !usage->allocation->sharing &&
         interval_tree_find_next(&usage->allocation->cached_ranges, usage->access.bytes.bounds, nullptr);
}

[[nodiscard]] static bool record_dirty_range(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                             CachedHostRange *cached_range, Range remaining) {
  bool succeeded = true;
  while (remaining.start < remaining.end) {
    const MappedRange *mapped;
    Extent segment = {.bounds = allocation_pop_segment(usage->allocation, predecessors, &remaining, &mapped)};
    if (mapped) continue;
    succeeded &= last_writer_map_remove(&cached_range->stale, &segment);
    succeeded &= last_writer_map_add(&cached_range->dirty, &segment, &usage->access.origin);
  }
  return succeeded;
}

[[nodiscard]] static bool record_host_write(const HappensBeforeSet *predecessors, const ResourceUsage *usage) {
  const Extent *bytes = &usage->access.bytes;
  bool succeeded = true;
  for (IntervalNode *node = nullptr;
       (node = interval_tree_find_next(&usage->allocation->cached_ranges, bytes->bounds, node));)
    for (size_t row = 0, rows = extent_count_rows(bytes); row < rows; row++)
      succeeded &= record_dirty_range(predecessors, usage, CONTAINER_OF(node, CachedHostRange, bytes),
                                      intersect_ranges(extent_get_row(bytes, row), node->range));
  return succeeded;
}

[[nodiscard]] static bool record_command(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                         CachedHostRange *cached_range) {
  const Extent *bytes = &usage->access.bytes;
  bool succeeded = true;
  if (usage->access_mode == ACCESS_WRITE || usage->kind == USAGE_IN_PLACE ||
      (usage->kind == USAGE_MAP && usage_is_write(usage)))
    succeeded = last_writer_map_remove(&cached_range->dirty, bytes);
  if (usage->kind == USAGE_MAP && !is_host_synchronized(usage->access.epoch)) {
    Access refresh = usage->access;
    refresh.writes = true;
    succeeded &= access_log_add(&usage->allocation->refreshes, predecessors, &refresh);
  }
  if (usage->kind != USAGE_DEVICE) return last_writer_map_remove(&cached_range->stale, bytes) && succeeded;
  if (usage_is_write(usage)) succeeded &= last_writer_map_add(&cached_range->stale, bytes, &usage->access.origin);
  return succeeded;
}

[[nodiscard]] static bool update_cached_ranges(const HappensBeforeSet *predecessors, const ResourceUsage *usage) {
  if (usage->kind == USAGE_HOST || usage->kind == USAGE_HOST_SIDE)
    return usage->access_mode == ACCESS_READ || !allocation_tracks_dirty_bytes(usage) ||
           record_host_write(predecessors, usage);
  if (usage->kind != USAGE_DEVICE && usage->kind != USAGE_IN_PLACE && usage->kind != USAGE_MAP) return true;
  if (usage->cached_range)
    usage->cached_range->last_usage =
        (AccessOrigin){usage->access.origin.operation_name, usage->access.origin.location, nullptr};
  CachedHostRange *cached_range =
      usage->allocation->sharing ? usage->allocation->svm_cached_range : usage->cached_range;
  return !cached_range || record_command(predecessors, usage, cached_range);
}

static AccessLog *select_log(const ResourceUsage *usage) {
  if (usage->kind == USAGE_UNMAP) return &usage->allocation->unmaps;
  bool is_logged = usage->kind == USAGE_DEVICE || usage->kind == USAGE_HOST_SIDE || usage->kind == USAGE_IN_PLACE;
  return is_logged ? &usage->allocation->commands : nullptr;
}

bool allocation_record_usage(const HappensBeforeSet *predecessors, const ResourceUsage *usage) {
  bool succeeded = !allocation_has_cached_ranges(usage->allocation) || update_cached_ranges(predecessors, usage);
  AccessLog *log = select_log(usage);
  if (log && !is_host_synchronized(usage->access.epoch)) succeeded &= access_log_add(log, predecessors, &usage->access);
  return succeeded;
}

/* If allocation fails, the removal also drops adjacent bytes. That can only suppress hazards, and the call is already
 * failing with the driver's error. */
static void roll_back_writer(LastWriterMap *map, const ResourceUsage *usage) {
  (void)last_writer_map_remove(map, &usage->access.bytes);
}

void allocation_roll_back_usage(const ResourceUsage *usage) {
  if (usage_is_write(usage) && usage->allocation->svm_cached_range)
    roll_back_writer(&usage->allocation->svm_cached_range->stale, usage);
  AccessLog *log = select_log(usage);
  if (log) access_log_roll_back(log, usage->access.bytes.bounds, usage->access.epoch);
  if (usage->kind == USAGE_MAP)
    access_log_roll_back(&usage->allocation->refreshes, usage->access.bytes.bounds, usage->access.epoch);
  if (!usage_is_write(usage)) return;
  /* The entries that `usage` replaced are lost, so removing its own can only suppress hazards. */
  for (IntervalNode *node = nullptr;
       (node = interval_tree_find_next(&usage->allocation->cached_ranges, usage->access.bytes.bounds, node));) {
    CachedHostRange *cached_range = CONTAINER_OF(node, CachedHostRange, bytes);
    roll_back_writer(usage->kind == USAGE_HOST_SIDE ? &cached_range->dirty : &cached_range->stale, usage);
  }
}

void allocation_add_mapping(const ResourceUsage *usage, MappedRange *mapped) {
  mapped->bytes = usage->access.bytes;
  mapped->ready = (Epoch){timeline_ref(usage->access.epoch.timeline), usage->access.epoch.number};
  mapped->location = usage->access.origin.location;
  mapped->writes = usage_is_write(usage);
  interval_tree_insert(&usage->allocation->mappings[mapped->writes], &mapped->bounds, usage->access.bytes.bounds);
  interval_tree_insert(&usage->allocation->mapped_scopes[mapped->writes], &mapped->scope, usage->access.scope);
}

void allocation_remove_mapping(AllocationState *allocation, MappedRange *mapped) {
  interval_tree_remove(&allocation->mappings[mapped->writes], &mapped->bounds);
  interval_tree_remove(&allocation->mapped_scopes[mapped->writes], &mapped->scope);
  timeline_unref(mapped->ready.timeline);
}

void allocation_add_cached_range(AllocationState *allocation, CachedHostRange *cached_range, Range bytes,
                                 AccessOrigin creation) {
  *cached_range = (CachedHostRange){.creation = creation};
  if (interval_tree_find_next(&allocation->cached_ranges, bytes, nullptr)) allocation->has_aliases = true;
  interval_tree_insert(&allocation->cached_ranges, &cached_range->bytes, bytes);
}

void allocation_remove_cached_range(AllocationState *allocation, CachedHostRange *cached_range) {
  interval_tree_remove(&allocation->cached_ranges, &cached_range->bytes);
  last_writer_map_free(&cached_range->stale);
  last_writer_map_free(&cached_range->dirty);
}

void allocation_state_free(AllocationState *allocation) {
  access_log_free(&allocation->commands);
  access_log_free(&allocation->unmaps);
  access_log_free(&allocation->refreshes);
  if (allocation->svm_cached_range) last_writer_map_free(&allocation->svm_cached_range->stale);
}
