/* A dynamic array. A zeroed one is empty, and free(vector.items) destroys it. */
#ifndef CLBUF_BASE_VECTOR_H
#define CLBUF_BASE_VECTOR_H

#include "base/base.h"

#define VECTOR(type)                                                                                                   \
  struct {                                                                                                             \
    type *items;                                                                                                       \
    size_t count;                                                                                                      \
    size_t capacity;                                                                                                   \
  }

[[nodiscard]] bool vector_grow(void *items_address, size_t *capacity, size_t item_size);

/* Reserves capacity for one more item. Returns false if allocation fails. */
#define VECTOR_RESERVE(vector)                                                                                         \
  ((vector).count < (vector).capacity || vector_grow(&(vector).items, &(vector).capacity, sizeof *(vector).items))

/* Appends an item. Returns false if allocation fails. */
#define VECTOR_PUSH(vector, ...)                                                                                       \
  (VECTOR_RESERVE(vector) && ((vector).items[(vector).count] = (__VA_ARGS__), (vector).count += 1, true))

#endif
