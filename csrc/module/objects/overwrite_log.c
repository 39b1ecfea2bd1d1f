#include "module/objects/overwrite_log.h"

static uint64_t *find_times(const OverwriteLog *log, size_t part_size) {
  for (size_t i = 0; i < log->tables.count; i++)
    if (log->tables.items[i].part_size == part_size) return log->tables.items[i].times;
  return nullptr;
}

[[nodiscard]] static uint64_t *add_table(OverwriteLog *log, const Memory *memory, size_t part_size) {
  uint64_t *times = calloc(memory->size / part_size, sizeof *times);
  if (times && VECTOR_PUSH(log->tables, (OverwriteTable){part_size, times})) return times;
  free(times);
  return nullptr;
}

[[nodiscard]] static bool save_previous_value(LastCopy *copy, const char *target, size_t size) {
  if (size > copy->capacity) {
    char *larger = realloc(copy->previous_value, size);
    if (!larger) return false;
    copy->previous_value = larger;
    copy->capacity = size;
  }
  memcpy(copy->previous_value, target, size);
  return true;
}

bool record_overwrite(OverwriteLog *log, const Memory *memory, const char *target, size_t size, const char *source) {
  if (!log->clock || !size || source == target) return true;
  uint64_t *times = find_times(log, size);
  if (!times && !(times = add_table(log, memory, size))) return false;
  LastCopy *copy = &log->last_copy;
  if (source && !save_previous_value(copy, target, size)) return false;
  uint64_t *time = &times[(size_t)(target - memory->host) / size];
  *copy = (LastCopy){target, source, size, copy->capacity, log->clock, *time, copy->previous_value};
  *time = log->clock;
  return true;
}

bool is_overwritten_since(const OverwriteLog *log, const Memory *memory, const char *data, size_t size, uint64_t time) {
  const uint64_t *times = find_times(log, size);
  return times && times[(size_t)(data - memory->host) / size] >= time;
}

const char *find_exchanged_value(const OverwriteLog *log, const char *target, const char *source, size_t size,
                                 uint64_t source_time) {
  const LastCopy *copy = &log->last_copy;
  bool is_reverse = copy->target == source && copy->source == target && copy->size == size;
  /* A script that has indexed or changed the memory between the two copies may have used the overwritten value. */
  bool is_consecutive = copy->time == log->clock && copy->previous_time < source_time && source_time <= copy->time;
  return is_reverse && is_consecutive && memcmp(source, target, size) == 0 ? copy->previous_value : nullptr;
}

void overwrite_log_free(OverwriteLog *log) {
  for (size_t i = 0; i < log->tables.count; i++) free(log->tables.items[i].times);
  free(log->tables.items);
  free(log->last_copy.previous_value);
}
