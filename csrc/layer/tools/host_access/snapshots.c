#include "layer/tools/host_access/snapshots.h"

#include "layer/objects/kernel_hazards.h"
#include "memory/bulk.h"

/* Changed bytes with at most EDIT_GAP equal ones between them are one edit, as in an array of small numbers. */
constexpr size_t EDIT_GAP = 16;
constexpr size_t MAX_EXACT_ACCESSES = 16;

/* The access of a command that is not synchronized with the host. */
typedef struct {
  Extent addresses;
  Epoch epoch;
  AccessOrigin origin;
  bool may_write; /* The bytes may change without an edit, so they are not compared. */
  bool is_launch, is_host_side, is_unified;
} PendingAccess;

typedef struct {
  ListNode link, pending_link;
  MemoryRecord *record;
  Range addresses;
  VECTOR(PendingAccess) pending;
  SourceLocation last_call;
  bool has_current_stale_bytes; /* The host already has the device's bytes, so the driver will change none. */
  AccessOrigin producer;        /* The first launch that may write the buffer. */
  bool has_result, has_consumer;
  char bytes[];
} Snapshot;

static ListNode snapshots = {&snapshots, &snapshots};
static ListNode pending_snapshots = {&pending_snapshots, &pending_snapshots};

static char *get_saved_bytes(Snapshot *snapshot, uintptr_t address) {
  return snapshot->bytes + (address - snapshot->addresses.start);
}

static void update_snapshot(Snapshot *snapshot, Range addresses) {
  bulk_copy(get_saved_bytes(snapshot, addresses.start), (const char *)addresses.start, addresses.end - addresses.start);
}

/* Returns the end of `addresses` if no byte differs. */
static uintptr_t find_first_change(Snapshot *snapshot, Range addresses) {
  return addresses.start + bulk_find_mismatch(get_saved_bytes(snapshot, addresses.start), (const char *)addresses.start,
                                              addresses.end - addresses.start);
}

void snapshot_begin(MemoryRecord *record) {
  Range addresses = memory_get_range(record->memory);
  Snapshot *snapshot = addresses_exist(addresses) ? malloc(sizeof *snapshot + record->memory->size) : nullptr;
  if (!snapshot) return record_unchecked("The host's stores to some CL_MEM_USE_HOST_PTR memory, for lack of memory.");
  *snapshot = (Snapshot){.record = record, .addresses = addresses, .last_call = record->memory->label.location};
  update_snapshot(snapshot, addresses);
  list_append(&snapshots, &snapshot->link);
  list_init(&snapshot->pending_link);
  record->slots[host_access_tool.slot] = snapshot;
}

static void destroy_snapshot(Snapshot *snapshot) {
  snapshot->record->slots[host_access_tool.slot] = nullptr;
  list_remove(&snapshot->link);
  list_remove(&snapshot->pending_link);
  for (size_t i = 0; i < snapshot->pending.count; i++) timeline_unref(snapshot->pending.items[i].epoch.timeline);
  free(snapshot->pending.items);
  free(snapshot);
}

static void report_unread_result(const Snapshot *snapshot) {
  const MemoryRecord *record = snapshot->record;
  bool is_unwritten = record->has_observed_launch && !record->possible_writer_count;
  bool has_result =
      snapshot->producer.operation_name && (record->has_observed_write || (snapshot->has_result && !is_unwritten));
  if (has_result && !snapshot->has_consumer)
    report_access_hazard(
        HAZARD_UNMAPPED_HOST_ACCESS, false, snapshot->producer, "writes", &snapshot->record->memory->label,
        "and no map or read ever brings the result to its host memory", snapshot->record->cached_range.creation);
}

void snapshot_end(MemoryRecord *record) {
  Snapshot *snapshot = record->slots[host_access_tool.slot];
  if (!snapshot) return;
  report_unread_result(snapshot);
  destroy_snapshot(snapshot);
}

void snapshots_report_at_exit(void) {
  FOR_EACH (Snapshot, snapshot, &snapshots, link) report_unread_result(snapshot);
}
void snapshots_discard_all(void) {
  FOR_EACH (Snapshot, snapshot, &snapshots, link) destroy_snapshot(snapshot);
}

/* `reader` is the command that was pending during the edit, or nullptr to look for one. */
static void record_edit(Snapshot *snapshot, Range edit, SourceLocation location, const PendingAccess *reader) {
  if (!snapshot->has_current_stale_bytes &&
      last_writer_map_find(&snapshot->record->cached_range.stale, &(Extent){.bounds = edit}))
    return;
  AccessOrigin origin = {"call, after which the program changed the host memory", snapshot->last_call, nullptr};
  AccessOrigin program = {"program, at some point before this call,", location, nullptr};
  ResourceUsage usage = make_usage(&process_memory, (Extent){.bounds = edit}, USAGE_HOST, ACCESS_WRITE, &origin);
  HazardReport report;
  if (reader && extent_overlaps_range(&reader->addresses, edit)) {
    report_access_hazard(reader->is_host_side ? HAZARD_TRANSFER_PENDING : HAZARD_UNMAPPED_HOST_ACCESS,
                         !reader->is_launch, program, "writes", &snapshot->record->memory->label,
                         "while a command that is not known to be complete uses it", reader->origin);
  } else if (!reader && !any_user_event_is_unset() && detect_host_hazard(&usage, &report)) {
    report.origin = program;
    report_or_defer_host_hazard(&report, &usage);
  }
  if (!record_host_usage(&usage)) record_unchecked("Some changes to CL_MEM_USE_HOST_PTR memory, for lack of memory.");
}

