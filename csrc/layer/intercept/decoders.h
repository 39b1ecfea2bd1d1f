/* The decoders, by the file that defines them. Each updates the model, runs the hooks, and forwards its call. */
#ifndef CLBUF_LAYER_INTERCEPT_DECODERS_H
#define CLBUF_LAYER_INTERCEPT_DECODERS_H

#include "layer/intercept/active_tools.h"

/* Fills `table` with the functions that the loader is to call. */
void install_entry_points(cl_icd_dispatch *table);

void intercept_references(cl_icd_dispatch *table);
void intercept_memories(cl_icd_dispatch *table);
void intercept_releases(cl_icd_dispatch *table);
void intercept_queues(cl_icd_dispatch *table);
void intercept_events(cl_icd_dispatch *table);
void intercept_programs(cl_icd_dispatch *table);
void intercept_kernels(cl_icd_dispatch *table);
void intercept_transfers(cl_icd_dispatch *table);
void intercept_maps(cl_icd_dispatch *table);
void intercept_launches(cl_icd_dispatch *table);
void intercept_markers(cl_icd_dispatch *table);
void intercept_extensions(cl_icd_dispatch *table);

/* NVIDIA's clCreateBufferNV, which the program gets by its name. `real` is the driver's. */
void *intercept_create_buffer_nv(void *real);

typedef cl_mem CL_API_CALL CreateBufferNv(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
extern CreateBufferNv *_Atomic driver_create_buffer_nv;
CreateBufferNv create_buffer_nv;

/* Adds the record of a new object. Do not hold the lock for either of these. */
void register_object(ObjectKind kind, void *handle);
void count_release(ObjectKind kind, const void *handle);

/* Releases the lock, and destroys `object` (which may be nullptr) if it has no reference or pending callback. */
void unlock_and_collect_object(ObjectRecord *object, SourceLocation location);

/* Gives the program the driver's code, if it has asked for it. */
static inline void set_error_code(cl_int *to, cl_int status) {
  if (to) *to = status;
}

#endif
