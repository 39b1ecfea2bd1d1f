/* Counts commands and waits. */
#ifndef CLBUF_LAYER_PROFILE_COMMANDS_H
#define CLBUF_LAYER_PROFILE_COMMANDS_H

#include "layer/tools/profile/timings.h"

typedef struct {
  Timing timing;
  uint64_t bytes, call_time;
} OpenCall;

void begin_profiled_command(Command *command);
void end_profiled_command(Command *command);

/* `request` is a call of clFinish or clWaitForEvents. */
void begin_wait(Request *request);
void end_wait(const Request *request);

#endif
