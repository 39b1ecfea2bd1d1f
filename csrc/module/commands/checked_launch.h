/* Launches the instrumented copy of a kernel in its place. */
#ifndef CLBUF_COMMANDS_CHECKED_LAUNCH_H
#define CLBUF_COMMANDS_CHECKED_LAUNCH_H

#include "module/commands/command.h"

/* Call this before the arguments are set, once any context has used kernel checks. */
void select_launched_kernel(Command *command, Kernel *kernel);

/* Replaces command_commit and the driver's call if the kernel has a checked copy. It may raise "interrupted", and
 * it allocates in Lua once the command is recorded. The script's event is at `event_index`. */
[[nodiscard]] bool commit_checked_launch(Command *command, Kernel *kernel, int event_index);

/* Returns false, having enqueued nothing, if the original kernel must run. Otherwise `status` is CL_SUCCESS or
 * WAIT_INTERRUPTED. This never raises. */
[[nodiscard, gnu::cold]] bool try_checked_launch(Command *command, Kernel *kernel, cl_int *status);

#endif
