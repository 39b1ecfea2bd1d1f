/* The checker of each context, and the collection of its launches' logs. */
#ifndef CLBUF_LAYER_TOOLS_KERNELS_CONTEXTS_H
#define CLBUF_LAYER_TOOLS_KERNELS_CONTEXTS_H

#include "layer/objects/launches.h"

/* Each queue, program and kernel of the context has a reference, and so has each event of a checked launch. */
typedef struct {
  ListNode link;
  cl_context handle;
  size_t references;
  KernelChecker *checker;
  ListNode pending_launches;
  size_t pending_count, sweep_threshold;
  bool is_inherited; /* It belongs to the parent of this process, so the driver must not be called for it. */
} ContextState;

/* Locked. Returns nullptr if allocation fails. */
[[nodiscard]] ContextState *ref_context_state(cl_context handle);

/* Not locked. The last reference collects what is complete, and releases the checker's objects. */
void unref_context_state(ContextState *context);

/* Locked. Takes the reference to `checked`, and finalizes `record` once that launch is collected. */
void add_pending_launch(ContextState *context, LaunchRecord *record, CheckedLaunch *checked);

/* Not locked. Reports the findings of all contexts. */
void collect_launches(CollectionScope scope);

/* Not locked. Returns the part of `reference_count`, the driver's for `handle`, that is due to the checker. */
cl_uint count_checker_references(cl_context handle, cl_uint reference_count);

void disown_contexts_after_fork(void);

#endif
