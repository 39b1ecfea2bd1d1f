#include "layer/diagnostics/store.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "layer/support/layout.h"
#include "layer/support/shared_file.h"

constexpr size_t STORE_SIZE = 16 * MIB;
constexpr size_t LOW_PRIORITY_LIMIT = 10 * MIB;
constexpr size_t BUCKET_COUNT = 1 << 15;

/* The entries follow this. */
typedef struct {
  alignas(StoreEntry) _Atomic uint32_t used_size;
  _Atomic EntryId buckets[BUCKET_COUNT];
} StoreHeader;

static StoreHeader *store;
static bool is_shared;

void *map_anonymous_memory(size_t size) {
  static const char MESSAGE[] = "clbuf: there is not enough memory for the layer\n";
  void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED) return memory;
  (void)!write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
  abort();
}

void store_open(bool may_share) {
  static const LayoutField FIELDS[] = {INTEGER_FIELD(StoreEntry, counter), INTEGER_FIELD(StoreEntry, size), {}};
  if (may_share && publish_layout("store_entry", offsetof(StoreEntry, bytes), FIELDS))
    store = shared_file_map("store", 0, STORE_SIZE);
  is_shared = store != nullptr;
  if (!store) store = map_anonymous_memory(STORE_SIZE);
}

bool store_is_shared(void) { return is_shared; }

StoreEntry *store_get_entry(EntryId id) { return (StoreEntry *)((char *)store + id); }

EntryId store_get_id(const StoreEntry *entry) { return (EntryId)((const char *)entry - (const char *)store); }

const char *store_get_text(EntryId id) { return id ? store_get_entry(id)->bytes : "?"; }

static _Atomic EntryId *get_bucket(const char *bytes, size_t size) {
  constexpr uint64_t MULTIPLIER = 0x9E3779B97F4A7C15U;
  uint64_t hash = 0, word;
  size_t offset = 0;
  for (; offset + sizeof word <= size; offset += sizeof word) {
    memcpy(&word, bytes + offset, sizeof word);
    hash = (hash ^ (hash >> 32) ^ word) * MULTIPLIER;
  }
  for (; offset < size; offset++) hash = (hash ^ (hash >> 32) ^ (uint8_t)bytes[offset]) * MULTIPLIER;
  return &store->buckets[(hash >> 48) % BUCKET_COUNT];
}

static EntryId search_chain(EntryId id, const void *bytes, size_t size) {
  for (; id; id = store_get_entry(id)->next)
    if (store_get_entry(id)->size == size && memcmp(store_get_entry(id)->bytes, bytes, size) == 0) break;
  return id;
}

EntryId store_find(const void *bytes, size_t size) { return search_chain(*get_bucket(bytes, size), bytes, size); }

[[nodiscard]] static EntryId allocate_entry(const void *bytes, size_t size, EntryPriority priority) {
  size_t limit = priority == PRIORITY_LOW ? LOW_PRIORITY_LIMIT : STORE_SIZE;
  size_t padded_size = (sizeof(StoreEntry) + size + 7) / 8 * 8;
  uint32_t used_size = store->used_size;
  do {
    if (!is_within_bounds(sizeof *store + used_size, padded_size, limit)) return 0;
  } while (!atomic_compare_exchange_weak(&store->used_size, &used_size, used_size + (uint32_t)padded_size));
  EntryId id = (EntryId)sizeof *store + used_size;
  store_get_entry(id)->size = (uint32_t)size;
  memcpy(store_get_entry(id)->bytes, bytes, size);
  return id;
}

EntryId store_intern(const void *bytes, size_t size, EntryPriority priority) {
  _Atomic EntryId *bucket = get_bucket(bytes, size);
  EntryId head = *bucket, id = 0;
  do {
    EntryId existing = search_chain(head, bytes, size);
    if (existing) return existing;
    if (!id) id = allocate_entry(bytes, size, priority);
    if (!id) return 0;
    store_get_entry(id)->next = head;
  } while (!atomic_compare_exchange_weak(bucket, &head, id));
  return id;
}

EntryId store_intern_text(const char *text, EntryPriority priority) {
  return store_intern(text, strlen(text) + 1, priority);
}
