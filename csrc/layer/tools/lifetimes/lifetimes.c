/* Reports the use of objects and memory outside their lifetimes, and counts the objects that leak. */
#include "layer/objects/released_handles.h"
#include "layer/tools/lifetimes/checks.h"

extern Tool lifetimes_tool;

static bool start_tool(void) {
  open_object_counts();
  find_address_sanitizer();
  return true;
}

static void record_creation(ObjectRecord *object) {
  layer_lock();
  remove_released_handle(object->handle);
  count_created_object(object, lifetimes_tool.slot);
  layer_unlock();
}

static void record_destruction(ObjectRecord *object) {
  /* An event with a callback is destroyed after that callback, possibly on a thread of the driver. */
  SourceLocation location = this_thread.request ? get_call_location() : (SourceLocation){};
  layer_lock();
  count_destroyed_object(object, lifetimes_tool.slot);
  if (!object->is_adopted && !object->was_queried) add_released_handle(object, location);
  layer_unlock();
}

static void check_command(Command *command) {
  check_kernel_arguments(command);
  check_initialization(command);
}

Tool lifetimes_tool = {
    .name = "lifetimes",
    .command_name = "check",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_ACCESSES,
    .start = start_tool,
    .before_call = check_request_handles,
    .after_call = record_returned_handles,
    .hooks =
        {
            .object_created = record_creation,
            .object_destroyed = record_destruction,
            .command_validated = check_transfer_array,
            .command_recorded = check_command,
            .command_finished = check_launch_initialization,
            .host_pointer_passed = check_creation_array,
            .creation_finished = track_new_memory,
            .memory_ended = untrack_memory,
            .untracked_access = record_untracked_access,
            .after_fork = reset_object_counts,
        },
};
