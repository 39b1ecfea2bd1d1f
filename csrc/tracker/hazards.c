#include "tracker/hazards.h"

static const char MAP_IS_PENDING[] = "before its non-blocking map is known to be complete";

static bool set_hazard(HazardResult *result, Hazard hazard, const char *detail, AccessOrigin prior_access) {
  *result = (HazardResult){.hazard = hazard, .detail = detail, .prior_access = prior_access};
  return true;
}

/* Two accesses conflict only if one writes. Returns the parameter whose possible write decides that, or nullptr if a
 * write is certain. */
static KernelPointer *find_deciding_parameter(const Access *a, const Access *b) {
  KernelPointer *parameter_a = access_is_write(a) ? a->origin.may_write : nullptr,
                *parameter_b = access_is_write(b) ? b->origin.may_write : nullptr;
  if ((access_is_write(a) && !parameter_a) || (access_is_write(b) && !parameter_b)) return nullptr;
  return parameter_a ? parameter_a : parameter_b;
}

/* Sets `result` and returns true if `usage` conflicts with a prior access in `log`. */
static inline bool find_log_conflict(const AccessLog *log, const HappensBeforeSet *predecessors,
                                     const ResourceUsage *usage, Match match, Hazard hazard, const char *detail,
                                     HazardResult *result) {
  const Access *prior_access =
      log->groups ? access_log_find_conflict(log, predecessors, &usage->access, match) : nullptr;
  if (!prior_access) return false;
  set_hazard(result, hazard, detail, prior_access->origin);
  result->prior_epoch = prior_access->epoch;
  result->is_prior_unmap = log == &usage->allocation->unmaps;
  result->is_prior_kernel = prior_access->kernel_device != nullptr;
  result->is_prior_read = !access_is_write(prior_access);
  if (!prior_access->bytes.width) result->prior_bytes = prior_access->bytes.bounds;
  result->depends_on_order = true;
  result->may_write = find_deciding_parameter(&usage->access, prior_access);
  result->depends_on_bytes = (match != MATCH_SCOPE || usage->allocation->sharing) &&
                             (usage->access.kernel_device || prior_access->kernel_device);
  return true;
}

static bool set_mapping_hazard(HazardResult *result, Hazard hazard, const char *detail, const MappedRange *mapped) {
  set_hazard(result, hazard, detail,
             (AccessOrigin){mapped->writes ? "map for writing" : "map for reading", mapped->location, nullptr});
  result->prior_epoch = mapped->ready;
  result->prior_mapping = mapped;
  result->is_prior_read = !mapped->writes;
  return true;
}

static bool is_map_required(const AllocationState *allocation) { return allocation->sharing <= SHARING_COARSE; }

static bool find_unordered_access(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                  HazardResult *result) {
  static const char UNORDERED[] = "with nothing to order it after another command on the same bytes";
  const AllocationState *allocation = usage->allocation;
  /* Kernels on one device may share SVM, and with atomics so may kernels on several. */
  Match match = !allocation->sharing || !usage->access.kernel_device ? MATCH_BYTES
                : allocation->sharing == SHARING_ATOMIC              ? MATCH_BYTES_BUT_ALL_KERNELS
                                                                     : MATCH_BYTES_BUT_OWN_KERNELS;
  return find_log_conflict(&allocation->commands, predecessors, usage, match, HAZARD_UNORDERED_ACCESS, UNORDERED,
                           result) ||
         (usage->kind != USAGE_HOST_SIDE && find_log_conflict(&allocation->unmaps, predecessors, usage, MATCH_BYTES,
                                                              HAZARD_UNORDERED_ACCESS, UNORDERED, result));
}

