/* Distinguishes the host's writes to host memory from the device's.
 *
 * Bytes that have changed by the time the driver can next read them were written by the host, and become a `store`
 * entry. Bytes that a command writes are ignored until the program has synchronized with it, and then become a `check`.
 * So a replay has the program's data flow, and its errors. Hold the layer's lock for all of these functions. */
#ifndef CLBUF_LAYER_RECORD_HOST_H
#define CLBUF_LAYER_RECORD_HOST_H

#include "base/extent.h"
#include "base/source_location.h"
#include "tracker/vector_clock.h"

/* The action for a range of bytes once the host has synchronized with the command that uses it. */
typedef enum {
  OUTCOME_COMPARE, /* The command only reads them, so any change is a premature store by the host. */
  OUTCOME_CHECK,   /* The command writes results that the host may read. */
  OUTCOME_ADOPT,   /* The command writes them, and the host may not read them. */
  OUTCOME_FORGET,  /* A replay may have different contents there. */
} Outcome;

typedef struct {
  Extent bytes; /* These are addresses. */
  Outcome outcome;
  const void *mapping;   /* Set if `bytes` is one whole mapping. */
  bool is_image;         /* Another driver gives the mapping other pitches, so it is recorded whole where it can be. */
  bool may_include_gaps; /* The gaps between rows are the program's memory, so one store may span them. */
  bool is_stable;        /* A write map that fetches nothing, so a change before its completion is the host's. */
} HostUsage;

/* Records the host's stores to `usage->bytes`. If `is_unmap`, a pending map with `is_stable` excludes no bytes. */
void host_capture(const HostUsage *usage, bool is_unmap, SourceLocation location);

/* Copies the current contents of `bytes` to the mirror, without an entry. */
void host_adopt(const Extent *bytes, SourceLocation location);

void host_begin_usage(const HostUsage *usage, Epoch command, SourceLocation location);

/* At a synchronization, call the first, then write its entry, and then call the second. */
void host_complete_reads(void);
void host_complete_writes(void);

/* Returns whether any results have reached the host since the previous call. */
bool host_consume_results(void);

/* The host may no longer read `range`. If `mapping` is not nullptr, this applies only to that mapping. */
void host_hide(Range range, const void *mapping);

/* Marks the replay's contents of `range` as unknown. With `is_unmapped`, the range may also be unreadable. */
void host_invalidate(Range range, bool is_unmapped);

#endif
