#include "layer/tools/host_access/monitor.h"
#include "layer/support/environment.h"

#include <dlfcn.h>

#include "layer/tools/host_access/guards.h"
#include "layer/tools/host_access/pending_commands.h"
#include "layer/tools/host_access/snapshots.h"
#include "layer/tools/host_access/transfers.h"
#include "layer/tools/host_access/traps.h"

static bool is_enabled;

static void remove_all_guards(void) {
  transfers_remove_within(FULL_RANGE);
  guards_remove_conflicting(FULL_RANGE, true);
  snapshots_discard_all();
}

void monitor_stop(const char *reason) {
  if (!is_enabled) return;
  is_enabled = false;
  record_unchecked(reason);
  remove_all_guards();
}

bool monitor_is_enabled(void) {
  if (is_enabled && is_order_unknown())
    monitor_stop("The host's own loads and stores, once the order of commands could no longer be followed.");
  return is_enabled;
}

bool monitor_prepare_guard(void) {
  if (!monitor_is_enabled()) return false;
  if (traps_prepare()) return true;
  record_unchecked("The host's own loads and stores, where SIGSEGV could not be handled. "
                   "Do not block that signal on the threads that enqueue.");
  return false;
}

static void stop_at_exit(void) {
  layer_lock();
  transfers_report_at_exit();
  snapshots_report_at_exit();
  is_enabled = false;
  remove_all_guards();
  layer_unlock();
}

void monitor_reset_after_fork(void) {
  if (has_guards())
    record_unchecked("A forked child's accesses to the mappings and arrays of its parent's pending commands. "
                     "Unmap and wait before the fork.");
  remove_all_guards();
  discard_pending_commands();
  traps_reset_after_fork();
}

/* These runtimes handle faults themselves, and end the process at one that they do not know. */
static bool has_own_fault_handling(void) {
  static const char *const LIBRARIES[] = {"libjvm.so", "libcoreclr.so"};
  for (size_t i = 0; i < COUNT_OF(LIBRARIES); i++) {
    void *library = dlopen(LIBRARIES[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    dlclose(library);
    return true;
  }
  return false;
}

/* Memcheck would blame the program when the layer compares bytes that are not yet initialized. */
static bool is_under_memcheck(void) {
  const char *libraries = getenv("LD_PRELOAD");
  return libraries && strstr(libraries, "vgpreload_memcheck");
}

bool monitor_start(void) {
  if (is_environment_flag_set("CLBUF_NO_GUARD"))
    record_unchecked("The host's own loads and stores, since guards were turned off.");
  else if (has_own_fault_handling())
    record_unchecked(
        "The host's own loads and stores, since guards cannot work in a Java or .NET runtime and were turned off.");
  else if (is_under_memcheck())
    record_unchecked("The host's own loads and stores, since guards would cause false reports from Memcheck.");
  else is_enabled = true;
  if (is_enabled) atexit(stop_at_exit);
  return is_enabled;
}
