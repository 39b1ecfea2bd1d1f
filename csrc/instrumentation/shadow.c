#include "instrumentation/shadow.h"

/* A read or a map whose bytes are compared with the shadow once it is synchronized. */
typedef struct {
  ListNode link;
  InitializationState *state;
  Extent bytes;  /* Relative to the root. */
  size_t origin; /* The offset in the root of the memory that the command named. */
  LabelCopy label;
  AccessOrigin command;
  Epoch epoch;
} Readback;

static Range get_shadow_range(Range bytes) {
  return (Range){bytes.start / CLBUF_SHADOW_GRANULE, (bytes.end + CLBUF_SHADOW_GRANULE - 1) / CLBUF_SHADOW_GRANULE};
}

static size_t get_shadow_size(const InitializationState *state) {
  return get_shadow_range((Range){0, state->size}).end;
}

/* Locked. */
static void attach_shadow(KernelChecker *checker, InitializationState *state, DeviceBlock shadow) {
  state->checker = checker;
  state->shadow = shadow;
  list_append(&checker->shadows, &state->link);
  for (const IntervalNode *node = nullptr;
       (node = interval_tree_find_next(&state->written.intervals, FULL_RANGE, node));)
    if (!VECTOR_PUSH(state->pending_writes, node->range)) return end_tracking(state);
}

/* Locked, but it unlocks to call the driver. */
static void create_shadow(KernelChecker *checker, const DeviceChannel *channel, InitializationState *state) {
  size_t size = get_shadow_size(state);
  if (!is_within_bounds(checker->shadow_size, size, channel->max_shadow_size)) return end_tracking(state);
  checker->shadow_size += size;
  model_unlock();
  DeviceBlock shadow;
  bool is_created = device_block_create(&shadow, channel, size);
  model_lock();
  if (is_created && !state->checker) return attach_shadow(checker, state, shadow);
  checker->shadow_size -= size;
  if (!is_created) end_tracking(state);
  model_unlock();
  device_block_release(&shadow);
  model_lock();
}

/* Locked, but it unlocks to call the driver. */
static void apply_pending_writes(InitializationState *state) {
  if (!state->pending_writes.count) return;
  typeof(state->pending_writes) writes = state->pending_writes;
  state->pending_writes = (typeof(writes)){};
  state->update_count++;
  model_unlock();
  bool succeeded = true;
  for (size_t i = 0; succeeded && i < writes.count; i++)
    succeeded = device_block_fill(&state->shadow, get_shadow_range(writes.items[i]), 1);
  free(writes.items);
  model_lock();
  state->update_count--;
  if (!succeeded) end_tracking(state);
}

cl_mem prepare_shadow(KernelChecker *checker, const DeviceChannel *channel, InitializationState *state,
                      bool *is_stale) {
  model_lock();
  if (state->root && !state->checker) create_shadow(checker, channel, state);
  if (state->shadow.channel != channel) end_tracking(state);
  apply_pending_writes(state);
  if (state->update_count) *is_stale = true;
  cl_mem handle = state->root ? state->shadow.handle : nullptr;
  model_unlock();
  return handle;
}

/* Searches `bytes` of a shadow's memory for one that is unwritten. Returns its offset rounded down to a granule, or
 * SIZE_MAX if there is none or the shadow cannot be read. The reads grow, since such a byte tends to come early. */
static size_t find_unwritten_byte(const DeviceBlock *shadow, const Extent *bytes) {
  constexpr size_t MIN_READ_SIZE = 16 * KIB;
  constexpr size_t MAX_READ_SIZE = MIB;
  Range rest = get_shadow_range(bytes->bounds);
  unsigned char *marks = malloc(min_size(rest.end - rest.start + 1, MAX_READ_SIZE));
  size_t found = SIZE_MAX;
  for (size_t size = MIN_READ_SIZE; marks && found == SIZE_MAX && rest.start < rest.end; rest.start += size) {
    size = min_size(min_size(2 * size, MAX_READ_SIZE), rest.end - rest.start);
    if (!device_block_read(shadow, (Range){rest.start, rest.start + size}, marks)) break;
    for (const unsigned char *mark = marks;
         found == SIZE_MAX && (mark = memchr(mark, 0, size - (size_t)(mark - marks))); mark++) {
      size_t offset = (rest.start + (size_t)(mark - marks)) * CLBUF_SHADOW_GRANULE;
      if (extent_overlaps_range(bytes, (Range){offset, offset + CLBUF_SHADOW_GRANULE})) found = offset;
    }
  }
  free(marks);
  return found;
}

