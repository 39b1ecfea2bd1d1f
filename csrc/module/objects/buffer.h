/* Buffers and sub-buffers. */
#ifndef CLBUF_OBJECTS_BUFFER_H
#define CLBUF_OBJECTS_BUFFER_H

#include "module/objects/host_pointer_reference.h"
#include "module/objects/mapping.h"

/* The bytes of a root that were last written, if they came from a view of this scalar type. */
typedef struct {
  Type scalar;
  Range bytes;
} TypedRange;

typedef struct Buffer {
  Object object;
  Memory memory;
  cl_mem handle;
  struct Buffer *parent; /* This is nullptr, except for a sub-buffer and for an image over a buffer. */
  struct Buffer *root;   /* The outermost parent, or the buffer itself. */
  uint64_t serial;
  ListNode link;
  bool is_handle_cached; /* The root releases the handle. */

  /* Only a root uses the rest. */
  bool is_memory_checked; /* Once this is set, commands skip the hook validate_allocation. */
  MappingList mappings;
  AllocationState own_allocation;
  struct HostPointer *host_pointer;
  IntervalTree cached_sub_buffers;
  TypedRange typed_range; /* This is empty unless the context checks its kernels. */
} Buffer;

/* The host memory of a use_host_ptr buffer. */
typedef struct HostPointer {
  Backing *backing;
  HostPointerReference *reference;
  CachedHostRange cached_range;
} HostPointer;

/* `flags` are in clbuf's encoding. */
[[nodiscard]] cl_mem buffer_create_handle(const Context *context, cl_mem_flags flags, size_t size, void *host,
                                          cl_int *status);

/* Takes ownership of `handle`, and copies label.name. The record has `record_size` bytes; buffer_init_root or
 * buffer_init_child completes it. */
Buffer *buffer_adopt(Context *context, cl_mem handle, size_t record_size, Label label);
void buffer_init_root(Buffer *buffer, size_t size, cl_mem_flags flags);
void buffer_init_child(Buffer *buffer, Buffer *parent, cl_buffer_region range, cl_mem_flags flags);

/* Binds a new use_host_ptr `buffer` to the bytes of `backing` from offset `start`. */
[[nodiscard]] cl_int buffer_attach_host_memory(Buffer *buffer, Backing *backing, size_t start);

[[nodiscard]] Buffer *buffer_new_sub(Buffer *parent, cl_buffer_region range, cl_mem_flags flags, Label label,
                                     cl_int *status);

[[nodiscard]] cl_mem sub_buffer_create_handle(const Buffer *parent, cl_buffer_region range, cl_mem_flags flags,
                                              cl_int *status);

#endif
