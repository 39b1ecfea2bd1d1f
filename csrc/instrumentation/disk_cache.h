/* A key-value store in $XDG_CACHE_HOME/clbuf, which evicts its least recently used entries.
 *
 * Any number of threads and processes may use it at once. A corrupt entry is a miss, and without a writable directory
 * nothing is stored. These functions block, so call them without the model's lock. */
#ifndef CLBUF_INSTRUMENTATION_DISK_CACHE_H
#define CLBUF_INSTRUMENTATION_DISK_CACHE_H

#include "base/base.h"

constexpr size_t MAX_CACHE_SIZE = 256 * MIB;

typedef struct {
  const void *data;
  size_t size;
} Bytes;

static inline Bytes get_string_bytes(const char *text) { return (Bytes){text, strlen(text)}; }

/* `kind` is a short lowercase name that separates the keys of different users. Keys are compared in full.
 * Returns the value followed by a zero byte, which the caller frees, or nullptr. `size` may be nullptr. */
[[nodiscard]] char *disk_cache_load(const char *kind, Bytes key, size_t *size);
void disk_cache_store(const char *kind, Bytes key, Bytes value);

#endif