/* A mapping excludes commands from the whole buffer, whatever its size, but from SVM only in the mapped bytes. */
static bool find_use_while_mapped(const ResourceUsage *usage, HazardResult *result) {
  const IntervalTree *scopes = usage->allocation->mapped_scopes;
  const IntervalNode *node =
      scopes[1].root ? interval_tree_find_next(&scopes[1], usage->access.scope, nullptr) : nullptr;
  if (!node && scopes[0].root && (usage_is_write(usage) || usage->kind == USAGE_IN_PLACE))
    node = interval_tree_find_next(&scopes[0], usage->access.scope, nullptr);
  if (!node) return false;
  const MappedRange *mapped = CONTAINER_OF(node, MappedRange, scope);
  set_mapping_hazard(result, HAZARD_USE_WHILE_MAPPED,
                     mapped->writes ? "while it is mapped for writing" : "while it is mapped for reading", mapped);
  result->depends_on_bytes =
      usage->allocation->sharing && usage->access.kernel_device && !range_contains(node->range, usage->access.scope);
  result->may_write = mapped->writes ? nullptr : usage->access.origin.may_write;
  return true;
}

static bool find_shared_host_memory(const ResourceUsage *usage, HazardResult *result) {
  const CachedHostRange *own = usage->cached_range;
  for (IntervalNode *node = nullptr;
       usage->allocation->has_aliases &&
       (node = interval_tree_find_next(&usage->allocation->cached_ranges, own->bytes.range, node));) {
    const CachedHostRange *other = CONTAINER_OF(node, CachedHostRange, bytes);
    if (other != own && other->last_usage.operation_name)
      return set_hazard(result, HAZARD_SHARED_HOST_MEMORY,
                        "although commands also use another live buffer over the same host memory", other->last_usage);
  }
  return false;
}

static bool find_stale_read(const CachedHostRange *cached_range, const Extent *bytes, HazardResult *result) {
  const AccessOrigin *writer = last_writer_map_find(&cached_range->stale, bytes);
  if (!writer) return false;
  set_hazard(result, HAZARD_UNMAPPED_HOST_ACCESS, "without a map, after a command may have written it", *writer);
  result->may_write = writer->may_write;
  result->is_prior_kernel = writer->may_write != nullptr;
  return true;
}

/* Checks a command or a map on a use_host_ptr buffer, whose host and device copies may differ. */
static bool find_incoherent_access(const ResourceUsage *usage, HazardResult *result) {
  if (!usage->cached_range) return false;
  if (find_shared_host_memory(usage, result)) return true;
  if (usage->kind == USAGE_IN_PLACE && usage->access_mode == ACCESS_WRITE)
    return find_stale_read(usage->cached_range, &usage->access.bytes, result);
  const AccessOrigin *dirty_origin = usage->access_mode == ACCESS_WRITE
                                         ? nullptr
                                         : last_writer_map_find(&usage->cached_range->dirty, &usage->access.bytes);
  if (!dirty_origin) return false;
  return set_hazard(result, HAZARD_UNMAPPED_HOST_ACCESS,
                    "after its host memory was changed without a map, and no write has delivered the change",
                    *dirty_origin);
}

static bool find_command_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                HazardResult *result) {
  const AllocationState *allocation = usage->allocation;
  if (!is_map_required(allocation))
    return find_incoherent_access(usage, result) || find_unordered_access(predecessors, usage, result);
  if (find_use_while_mapped(usage, result) || find_incoherent_access(usage, result) ||
      find_unordered_access(predecessors, usage, result))
    return true;
  if (!allocation->unmaps.groups) return false;
  /* A migration is ordered like a write, but a read mapping allows it. */
  ResourceUsage as_read = *usage;
  as_read.access.writes = usage->access.writes && usage->access_mode != ACCESS_MIGRATE;
  return find_log_conflict(&allocation->unmaps, predecessors, &as_read, MATCH_SCOPE, HAZARD_USE_WHILE_MAPPED,
                           "while it may still be mapped: nothing orders this after the unmap", result);
}

