/* One command, as a frontend describes it. It is the input of validation, hazard detection and tracing. */
#ifndef CLBUF_MODEL_CALL_H
#define CLBUF_MODEL_CALL_H

#include "model/memory.h"
#include "model/program.h"
#include "rules/launches.h"

typedef enum {
  OPERATION_TRANSFER, /* This is a read, a write or a copy, according to which operands are on the host. */
  OPERATION_FILL,
  OPERATION_MAP,
  OPERATION_UNMAP,
  OPERATION_MIGRATE,
  OPERATION_LAUNCH,
  OPERATION_MARKER,
  OPERATION_BARRIER,
} Operation;

typedef struct {
  QueueOrder order;
  const Device *device;
  const void *context;
} QueueState;

/* The part of some memory that a call was given, such as a view of SVM. */
typedef struct {
  Memory *memory;
  size_t start, size;
} MemoryRegion;

static inline MemoryRegion get_whole_region(Memory *memory) { return (MemoryRegion){memory, 0, memory->size}; }

typedef struct {
  MemoryRegion memory_region; /* Its memory is nullptr for untracked host bytes, such as a Lua string. */
  bool on_host;
  Layout layout; /* A plain range has only its offset, in origin[0]. An image's origin is in pixels. */
  Extent bytes;  /* Initially zeroed. call_validate sets it, relative to the start of `memory_region`. */
} Operand;

/* A region that a launch or a migration accesses as a whole. */
typedef struct {
  MemoryRegion memory_region;
  Parameter
      *parameter; /* This is nullptr for a migration, and for SVM that a kernel reaches through a stored pointer. */
} Argument;

typedef struct {
  Operation operation;
  AccessOrigin origin;
  QueueState *queue;
  const VectorTimestamp *const *waits;
  size_t wait_count;
  bool blocking;
  bool waits_for_queue; /* A marker or barrier that has a wait list also follows all of its queue. */

  Operand from, to;  /* A fill and a map have only `to`. */
  bool is_rectangle; /* This is also set if an operand is an image. */
  size_t region[3];  /* A plain range has only its size, in region[0]. With an image, the width is in pixels. */
  size_t pattern_size;
  cl_bitfield flags; /* These are a map's or a migration's. */
  MappingState *mapping;

  Signature *kernel;
  const WorkRange *range;
  const Argument *arguments;
  size_t argument_count;

  size_t bytes; /* call_validate sets this to the number of bytes that the call accesses. */
} Call;

/* Checks the rules that make the call safe to enqueue, and computes the bytes that it accesses. */
[[nodiscard]] bool call_validate(Call *call, ValidationError *error);

/* Checks the remaining rules, which concern only flags. A frontend may forward a call that violates them. */
[[nodiscard]] bool call_check_permissions(const Call *call, ValidationError *error);

/* The operand's bytes, relative to the start of its allocation. */
static inline Extent operand_get_allocation_extent(const Operand *operand) {
  return offset_extent(operand->bytes, operand->memory_region.memory->base + operand->memory_region.start);
}

/* Whether a validated transfer goes between a use_host_ptr buffer and the same bytes of its own host memory. */
bool call_is_in_place(const Call *call);

#endif
