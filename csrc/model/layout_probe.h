/* Determines the layouts of a program's types. The analyzer supplies their names and structure. The device's compiler
 * decides which #if branches are active, and every offset, size, alignment and scalar type. */
#ifndef CLBUF_MODEL_LAYOUT_PROBE_H
#define CLBUF_MODEL_LAYOUT_PROBE_H

#include "model/analyzer_client.h"
#include "model/program.h"

/* Sets program->named_types, unless it is set. This blocks, so call it without the model's lock. */
[[nodiscard]] bool query_named_types(ProgramState *program, Cancellation cancellation, ValidationError *error);

#endif
