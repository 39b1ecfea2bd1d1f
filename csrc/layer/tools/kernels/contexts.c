#include "layer/tools/kernels/contexts.h"

#include "instrumentation/driver_objects.h"
#include "layer/diagnostics/findings.h"
#include "layer/objects/kernel_hazards.h"
#include "layer/support/thread.h"

constexpr size_t MAX_SKIPPED_LAUNCHES = 64;

typedef struct {
  ListNode link;
  LaunchRecord *record;
  CheckedLaunch *checked;
} PendingLaunch;

static ListNode contexts = {&contexts, &contexts};

static ContextState *find_context_state(cl_context handle) {
  FOR_EACH (ContextState, context, &contexts, link)
    if (context->handle == handle) return context;
  return nullptr;
}

ContextState *ref_context_state(cl_context handle) {
  ContextState *context = find_context_state(handle);
  if (context) {
    context->references++;
    return context;
  }
  context = malloc(sizeof *context);
  KernelChecker *checker = context ? kernel_checker_new(handle) : nullptr;
  if (!checker) {
    free(context);
    return nullptr;
  }
  *context = (ContextState){.handle = handle, .references = 1, .checker = checker};
  list_init(&context->pending_launches);
  list_append(&contexts, &context->link);
  return context;
}

static void finalize_launch(LaunchRecord *record, CheckedLaunch *checked) {
  if (checked_launch_is_collected(checked)) count_uncollected_launches(-1);
  launch_record_finalize(record, checked);
  checked_launch_unref(checked);
  ref_counted_unref(&record->ref_counted);
}

static void remove_pending_launch(ContextState *context, PendingLaunch *launch) {
  finalize_launch(launch->record, launch->checked);
  list_remove(&launch->link);
  context->pending_count--;
  free(launch);
}

/* Stops after `max_skipped_count` launches that are not collected, so that waiting for each of many is not quadratic.
 */
static void remove_collected_launches(ContextState *context, size_t max_skipped_count) {
  FOR_EACH (PendingLaunch, launch, &context->pending_launches, link) {
    if (checked_launch_is_collected(launch->checked)) remove_pending_launch(context, launch);
    else if (!max_skipped_count--) break;
  }
  resolve_kernel_hazards();
}

static void collect_at_exit(void) {
  /* The program may exit from a signal handler or a callback, inside the layer or the driver. */
  if (!this_thread.call_depth && !this_thread.holds_lock && !this_thread.is_in_callback && !this_thread.request)
    collect_launches(COLLECT_COMPLETE);
}

void add_pending_launch(ContextState *context, LaunchRecord *record, CheckedLaunch *checked) {
  /* Being registered after the driver's handlers, this one runs before them. */
  static bool has_exit_handler;
  if (!has_exit_handler) has_exit_handler = atexit(collect_at_exit) == 0;
  count_uncollected_launches(1);
  record->ref_counted.references++;
  PendingLaunch *launch = malloc(sizeof *launch);
  if (!launch) return finalize_launch(record, checked);
  *launch = (PendingLaunch){.record = record, .checked = checked};
  list_append(&context->pending_launches, &launch->link);
  /* The checker also reads logs by itself, in a program that never synchronizes. */
  if (++context->pending_count < context->sweep_threshold) return;
  remove_collected_launches(context, SIZE_MAX);
  context->sweep_threshold = 2 * context->pending_count + MAX_SKIPPED_LAUNCHES;
}

/* Call this with the lock, which it releases meanwhile. */
static void collect_context(ContextState *context, CollectionScope scope) {
  KernelFindingList findings = {};
  layer_unlock();
  this_thread.call_depth++;
  collect_kernel_findings(context->checker, scope, &findings);
  this_thread.call_depth--;
  layer_lock();
  for (size_t i = 0; i < findings.count; i++) report_kernel_finding(&findings.items[i]);
  free(findings.items);
  remove_collected_launches(context, scope == COLLECT_COMPLETE ? SIZE_MAX : MAX_SKIPPED_LAUNCHES);
}

void unref_context_state(ContextState *context) {
  layer_lock();
  if (--context->references || context->is_inherited) return layer_unlock();
  list_remove(&context->link);
  if (!this_thread.is_in_callback) collect_context(context, COLLECT_COMPLETE);
  FOR_EACH (PendingLaunch, launch, &context->pending_launches, link) remove_pending_launch(context, launch);
  resolve_kernel_hazards();
  layer_unlock();
  kernel_checker_free(context->checker);
  free(context);
}

/* The reference to a context keeps it in the list while the lock is released. */
void collect_launches(CollectionScope scope) {
  ContextState *previous = nullptr;
  layer_lock();
  for (ListNode *node = contexts.next; node != &contexts; node = node->next) {
    ContextState *context = CONTAINER_OF(node, ContextState, link);
    if (!context->pending_count && !has_uncollected_launches(context->checker)) continue;
    context->references++;
    if (previous) {
      layer_unlock();
      unref_context_state(previous);
      layer_lock();
    }
    collect_context(previous = context, scope);
  }
  layer_unlock();
  if (previous) unref_context_state(previous);
}

cl_uint count_checker_references(cl_context handle, cl_uint reference_count) {
  layer_lock();
  const ContextState *context = find_context_state(handle);
  size_t object_count = context ? count_driver_objects(context->checker) : 0;
  layer_unlock();
  /* One more buffer shows whether this driver counts the references of a context's objects. */
  cl_mem buffer = object_count ? driver.clCreateBuffer(handle, 0, 1, nullptr, nullptr) : nullptr;
  if (!buffer) return 0;
  cl_uint new_count = 0;
  driver.clGetContextInfo(handle, CL_CONTEXT_REFERENCE_COUNT, sizeof new_count, &new_count, nullptr);
  driver.clReleaseMemObject(buffer);
  return new_count > reference_count && object_count < reference_count ? (cl_uint)object_count : 0;
}

void disown_contexts_after_fork(void) {
  FOR_EACH (ContextState, context, &contexts, link) {
    context->is_inherited = true;
    list_remove(&context->link);
  }
  discard_kernel_hazards();
}
