/* A command that a user event blocks cannot start before the event is set, so whatever the host has synchronized with
 * by then happens before it. A hazard that involves such a command is therefore decided only once both commands can
 * run. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_DEFERRED_HAZARDS_H
#define CLBUF_LAYER_OBJECTS_DEFERRED_HAZARDS_H

#include "model/hazard_report.h"

/* Reports a hazard of the command at `timestamp`, now or when no user event blocks either command. */
void report_or_defer_hazard(const HazardReport *report, const VectorTimestamp *timestamp);

/* Call these for each command and each unmap while a user event is unset. */
void record_blocked_command(const VectorTimestamp *timestamp);
void record_mapping_end(const MappedRange *mapping, Epoch unmap);

bool is_command_blocked(Epoch epoch);

/* Call these before and after a user event is set. A failed event terminates the commands that it blocks. */
void discard_ordered_hazards(void);
void report_unblocked_hazards(bool has_failed);

#endif
