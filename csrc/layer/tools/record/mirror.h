/* What the replay will have in host memory at this point, by the program's own addresses. A byte is unknown until the
 * recording has given it a value. Hold the layer's lock for all of these. */
#ifndef CLBUF_LAYER_RECORD_MIRROR_H
#define CLBUF_LAYER_RECORD_MIRROR_H

#include "base/extent.h"

/* Returns false if there is no memory. */
[[nodiscard]] bool mirror_set(Range range, const char *bytes);
void mirror_invalidate(Range range);

/* The bytes from the first to the last in which the program's memory differs. The result is empty if none does. */
Range mirror_find_difference(Range range, bool unknown_differs);

#endif
