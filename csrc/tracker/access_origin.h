/* The operation and source location of a memory access. */
#ifndef CLBUF_TRACKER_ACCESS_ORIGIN_H
#define CLBUF_TRACKER_ACCESS_ORIGIN_H

#include "base/source_location.h"

/* The header of an object that is destroyed when its reference count reaches 0. */
typedef struct RefCounted {
  size_t references;
  void (*destroy)(struct RefCounted *counted);
} RefCounted;

static inline void ref_counted_unref(RefCounted *counted) {
  if (counted && --counted->references == 0) counted->destroy(counted);
}

typedef enum {
  WRITE_NOT_ANALYZED,
  WRITE_NEVER,
  WRITE_POSSIBLE,
  WRITE_POSSIBLE_WITHOUT_ANALYZER, /* clbuf was built without libclang. */
} WriteAnalysis;

/* A kernel's pointer parameter. A non-const one counts as written until write analysis proves otherwise. The analysis
 * runs only when a hazard depends on it. */
typedef struct {
  WriteAnalysis write_analysis;
  const char *declaration;
  RefCounted *owner;
} KernelPointer;

typedef struct {
  const char *operation_name; /* As in "write" or "kernel 'scale'". It must outlive everything that records it. */
  SourceLocation location;
  KernelPointer *may_write; /* Set if the access is a kernel's possible write. */
} AccessOrigin;

static inline void origin_ref(const AccessOrigin *origin) {
  if (origin->may_write) origin->may_write->owner->references++;
}

static inline void origin_unref(const AccessOrigin *origin) {
  if (origin->may_write) ref_counted_unref(origin->may_write->owner);
}

/* Whether a possible write has since been proved to be a read. */
static inline bool origin_is_read_only(const AccessOrigin *origin) {
  return origin->may_write && origin->may_write->write_analysis == WRITE_NEVER;
}

#endif