static void compare_segment(Snapshot *snapshot, Range remaining, SourceLocation location, const PendingAccess *reader) {
  while ((remaining.start = find_first_change(snapshot, remaining)) < remaining.end) {
    Range edit = {remaining.start, remaining.start + 1};
    for (uintptr_t address = edit.end; address < remaining.end && address <= edit.end + EDIT_GAP; address++)
      if (*(const char *)address != *get_saved_bytes(snapshot, address)) edit.end = address + 1;
    record_edit(snapshot, edit, location, reader);
    update_snapshot(snapshot, edit);
    remaining.start = edit.end;
  }
}

/* Removes and returns the first part of `remaining` that no pending command may write. It may be empty. */
static Range pop_stable_range(const Snapshot *snapshot, Range *remaining) {
  Range stable = *remaining;
  for (size_t i = 0; i < snapshot->pending.count; i++) {
    Range written = snapshot->pending.items[i].addresses.bounds;
    if (!snapshot->pending.items[i].may_write || !ranges_overlap(written, stable)) continue;
    if (written.start <= stable.start) {
      remaining->start = written.end;
      return (Range){};
    }
    stable.end = written.start;
  }
  remaining->start = stable.end;
  return stable;
}

static void find_edits(Snapshot *snapshot, Range remaining, SourceLocation location, const PendingAccess *reader) {
  while (remaining.start < remaining.end)
    for (Range stable = pop_stable_range(snapshot, &remaining); stable.start < stable.end;) {
      const MappedRange *mapped;
      Range segment = allocation_pop_segment(process_memory.allocation, &(HappensBeforeSet){}, &stable, &mapped);
      if (mapped && mapped->writes) update_snapshot(snapshot, segment);
      else compare_segment(snapshot, segment, location, reader);
    }
}

/* Iterates over the snapshots that `usage` overlaps. `*cursor` starts as nullptr. */
static Snapshot *find_next_snapshot(const ResourceUsage *usage, IntervalNode **cursor) {
  while (usage->allocation == process_memory.allocation &&
         (*cursor = interval_tree_find_next(&usage->allocation->cached_ranges, usage->access.bytes.bounds, *cursor))) {
    Snapshot *snapshot = CONTAINER_OF(*cursor, MemoryRecord, cached_range.bytes)->slots[host_access_tool.slot];
    if (snapshot) return snapshot;
  }
  return nullptr;
}

void snapshots_find_edits(const ResourceUsageList *usages) {
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++) {
    IntervalNode *cursor = nullptr;
    for (Snapshot *snapshot; (snapshot = find_next_snapshot(usage, &cursor));) {
      Range addresses = intersect_ranges(usage->access.bytes.bounds, snapshot->addresses);
      SourceLocation location = usage->access.origin.location;
      if (addresses_exist(addresses)) {
        find_edits(snapshot, addresses, location, nullptr);
        continue;
      }
      report_access_hazard(HAZARD_UNMAPPED_HOST_ACCESS, true, (AccessOrigin){"program", location, nullptr},
                           "has freed the memory of", &snapshot->record->memory->label,
                           "before this call, which needs it", snapshot->record->cached_range.creation);
      destroy_snapshot(snapshot);
    }
  }
}

/* Makes `prior` cover the later `access`, if that loses nothing or if `is_forced`. */
static bool merge_access(PendingAccess *prior, const PendingAccess *access, bool is_forced) {
  bool is_repeat = prior->may_write == access->may_write && extents_equal(&prior->addresses, &access->addresses);
  if (prior->epoch.timeline != access->epoch.timeline || !(is_repeat || is_forced)) return false;
  Range a = prior->addresses.bounds, b = access->addresses.bounds;
  *prior = *access;
  if (is_repeat) return true;
  prior->addresses = (Extent){.bounds = {min_size(a.start, b.start), max_size(a.end, b.end)}};
  prior->may_write = true;
  prior->is_unified = false;
  return true;
}

static void add_access(Snapshot *snapshot, const PendingAccess *access) {
  snapshot->last_call = access->origin.location;
  snapshot->has_current_stale_bytes = false;
  for (size_t i = snapshot->pending.count; i-- > 0;)
    if (merge_access(&snapshot->pending.items[i], access, snapshot->pending.count >= MAX_EXACT_ACCESSES)) return;
  if (snapshot->pending.count >= 4 * MAX_EXACT_ACCESSES || !VECTOR_PUSH(snapshot->pending, *access)) {
    record_unchecked("The host's stores to some CL_MEM_USE_HOST_PTR memory, since too many unordered commands used it "
                     "at once. Wait for commands more often.");
    return destroy_snapshot(snapshot);
  }
  timeline_ref(access->epoch.timeline);
  if (list_is_empty(&snapshot->pending_link)) list_append(&pending_snapshots, &snapshot->pending_link);
}