static bool find_map_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage, HazardResult *result) {
  const AllocationState *allocation = usage->allocation;
  if (find_incoherent_access(usage, result)) return true;
  for (size_t writes = !usage_is_write(usage); is_map_required(allocation) && writes < 2; writes++)
    for (IntervalNode *node = nullptr;
         (node = interval_tree_find_next(&allocation->mappings[writes], usage->access.bytes.bounds, node));) {
      const MappedRange *mapped = CONTAINER_OF(node, MappedRange, bounds);
      if (!extents_overlap(&mapped->bytes, &usage->access.bytes)) continue;
      set_mapping_hazard(result, HAZARD_OVERLAPPING_MAPS, "over bytes that are already mapped", mapped);
      /* OpenCL forbids the overlap only for memory objects. In SVM, the second map may overwrite the host's stores. */
      result->depends_on_bytes = allocation->sharing != SHARING_NONE;
      return true;
    }
  return find_unordered_access(predecessors, usage, result) ||
         (is_map_required(allocation) &&
          find_log_conflict(&allocation->commands, predecessors, usage, MATCH_SCOPE, HAZARD_USE_WHILE_MAPPED,
                            "while a command that nothing orders before the map may still use it", result));
}

static bool find_pending_map(const HappensBeforeSet *predecessors, const MappedRange *mapped, HazardResult *result) {
  if (happens_before(predecessors, mapped->ready)) return false;
  return set_mapping_hazard(result, HAZARD_MAP_PENDING, MAP_IS_PENDING, mapped);
}

static bool find_mapped_access_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                      const MappedRange *mapped, HazardResult *result) {
  if (find_pending_map(predecessors, mapped, result)) return true;
  if (!usage_is_write(usage) || mapped->writes) return false;
  return set_mapping_hazard(result, HAZARD_WRITE_TO_READ_MAP, "although it is mapped only for reading", mapped);
}

/* The host may modify use_host_ptr memory, since a write command can still copy the change. SVM has no such command. */
static bool find_unmapped_access_hazard(const HappensBeforeSet *predecessors, ResourceUsage segment,
                                        const CachedHostRange *cached_range, HazardResult *result) {
  if (usage_is_write(&segment) && cached_range == segment.allocation->svm_cached_range)
    return set_hazard(result, HAZARD_UNMAPPED_HOST_ACCESS, "without a map, while the driver owns it",
                      cached_range->creation);
  return (!usage_is_write(&segment) && find_stale_read(cached_range, &segment.access.bytes, result)) ||
         find_log_conflict(&segment.allocation->refreshes, predecessors, &segment, MATCH_BYTES, HAZARD_MAP_PENDING,
                           MAP_IS_PENDING, result);
}

static bool find_cached_range_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                     const CachedHostRange *cached_range, Range remaining, HazardResult *result) {
  for (ResourceUsage segment = *usage; remaining.start < remaining.end;) {
    const MappedRange *mapped;
    segment.access.bytes =
        (Extent){.bounds = allocation_pop_segment(usage->allocation, predecessors, &remaining, &mapped)};
    if (mapped ? find_mapped_access_hazard(predecessors, usage, mapped, result)
               : find_unmapped_access_hazard(predecessors, segment, cached_range, result))
      return true;
  }
  return false;
}

static bool find_row_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage, Range row,
                            HazardResult *result) {
  const AllocationState *allocation = usage->allocation;
  if (allocation->svm_cached_range)
    return find_cached_range_hazard(predecessors, usage, allocation->svm_cached_range, row, result);
  for (IntervalNode *node = nullptr; (node = interval_tree_find_next(&allocation->cached_ranges, row, node));)
    if (find_cached_range_hazard(predecessors, usage, CONTAINER_OF(node, CachedHostRange, bytes),
                                 intersect_ranges(row, node->range), result))
      return true;
  return false;
}

/* Detects an access to host memory that the driver currently owns. */
static bool find_ownership_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                  HazardResult *result) {
  if (usage->through) return find_mapped_access_hazard(predecessors, usage, usage->through, result);
  if (!is_map_required(usage->allocation) || !allocation_has_cached_ranges(usage->allocation)) return false;
  for (size_t row = 0, rows = extent_count_rows(&usage->access.bytes); row < rows; row++)
    if (find_row_hazard(predecessors, usage, extent_get_row(&usage->access.bytes, row), result)) return true;
  return false;
}

