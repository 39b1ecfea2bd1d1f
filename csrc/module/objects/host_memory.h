/* Memory that the host owns: plain, pinned, or a copy of a file. Each function returns nullptr if it fails. */
#ifndef CLBUF_OBJECTS_HOST_MEMORY_H
#define CLBUF_OBJECTS_HOST_MEMORY_H

#include "module/objects/backing.h"

typedef struct {
  size_t alignment, offset;
  bool huge_pages, untouched;
  bool is_overwritten; /* The caller writes every byte at once, so none has to be zeroed. */
} AllocationOptions;

constexpr size_t HUGE_PAGE_SIZE = 2 * MIB;

/* The memory is zeroed, unless options.is_overwritten is set. */
[[nodiscard]] Backing *host_memory_new(Registry *registry, size_t size, AllocationOptions options,
                                       SourceLocation location);
[[nodiscard]] Backing *host_memory_copy(Registry *registry, const char *bytes, size_t size, SourceLocation location);
[[nodiscard]] Backing *host_memory_pin(Context *context, size_t size, SourceLocation location, cl_int *status);

/* `backing` and `error` are both null if there is no memory for `size` bytes. */
typedef struct {
  Backing *backing;
  const char *error;
  uint64_t size;
} FileContents;

/* Reads a whole file, whose size must be a multiple of `element_size`. It is not mapped, because even a private mapping
 * shows later writes to the file, and loses its own modified pages when the file is truncated. */
[[nodiscard]] FileContents read_file_contents(Registry *registry, const char *path, size_t element_size,
                                              SourceLocation location);

#endif
