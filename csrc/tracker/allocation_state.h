/* The tracker's state for one allocation, and the description of an operation's usage of it. */
#ifndef CLBUF_TRACKER_ALLOCATION_STATE_H
#define CLBUF_TRACKER_ALLOCATION_STATE_H

#include "tracker/access_log.h"
#include "tracker/last_writer_map.h"

typedef enum {
  SHARING_NONE,
  SHARING_COARSE, /* The host accesses this SVM through maps. */
  SHARING_FINE,
  SHARING_ATOMIC, /* The host and kernels may use this SVM at the same time. */
} Sharing;

/* Host memory that the driver may cache: that of a use_host_ptr buffer, or coarse-grained SVM. */
typedef struct {
  IntervalNode bytes;
  AccessOrigin creation;
  AccessOrigin last_usage; /* Its operation_name is nullptr until a command has used the buffer. */
  LastWriterMap stale;     /* Bytes that a command may have written, and no map or read has copied to the host. */
  LastWriterMap dirty;     /* Bytes that the host has written, and no write command has copied to the device. */
} CachedHostRange;

typedef struct {
  IntervalNode bounds, scope;
  Extent bytes;
  Epoch ready;
  SourceLocation location;
  bool writes;
} MappedRange;

/* Sub-buffers, slices and buffers over an allocation are ranges of its one state. A zeroed state is valid. */
typedef struct {
  AccessLog commands, unmaps;
  AccessLog refreshes; /* Maps that are updating a cached range, even if they have since been unmapped. */
  /* Indexed by whether the mapping writes, so that a read skips all read mappings at once. */
  IntervalTree mappings[2], mapped_scopes[2];
  IntervalTree cached_ranges;
  CachedHostRange *svm_cached_range; /* Covers all of coarse-grained SVM, and is not in `cached_ranges`. */
  Sharing sharing;
  bool has_aliases; /* Different buffers may name the same bytes. */
} AllocationState;

typedef enum {
  USAGE_DEVICE,    /* A command accesses a buffer or SVM. */
  USAGE_HOST_SIDE, /* A transfer accesses host memory. */
  USAGE_IN_PLACE,  /* A transfer goes between a use_host_ptr buffer and that buffer's own host memory. */
  USAGE_MAP,
  USAGE_UNMAP,
  USAGE_UNMAP_HOST_SIDE,  /* An unmap revokes the host's access to the mapped memory. */
  USAGE_HOST,             /* The program itself reads or writes. */
  USAGE_CACHE_HOST_RANGE, /* A use_host_ptr buffer is created. */
} UsageKind;

typedef enum {
  ACCESS_READ,
  ACCESS_WRITE,      /* The previous contents are not read. */
  ACCESS_READ_WRITE, /* It reads and writes. */
  ACCESS_MIGRATE,    /* Preserves the contents, but conflicts with any concurrent access. */
} AccessMode;

typedef struct {
  AllocationState *allocation;
  Access access;
  UsageKind kind;
  AccessMode access_mode;
  CachedHostRange *cached_range; /* The buffer's own cached range, or nullptr. */
  const MappedRange *through;    /* The mapping whose pointer addresses the host memory, or nullptr. */
  const Label *label;
} ResourceUsage;

static inline bool allocation_has_cached_ranges(const AllocationState *allocation) {
  return allocation->cached_ranges.root || allocation->svm_cached_range;
}

/* Whether `usage` may modify its bytes, given the write analysis so far. */
static inline bool usage_is_write(const ResourceUsage *usage) {
  return (usage->access_mode == ACCESS_WRITE || usage->access_mode == ACCESS_READ_WRITE) &&
         !origin_is_read_only(&usage->access.origin);
}

/* Removes and returns the first segment of `remaining`, which is entirely mapped or entirely unmapped. Sets `mapped` to
 * its mapping, or nullptr. */
Range allocation_pop_segment(const AllocationState *allocation, const HappensBeforeSet *predecessors, Range *remaining,
                             const MappedRange **mapped);

/* Whether a host write to the bytes of `usage` must be recorded as dirty. */
bool allocation_tracks_dirty_bytes(const ResourceUsage *usage);

/* Records `usage`, whose epoch must be set if it is a command's. If allocation fails, records only a part and returns
 * false. */
[[nodiscard]] bool allocation_record_usage(const HappensBeforeSet *predecessors, const ResourceUsage *usage);

/* Undoes a recorded usage as far as possible, after the driver has rejected the command. */
void allocation_roll_back_usage(const ResourceUsage *usage);

void allocation_add_mapping(const ResourceUsage *usage, MappedRange *mapped);
void allocation_remove_mapping(AllocationState *allocation, MappedRange *mapped);
void allocation_add_cached_range(AllocationState *allocation, CachedHostRange *cached_range, Range bytes,
                                 AccessOrigin creation);
void allocation_remove_cached_range(AllocationState *allocation, CachedHostRange *cached_range);
void allocation_state_free(AllocationState *allocation);

#endif