void count_shadow_writer(InitializationState *state) {
  model_lock();
  state->writer_count++;
  if (state->root && (state->writer_count & (state->writer_count - 1)) == 0) {
    apply_pending_writes(state);
    Extent rest = {.bounds = {state->full_prefix, state->size}};
    model_unlock();
    size_t offset = find_unwritten_byte(&state->shadow, &rest);
    model_lock();
    if (offset == SIZE_MAX) end_tracking(state);
    else state->full_prefix = offset;
  }
  model_unlock();
}

void defer_readback_check(const Memory *memory, const Extent *bytes, const AccessOrigin *origin, Epoch epoch) {
  constexpr size_t MAX_READBACK_COUNT = 256;
  InitializationState *state = memory->root->initialization;
  KernelChecker *checker = state ? state->checker : nullptr;
  Readback *readback = checker && checker->readback_count < MAX_READBACK_COUNT ? malloc(sizeof *readback) : nullptr;
  if (!readback) return;
  *readback = (Readback){.state = state,
                         .bytes = offset_extent(*bytes, 0 - memory->root->base),
                         .origin = memory->origin,
                         .command = {origin->operation_name, origin->location, nullptr},
                         .epoch = ref_epoch(epoch)};
  copy_label(&readback->label, &memory->label);
  state->ref_counted.references++;
  checker->readback_count++;
  list_append(&checker->readbacks, &readback->link);
}

/* Locked. */
static void free_readback(KernelChecker *checker, Readback *readback) {
  checker->readback_count--;
  list_remove(&readback->link);
  unref_epoch(readback->epoch);
  ref_counted_unref(&readback->state->ref_counted);
  free(readback);
}

/* Locked, but it unlocks to call the driver. */
static void check_readback(const Readback *readback, KernelFindingList *findings) {
  InitializationState *state = readback->state;
  apply_pending_writes(state);
  if (!state->root || state->follows_fault || state->update_count) return;
  model_unlock();
  size_t offset = find_unwritten_byte(&state->shadow, &readback->bytes);
  model_lock();
  /* The range saves the next readback of these bytes a search. */
  if (offset == SIZE_MAX && !readback->bytes.width) add_written_range(state, readback->bytes.bounds);
  if (offset != SIZE_MAX && VECTOR_RESERVE(*findings))
    findings->items[findings->count++] =
        (KernelFinding){.hazard = HAZARD_UNINITIALIZED_READ,
                        .is_readback = true,
                        .origin = readback->command,
                        .parameter_index = -1,
                        .label = readback->label,
                        .has_offset = true,
                        .offset = (int64_t)(max_size(offset, readback->bytes.bounds.start) - readback->origin)};
}

void collect_readback_findings(KernelChecker *checker, KernelFindingList *findings) {
  ListNode synchronized;
  list_init(&synchronized);
  model_lock();
  FOR_EACH (Readback, readback, &checker->readbacks, link) {
    if (!is_host_synchronized(readback->epoch)) continue;
    list_remove(&readback->link);
    list_append(&synchronized, &readback->link);
  }
  FOR_EACH (Readback, readback, &synchronized, link) {
    check_readback(readback, findings);
    free_readback(checker, readback);
  }
  model_unlock();
}

void free_released_shadows(KernelChecker *checker) {
  model_lock();
  while (!list_is_empty(&checker->released_shadows)) {
    InitializationState *state = CONTAINER_OF(checker->released_shadows.next, InitializationState, link);
    list_remove(&state->link);
    checker->shadow_size -= get_shadow_size(state);
    model_unlock();
    device_block_release(&state->shadow);
    free(state);
    model_lock();
  }
  model_unlock();
}

/* No launch references a shadow any more, so each is released once its tracking ends. */
void free_shadows(KernelChecker *checker) {
  model_lock();
  FOR_EACH (Readback, readback, &checker->readbacks, link) free_readback(checker, readback);
  FOR_EACH (InitializationState, state, &checker->shadows, link) end_tracking(state);
  model_unlock();
  free_released_shadows(checker);
}
