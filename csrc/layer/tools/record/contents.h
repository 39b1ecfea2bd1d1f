/* Which bytes of each allocation have been written. Hold the layer's lock for all of these. */
#ifndef CLBUF_LAYER_RECORD_CONTENTS_H
#define CLBUF_LAYER_RECORD_CONTENTS_H

#include "tracker/allocation_state.h"

/* `command` is nullptr for bytes that are there already. */
void contents_add(const AllocationState *allocation, Range range, const Epoch *command);
void contents_end(const AllocationState *allocation);

/* From the first byte that anything has written to the last. */
Range contents_get_range(const AllocationState *allocation);

/* Whether the last command to write it is not known to be complete. */
bool contents_may_change(const AllocationState *allocation);

#endif
