/* Converts a Call to a Transfer. */
#ifndef CLBUF_MODEL_CALL_TRANSFER_H
#define CLBUF_MODEL_CALL_TRANSFER_H

#include "model/call.h"
#include "transfer/transfer.h"

/* `call` is a validated transfer between the host and a buffer or an image. `host` is the start of the host operand's
 * region. A buffer begins at byte `start` of `memory`. */
Transfer call_get_transfer(const Call *call, cl_command_queue queue, cl_mem memory, size_t start, char *host);

#endif
