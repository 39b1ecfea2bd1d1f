/* The instrumented cl_kernel objects behind one CheckedKernel. Call these without the lock. */
#ifndef CLBUF_INSTRUMENTATION_CHECKED_KERNEL_H
#define CLBUF_INSTRUMENTATION_CHECKED_KERNEL_H

#include "instrumentation/instrumented_program.h"

/* An argument, or a value of clSetKernelExecInfo. */
typedef struct {
  uint64_t generation; /* That of the kernel when the value was set. */
  cl_kernel_exec_info name;
  bool is_svm, is_null; /* A local argument is null, and has only a size. */
  size_t size, capacity;
  void *bytes;
} StoredValue;

typedef struct {
  size_t max_group_size, group_multiple;
} GroupLimits;

/* The driver's values of one pointer's hidden parameters, cached to skip redundant calls. */
typedef struct {
  ClbufBounds bounds;
  bool has_bounds, has_null_shadow;
} HiddenArguments;

/* One launch at a time has an instance, since it sets the hidden arguments. */
typedef struct KernelInstance {
  struct KernelInstance *next;
  const InstrumentedProgram *program;
  const AnalyzedKernel *analysis;
  const DeviceChannel *channel;
  cl_kernel handle;
  uint64_t generation; /* The driver has the values up to this one. */
  GroupLimits limits, original_limits;
  cl_ulong local_memory;
  HiddenArguments hidden[];
} KernelInstance;

struct CheckedKernel {
  KernelChecker *checker;
  Signature *signature;
  KernelInstance *idle_instances;
  uint64_t generation;
  VECTOR(StoredValue) execution_info;
  bool has_lost_value;
  StoredValue arguments[];
};

/* Returns an instance that has all of the kernel's own arguments, or nullptr after setting `coverage`. */
[[nodiscard]] KernelInstance *acquire_kernel_instance(CheckedKernel *kernel, const LaunchRequest *request,
                                                      Coverage *coverage);
void release_kernel_instance(CheckedKernel *kernel, KernelInstance *instance);

#endif