static bool find_pending_transfer(const HappensBeforeSet *predecessors, const ResourceUsage *usage, Match match,
                                  HazardResult *result) {
  return find_log_conflict(&usage->allocation->commands, predecessors, usage, match, HAZARD_TRANSFER_PENDING,
                           "while a command that is not known to be complete uses it", result);
}

static bool find_host_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage, HazardResult *result) {
  const AllocationState *allocation = usage->allocation;
  if (find_ownership_hazard(predecessors, usage, result) ||
      find_pending_transfer(predecessors, usage, MATCH_HOST_BYTES, result))
    return true;
  if (allocation->sharing == SHARING_ATOMIC) return false;
  if (!usage_is_write(usage) || !allocation_tracks_dirty_bytes(usage))
    return find_pending_transfer(predecessors, usage, MATCH_BYTES, result);
  return find_log_conflict(&allocation->commands, predecessors, usage, MATCH_BYTES, HAZARD_UNMAPPED_HOST_ACCESS,
                           "without a map, while a command that is not known to be complete uses it", result);
}

/* Commands on another live buffer over this memory, and on SVM, are checked at the new buffer's first use. */
static bool find_creation_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage,
                                 HazardResult *result) {
  bool is_shared = usage->allocation->sharing ||
                   interval_tree_find_next(&usage->allocation->cached_ranges, usage->access.bytes.bounds, nullptr);
  return find_pending_transfer(predecessors, usage, is_shared ? MATCH_HOST_BYTES : MATCH_BYTES, result);
}

bool find_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage, HazardResult *result) {
  switch (usage->kind) {
  case USAGE_DEVICE:
  case USAGE_IN_PLACE:
    return find_command_hazard(predecessors, usage, result);
  case USAGE_HOST_SIDE:
    return find_ownership_hazard(predecessors, usage, result) || find_unordered_access(predecessors, usage, result);
  case USAGE_MAP:
    return find_map_hazard(predecessors, usage, result);
  case USAGE_UNMAP_HOST_SIDE:
    return find_pending_map(predecessors, usage->through, result) ||
           find_pending_transfer(predecessors, usage, MATCH_MAPPED_BYTES, result);
  case USAGE_HOST:
    return find_host_hazard(predecessors, usage, result);
  case USAGE_CACHE_HOST_RANGE:
    return find_creation_hazard(predecessors, usage, result);
  case USAGE_UNMAP: /* Any conflict with an unmap was reported while the mapping was open. */
    break;
  }
  return false;
}

bool find_hazard_between_usages(const ResourceUsage *usage, const ResourceUsage *other, HazardResult *result) {
  if (usage->allocation != other->allocation || usage->label == other->label || usage->kind != USAGE_DEVICE ||
      other->kind != USAGE_DEVICE)
    return false;
  AccessOrigin creation = {other->label->kind, other->label->location, nullptr};
  if (usage->cached_range && other->cached_range && usage->cached_range != other->cached_range &&
      ranges_overlap(usage->cached_range->bytes.range, other->cached_range->bytes.range))
    return set_hazard(result, HAZARD_SHARED_HOST_MEMORY, "together with another buffer over the same host memory",
                      creation);
  if (usage->allocation->sharing || !(usage_is_write(usage) || usage_is_write(other)) ||
      !extents_overlap(&usage->access.bytes, &other->access.bytes))
    return false;
  set_hazard(result, HAZARD_UNORDERED_ACCESS, "together with another buffer over the same bytes", creation);
  result->may_write = find_deciding_parameter(&usage->access, &other->access);
  result->depends_on_bytes = result->is_prior_kernel = usage->access.kernel_device != nullptr;
  return true;
}
