/* Allocation for a process that serves one request: nothing is freed, and a failure ends the process. */
#ifndef CLBUF_ANALYZER_ALLOCATION_H
#define CLBUF_ANALYZER_ALLOCATION_H

#include <stdio.h>

#include "base/vector.h"

static inline void require_allocation(bool succeeded) {
  if (succeeded) return;
  fputs("out of memory\n", stderr);
  _exit(EXIT_FAILURE);
}

static inline void *copy_to_heap(const void *value, size_t size) {
  void *copy = malloc(size);
  require_allocation(copy);
  return memcpy(copy, value, size);
}

#define NEW(type, ...) ((type *)copy_to_heap(&(type){__VA_ARGS__}, sizeof(type)))
#define APPEND(vector, ...) require_allocation(VECTOR_PUSH(vector, __VA_ARGS__))

/* Iterates over a vector of pointers to `type`, including the items that the loop appends. */
#define FOR_EACH(type, item, vector)                                                                                   \
  for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                                         \
    for (type * item; item##_index < (vector).count && (item = (vector).items[item##_index]); item##_index++)

/* Returns a formatted string of any length. */
#define FORMAT_TEXT(...)                                                                                               \
  ({                                                                                                                   \
    char *formatted_text;                                                                                              \
    require_allocation(asprintf(&formatted_text, __VA_ARGS__) >= 0);                                                   \
    formatted_text;                                                                                                    \
  })

#endif
