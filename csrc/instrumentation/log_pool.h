/* The logs of pending launches. Each has a slot in a page, which is one buffer and serves one queue at a time.
 *
 * Pages are read once the program has synchronized. If it does not, those of complete launches are read when no slot is
 * free, so that memory stays proportional to the commands that the driver holds. Call these without the lock. */
#ifndef CLBUF_INSTRUMENTATION_LOG_POOL_H
#define CLBUF_INSTRUMENTATION_LOG_POOL_H

#include "instrumentation/checker_state.h"

/* Sets launch->slot to a zeroed log, and references the launch. Returns the page's buffer, or nullptr. */
[[nodiscard]] cl_mem acquire_log_slot(KernelChecker *checker, const DeviceChannel *channel, CheckedLaunch *launch);

/* Locked. Undoes acquire_log_slot, for a launch that was not enqueued. */
void release_log_slot(CheckedLaunch *launch);

void collect_launch_findings(KernelChecker *checker, CollectionScope scope, KernelFindingList *findings);
void free_log_pool(KernelChecker *checker);

#endif
