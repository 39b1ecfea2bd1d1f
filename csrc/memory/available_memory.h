/* How much more memory this process can use. Linux overcommits: an allocation can succeed, and its first write invoke
 * the OOM killer. */
#ifndef CLBUF_MEMORY_AVAILABLE_MEMORY_H
#define CLBUF_MEMORY_AVAILABLE_MEMORY_H

#include "base/base.h"

/* Returns the minimum of what is available on the machine and in the process's cgroups. `root` is the directory that
 * holds /proc and /sys. */
uint64_t get_available_memory(const char *root);

/* Whether `size` more bytes may be written. The query is slow, so one result serves many small requests. */
[[nodiscard]] bool is_memory_available(size_t size);

#endif
