/* Runs a transfer with a faster strategy than the driver's own call, where there is one. */
#ifndef CLBUF_COMMANDS_THREADED_TRANSFER_H
#define CLBUF_COMMANDS_THREADED_TRANSFER_H

#include "module/commands/operands.h"

/* For a prepared, blocking transfer. Returns false, having done nothing, if the driver's own call is fastest. */
[[nodiscard]] bool try_threaded_transfer(Command *command, const Target *target, const HostSide *host, cl_int *status);

#endif
