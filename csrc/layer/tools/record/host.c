#include "layer/tools/record/host.h"

#include "layer/objects/memories.h"
#include "layer/tools/record/journal.h"
#include "layer/tools/record/mirror.h"

typedef struct {
  HostUsage usage;
  Epoch command;
  SourceLocation location;
  bool has_ended;
} PendingUsage;

typedef struct {
  SourceLocation location;
  bool includes_unknown, is_unmap;
} Capture;

static VECTOR(PendingUsage) pending;
static bool has_results;

static size_t get_range_size(Range range) { return range.end - range.start; }
static Extent make_range_extent(Range range) { return (Extent){.bounds = range}; }

static const void *get_image_mapping(const HostUsage *usage) { return usage->is_image ? usage->mapping : nullptr; }

/* Without this check, a program that frees memory too early would crash inside the layer. */
static bool check_readable(const Extent *bytes, SourceLocation location) {
  if (addresses_exist(bytes->bounds)) return true;
  for (size_t i = 0; i < extent_count_rows(bytes); i++) {
    if (addresses_exist(extent_get_row(bytes, i))) continue;
    journal_abort(location, "some of its host memory is unmapped, or was freed while the driver was using it");
    return false;
  }
  return true;
}

static bool holds_svm_pointer(const char *bytes, Range range) {
  for (size_t at = -range.start % sizeof(void *); at + sizeof(void *) <= get_range_size(range); at += sizeof(void *)) {
    void *pointer;
    memcpy(&pointer, bytes + at, sizeof pointer);
    if (pointer && find_svm_record(pointer)) return true;
  }
  return false;
}

static void write_entry(const char *kind, const Extent *bytes, const void *image_mapping, SourceLocation location) {
  size_t count = extent_count_rows(bytes), width = get_range_size(extent_get_row(bytes, 0));
  /* Another thread may still be writing, and the entry must agree with the mirror. */
  char *copy = malloc(count * width);
  if (!copy) return journal_abort_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    Range row = extent_get_row(bytes, i);
    if (!mirror_set(row, memcpy(copy + i * width, (const void *)row.start, width))) journal_abort_out_of_memory();
  }
  if (count == 1 && find_svm_record((const void *)bytes->bounds.start) && holds_svm_pointer(copy, bytes->bounds))
    journal_abort(location, SVM_HOLDS_POINTERS);
  entry_begin(kind, location);
  entry_add_number("address", bytes->bounds.start);
  entry_add_number("span", get_range_size(bytes->bounds));
  if (image_mapping) entry_add_handle("mapping", image_mapping);
  else if (count > 1)
    entry_add_numbers("rows", (size_t[]){width, bytes->rows, bytes->row_pitch, bytes->slice_pitch}, 4);
  entry_add_bytes("data", copy, count * width);
  entry_end();
  free(copy);
}

void host_adopt(const Extent *bytes, SourceLocation location) {
  if (!check_readable(bytes, location)) return;
  for (size_t i = 0; i < extent_count_rows(bytes); i++) {
    Range row = extent_get_row(bytes, i);
    if (!mirror_set(row, (const char *)row.start)) return journal_abort_out_of_memory();
  }
}

static bool is_written_by_device(const PendingUsage *other, const Capture *capture) {
  return other->usage.outcome != OUTCOME_COMPARE && !(capture->is_unmap && other->usage.is_stable);
}

/* If most of `range` has changed, stores all of it, which is more readable and deduplicates better. */
static void store_changes(Range range, const Capture *capture) {
  Range changed = mirror_find_difference(range, capture->includes_unknown);
  Extent stored = make_range_extent(get_range_size(changed) > get_range_size(range) / 2 ? range : changed);
  if (get_range_size(changed)) write_entry("store", &stored, nullptr, capture->location);
}

/* Splits `range` at the boundaries of pending usages, so that no store conflicts with a command that the program's own
 * stores avoided. The usages before index `first` have already been handled. */
static void capture_range(Range range, size_t first, const Capture *capture) {
  for (size_t i = first; i < pending.count && get_range_size(range); i++) {
    const PendingUsage *other = &pending.items[i];
    if (other->has_ended || !extent_overlaps_range(&other->usage.bytes, range)) continue;
    for (size_t row = 0; row < extent_count_rows(&other->usage.bytes); row++) {
      Range shared = intersect_ranges(range, extent_get_row(&other->usage.bytes, row));
      if (shared.start >= shared.end) continue;
      capture_range((Range){range.start, shared.start}, i + 1, capture);
      range.start = shared.start;
      if (!is_written_by_device(other, capture) && shared.end == range.end) break;
      if (!is_written_by_device(other, capture)) capture_range(shared, i + 1, capture);
      range.start = shared.end;
    }
  }
  if (get_range_size(range)) store_changes(range, capture);
}

static void capture_image(const HostUsage *usage, const Capture *capture) {
  for (size_t i = 0; i < extent_count_rows(&usage->bytes); i++)
    if (get_range_size(mirror_find_difference(extent_get_row(&usage->bytes, i), capture->includes_unknown)))
      return write_entry("store", &usage->bytes, get_image_mapping(usage), capture->location);
}

