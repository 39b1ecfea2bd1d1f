/* A hazard that depends on what kernels do is decided when their launches have been observed. It is dropped if they did
 * not make the conflicting access, and is certain if one made it and the other access covers all that it can reach. If
 * the process ends first, it is reported as possible. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_KERNEL_HAZARDS_H
#define CLBUF_LAYER_OBJECTS_KERNEL_HAZARDS_H

#include "layer/objects/launches.h"

/* `report` is about `usage`, which follows `predecessors` (nullptr for the host), and is the access `own` if it is a
 * launch's. Returns false if no observation can decide the hazard, and the caller must report it. */
[[nodiscard]] bool defer_kernel_hazard(const HazardReport *report, const ResourceUsage *usage,
                                       const HappensBeforeSet *predecessors, KernelAccess *own);

/* The same for an access by the host, which is reported at once if it cannot be deferred. */
void report_or_defer_host_hazard(const HazardReport *report, const ResourceUsage *usage);

/* Reports or drops each hazard whose launches are all final. */
void resolve_kernel_hazards(void);

/* For a forked child, since the parent resolves them. */
void discard_kernel_hazards(void);

#endif
