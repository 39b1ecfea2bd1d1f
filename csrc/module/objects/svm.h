/* Shared virtual memory, and the pointers that are stored in it. */
#ifndef CLBUF_OBJECTS_SVM_H
#define CLBUF_OBJECTS_SVM_H

#include "module/objects/mapping.h"

typedef struct Svm {
  Backing backing;
  SvmState state;
  ListNode link;
  MappingList mappings;
  IntervalTree pointers;        /* Each pointer retains its target block. */
  size_t inbound_pointer_count; /* The part of retain_count that is due to pointers. */
  uint64_t serial, visit_id;
} Svm;

/* Returns nullptr if the driver has no memory for it. The contents are undefined. */
[[nodiscard]] Svm *svm_new(Context *context, size_t size, cl_svm_mem_flags flags, SourceLocation location);

/* Records that the pointer in `bytes` now refers to `target`, which may be null, and releases its previous target. */
void svm_set_pointer(Svm *svm, Range bytes, Svm *target);

typedef VECTOR(Svm *) SvmList;

/* Appends to `list` each block that is reachable from its blocks, at most once per `visit_id`. */
void svm_follow_pointers(SvmList *list, uint64_t visit_id);

/* Frees the blocks that only keep each other alive. */
void svm_free_cycles(Context *context);
void svm_clear_all_pointers(Context *context);

#endif
