/* Records the creation and the end of buffers, images and SVM. Hold the layer's lock for both of these. */
#ifndef CLBUF_LAYER_RECORD_MEMORIES_H
#define CLBUF_LAYER_RECORD_MEMORIES_H

#include "layer/objects/memories.h"

void record_memory(const MemoryRecord *record, const void *host);
void record_memory_end(MemoryRecord *record);

#endif
