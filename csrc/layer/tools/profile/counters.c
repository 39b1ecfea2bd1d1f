#include "layer/tools/profile/counters.h"

#include <stdio.h>

#include "layer/diagnostics/finding_table.h"
#include "layer/support/layout.h"
#include "layer/support/shared_file.h"
#include "layer/support/table.h"
#include "layer/support/thread.h"

constexpr size_t MAX_CALL_SITES = 16384;
constexpr size_t CALL_SITE_CACHE_SIZE = 256;
constexpr size_t ENTRIES_IN_CHUNK = 16384;

typedef struct {
  _Atomic uint32_t call_site_count, chunk_count, queue_count, thread_count;
  CallSiteCounters call_sites[MAX_CALL_SITES];
} CounterTable;

static CounterTable *shared;

/* A node is never freed, and is immutable once it has been inserted. */
typedef struct CacheNode {
  struct CacheNode *next;
  CallSiteKey key;
  CallSiteCounters *counters;
} CacheNode;

static Table known_sites;
static CacheNode *_Atomic recent[CALL_SITE_CACHE_SIZE];

static bool has_trace;
static TraceEntry *chunk;
static size_t entries_left;
static _Thread_local uint32_t thread_number __attribute__((tls_model("initial-exec")));

/* The parent process continues to fill the current chunk. */
void counters_reset_after_fork(void) { entries_left = thread_number = 0; }

[[nodiscard]] static bool publish_layouts(void) {
  static const LayoutField HEADER_FIELDS[] = {INTEGER_FIELD(CounterTable, call_site_count), {}};
  static const LayoutField COUNTER_FIELDS[] = {INTEGER_FIELD(CallSiteCounters, calls),
                                               INTEGER_FIELD(CallSiteCounters, bytes),
                                               INTEGER_FIELD(CallSiteCounters, in_call),
                                               INTEGER_FIELD(CallSiteCounters, min_size),
                                               INTEGER_FIELD(CallSiteCounters, max_size),
                                               INTEGER_FIELD(CallSiteCounters, timed),
                                               INTEGER_FIELD(CallSiteCounters, moving),
                                               INTEGER_FIELD(CallSiteCounters, waiting),
                                               INTEGER_FIELD(CallSiteCounters, repeats),
                                               INTEGER_FIELD(CallSiteCounters, stalls),
                                               INTEGER_FIELD(CallSiteCounters, overlap),
                                               ENUM_FIELD(CallSiteCounters, action, ACTION_NAMES),
                                               ENUM_FIELD(CallSiteCounters, host, HOST_KIND_NAMES),
                                               INTEGER_FIELD(CallSiteCounters, stack),
                                               INTEGER_FIELD(CallSiteCounters, device_number),
                                               TEXT_FIELD(CallSiteCounters, name),
                                               TEXT_FIELD(CallSiteCounters, device),
                                               {}};
  static const LayoutField TRACE_FIELDS[] = {
      INTEGER_FIELD(TraceEntry, counters),  INTEGER_FIELD(TraceEntry, thread),      INTEGER_FIELD(TraceEntry, queue),
      INTEGER_FIELD(TraceEntry, blocking),  INTEGER_FIELD(TraceEntry, in_order),    INTEGER_FIELD(TraceEntry, bytes),
      INTEGER_FIELD(TraceEntry, call_time), INTEGER_FIELD(TraceEntry, return_time), INTEGER_FIELD(TraceEntry, queued),
      INTEGER_FIELD(TraceEntry, started),   INTEGER_FIELD(TraceEntry, ended),       {}};
  return publish_layout("counter_table", offsetof(CounterTable, call_sites), HEADER_FIELDS) &&
         publish_layout("call_site_counters", sizeof(CallSiteCounters), COUNTER_FIELDS) &&
         publish_layout("trace_entry", sizeof(TraceEntry), TRACE_FIELDS);
}

bool counters_open(void) {
  const char *trace = getenv("CLBUF_TRACE");
  has_trace = trace && *trace;
  shared = publish_layouts() ? shared_file_map("counters", 0, sizeof *shared) : nullptr;
  return shared != nullptr;
}

bool is_tracing(void) { return has_trace; }
uint32_t allocate_queue_number(void) { return ++shared->queue_count; }

static unsigned get_size_class(size_t size) { return size ? (unsigned)(63 - __builtin_clzll(size)) / 2 : 0; }

