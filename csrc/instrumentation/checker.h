/* Checks the memory accesses inside kernels, by launching an instrumented copy of a kernel in its place.
 *
 *   kernel_checker_new        once for a context
 *   checked_kernel_new        once for a cl_kernel; forward each of its arguments, once the driver has accepted it
 *   enqueue_checked_launch    in place of clEnqueueNDRangeKernel
 *   checked_launch_submit     once the model has recorded the command
 *   collect_kernel_findings   after the program has synchronized
 *
 * Call the functions marked "locked" with the model's lock, if the frontend is multithreaded. They never call the
 * driver. Call the others without it: they take it themselves, and may block. None waits for a command of the program.
 */
#ifndef CLBUF_INSTRUMENTATION_CHECKER_H
#define CLBUF_INSTRUMENTATION_CHECKER_H

#include "instrumentation/kernel_finding.h"
#include "model/analyzer_client.h"
#include "model/call.h"

typedef struct KernelChecker KernelChecker;
typedef struct CheckedKernel CheckedKernel;
typedef struct CheckedLaunch CheckedLaunch;

/* Returns nullptr if allocation fails. It calls no driver function before the first launch. */
[[nodiscard]] KernelChecker *kernel_checker_new(cl_context context);

/* Releases the checker's driver objects, which retain the context, and discards the findings that were not collected.
 * Free its kernels first. Launches may still be running, and the frontend may still reference them. */
void kernel_checker_free(KernelChecker *checker);

/* Releases the instrumented copies of programs that nothing else references. Each new build also does this. */
void release_unused_programs(KernelChecker *checker);

/* Builds nothing, and may be called with or without the lock. The caller keeps a reference to signature->program until
 * checked_kernel_free. These two return nullptr if allocation fails. */
[[nodiscard]] CheckedKernel *checked_kernel_new(KernelChecker *checker, Signature *signature);
[[nodiscard]] CheckedKernel *checked_kernel_clone(const CheckedKernel *kernel);
void checked_kernel_free(CheckedKernel *kernel);

/* These three only copy the value, with or without the lock. If allocation fails, later launches are unchecked. */
void checked_kernel_set_argument(CheckedKernel *kernel, cl_uint index, size_t size, const void *value);
void checked_kernel_set_svm_argument(CheckedKernel *kernel, cl_uint index, const void *pointer);
void checked_kernel_set_execution_info(CheckedKernel *kernel, cl_kernel_exec_info name, size_t size, const void *value);

/* The first is locked. After the second, enqueue_checked_launch on `device` runs neither the analyzer nor a build. */
bool checked_kernel_is_prepared(const CheckedKernel *kernel, const Device *device);
void prepare_checked_kernel(const CheckedKernel *kernel, const Device *device, Cancellation cancellation);

typedef struct {
  /* A validated launch. A null `range` is one work-item, as for clEnqueueTask. A pointer parameter that is not among
   * its `arguments` has no bounds, unless it is null. The strings of its origin must outlive the launch. */
  const Call *call;
  cl_kernel original;
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event *waits;
  cl_event *event; /* This may be nullptr. */
  Cancellation cancellation;
} LaunchRequest;

typedef enum {
  COVERAGE_FULL,
  COVERAGE_PARTIAL, /* The instrumented kernel runs, but some of its accesses are not checked. */
  COVERAGE_NONE,
} CoverageLevel;

/* Unless the level is full, `reason` is a clause such as "it contains inline assembly", and `hint` may give a remedy.
 */
typedef struct {
  CoverageLevel level;
  bool is_interrupted; /* The request's cancellation ended the analysis, which the next launch repeats. */
  StringBuffer reason, hint;
} Coverage;

/* Builds the instrumented kernel at first use, and enqueues it. Returns a reference to the launch, or nullptr if it has
 * enqueued nothing: the caller then enqueues the original, and calls mark_arguments_written. */
[[nodiscard]] CheckedLaunch *enqueue_checked_launch(CheckedKernel *kernel, const LaunchRequest *request,
                                                    Coverage *coverage);

/* Locked. Makes the launch collectable once `epoch`, that of its command, is synchronized with the host. */
void checked_launch_submit(CheckedLaunch *launch, Epoch epoch);

/* Locked. The checker has its own reference until the launch is collected. */
void checked_launch_ref(CheckedLaunch *launch);
void checked_launch_unref(CheckedLaunch *launch);

typedef struct {
  bool is_known; /* The launch is complete, its log has been read, and all accesses of the parameter were checked. */
  bool has_read, has_written;
} ObservedAccess;

/* Locked. Whether the launch's log has been read, or discarded. */
bool checked_launch_is_collected(const CheckedLaunch *launch);

/* Locked. `index` is that of a parameter, from 0. */
ObservedAccess get_observed_access(const CheckedLaunch *launch, size_t index);

/* Locked. Whether collect_kernel_findings has any launch or readback to examine. */
bool has_uncollected_launches(const KernelChecker *checker);

typedef enum {
  COLLECT_SYNCHRONIZED, /* The launches that are synchronized with the host, which does not depend on timing. */
  COLLECT_COMPLETE,     /* Also those that the driver reports as complete, for the end of a context or process. */
} CollectionScope;

/* Reads the logs in one batch, and appends their findings in the order of launch. The caller frees `findings->items`.
 */
void collect_kernel_findings(KernelChecker *checker, CollectionScope scope, KernelFindingList *findings);

/* Locked. For a read or a map of `bytes` of `memory`, whose status is INITIALIZATION_DEPENDS_ON_KERNELS: once `epoch`
 * is synchronized, collect_kernel_findings reports those bytes if checked kernels have left some unwritten. */
void defer_readback_check(const Memory *memory, const Extent *bytes, const AccessOrigin *origin, Epoch epoch);

#endif
