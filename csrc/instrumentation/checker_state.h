/* The structures that the files of this directory share. The model's lock protects their mutable members. */
#ifndef CLBUF_INSTRUMENTATION_CHECKER_STATE_H
#define CLBUF_INSTRUMENTATION_CHECKER_STATE_H

#include "analyzer/kernel_abi.h"
#include "base/list.h"
#include "instrumentation/checker.h"
#include "instrumentation/device_block.h"
#include "instrumentation/program_analysis.h"
#include "model/lock.h"

typedef struct InitializationState InitializationState;
typedef struct LogPage LogPage;

struct KernelChecker {
  cl_context context;
  DeviceChannel *channels;
  ListNode programs;

  ListNode pages, open_pages; /* An open page has a free slot, or no pending launch. */
  size_t page_count, pending_launch_count;
  uint64_t last_serial;
  ListNode faulted_launches; /* Those whose logs have been read and have faults, in the order of launch. */

  ListNode shadows, released_shadows, readbacks;
  size_t shadow_size, readback_count;
};

/* The argument of one pointer parameter in one launch. */
typedef struct {
  LabelCopy label;
  uint64_t pointer_offset, size;
  size_t origin;                       /* The offset of the object in its root. */
  InitializationState *initialization; /* This is referenced until the log is read, if the launch has its shadow. */
  bool is_read_denied, is_write_denied, has_read, has_written;
} LaunchPointer;

struct CheckedLaunch {
  RefCounted ref_counted;
  ListNode link;
  uint64_t serial, queue_id;
  AccessOrigin origin;
  const Signature *signature;
  ProgramAnalysis *analysis;
  const AnalyzedKernel *kernel;
  size_t dimensions;
  Epoch epoch; /* Its timeline is nullptr until checked_launch_submit. */
  cl_event event;
  LogPage *page; /* This is nullptr once the log has been read. */
  cl_uint slot;
  bool is_being_read, has_exact_accesses;
  bool may_follow_later_writes; /* Its shadows may lack writes that ran before it. */
  ClbufFault *faults;           /* CLBUF_FAULT_COUNT records, or nullptr if there is no fault. */
  LaunchPointer pointers[];
};

static inline const AnalyzedObject *get_analyzed_pointer(const CheckedLaunch *launch, size_t index) {
  return &launch->analysis->pointers.items[launch->kernel->first_pointer + index];
}

/* Like an access log, the checker holds an epoch without making its command one that can still be waited for. */
static inline Epoch ref_epoch(Epoch epoch) {
  timeline_ref(epoch.timeline)->log_references++;
  return epoch;
}

static inline void unref_epoch(Epoch epoch) {
  epoch.timeline->log_references--;
  timeline_unref(epoch.timeline);
}

/* Sets a level of COVERAGE_NONE, and returns false. */
bool set_unchecked(Coverage *coverage, const char *reason, const char *hint);

/* Returns nullptr on failure. Call it without the lock. */
[[nodiscard]] const DeviceChannel *get_device_channel(KernelChecker *checker, const Device *device);

#endif