/* Returns whether a pending command uses any of `bytes`, so that one store cannot cover them all. */
static bool is_shared(const Extent *bytes, const void *image_mapping, const Capture *capture) {
  for (const PendingUsage *other = pending.items; other < pending.items + pending.count; other++) {
    bool is_harmless = image_mapping && other->usage.mapping == image_mapping && !is_written_by_device(other, capture);
    if (!other->has_ended && !is_harmless && extents_overlap(&other->usage.bytes, bytes)) return true;
  }
  return false;
}

/* The gaps between rows may contain pages that the program has protected, unless each is smaller than any page. */
static bool has_small_gaps(const Extent *bytes) {
  constexpr size_t MIN_PAGE_SIZE = 4096;
  size_t row_gap = bytes->rows > 1 ? bytes->row_pitch - bytes->width : 0;
  size_t slice_span = (bytes->rows - 1) * bytes->row_pitch + bytes->width;
  size_t slice_gap = extent_count_rows(bytes) > bytes->rows ? bytes->slice_pitch - slice_span : 0;
  return max_size(row_gap, slice_gap) < MIN_PAGE_SIZE;
}

static void capture_usage(const HostUsage *usage, const Capture *capture) {
  const Extent *bytes = &usage->bytes, with_gaps = make_range_extent(bytes->bounds);
  if (!get_range_size(bytes->bounds) || !check_readable(bytes, capture->location)) return;
  if (get_image_mapping(usage) && !is_shared(bytes, get_image_mapping(usage), capture))
    return capture_image(usage, capture);
  if (bytes->width && usage->may_include_gaps && has_small_gaps(bytes) && capture->includes_unknown &&
      !is_shared(&with_gaps, nullptr, capture))
    bytes = &with_gaps;
  for (size_t i = 0; i < extent_count_rows(bytes); i++) capture_range(extent_get_row(bytes, i), 0, capture);
}

void host_capture(const HostUsage *usage, bool is_unmap, SourceLocation location) {
  capture_usage(usage, &(Capture){location, true, is_unmap});
}

static void remove_ended_usages(void) {
  size_t kept = 0;
  for (size_t i = 0; i < pending.count; i++) {
    if (pending.items[i].has_ended) timeline_unref(pending.items[i].command.timeline);
    else pending.items[kept++] = pending.items[i];
  }
  pending.count = kept;
}

void host_begin_usage(const HostUsage *usage, Epoch command, SourceLocation location) {
  if (!get_range_size(usage->bytes.bounds)) return;
  /* A later equal usage on the same timeline supersedes the earlier one, so a long loop keeps only one. */
  for (PendingUsage *other = pending.items; other < pending.items + pending.count; other++)
    other->has_ended = other->command.timeline == command.timeline && other->usage.outcome == usage->outcome &&
                       other->usage.mapping == usage->mapping && !other->usage.is_stable &&
                       extents_equal(&other->usage.bytes, &usage->bytes);
  remove_ended_usages();
  if (VECTOR_PUSH(pending, (PendingUsage){*usage, command, location, false})) timeline_ref(command.timeline);
  else journal_abort_out_of_memory();
}

void host_complete_reads(void) {
  for (PendingUsage *read = pending.items; read < pending.items + pending.count; read++) {
    if (read->usage.outcome != OUTCOME_COMPARE || !is_host_synchronized(read->command)) continue;
    read->has_ended = true;
    capture_usage(&read->usage, &(Capture){.location = read->location});
  }
}

static bool is_written_again(const PendingUsage *write) {
  for (const PendingUsage *other = pending.items; other < pending.items + pending.count; other++)
    if (!other->has_ended && other->usage.outcome != OUTCOME_COMPARE &&
        extents_overlap(&other->usage.bytes, &write->usage.bytes))
      return true;
  return false;
}

void host_complete_writes(void) {
  for (PendingUsage *write = pending.items; write < pending.items + pending.count; write++) {
    if (write->has_ended || !is_host_synchronized(write->command)) continue;
    const HostUsage *usage = &write->usage;
    write->has_ended = true;
    has_results |= usage->outcome == OUTCOME_CHECK;
    if (usage->outcome == OUTCOME_FORGET)
      for (size_t i = 0; i < extent_count_rows(&usage->bytes); i++) mirror_invalidate(extent_get_row(&usage->bytes, i));
    else if (usage->outcome != OUTCOME_CHECK || is_written_again(write)) host_adopt(&usage->bytes, write->location);
    else if (check_readable(&usage->bytes, write->location))
      write_entry("check", &usage->bytes, get_image_mapping(usage), write->location);
  }
  remove_ended_usages();
}

bool host_consume_results(void) {
  bool had_results = has_results;
  has_results = false;
  return had_results;
}

void host_hide(Range range, const void *mapping) {
  for (PendingUsage *other = pending.items; other < pending.items + pending.count; other++) {
    if (other->usage.outcome == OUTCOME_COMPARE || !extent_overlaps_range(&other->usage.bytes, range)) continue;
    if (!mapping || other->usage.mapping == mapping)
      other->usage = (HostUsage){.bytes = other->usage.bytes, .outcome = OUTCOME_ADOPT};
  }
}

void host_invalidate(Range range, bool is_unmapped) {
  for (PendingUsage *other = pending.items; other < pending.items + pending.count; other++) {
    if (!extent_overlaps_range(&other->usage.bytes, range)) continue;
    other->has_ended = is_unmapped;
    if (other->usage.outcome == OUTCOME_ADOPT) other->usage.outcome = OUTCOME_FORGET;
  }
  remove_ended_usages();
  mirror_invalidate(range);
}
