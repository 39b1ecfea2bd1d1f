/* The record of a backing whose memory the host owns. */
#ifndef CLBUF_OBJECTS_HOST_BACKING_H
#define CLBUF_OBJECTS_HOST_BACKING_H

#include <sys/mman.h>

#include "module/objects/backing.h"

/* Ordinary memory, from the heap or from mmap. */
typedef struct {
  char *start;
  size_t mapped_size; /* This is 0 for a block from the heap. */
} HostBlock;

typedef struct {
  Backing backing;
  Memory memory;
  AllocationState allocation;
  HostBlock block;
  struct RegisteredBlock *registered_block; /* This is nullptr until a range is registered. */
  PinnedMemory pinned;
} HostMemory;

static inline bool is_ordinary_memory(const Backing *backing) {
  return backing->kind == BACKING_HOST || backing->kind == BACKING_FILE;
}

static inline void host_block_free(HostBlock block) {
  if (block.mapped_size) munmap(block.start, block.mapped_size);
  else free(block.start);
}

#endif
