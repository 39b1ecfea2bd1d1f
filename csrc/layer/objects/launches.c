#include "layer/objects/launches.h"

static LaunchRecord *recent_launches[MAX_RECENT_LAUNCHES];
static size_t next_index;

static void destroy_launch(RefCounted *counted) {
  LaunchRecord *launch = (LaunchRecord *)counted;
  for (size_t i = 0; i < launch->access_count; i++) ref_counted_unref(&launch->accesses[i].root->ref_counted);
  if (launch->epoch.timeline) {
    launch->epoch.timeline->log_references--;
    timeline_unref(launch->epoch.timeline);
  }
  free(launch);
}

static void init_access(KernelAccess *access, LaunchRecord *launch, const Argument *argument) {
  const Parameter *parameter = argument->parameter;
  const Memory *memory = argument->memory_region.memory;
  *access = (KernelAccess){
      .launch = launch,
      .root = get_memory_record(memory->root),
      .bytes = memory_get_range(memory),
      .parameter_index = parameter ? (size_t)(parameter - parameter->signature->parameters) : SIZE_MAX,
      .may_write = !(parameter && parameter->pointer.write_analysis == WRITE_NEVER) &&
                   !get_flags_denying_kernel(memory->flags, true),
  };
  access->root->ref_counted.references++;
  access->root->possible_writer_count += access->may_write;
}

LaunchRecord *launch_record_add(const Call *call) {
  LaunchRecord *launch = malloc(sizeof *launch + call->argument_count * sizeof *launch->accesses);
  if (!launch) return nullptr;
  *launch = (LaunchRecord){{2, destroy_launch}, call->origin, .access_count = call->argument_count};
  for (size_t i = 0; i < call->argument_count; i++) init_access(&launch->accesses[i], launch, &call->arguments[i]);
  LaunchRecord **slot = &recent_launches[next_index++ % MAX_RECENT_LAUNCHES];
  if (*slot) ref_counted_unref(&(*slot)->ref_counted);
  return *slot = launch;
}

void launch_record_set_epoch(LaunchRecord *launch, Epoch epoch) {
  launch->epoch = epoch;
  /* Like the tracker's logs, this reference does not let the program wait for the command. */
  timeline_ref(epoch.timeline)->log_references++;
}

void launch_record_finalize(LaunchRecord *launch, const CheckedLaunch *checked) {
  launch->is_final = true;
  for (KernelAccess *access = launch->accesses; checked && access < launch->accesses + launch->access_count; access++) {
    if (access->parameter_index != SIZE_MAX) access->observed = get_observed_access(checked, access->parameter_index);
    if (!access->observed.is_known || !access->may_write) continue;
    if (access->observed.has_written) access->root->has_observed_write = true;
    else access->root->possible_writer_count--;
    access->root->has_observed_launch = true;
  }
}

LaunchRecord *get_recent_launch(size_t age) {
  return age < MAX_RECENT_LAUNCHES ? recent_launches[(next_index - 1 - age) % MAX_RECENT_LAUNCHES] : nullptr;
}
