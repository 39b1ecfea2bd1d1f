/* The device's record of the bytes that checked kernels have written. kernel_abi.h has its format.
 *
 * Shadows only ever gain written bytes, so the host updates and reads one while kernels use it. Any doubt, such as a
 * failed allocation or a second device, ends the tracking of the memory. Call these without the lock, unless noted. */
#ifndef CLBUF_INSTRUMENTATION_SHADOW_H
#define CLBUF_INSTRUMENTATION_SHADOW_H

#include "instrumentation/checker_state.h"
#include "instrumentation/initialization.h"

/* Its ranges are relative to the root. */
struct InitializationState {
  RefCounted ref_counted;
  Memory *root; /* This is nullptr once tracking has ended. Otherwise it holds a reference. */
  size_t size;
  LastWriterMap written; /* The bytes that may have been written, apart from those in the shadow. */
  bool has_kernel_writes;
  bool follows_fault; /* A work-item that faults may omit its later writes. */

  KernelChecker *checker; /* This is nullptr unless there is a shadow. */
  ListNode link;
  DeviceBlock shadow;
  VECTOR(Range) pending_writes; /* Those of `written` that the shadow lacks. */
  size_t update_count;          /* The threads that are applying such writes. */
  size_t full_prefix;           /* Every byte before this offset is written. */
  uint64_t writer_count;        /* The complete launches that have written. */
};

/* Locked. */
void end_tracking(InitializationState *state);
void mark_argument_written(const Argument *argument);
void add_written_range(InitializationState *state, Range bytes);
bool is_range_written(const InitializationState *state, Range bytes);

/* Returns the shadow, with every recorded write applied, or nullptr. The caller holds a reference to `state`.
 * Sets `*is_stale` if another thread is still applying some. */
[[nodiscard]] cl_mem prepare_shadow(KernelChecker *checker, const DeviceChannel *channel, InitializationState *state,
                                    bool *is_stale);

/* Counts a complete launch that wrote. At each power of two, this ends the tracking if the shadow is full. */
void count_shadow_writer(InitializationState *state);

void collect_readback_findings(KernelChecker *checker, KernelFindingList *findings);
void free_released_shadows(KernelChecker *checker);
void free_shadows(KernelChecker *checker);

#endif
