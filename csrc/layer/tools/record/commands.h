/* Records commands. Each has two entries: the call, before the driver has it and can crash, and then its outcome. */
#ifndef CLBUF_LAYER_RECORD_COMMANDS_H
#define CLBUF_LAYER_RECORD_COMMANDS_H

#include "layer/command.h"

void record_command(Command *command);
void record_outcome(Command *command);

#endif
