/* Transfers by a multithreaded copy through a mapping, which is faster than a unified-memory driver's own copy. */
#ifndef CLBUF_TRANSFER_MAPPED_H
#define CLBUF_TRANSFER_MAPPED_H

#include "transfer/transfer.h"

/* Blocks. The caller has waited for the transfer's dependencies. */
[[nodiscard]] cl_int transfer_through_mapping(const Transfer *transfer);

#endif