static bool keys_equal(const CallSiteKey *a, const CallSiteKey *b) {
  return locations_equal(a->location, b->location) && a->name == b->name && a->device == b->device &&
         a->action == b->action && a->host == b->host && get_size_class(a->size) == get_size_class(b->size);
}

static CallSiteCounters *new_counters(const CallSiteKey *key) {
  size_t number = shared->call_site_count < MAX_CALL_SITES ? shared->call_site_count++ : MAX_CALL_SITES;
  if (number >= MAX_CALL_SITES) return nullptr;
  CallSiteCounters *counters = &shared->call_sites[number];
  counters->min_size = UINT64_MAX;
  counters->host = key->host;
  counters->stack = get_stack_id(key->location);
  counters->device_number = key->device ? (uint32_t)key->device->number : 0;
  snprintf(counters->name, sizeof counters->name, "%s", key->name);
  snprintf(counters->device, sizeof counters->device, "%s", key->device ? key->device->name : "");
  counters->action = key->action;
  return counters;
}

/* Two threads may both add one key. The reader adds such counters up, as it does those of several processes. */
static CacheNode *get_cache_node(const CallSiteKey *key) {
  const void *resolved_location = key->location.file + key->location.line;
  layer_lock();
  CacheNode *known = table_get(&known_sites, resolved_location);
  layer_unlock();
  while (known && !keys_equal(&known->key, key)) known = known->next;
  if (known || !(known = malloc(sizeof *known))) return known;
  *known = (CacheNode){.key = *key, .counters = new_counters(key)};
  layer_lock();
  known->next = table_get(&known_sites, resolved_location);
  if (!table_put(&known_sites, resolved_location, known)) record_unchecked("Calls of some lines, for lack of memory.");
  layer_unlock();
  return known;
}

static size_t get_cache_index(const CallSiteKey *key) {
  return ((uintptr_t)key->location.file / 16 + (size_t)key->location.line * 31 + get_size_class(key->size) +
          (uintptr_t)key->name / 16) %
         CALL_SITE_CACHE_SIZE;
}

CallSiteCounters *find_cached_counters(const CallSiteKey *key) {
  const CacheNode *known = recent[get_cache_index(key)];
  return known && keys_equal(&known->key, key) ? known->counters : nullptr;
}

CallSiteCounters *get_counters(const CallSiteKey *key) {
  CallSiteCounters *counters = find_cached_counters(key);
  if (counters) return counters;
  CacheNode *known = get_cache_node(key);
  recent[get_cache_index(key)] = known;
  if (known && known->counters) return known->counters;
  record_unchecked("Calls of some lines, since the profile is full.");
  return nullptr;
}

void count_call(CallSiteCounters *counters, uint64_t size, uint64_t nanoseconds) {
  for (uint64_t min = counters->min_size;
       size < min && !atomic_compare_exchange_weak(&counters->min_size, &min, size);) {
  }
  for (uint64_t max = counters->max_size;
       size > max && !atomic_compare_exchange_weak(&counters->max_size, &max, size);) {
  }
  add_to_counter(&counters->calls, 1);
  if (size) add_to_counter(&counters->bytes, size);
  add_to_counter(&counters->in_call, nanoseconds);
}

static TraceEntry *allocate_trace_entry(void) {
  const size_t size = ENTRIES_IN_CHUNK * sizeof *chunk;
  layer_lock();
  if (!entries_left) {
    chunk = shared_file_map("trace", (uint64_t)shared->chunk_count++ * size, size);
    entries_left = ENTRIES_IN_CHUNK;
  }
  size_t index = ENTRIES_IN_CHUNK - entries_left--;
  TraceEntry *entry = chunk ? &chunk[index] : nullptr;
  layer_unlock();
  if (!entry) record_unchecked("A part of the trace, since $TMPDIR has no space.");
  return entry;
}

TraceEntry *trace_add(const CallSiteCounters *counters, const TraceEntry *entry) {
  TraceEntry *stored = has_trace ? allocate_trace_entry() : nullptr;
  if (!stored) return nullptr;
  if (!thread_number) thread_number = ++shared->thread_count;
  memcpy(stored, entry, sizeof *stored);
  stored->thread = thread_number;
  atomic_store_explicit(&stored->counters, (uint32_t)(counters - shared->call_sites) + 1, memory_order_release);
  return stored;
}
