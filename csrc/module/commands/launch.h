/* The driver's call for a launch. */
#ifndef CLBUF_COMMANDS_LAUNCH_H
#define CLBUF_COMMANDS_LAUNCH_H

#include "module/commands/checked_launch.h"

[[nodiscard]] static inline cl_int enqueue_launch(Command *command, Kernel *kernel) {
  cl_int status;
  if (command->should_check_launch && try_checked_launch(command, kernel, &status)) return status;
  const WorkRange *range = command->call.range;
  return driver.clEnqueueNDRangeKernel(command->handle, kernel->handle, (cl_uint)range->dimensions,
                                       range->has_offset ? range->offset : nullptr, range->global,
                                       range->has_group ? range->group : nullptr, EVENTS(command));
}

#endif
