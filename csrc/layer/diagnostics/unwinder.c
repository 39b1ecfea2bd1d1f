#include "layer/diagnostics/unwinder.h"

#include <pthread.h>
#include <unwind.h>

#include "layer/diagnostics/modules.h"

constexpr size_t MAX_SKIPPED_FRAMES = 64;
constexpr size_t NODE_CAPACITY = 4096;

typedef struct {
  void *first_address;
  size_t skipped_count, count;
  void *addresses[MAX_FRAMES];
  void **slots[MAX_FRAMES]; /* Where each return address is on the stack, if the call instruction pushes it. */
} Backtrace;

/* The cache is a trie of the stacks that a thread has unwound. A return address and its slot determine the slot of the
 * next one, so a lookup reads one word for each frame. A frame of variable size leads to a miss. */
typedef struct Node {
  const struct Node *parent;
  void **slot, *address;     /* With `parent`, the key. `slot` is nullptr in an unused node. */
  void **next_slot;          /* nullptr in a leaf. */
  struct Node *recent_child; /* Tried before the hash table. */
  uintptr_t fingerprint;     /* Of the module of `address`, or 0 if it needs no check. */
  EntryId stack;             /* In a leaf. */
} Node;

typedef struct {
  size_t node_count;
  Node nodes[NODE_CAPACITY];
} StackCache;

[[gnu::tls_model("initial-exec")]] static thread_local StackCache *thread_cache;
static pthread_key_t cache_key;
static bool has_cache_key;

static void free_cache(void *cache) {
  thread_cache = nullptr;
  free(cache);
}

[[gnu::constructor]] static void create_cache_key(void) {
  has_cache_key = pthread_key_create(&cache_key, free_cache) == 0;
}

static _Unwind_Reason_Code append_frame(struct _Unwind_Context *context, void *argument) {
  Backtrace *trace = argument;
  void *address = (void *)_Unwind_GetIP(context);
  if (!address) return _URC_END_OF_STACK;
  if (!trace->count && address != trace->first_address)
    return ++trace->skipped_count < MAX_SKIPPED_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
  trace->addresses[trace->count] = address;
#if defined(__x86_64__) || defined(__i386__)
  trace->slots[trace->count] = (void **)_Unwind_GetCFA(context) - 1;
#endif
  return ++trace->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Without unwind tables, the result has only `first_address`. */
static void unwind_stack(Backtrace *trace, void *first_address) {
  *trace = (Backtrace){.first_address = first_address, .addresses = {first_address}};
  _Unwind_Backtrace(append_frame, trace);
  trace->count = max_size(trace->count, 1);
}

EntryId intern_native_stack(void *const *return_addresses, size_t count) {
  Frame frames[MAX_FRAMES];
  size_t frame_count = 0;
  for (size_t i = 0; i < min_size(count, MAX_FRAMES); i++)
    if (resolve_native_frame(return_addresses[i], &frames[frame_count])) frame_count++;
  return store_intern(frames, frame_count * sizeof *frames, PRIORITY_LOW);
}

/* Returns the node with this key, or the unused node where it belongs. */
static inline Node *find_node(StackCache *cache, const Node *parent, void **slot, void *address) {
  uint64_t hash = ((uintptr_t)parent ^ (uintptr_t)slot * 32 ^ (uintptr_t)address) * (uint64_t)0x9E3779B97F4A7C15U;
  for (size_t index = (size_t)(hash >> 52);; index++) {
    Node *node = &cache->nodes[index % NODE_CAPACITY];
    if (!node->slot || (node->slot == slot && node->address == address && node->parent == parent)) return node;
  }
}

/* After a frame of variable size, `slot` may be anywhere in the live part of the stack. */
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] static inline void *read_slot(void **slot) { return *slot; }

static Node *insert_node(StackCache *cache, const Node *parent, void **slot, void *address) {
  Node *node = find_node(cache, parent, slot, address);
  cache->node_count += !node->slot;
  *node = (Node){.parent = parent, .slot = slot, .address = address};
  return node;
}

static void insert_stack(const Backtrace *trace, void **root_slot, EntryId stack) {
  for (size_t i = 0; i < trace->count; i++)
    if (!trace->slots[i] || read_slot(trace->slots[i]) != trace->addresses[i]) return;
  if (!thread_cache && has_cache_key) {
    thread_cache = calloc(1, sizeof *thread_cache);
    pthread_setspecific(cache_key, thread_cache);
  }
  StackCache *cache = thread_cache;
  if (!cache) return;
  if (cache->node_count > NODE_CAPACITY * 3 / 4) memset(cache, 0, sizeof *cache);
  Node *node = insert_node(cache, nullptr, root_slot, trace->first_address);
  uintptr_t previous_fingerprint = 0;
  for (size_t i = 0; i < trace->count; i++) {
    node->next_slot = trace->slots[i];
    node = insert_node(cache, node, trace->slots[i], trace->addresses[i]);
    uintptr_t fingerprint = get_module_fingerprint(node->address);
    if (fingerprint != previous_fingerprint) node->fingerprint = fingerprint;
    previous_fingerprint = fingerprint;
  }
  node->stack = stack;
}

[[gnu::noinline, gnu::cold]] static EntryId capture_uncached_stack(void *return_address, void **root_slot) {
  Backtrace trace;
  unwind_stack(&trace, return_address);
  EntryId stack = intern_native_stack(trace.addresses, trace.count);
  insert_stack(&trace, root_slot, stack);
  return stack;
}

EntryId capture_native_stack(void *return_address) {
  void **root_slot = (void **)__builtin_frame_address(0);
  StackCache *cache = thread_cache;
  if (!cache) return capture_uncached_stack(return_address, root_slot);
  Node *node = find_node(cache, nullptr, root_slot, return_address);
  while (node->next_slot) {
    void *address = read_slot(node->next_slot);
    if (!node->recent_child || node->recent_child->address != address) {
      Node *child = find_node(cache, node, node->next_slot, address);
      if (!child->slot) return capture_uncached_stack(return_address, root_slot);
      node->recent_child = child;
    }
    node = node->recent_child;
    if (node->fingerprint && node->fingerprint != get_module_fingerprint(node->address))
      return capture_uncached_stack(return_address, root_slot);
  }
  return node->slot ? node->stack : capture_uncached_stack(return_address, root_slot);
}
