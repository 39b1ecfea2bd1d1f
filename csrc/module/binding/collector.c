#include "module/binding/collector.h"

#include "module/binding/errors.h"
#include "module/objects/host_pointer_reference.h"

constexpr uint64_t MIN_GARBAGE_BYTES = 256 * MIB;

/* Batches of this size are still in the cache when they are freed. */
constexpr size_t MIN_HANDLE_BATCH = 512;

void collector_init(Collector *collector) {
  *collector = (Collector){.step_threshold = MIN_HANDLE_BATCH, .full_collection_threshold = 8 * MIN_HANDLE_BATCH};
}

/* Waits for the devices only if commands retain more than `drain_threshold` bytes of garbage. */
static void collect_and_drain(lua_State *L, uint64_t drain_threshold) {
  Registry *registry = &get_runtime(L)->registry;
  lua_gc(L, LUA_GCCOLLECT);
  poll_queues(registry);
  release_completed_references(registry);
  if (registry->retained_bytes - registry->live_bytes > drain_threshold) {
    FOR_EACH (Context, context, &registry->contexts, link) {
      context_drain(context);
      svm_free_cycles(context);
      context_destroy_deferred(context);
    }
    release_completed_references(registry);
  }
  get_runtime(L)->collector.min_retained_bytes = registry->retained_bytes;
}

void collect_garbage(lua_State *L) { collect_and_drain(L, MIN_GARBAGE_BYTES / 2); }
void collect_after_allocation_failure(lua_State *L) { collect_and_drain(L, 0); }

void collect_handles(lua_State *L) {
  Collector *collector = &get_runtime(L)->collector;
  const Handles *handles = &get_runtime(L)->handles;
  bool is_running = lua_gc(L, LUA_GCISRUNNING) == 1, is_full = handles->count > collector->full_collection_threshold;
  if (is_running) lua_gc(L, is_full ? LUA_GCCOLLECT : LUA_GCSTEP, (size_t)0);
  /* Both kinds of collection cost more as the heap grows, so the interval between them must grow with it. */
  size_t heap_kib = is_running ? (size_t)lua_gc(L, LUA_GCCOUNT) : 0;
  collector->step_threshold = handles->count + max_size(MIN_HANDLE_BATCH, handles->count / 4 + heap_kib / 16);
  if (is_full && is_running)
    collector->full_collection_threshold = 2 * handles->count + 8 * MIN_HANDLE_BATCH + 4 * heap_kib;
}

void collect_if_over_threshold(lua_State *L) {
  Runtime *runtime = check_open_runtime(L);
  Registry *registry = &runtime->registry;
  uint64_t *min_retained_bytes = &runtime->collector.min_retained_bytes;
  if (!list_is_empty(&registry->host_pointer_references)) release_some_completed_references(registry);
  if (registry->retained_bytes < *min_retained_bytes) *min_retained_bytes = registry->retained_bytes;
  uint64_t growth = registry->retained_bytes - *min_retained_bytes;
  if (growth > MIN_GARBAGE_BYTES && growth > *min_retained_bytes / 4) collect_garbage(L);
}
