#include "base/vector.h"

bool vector_grow(void *items_address, size_t *capacity, size_t item_size) {
  void *items;
  memcpy(&items, items_address, sizeof items);
  size_t new_capacity = 2 * *capacity + 8;
  items = reallocarray(items, new_capacity, item_size);
  if (!items) return false;
  memcpy(items_address, &items, sizeof items);
  *capacity = new_capacity;
  return true;
}
