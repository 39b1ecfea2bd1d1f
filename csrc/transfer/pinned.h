/* Host memory that the driver has pinned: an alloc_host_ptr buffer that stays mapped. */
#ifndef CLBUF_TRANSFER_PINNED_H
#define CLBUF_TRANSFER_PINNED_H

#include "driver/opencl.h"

typedef struct {
  cl_mem buffer;
  char *data;
  size_t size;
} PinnedMemory;

/* `queue` must have no other commands, since both calls wait for it. */
[[nodiscard]] cl_int pinned_memory_create(PinnedMemory *pinned, cl_context context, cl_command_queue queue,
                                          size_t size);
void pinned_memory_free(PinnedMemory *pinned, cl_command_queue queue);

#endif
