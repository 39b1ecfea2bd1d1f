/* The accesses to one allocation that are not yet synchronized with the host. */
#ifndef CLBUF_TRACKER_ACCESS_LOG_H
#define CLBUF_TRACKER_ACCESS_LOG_H

#include "tracker/access_origin.h"
#include "tracker/happens_before.h"
#include "tracker/interval_tree.h"

typedef struct {
  Extent bytes;
  Range scope; /* The whole buffer that the command named. Empty for the host side of a transfer. */
  Epoch epoch;
  AccessOrigin origin;
  const void *kernel_device; /* Set for a kernel, which may access any subset of `bytes`. */
  size_t mapping;            /* 1 + the start of the mapping that contains the host side of a transfer, or 0. */
  bool writes;
} Access;

static inline bool access_is_write(const Access *access) {
  return access->writes && !origin_is_read_only(&access->origin);
}

typedef struct AccessLogGroup AccessLogGroup;

/* A zeroed log is empty. */
typedef struct {
  AccessLogGroup *groups;
} AccessLog;

typedef enum {
  MATCH_BYTES,
  MATCH_HOST_BYTES,            /* Matches only the host sides of transfers. */
  MATCH_MAPPED_BYTES,          /* The same, but excludes accesses through another mapping. */
  MATCH_BYTES_BUT_OWN_KERNELS, /* Excludes kernels on the same device. */
  MATCH_BYTES_BUT_ALL_KERNELS,
  MATCH_SCOPE,
} Match;

/* Returns an access that conflicts with `access` and is not in `predecessors`, or nullptr. A kernel's access is
 * returned only if there is no other, because it is less certain. */
const Access *access_log_find_conflict(const AccessLog *log, const HappensBeforeSet *predecessors, const Access *access,
                                       Match match);

/* Adds `access`, whose command follows `predecessors`, and removes the records that it subsumes. Returns false if
 * allocation fails. */
[[nodiscard]] bool access_log_add(AccessLog *log, const HappensBeforeSet *predecessors, const Access *access);

/* Removes the accesses within `range` of the command at `epoch`, which the driver has rejected. */
void access_log_roll_back(AccessLog *log, Range range, Epoch epoch);

void access_log_free(AccessLog *log);

#endif
