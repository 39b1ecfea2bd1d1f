/* Tracks which bytes of a buffer or of SVM have been written. Writes are overestimated, which can only suppress
 * findings.
 *
 * Commands other than checked launches are recorded as ranges, and checked launches in a shadow on the device. All of
 * these functions are locked, as checker.h defines it. Each accepts a sub-buffer, and its extents are relative to the
 * allocation, like those of a ResourceUsage. */
#ifndef CLBUF_INSTRUMENTATION_INITIALIZATION_H
#define CLBUF_INSTRUMENTATION_INITIALIZATION_H

#include "model/call.h"
#include "model/usages.h"

/* Call this for a new root without initial contents. Any other memory counts as wholly written. */
void track_initialization(Memory *root);

/* Marks all of `memory`'s root as written, and frees its state. Call it also before a root is destroyed. */
void end_initialization_tracking(const Memory *memory);

static inline bool is_wholly_initialized(const Memory *memory) { return !memory->root->initialization; }

void mark_bytes_written(const Memory *memory, Range bytes);

/* Records the writes of any command but a launch, from the usages of its HazardCheck. */
void mark_usages_written(const ResourceUsageList *usages);

/* Records a launch that is not checked, which may write all of each argument that is not read-only. */
void mark_arguments_written(const Call *call);

typedef enum {
  INITIALIZATION_COMPLETE,           /* Every one of the bytes may have been written. */
  INITIALIZATION_DEPENDS_ON_KERNELS, /* See defer_readback_check. */
  INITIALIZATION_INCOMPLETE,         /* Some of the bytes have not been written. */
  INITIALIZATION_NONE,               /* No byte of the root has been written. */
} InitializationStatus;

InitializationStatus get_initialization_status(const Memory *memory, const Extent *bytes);

#endif
