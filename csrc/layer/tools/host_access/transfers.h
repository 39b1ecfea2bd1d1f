/* Monitors the host memory of non-blocking transfers until the program has observed that they are complete. The driver
 * only reads a source, and writes a staging block in place of a destination, so any change to that memory is the
 * program's. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_HOST_ACCESS_TRANSFERS_H
#define CLBUF_LAYER_HOST_ACCESS_TRANSFERS_H

#include "model/hazard_check.h"

/* Guards the whole pages of `addresses`, and saves the other bytes for comparison. */
void transfers_add(const Extent *addresses, bool is_destination, const AccessOrigin *origin, Epoch epoch);

/* Each of these reports a change to the saved bytes, as made before the call at `location`, and stops monitoring. */
void transfers_end_synchronized(SourceLocation location);
void transfers_end_conflicting(const Extent *addresses, bool is_store, SourceLocation location);

/* Stops monitoring without a report. */
void transfers_remove_within(Range addresses);

/* Reports the reads for which the program has never waited. */
void transfers_report_at_exit(void);

#endif
