/* A map gives the program pages of the layer's own, in place of the driver's pointer. Those can be guarded while the
 * map is pending, and after the unmap. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_HOST_ACCESS_BOUNCE_BUFFERS_H
#define CLBUF_LAYER_HOST_ACCESS_BOUNCE_BUFFERS_H

#include "layer/tools/host_access/host_access.h"

typedef struct BounceBuffer BounceBuffer;

static inline BounceBuffer *get_bounce_buffer(const MappingRecord *mapping) {
  return mapping->slots[host_access_tool.slot];
}

/* Copies each of `rows`, as offsets from `source`, to the same offsets from `destination`. */
void copy_rows(char *destination, const char *source, const Extent *rows);

/* Returns the pointer for the program, which is the driver's if allocation fails. The new bounce buffer is
 * inaccessible until it is filled. */
char *bounce_buffer_open(MappingRecord *mapping);

/* Copies the driver's bytes. The map must be complete. */
void bounce_buffer_fill(BounceBuffer *bounce_buffer);

/* Copies the bytes of a filled mapping for writing to the driver. */
void bounce_buffer_write_back(const BounceBuffer *bounce_buffer);

/* Copies `addresses`, which are the program's, to the driver, whatever the mapping's flags. */
void bounce_buffer_copy_to_driver(const BounceBuffer *bounce_buffer, const Extent *addresses);

char *bounce_buffer_get_driver_pointer(const BounceBuffer *bounce_buffer, const char *program_pointer);
Range bounce_buffer_get_pages(const BounceBuffer *bounce_buffer);

/* Lets the driver write the pages even if they are mapped only for reading. */
void bounce_buffer_allow_writes(BounceBuffer *bounce_buffer);

/* A closed bounce buffer stays accessible while it has references, which pending commands hold. */
void bounce_buffer_ref(BounceBuffer *bounce_buffer);
void bounce_buffer_unref(BounceBuffer *bounce_buffer);

/* Reports a store past the end, and makes later accesses invalid. The caller holds a reference. */
void bounce_buffer_close(BounceBuffer *bounce_buffer, AccessOrigin unmap);

/* The buffer has been released while it was mapped. Most drivers leave such memory usable, and so does this. */
void bounce_buffer_abandon(BounceBuffer *bounce_buffer);

/* Whether `address` lies in a closed bounce buffer, or just past an open one. */
bool is_invalid_bounce_address(uintptr_t address);

/* Reports the finding for such an address, and makes it accessible. */
void report_bounce_access(uintptr_t address, AccessOrigin subject, const char *verb);

#endif
