/* The model's state for each kind of memory. A frontend embeds these structs in its own records. */
#ifndef CLBUF_MODEL_MEMORY_H
#define CLBUF_MODEL_MEMORY_H

#include "rules/flags.h"
#include "rules/images.h"
#include "tracker/allocation_state.h"

typedef enum { MEMORY_HOST, MEMORY_BUFFER, MEMORY_SVM, MEMORY_MAPPING } MemoryKind;

typedef struct Memory {
  MemoryKind kind;
  const void *context; /* This is nullptr for memory that belongs to no context. */
  struct Memory *root; /* This is the memory itself, unless it is a sub-buffer or an image over a buffer. */
  AllocationState *allocation;
  size_t base, size;  /* Its range in `allocation`. */
  size_t origin;      /* This is its offset in the root. */
  char *host;         /* Its host address, or nullptr. */
  cl_mem_flags flags; /* These include the flags that it inherits. */
  CachedHostRange *cached_range;
  const MappedRange *through;
  const ImageShape *image; /* An image is a buffer with a shape. */
  Label label;
  struct InitializationState
      *initialization; /* Only a root's is used. It is nullptr if every byte counts as written. */
} Memory;

/* Initializes memory that has its own allocation. */
void memory_init(Memory *memory, MemoryKind kind, const void *context, AllocationState *allocation, size_t size,
                 Label label);

/* Binds a new use_host_ptr `buffer` to `host` at offset `start`, until allocation_remove_cached_range. */
void memory_attach_host_range(Memory *buffer, CachedHostRange *cached_range, const Memory *host, size_t start);

/* A sub-buffer, or an image over a buffer. */
void memory_init_child(Memory *child, Memory *parent, cl_buffer_region range, cl_mem_flags flags, Label label);

typedef struct {
  Memory memory;
  AllocationState allocation;
  CachedHostRange cached_range;
} SvmState;

void svm_state_init(SvmState *svm, const void *context, char *data, size_t size, cl_svm_mem_flags flags,
                    SourceLocation location);

/* Host memory that represents a range of `target`. hazard_check_record opens and closes it. */
typedef struct {
  Memory memory;
  Memory *target;
  cl_map_flags access;
  MappedRange range;
  bool is_open;
  AllocationState own_allocation; /* A mapped image has the driver's pitches, so it is tracked separately. */
} MappingState;

/* Records the address that the driver returned for `mapping`. */
void mapping_state_set_pointer(MappingState *mapping, char *pointer, size_t size);

/* Closes `mapping` without an unmap, as when its buffer is released. Idempotent. */
void mapping_state_close(MappingState *mapping);

static inline Range memory_get_range(const Memory *memory) {
  return (Range){memory->base, memory->base + memory->size};
}

[[nodiscard]] bool check_same_context(const void *context, const void *other, const Label *label,
                                      ValidationError *error);
[[nodiscard]] bool check_svm_on_device(const Memory *svm, const Device *device, ValidationError *error);
[[nodiscard]] bool check_new_sub_buffer(const Memory *parent, cl_buffer_region range, const Device *device,
                                        ValidationError *error);

#endif
