/* A blocking write returns once its host array may be reused, which can be before the device has the bytes. Most
 * drivers wait for completion, so a use on another queue is a possible finding. Hold the lock for these. */
#ifndef CLBUF_LAYER_TOOLS_HAZARDS_BLOCKING_WRITES_H
#define CLBUF_LAYER_TOOLS_HAZARDS_BLOCKING_WRITES_H

#include "layer/tool.h"

void check_blocking_writes(const Command *command);
void record_awaited_commands(const Synchronization *synchronization);

#endif
