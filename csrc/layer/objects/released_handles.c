#include "layer/objects/released_handles.h"

#include "layer/support/table.h"

/* Bounds the memory for a driver that never reuses an address. */
constexpr size_t MAX_RELEASED_HANDLES = 4096;

static ReleasedHandle ring[MAX_RELEASED_HANDLES];
static size_t next_index;
static Table entries;

const ReleasedHandle *find_released_handle(ObjectKind kind, const void *handle) {
  const ReleasedHandle *entry = table_get(&entries, handle);
  return entry && entry->kind == kind ? entry : nullptr;
}

void remove_released_handle(const void *handle) {
  ReleasedHandle *entry = table_get(&entries, handle);
  if (!entry) return;
  table_remove(&entries, handle);
  entry->handle = nullptr;
  /* A loop that creates and releases one object reuses one entry, and so evicts no other. */
  if (entry == &ring[(next_index - 1) % MAX_RELEASED_HANDLES]) next_index--;
}

void add_released_handle(const ObjectRecord *object, SourceLocation release) {
  remove_released_handle(object->handle);
  ReleasedHandle *entry = &ring[next_index++ % MAX_RELEASED_HANDLES];
  if (entry->handle) table_remove(&entries, entry->handle);
  *entry = (ReleasedHandle){object->handle, object->kind, object->creation, release};
  if (!table_put(&entries, object->handle, entry)) entry->handle = nullptr;
}

void remove_released_handles(ObjectKind kind) {
  for (size_t i = 0; i < MAX_RELEASED_HANDLES; i++)
    if (ring[i].handle && ring[i].kind == kind) remove_released_handle(ring[i].handle);
}
