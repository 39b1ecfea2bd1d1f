/* Reports reads of bytes that nothing has written, except those of checked kernels, which report their own. */
#include "instrumentation/initialization.h"

#include "layer/objects/launches.h"
#include "layer/tools/lifetimes/checks.h"

static bool has_unknown_kernel;

/* The host's stores into fine-grained SVM are not seen, nor is a buffer's write into the SVM under it. */
void track_new_memory(MemoryCreation *creation, MemoryRecord *record) {
  if (!record || record->memory->root != record->memory) return;
  if (record->parent) end_initialization_tracking(record->parent->memory);
  if (!creation->host && record->memory->allocation->sharing <= SHARING_COARSE) track_initialization(record->memory);
}

void untrack_memory(MemoryRecord *record) {
  if (record->memory->root == record->memory) end_initialization_tracking(record->memory);
}

static void end_argument_tracking(const Command *command) {
  for (size_t i = 0; i < command->storage->arguments.count; i++)
    end_initialization_tracking(command->storage->arguments.items[i].memory_region.memory);
}

static void mark_opaque_writes(const Command *command) {
  if (command->call.to.memory_region.memory) end_initialization_tracking(command->call.to.memory_region.memory);
  end_argument_tracking(command);
  Function function = this_thread.request->function;
  if (!command->call.kernel && (function == FUNCTION_clEnqueueNDRangeKernel || function == FUNCTION_clEnqueueTask))
    has_unknown_kernel = true;
}

/* A command that a user event blocks may run after a write that is enqueued later. */
static bool may_follow_unknown_writes(const Command *command) {
  return has_unknown_kernel || is_order_unknown() || timestamp_find_pending_user_event(&command->timestamp);
}

static const Memory *get_usage_memory(const ResourceUsage *usage) { return CONTAINER_OF(usage->label, Memory, label); }

static void report_read(const ResourceUsage *usage, InitializationStatus status) {
  report_access_hazard(HAZARD_UNINITIALIZED_READ, false, usage->access.origin, "reads", usage->label,
                       status == INITIALIZATION_NONE ? "although nothing has written it"
                                                     : "although nothing has written some of these bytes",
                       (AccessOrigin){.location = usage->label->location});
}

static void check_readback(const Command *command, const ResourceUsage *usage) {
  const Memory *memory = get_usage_memory(usage);
  InitializationStatus status = get_initialization_status(memory, &usage->access.bytes);
  /* Programs map a new CL_MEM_ALLOC_HOST_PTR buffer only to obtain pinned memory. */
  if (status == INITIALIZATION_NONE && usage->kind == USAGE_MAP && (memory->root->flags & CL_MEM_ALLOC_HOST_PTR))
    return;
  if (status == INITIALIZATION_DEPENDS_ON_KERNELS)
    defer_readback_check(memory, &usage->access.bytes, &usage->access.origin, command->timestamp.epoch);
  else if (status != INITIALIZATION_COMPLETE) report_read(usage, status);
}

void check_initialization(Command *command) {
  if (command->is_opaque) return mark_opaque_writes(command);
  const ResourceUsageList *usages = &command->storage->hazard_check.usages;
  bool is_launch = command->call.operation == OPERATION_LAUNCH;
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++) {
    if (is_wholly_initialized(get_usage_memory(usage))) continue;
    if (is_launch && may_follow_unknown_writes(command)) return end_argument_tracking(command);
    if (is_launch) command->needs_finish = true;
    else if (usage->access_mode == ACCESS_READ && (usage->kind == USAGE_MAP || command->call.to.on_host) &&
             !may_follow_unknown_writes(command))
      check_readback(command, usage);
  }
  if (!is_launch) mark_usages_written(usages);
}

/* Whether a launch is checked is known only once it is enqueued. Accesses to images are never checked. */
void check_launch_initialization(Command *command) {
  if (!command->call.kernel || !command->is_recorded || command->is_opaque || command->status != CL_SUCCESS) return;
  const ResourceUsageList *usages = &command->storage->hazard_check.usages;
  bool is_checked = command->launch && command->launch->is_checked;
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++) {
    const Memory *memory = get_usage_memory(usage);
    if ((!is_checked || memory->image) && usage->access_mode == ACCESS_READ && !is_wholly_initialized(memory) &&
        get_initialization_status(memory, &usage->access.bytes) == INITIALIZATION_NONE)
      report_read(usage, INITIALIZATION_NONE);
  }
  if (!is_checked && usages->count) mark_arguments_written(&command->call);
}
