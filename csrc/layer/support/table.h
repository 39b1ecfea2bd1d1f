/* A hash table from pointers to pointers. A zeroed table is empty. */
#ifndef CLBUF_LAYER_SUPPORT_TABLE_H
#define CLBUF_LAYER_SUPPORT_TABLE_H

#include "base/base.h"

typedef struct {
  const void *key;
  void *value;
} TableSlot;

typedef struct {
  TableSlot *slots;
  size_t count, mask;
} Table;

static inline size_t table_get_home_index(const Table *table, const void *key) {
  return (size_t)(((uint64_t)(uintptr_t)key * 0x9E3779B97F4A7C15U) >> 32) & table->mask;
}

/* Returns nullptr for a key that is not there. */
static inline void *table_get(const Table *table, const void *key) {
  if (!table->slots) return nullptr;
  size_t at = table_get_home_index(table, key);
  while (table->slots[at].key && table->slots[at].key != key) at = (at + 1) & table->mask;
  return table->slots[at].value;
}

/* Neither may be nullptr. Returns false if there is no memory. */
[[nodiscard]] bool table_put(Table *table, const void *key, void *value);
void table_remove(Table *table, const void *key);

#endif
