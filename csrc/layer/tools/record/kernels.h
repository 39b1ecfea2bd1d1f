/* Records kernels with their programs, their arguments, and samplers. */
#ifndef CLBUF_LAYER_RECORD_KERNELS_H
#define CLBUF_LAYER_RECORD_KERNELS_H

#include "model/program.h"

/* Each of these records a successful call. Do not hold the lock. */
void record_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value);
void record_clone(cl_kernel kernel, cl_kernel original);
void record_sampler(cl_sampler sampler, SourceLocation location);

/* Records a kernel before its first launch. This may ask the compiler, so hold no lock. */
void record_kernel(cl_kernel kernel, const Signature *signature, SourceLocation location);

/* Adds the memory that the kernel's arguments are to the entry under way. Hold the lock. */
void entry_add_memory_arguments(cl_kernel kernel, SourceLocation location);

#endif
