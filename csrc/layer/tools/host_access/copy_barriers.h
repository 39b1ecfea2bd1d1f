/* Orders the layer's copies before a command that needs their bytes, without a wait: a non-blocking command gets one
 * more event in its wait list, which completes after the copies. */
#ifndef CLBUF_LAYER_HOST_ACCESS_COPY_BARRIERS_H
#define CLBUF_LAYER_HOST_ACCESS_COPY_BARRIERS_H

#include "layer/tools/host_access/pending_commands.h"

typedef struct CopyBarrier CopyBarrier;

/* These three create `*barrier` when it is first needed. Hold the lock. */

/* Adds the pending copies to `addresses`. Returns whether there is any. */
bool copy_barrier_add_copies(CopyBarrier **barrier, const Extent *addresses);

/* Copies `addresses` of `bounce_buffer` to the driver's mapping, when the command could start. Returns false if
 * allocation fails. */
[[nodiscard]] bool copy_barrier_add_source(CopyBarrier **barrier, BounceBuffer *bounce_buffer, const Extent *addresses);

/* Writes `bounce_buffer` back after the pending commands that write it, and, if `is_blocked` by a user event, only when
 * the unmap could start. If there is nothing to wait for, it does so at once. */
void copy_barrier_add_write_back(CopyBarrier **barrier, BounceBuffer *bounce_buffer, bool is_blocked);

/* Consumes `barrier`. Returns an event that `command` must wait for and the caller must release, or nullptr if the
 * copies have run. If `command` is nullptr, they run as soon as they can. Do not hold the lock. */
[[nodiscard]] cl_event copy_barrier_submit(CopyBarrier *barrier, const Command *command);

#endif