/* Any command but the producing launch, or one that only overwrites the buffer, may consume the result. */
static void track_result(Snapshot *snapshot, const ResourceUsage *usage, bool is_launch) {
  SourceLocation location = usage->access.origin.location;
  bool is_producer = is_launch && usage_is_write(usage);
  if (is_producer && !snapshot->producer.operation_name)
    snapshot->producer = (AccessOrigin){"launch", location, nullptr};
  is_producer &= location.file == snapshot->producer.location.file && location.line == snapshot->producer.location.line;
  if (is_producer) snapshot->has_result |= (snapshot->record->memory->flags & CL_MEM_WRITE_ONLY) != 0;
  else if (snapshot->producer.operation_name && usage->access_mode != ACCESS_WRITE) snapshot->has_consumer = true;
}

static void add_usage(PendingAccess access, const ResourceUsage *usage, bool is_blocked) {
  access.origin = (AccessOrigin){usage->access.origin.operation_name, usage->access.origin.location, nullptr};
  /* A kernel's name may be freed before the access is. */
  if (access.is_launch) access.origin.operation_name = "launch";
  access.is_host_side = usage->kind == USAGE_HOST_SIDE;
  bool is_unmap = usage->kind == USAGE_UNMAP || usage->kind == USAGE_UNMAP_HOST_SIDE;
  /* The program may still edit the bytes of a command that a user event blocks. */
  access.may_write = is_blocked || usage_is_write(usage) || usage->access_mode == ACCESS_MIGRATE ||
                     usage->kind == USAGE_MAP || usage->kind == USAGE_IN_PLACE;
  IntervalNode *cursor = nullptr;
  for (Snapshot *snapshot; (is_blocked || !is_unmap) && (snapshot = find_next_snapshot(usage, &cursor));) {
    if (usage->kind == USAGE_DEVICE && usage_is_write(usage))
      record_unchecked("The host's loads from CL_MEM_USE_HOST_PTR memory that a command has written. "
                       "To have them checked, use CL_MEM_ALLOC_HOST_PTR and a map.");
    track_result(snapshot, usage, access.is_launch);
    access.addresses = usage->access.bytes;
    add_access(snapshot, &access);
  }
}

void snapshots_add_command(const Command *command, const ResourceUsageList *usages) {
  PendingAccess access = {.epoch = command->timestamp.epoch,
                          .origin = command->call.origin,
                          .may_write = true,
                          .is_launch = usages && command->call.operation == OPERATION_LAUNCH,
                          .is_unified = usages && command->call.queue->device->unified};
  bool is_blocked = timestamp_find_pending_user_event(&command->timestamp);
  for (size_t i = 0; usages && i < usages->count; i++) add_usage(access, &usages->items[i], is_blocked);
  if (usages) return;
  FOR_EACH (Snapshot, snapshot, &snapshots, link) {
    access.addresses = (Extent){.bounds = snapshot->addresses};
    snapshot->has_consumer = true;
    add_access(snapshot, &access);
  }
}

static void absorb_write(Snapshot *snapshot, const PendingAccess *access, Range addresses) {
  Range changed = {find_first_change(snapshot, addresses), addresses.end};
  snapshot->has_result |= access->is_launch && snapshot->producer.operation_name && changed.start < changed.end;
  update_snapshot(snapshot, changed);
  if (access->is_unified && access->is_launch && range_contains(addresses, snapshot->addresses))
    snapshot->has_current_stale_bytes = true;
}

/* Returns false if the snapshot can no longer be kept up to date. */
[[nodiscard]] static bool end_accesses(Snapshot *snapshot, bool are_writes, SourceLocation location) {
  for (size_t i = snapshot->pending.count; i-- > 0;) {
    PendingAccess *access = &snapshot->pending.items[i];
    if (access->may_write != are_writes || !is_host_synchronized(access->epoch)) continue;
    Range addresses = intersect_ranges(access->addresses.bounds, snapshot->addresses);
    if (!addresses_exist(addresses)) return false;
    if (are_writes) absorb_write(snapshot, access, addresses);
    else find_edits(snapshot, addresses, location, access);
    timeline_unref(access->epoch.timeline);
    *access = snapshot->pending.items[--snapshot->pending.count];
  }
  return true;
}

void snapshots_synchronize(SourceLocation location) {
  FOR_EACH (Snapshot, snapshot, &pending_snapshots, pending_link) {
    if (!end_accesses(snapshot, false, location) || !end_accesses(snapshot, true, location)) destroy_snapshot(snapshot);
    else if (!snapshot->pending.count) list_remove(&snapshot->pending_link);
  }
}
