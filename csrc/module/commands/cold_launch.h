/* A checked launch does not warm the original kernel up, although the script expects it to. This keeps the original's
 * compilation out of the time that cl.time or cl.sample then takes. */
#ifndef CLBUF_COMMANDS_COLD_LAUNCH_H
#define CLBUF_COMMANDS_COLD_LAUNCH_H

#include "module/commands/command.h"

/* Call this for each recorded launch of a kernel that has a checked copy. It never raises. */
[[gnu::cold]] void record_kernel_variant(const Command *command, Kernel *kernel);

#endif
