/* The event of a staged transfer is that of a marker, whose queries return the transfer's type and times. */
#ifndef CLBUF_LAYER_ACCELERATE_STAGED_EVENTS_H
#define CLBUF_LAYER_ACCELERATE_STAGED_EVENTS_H

#include "layer/tools/accelerate/accelerate.h"

extern const cl_icd_dispatch STAGED_EVENT_OVERRIDES;

typedef struct StagedEvent StagedEvent;

/* Moves the description of a staged transfer from the command's state to the slot of its event. */
void attach_staged_event(Command *command);

/* Sets `*command->event`. `start_marker` is the complete marker before the transfer, and `call_number` is the call's.
 */
[[nodiscard]] bool create_staged_event(Command *command, cl_event start_marker, size_t call_number);

#endif
