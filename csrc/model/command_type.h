/* The cl_command_type of a call, for an event that represents other driver commands than the call itself. */
#ifndef CLBUF_MODEL_COMMAND_TYPE_H
#define CLBUF_MODEL_COMMAND_TYPE_H

#include "model/call.h"

/* Returns the type of a transfer, a fill or a launch, and 0 for the operations that clbuf never replaces. */
cl_command_type get_command_type(const Call *call);

#endif
