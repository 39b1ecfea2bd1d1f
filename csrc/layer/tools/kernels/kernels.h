/* What the files of the kernels tool share. */
#ifndef CLBUF_LAYER_TOOLS_KERNELS_KERNELS_H
#define CLBUF_LAYER_TOOLS_KERNELS_KERNELS_H

#include "layer/tool.h"
#include "layer/tools/kernels/contexts.h"

extern Tool kernels_tool;

/* The tool's slot of a kernel. */
typedef struct {
  ContextState *context;
  Signature *signature;
  CheckedKernel *checked; /* nullptr if $CLBUF_KERNELS does not select the kernel. */
  FindingCounter *_Atomic checked_launch_count;
} KernelState;

/* Locked. Returns nullptr for an unknown handle. */
static inline KernelState *find_kernel_state(cl_kernel handle) {
  const ObjectRecord *object = find_object(OBJECT_KERNEL, handle);
  return object ? object->slots[kernels_tool.slot] : nullptr;
}

/* launches.c */
typedef struct {
  KernelState *kernel; /* nullptr unless the command is a valid launch of a known kernel. */
} LaunchState;

void begin_launch(Command *command);
void record_launch_epoch(Command *command);
void attach_launch_to_request(Command *command);
void end_launch(Command *command);
cl_int CL_API_CALL launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                const size_t *global, const size_t *group, EVENT_PARAMETERS);
cl_int CL_API_CALL launch_task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS);

#endif
