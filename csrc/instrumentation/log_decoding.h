/* Turns the log of a launch into findings and observed accesses. All of these are locked. */
#ifndef CLBUF_INSTRUMENTATION_LOG_DECODING_H
#define CLBUF_INSTRUMENTATION_LOG_DECODING_H

#include "instrumentation/checker_state.h"

/* Copies the accesses and the faults of a launch that has ended. */
void decode_log(CheckedLaunch *launch, const ClbufLog *log, bool has_succeeded);
void unref_shadows(CheckedLaunch *launch);

/* Whether two faulted launches of one queue and source location have faults at the same sites. */
bool have_same_faults(const CheckedLaunch *a, const CheckedLaunch *b);

/* If allocation fails, appends nothing and returns false. */
[[nodiscard]] bool append_findings(const CheckedLaunch *launch, KernelFindingList *findings);

#endif
