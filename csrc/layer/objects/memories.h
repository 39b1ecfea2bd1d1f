/* The layer's records of buffers, images, SVM and mappings, with lookup by handle and by address. Hold the lock
 * for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_MEMORIES_H
#define CLBUF_LAYER_OBJECTS_MEMORIES_H

#include "base/list.h"
#include "base/vector.h"
#include "layer/objects/objects.h"
#include "model/call.h"

/* The latest blocking write to a buffer. Its return does not imply that the device has the bytes. */
typedef struct {
  cl_command_queue queue; /* nullptr if there is none. */
  uint64_t queue_number, command_number;
  Range bytes;
  AccessOrigin origin;
} BlockingWrite;

/* Kernel arguments, children and mappings retain a record after the program has released the memory. */
typedef struct MemoryRecord {
  RefCounted ref_counted;
  Memory *memory;
  cl_mem handle; /* This is nullptr for SVM. */
  struct MemoryRecord *parent;
  bool is_referenced;
  size_t child_count; /* The memory lives while the program references it, or while a child lives. */
  SourceLocation released;
  VectorTimestamp enqueued_free; /* The clEnqueueSVMFree command, or zero. */
  size_t possible_writer_count;  /* The LaunchRecords that may write it, except those observed not to. */
  bool has_observed_launch, has_observed_write;
  BlockingWrite blocking_write;
  bool has_unknown_mapping; /* The driver may have a mapping that the layer has not recorded. */
  ListNode mappings;

  VECTOR(VectorTimestamp) last_uses; /* A destructor callback tells the program that these commands are complete. */
  void *slots[MAX_TOOLS];            /* Indexed by Tool.slot, and valid until `memory_ended`. */
  ImageShape shape;
  union {
    struct {
      Memory own_memory;
      AllocationState own_allocation;
      CachedHostRange cached_range;
    };
    struct {
      SvmState svm;
      IntervalNode address;
    };
  };
} MemoryRecord;

typedef struct {
  MappingState state;
  MemoryRecord *record;
  ListNode link;
  IntervalNode address;
  char *driver_pointer;
  Extent rows;            /* These are the mapped bytes, counted from the pointer. */
  bool is_ambiguous;      /* This shared addresses with another mapping when one of the two was unmapped. */
  bool is_unmap_rejected; /* The model has closed it, but the driver has rejected the unmap, and the program may try
                             again. */
  void *slots[MAX_TOOLS];
} MappingRecord;

/* The address space of the process. Its offsets are addresses. */
extern Memory process_memory;

/* Returns nullptr for an untracked handle or address, or if its memory is no longer alive. */
MemoryRecord *find_memory_record(cl_mem handle);
MemoryRecord *find_svm_record(const void *address);

static inline MemoryRecord *get_memory_record(const Memory *memory) {
  return memory->kind == MEMORY_SVM ? CONTAINER_OF(memory, MemoryRecord, svm.memory)
                                    : CONTAINER_OF(memory, MemoryRecord, own_memory);
}

static inline bool is_memory_alive(const MemoryRecord *record) { return record->is_referenced || record->child_count; }

/* These return nullptr if allocation fails. */
[[nodiscard]] MemoryRecord *memory_record_add(cl_mem handle, cl_context context, size_t size, cl_mem_flags flags,
                                              void *host, Label label);
[[nodiscard]] MemoryRecord *memory_record_add_child(cl_mem handle, MemoryRecord *parent, cl_buffer_region range,
                                                    cl_mem_flags flags, Label label);
[[nodiscard]] MemoryRecord *svm_record_add(void *address, cl_context context, size_t size, cl_svm_mem_flags flags,
                                           SourceLocation location);

/* The program has released its last reference. `on_end` is called for each record that is no longer alive.
 */
void memory_record_release(MemoryRecord *record, SourceLocation location, void (*on_end)(MemoryRecord *record));

/* Indexes an open mapping by `pointer`, which the program receives. */
void mapping_record_insert(MappingRecord *mapping, char *pointer);
void mapping_record_free(MappingRecord *mapping);

/* Finds the mapping of this memory with this pointer whose unmap has been rejected, or else the oldest open one. */
MappingRecord *mapping_record_find(const MemoryRecord *record, const void *pointer);

/* Mappings for reading may share a pointer, and an unmap does not identify one. This makes the choice that gives
 * no false finding later, whichever was meant: it ends the longest, and leaves a complete one open if there is any. The
 * unmap then counts only for the bytes that they all share. */
MappingRecord *select_mapping_to_close(MappingRecord *oldest);

/* Returns the memory that contains `address`: a mapping, SVM, or else `process_memory`. */
MemoryRegion find_memory_region(const void *address, size_t size);

/* Whether a use_host_ptr buffer of the program's has pinned all bytes of `host_operand`, which is validated. */
bool is_operand_registered(const Operand *host_operand, const Device *device);

/* Whether the process still has all of these pages. It may have freed them while the driver had them. */
bool addresses_exist(Range addresses);

#endif
