/* The open mappings, and the host memory that they make accessible. Hold the layer's lock for all of these. */
#ifndef CLBUF_LAYER_RECORD_MAPPINGS_H
#define CLBUF_LAYER_RECORD_MAPPINGS_H

#include "layer/objects/memories.h"

/* Returns whether `memory` is backed by host memory while it is not mapped. Coarse-grained SVM, and any buffer over
 * it, is not. */
static inline bool is_on_host(const Memory *memory) { return memory->host && !memory->allocation->svm_cached_range; }

static inline Extent get_addresses(const MappingRecord *mapping) {
  return offset_extent(mapping->rows, (uintptr_t)mapping->driver_pointer);
}

void mappings_open(const MappingRecord *mapping);
void mappings_close(const MappingRecord *mapping);
void mappings_close_all(const Memory *target);

/* `index` starts at 0. Returns nullptr if it is out of range. */
const MappingRecord *get_open_mapping(size_t index);

#endif
