/* Detects usages of memory whose behavior OpenCL leaves undefined. */
#ifndef CLBUF_TRACKER_HAZARDS_H
#define CLBUF_TRACKER_HAZARDS_H

#include "tracker/allocation_state.h"

typedef enum {
  HAZARD_USE_WHILE_MAPPED,
  HAZARD_OVERLAPPING_MAPS,
  HAZARD_WRITE_TO_READ_MAP,
  HAZARD_MAP_PENDING,
  HAZARD_TRANSFER_PENDING,
  HAZARD_UNMAPPED_HOST_ACCESS,
  HAZARD_SHARED_HOST_MEMORY,
  HAZARD_UNORDERED_ACCESS,
  HAZARD_ACCESS_AGAINST_FLAGS,
  HAZARD_USE_AFTER_UNMAP,
  HAZARD_USE_AFTER_RELEASE,
  HAZARD_UNINITIALIZED_READ,
  HAZARD_OUT_OF_RANGE,
  HAZARD_KERNEL_OUT_OF_RANGE,
  HAZARD_MISALIGNED_ACCESS,
  HAZARD_COUNT
} Hazard;

typedef struct {
  Hazard hazard;
  const char *detail; /* This completes a sentence such as "the script writes the mapping ...". */
  AccessOrigin prior_access;
  /* The command of `prior_access`, if it has one, and the open mapping that it created. Both are borrowed. */
  Epoch prior_epoch;
  const MappedRange *prior_mapping;
  bool is_prior_unmap, is_prior_kernel, is_prior_read;
  Range prior_bytes;        /* Set if the prior access is known, and is contiguous. */
  KernelPointer *may_write; /* There is no hazard unless a kernel writes through this parameter. */
  bool depends_on_bytes;    /* There is no hazard unless a kernel accesses certain bytes. */
  bool depends_on_order;    /* There is no hazard if the two commands are in fact ordered. */
  const char *condition;    /* If set, there is no hazard unless this clause is true. */
} HazardResult;

static inline bool hazard_is_certain(const HazardResult *result) {
  return !result->may_write && !result->depends_on_bytes && !result->condition;
}

/* Returns whether `usage` is a hazard, and if so sets `result`. */
bool find_hazard(const HappensBeforeSet *predecessors, const ResourceUsage *usage, HazardResult *result);

/* The same for two arguments of one command, which may be different buffers over the same bytes. */
bool find_hazard_between_usages(const ResourceUsage *usage, const ResourceUsage *other, HazardResult *result);

#endif
