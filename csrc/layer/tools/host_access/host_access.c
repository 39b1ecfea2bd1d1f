/* Reports the host's own loads and stores that conflict with commands. This file connects the tool to the layer. */
#include "layer/tools/host_access/host_access.h"

#include "layer/tools/host_access/commands.h"
#include "layer/tools/host_access/guards.h"
#include "layer/tools/host_access/monitor.h"
#include "layer/tools/host_access/redirection.h"
#include "layer/tools/host_access/snapshots.h"
#include "layer/tools/host_access/transfers.h"

/* The driver reads the memory of a new buffer, and with CL_MEM_USE_HOST_PTR may write it at any time. */
static void unguard_host_pointer(MemoryCreation *creation) {
  Range addresses = {(uintptr_t)creation->host, (uintptr_t)creation->host + creation->host_size};
  if (is_invalid_bounce_address(addresses.start)) {
    report_bounce_access(addresses.start, creation->origin, "takes");
    creation->has_host_finding = true;
  }
  bool may_write = creation->flags & CL_MEM_USE_HOST_PTR;
  transfers_end_conflicting(&(Extent){.bounds = addresses}, may_write, creation->origin.location);
  guards_remove_conflicting(addresses, may_write);
}

static void add_memory(MemoryCreation *, MemoryRecord *record) {
  if (record && record->memory->allocation == process_memory.allocation && record->memory->root == record->memory &&
      monitor_is_enabled())
    snapshot_begin(record);
}

static void remove_memory(MemoryRecord *record) {
  snapshot_end(record);
  FOR_EACH (MappingRecord, mapping, &record->mappings, link) {
    BounceBuffer *bounce_buffer = get_bounce_buffer(mapping);
    if (!bounce_buffer || !mapping->state.is_open) continue;
    Range pages = bounce_buffer_get_pages(bounce_buffer);
    transfers_remove_within(pages);
    cancel_pending_copies(&(Extent){.bounds = pages});
    bounce_buffer_abandon(bounce_buffer);
  }
}

static void deliver_synchronized(const Synchronization *synchronization) {
  if (monitor_is_enabled()) transfers_end_synchronized(synchronization->location);
  retire_pending_commands(synchronization);
  snapshots_synchronize(synchronization->location);
}

static QueueCall *get_finish_call(Request *request) {
  static_assert(sizeof(QueueCall) <= sizeof *request->tool_states);
  return request->function == FUNCTION_clFinish ? (QueueCall *)request->tool_states[host_access_tool.slot] : nullptr;
}

static void begin_call(Request *request) {
  QueueCall *finish = get_finish_call(request);
  if (!finish) return;
  layer_lock();
  queue_call_begin(finish, GET_ARGUMENTS(request, clFinish)->command_queue, true);
  layer_unlock();
}

static void end_call(Request *request) {
  QueueCall *finish = get_finish_call(request);
  if (finish) {
    layer_lock();
    queue_call_end(finish);
    layer_unlock();
  }
  release_retired_events();
}

static void reset_after_fork(void) {
  discard_queue_calls();
  monitor_reset_after_fork();
}

static void stop_for_untracked_access(UntrackedAccess reason) {
  static const char *const DESCRIPTIONS[] = {
      [UNTRACKED_SYSTEM_SVM] =
          "The host's own loads and stores, since with system SVM the device may touch any memory.",
      [UNTRACKED_SVM_ATOMICS] =
          "The host's own loads and stores, since with SVM atomics a kernel may be waiting for the host.",
      [UNTRACKED_NATIVE_KERNEL] = "The host's own loads and stores, from the first native kernel on.",
      [UNTRACKED_EXTENSION] = "The host's own loads and stores, from the first call of an extension's command on.",
  };
  monitor_stop(DESCRIPTIONS[reason]);
}

Tool host_access_tool = {
    .name = "host_access",
    .command_name = "check",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_ACCESSES | NEEDS_CONSERVATIVE_UNMAPS,
    .command_state_size = sizeof(CommandState),
    .start = monitor_start,
    .before_call = begin_call,
    .after_call = end_call,
    .observed_functions = FUNCTION_LIST(FUNCTION_clFinish, FUNCTION_clWaitForEvents, FUNCTION_clReleaseMemObject,
                                        FUNCTION_clReleaseCommandQueue, FUNCTION_clReleaseContext),
    .overrides = &REDIRECTION_OVERRIDES,
    .hooks =
        {
            .command_validated = prepare_host_memory,
            .command_recorded = track_recorded_command,
            .before_command = redirect_driver_call,
            .after_command = restore_driver_call,
            .command_finished = guard_host_memory,
            .mapping_opened = guard_mapping,
            .host_pointer_passed = unguard_host_pointer,
            .creation_finished = add_memory,
            .memory_ended = remove_memory,
            .host_synchronized = deliver_synchronized,
            .untracked_access = stop_for_untracked_access,
            .after_fork = reset_after_fork,
        },
};
