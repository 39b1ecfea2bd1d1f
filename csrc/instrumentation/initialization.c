#include "instrumentation/shadow.h"

static void destroy_state(RefCounted *ref_counted) {
  InitializationState *state = (InitializationState *)ref_counted;
  if (!state->checker) return free(state);
  /* The lock is held, so the driver's buffer is released later. */
  list_remove(&state->link);
  list_append(&state->checker->released_shadows, &state->link);
}

void track_initialization(Memory *root) {
  InitializationState *state = malloc(sizeof *state);
  if (state) *state = (InitializationState){.ref_counted = {1, destroy_state}, .root = root, .size = root->size};
  root->initialization = state;
}

void end_tracking(InitializationState *state) {
  if (!state->root) return;
  state->root->initialization = nullptr;
  state->root = nullptr;
  last_writer_map_free(&state->written);
  free(state->pending_writes.items);
  state->pending_writes = (typeof(state->pending_writes)){};
  ref_counted_unref(&state->ref_counted);
}

void end_initialization_tracking(const Memory *memory) {
  if (!is_wholly_initialized(memory)) end_tracking(memory->root->initialization);
}

bool is_range_written(const InitializationState *state, Range bytes) {
  return !state->root || last_writer_map_covers(&state->written, bytes);
}

[[nodiscard]] static bool add_pending_write(InitializationState *state, Range bytes) {
  size_t count = state->pending_writes.count;
  if (!count || state->pending_writes.items[count - 1].end != bytes.start)
    return VECTOR_PUSH(state->pending_writes, bytes);
  state->pending_writes.items[count - 1].end = bytes.end;
  return true;
}

void add_written_range(InitializationState *state, Range bytes) {
  Range whole = {0, state->size};
  if (is_range_written(state, bytes)) return;
  /* With one origin for all writes, adjacent ranges coalesce. */
  if (range_contains(bytes, whole) ||
      !last_writer_map_add(&state->written, &(Extent){.bounds = bytes}, &(AccessOrigin){}) ||
      is_range_written(state, whole) || (state->checker && !add_pending_write(state, bytes)))
    end_tracking(state);
}

static Range get_range_in_root(const Memory *root, Range bytes) {
  bytes = intersect_ranges(bytes, memory_get_range(root));
  return bytes.start < bytes.end ? (Range){bytes.start - root->base, bytes.end - root->base} : (Range){};
}

void mark_bytes_written(const Memory *memory, Range bytes) {
  if (!is_wholly_initialized(memory))
    add_written_range(memory->root->initialization, get_range_in_root(memory->root, bytes));
}

void mark_usages_written(const ResourceUsageList *usages) {
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++)
    if (usage_is_write(usage))
      mark_bytes_written(CONTAINER_OF(usage->label, Memory, label), usage->access.bytes.bounds);
}

void mark_argument_written(const Argument *argument) {
  const Memory *memory = argument->memory_region.memory;
  if (!argument->parameter || argument->parameter->pointer.write_analysis != WRITE_NEVER)
    mark_bytes_written(memory, memory_get_range(memory));
}

void mark_arguments_written(const Call *call) {
  for (size_t i = 0; i < call->argument_count; i++) mark_argument_written(&call->arguments[i]);
}

static bool is_extent_written(const Memory *root, const Extent *bytes) {
  if (is_range_written(root->initialization, get_range_in_root(root, bytes->bounds))) return true;
  for (size_t row = 0, row_count = extent_count_rows(bytes); row < row_count; row++)
    if (!is_range_written(root->initialization, get_range_in_root(root, extent_get_row(bytes, row)))) return false;
  return true;
}

InitializationStatus get_initialization_status(const Memory *memory, const Extent *bytes) {
  const InitializationState *state = memory->root->initialization;
  if (!state || is_extent_written(memory->root, bytes)) return INITIALIZATION_COMPLETE;
  if (state->has_kernel_writes) return INITIALIZATION_DEPENDS_ON_KERNELS;
  return state->written.intervals.root ? INITIALIZATION_INCOMPLETE : INITIALIZATION_NONE;
}
