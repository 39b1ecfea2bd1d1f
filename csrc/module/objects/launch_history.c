#include "module/objects/launch_history.h"

#include "base/clock.h"
#include "base/hash.h"

constexpr double MAX_SHORT_SECONDS = 0.02;
/* A time-step loop soon reaches this count. A loop that doubles the kernel's work exceeds MAX_SHORT_SECONDS first. */
constexpr uint64_t MIN_SHORT_SERIES = 32;

static uint64_t hash_line(SourceLocation location, const Kernel *kernel, const WorkRange *range) {
  uint64_t hash = mix_hash(mix_hash(mix_hash(0, (uintptr_t)kernel), (uintptr_t)location.file), (uint64_t)location.line);
  for (size_t i = 0; i < range->dimensions; i++) hash = mix_hash(hash, range->global[i]);
  return hash;
}

static uint64_t hash_arguments(uint64_t hash, const Kernel *kernel) {
  for (size_t i = 0; i < kernel->signature->count; i++) {
    const CachedArgument *argument = &kernel->arguments[i];
    /* An argument that is too large for the kernel to keep counts as different each time. */
    if (!argument->key_size) hash = mix_hash(hash, kernel->object.registry->last_serial);
    for (size_t offset = 0; offset < argument->key_size; offset++)
      hash = mix_hash(hash, (unsigned char)argument->key[offset]);
  }
  return hash;
}

/* Evicts any other record with the same index. */
static LaunchRecord *get_record(LaunchRecord records[LAUNCH_RECORD_COUNT], uint64_t hash) {
  LaunchRecord *record = &records[hash % LAUNCH_RECORD_COUNT];
  if (record->hash != hash) *record = (LaunchRecord){.hash = hash};
  return record;
}

void launch_history_begin(Event *event, const Kernel *kernel, const WorkRange *range) {
  LaunchHistory *history = &event->object.registry->launch_history;
  event->line_hash = hash_line(event->object.location, kernel, range);
  event->arguments_hash = hash_arguments(event->line_hash, kernel);
  event->launch_time = get_monotonic_seconds();
  event->is_predicted_short = get_record(history->by_arguments, event->arguments_hash)->short_count > 0 ||
                              get_record(history->by_line, event->line_hash)->short_count >= MIN_SHORT_SERIES;
  history->pending_short_count += event->is_predicted_short;
}

void launch_history_end(const Event *event) {
  LaunchHistory *history = &event->object.registry->launch_history;
  history->pending_short_count -= event->is_predicted_short;
  LaunchRecord *by_arguments = get_record(history->by_arguments, event->arguments_hash);
  LaunchRecord *by_line = get_record(history->by_line, event->line_hash);
  if (get_monotonic_seconds() - event->launch_time > MAX_SHORT_SECONDS)
    by_arguments->short_count = by_line->short_count = 0;
  else if (by_arguments->short_count++ == 0) by_line->short_count++;
}

void launch_history_clear(LaunchHistory *history) {
  *history = (LaunchHistory){.pending_short_count = history->pending_short_count};
}
