/* Monitors the host memory of use_host_ptr buffers by comparing it with a snapshot. It is never guarded, since the
 * driver may access it at any time, and the program may legally overwrite even its stale bytes.
 *
 * A difference in bytes that no pending command may write is the program's edit. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_HOST_ACCESS_SNAPSHOTS_H
#define CLBUF_LAYER_HOST_ACCESS_SNAPSHOTS_H

#include "layer/tools/host_access/host_access.h"

void snapshot_begin(MemoryRecord *record);

/* Also reports a kernel's result that no command has read. */
void snapshot_end(MemoryRecord *record);
void snapshots_report_at_exit(void);
void snapshots_discard_all(void);

/* Records the edits in the bytes of `usages`, before the command's hazards are detected. */
void snapshots_find_edits(const ResourceUsageList *usages);

/* `command` is recorded, and `usages` are its own, or nullptr if it may access any memory. */
void snapshots_add_command(const Command *command, const ResourceUsageList *usages);

/* Processes the commands that the call at `location` has synchronized with the host. */
void snapshots_synchronize(SourceLocation location);

#endif
