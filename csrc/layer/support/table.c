#include "layer/support/table.h"

static TableSlot *find_slot(const Table *table, const void *key) {
  size_t at = table_get_home_index(table, key);
  while (table->slots[at].key && table->slots[at].key != key) at = (at + 1) & table->mask;
  return &table->slots[at];
}

static bool grow_table(Table *table) {
  Table grown = {.count = table->count, .mask = 2 * table->mask + 1};
  if (!table->slots) grown.mask = 63;
  grown.slots = calloc(grown.mask + 1, sizeof *grown.slots);
  if (!grown.slots) return false;
  for (size_t i = 0; table->slots && i <= table->mask; i++)
    if (table->slots[i].key) *find_slot(&grown, table->slots[i].key) = table->slots[i];
  free(table->slots);
  *table = grown;
  return true;
}

bool table_put(Table *table, const void *key, void *value) {
  if (2 * table->count >= table->mask && !grow_table(table)) return false;
  TableSlot *slot = find_slot(table, key);
  table->count += !slot->key;
  *slot = (TableSlot){key, value};
  return true;
}

void table_remove(Table *table, const void *key) {
  if (!table->slots) return;
  size_t hole = (size_t)(find_slot(table, key) - table->slots);
  if (!table->slots[hole].key) return;
  /* A later entry whose search passes over the hole moves into it, so that no search stops there too soon. */
  for (size_t at = (hole + 1) & table->mask; table->slots[at].key; at = (at + 1) & table->mask) {
    if (((at - table_get_home_index(table, table->slots[at].key)) & table->mask) < ((at - hole) & table->mask))
      continue;
    table->slots[hole] = table->slots[at];
    hole = at;
  }
  table->slots[hole] = (TableSlot){};
  table->count--;
}
