/* Predicts that a launch is short, because earlier ones with the same line, kernel and range were: one with the same
 * arguments, or a long series with others.
 *
 * An interruptible wait adds a round trip to a blocking transfer, and a thread to a wait on some drivers. A loop of
 * short launches, which is what a script times, avoids both by this prediction. */
#ifndef CLBUF_OBJECTS_LAUNCH_HISTORY_H
#define CLBUF_OBJECTS_LAUNCH_HISTORY_H

#include "module/objects/event.h"
#include "module/objects/kernel.h"

/* Call the first once the launch is in flight, and the second when it is retired. */
void launch_history_begin(Event *event, const Kernel *kernel, const WorkRange *range);
void launch_history_end(const Event *event);

/* Makes every new launch count as long again. */
void launch_history_clear(LaunchHistory *history);

#endif
