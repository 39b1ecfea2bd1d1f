/* The latest launches, and what each was observed to do with its arguments. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_LAUNCHES_H
#define CLBUF_LAYER_OBJECTS_LAUNCHES_H

#include "instrumentation/checker.h"
#include "layer/objects/memories.h"

constexpr size_t MAX_RECENT_LAUNCHES = 256;

typedef struct LaunchRecord LaunchRecord;

/* The use of one of Call.arguments. */
typedef struct {
  LaunchRecord *launch;
  MemoryRecord *root;
  Range bytes;            /* All that the kernel can reach through the argument, relative to the allocation. */
  size_t parameter_index; /* SIZE_MAX for a pointer that is stored in SVM. */
  bool may_write;
  ObservedAccess observed;
} KernelAccess;

struct LaunchRecord {
  RefCounted ref_counted;
  AccessOrigin origin;
  Epoch epoch; /* Zero until the model has recorded the command. */
  bool is_checked;
  bool is_final; /* Nothing more will be observed. */
  size_t access_count;
  KernelAccess accesses[];
};

/* Adds a recent launch, and returns a reference to it, or nullptr if allocation fails. */
[[nodiscard]] LaunchRecord *launch_record_add(const Call *call);
void launch_record_set_epoch(LaunchRecord *launch, Epoch epoch);

/* Copies the observations of `checked`, which is nullptr if there are none. */
void launch_record_finalize(LaunchRecord *launch, const CheckedLaunch *checked);

/* `age` is 0 for the latest launch. Returns nullptr after the oldest. */
LaunchRecord *get_recent_launch(size_t age);

#endif
