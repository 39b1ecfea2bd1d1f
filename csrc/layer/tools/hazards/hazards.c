/* Reports violations of the specification's rules, and the conflicts between accesses that the tracker detects. */
#include "instrumentation/write_analysis.h"
#include "layer/objects/deferred_hazards.h"
#include "layer/objects/kernel_hazards.h"
#include "layer/support/helper_thread.h"
#include "layer/tools/hazards/blocking_writes.h"

typedef struct {
  const KernelPointer *pointer;
  cl_context context;
  WriteAnalysis result;
} WriteQuery;

static void run_write_query(void *argument) {
  WriteQuery *query = argument;
  query->result = query_write_analysis(query->pointer, query->context);
}

/* A hazard may depend on whether a kernel writes through a parameter, which takes the analyzer to determine. */
static void run_pending_probe(Command *command, bool *must_repeat) {
  KernelPointer *pointer = command->storage->hazard_check.pending_probe;
  if (!pointer) return;
  hazard_check_reset(&command->storage->hazard_check);
  ProgramState *program = (ProgramState *)pointer->owner;
  program->ref_counted.references++;
  layer_unlock();
  WriteQuery query = {pointer, command->call.queue->context == program->context ? program->context : nullptr,
                      WRITE_POSSIBLE};
  /* It may build a program, which needs a large stack, and which a callback must not wait for. */
  if (!this_thread.is_in_callback) (void)run_on_helper_thread(run_write_query, &query);
  layer_lock();
  pointer->write_analysis = query.result;
  ref_counted_unref(&program->ref_counted);
  *must_repeat = true;
}

/* A hazard that needs a kernel's write may hide another, which its read alone would cause. */
static void detect_read_hazards(HazardCheck *hazard_check) {
  for (size_t i = 0, count = hazard_check->reports.count; i < count; i++) {
    const HazardReport *report = &hazard_check->reports.items[i];
    size_t usage_index = report->usage_index;
    ResourceUsage usage = hazard_check->usages.items[usage_index];
    if (!report->result.may_write || report->result.is_prior_kernel) continue;
    usage.access_mode = ACCESS_READ;
    usage.access.writes = false;
    usage.access.origin.may_write = nullptr;
    HazardResult result;
    if (!find_hazard(&hazard_check->predecessors, &usage, &result) || !VECTOR_RESERVE(hazard_check->reports)) continue;
    HazardReport *added = &hazard_check->reports.items[hazard_check->reports.count++];
    report_init(added, &usage, &result);
    added->assumes_no_write = true;
    added->usage_index = usage_index;
  }
}

static void refine_hazards(Command *command, bool *must_repeat) {
  run_pending_probe(command, must_repeat);
  if (!*must_repeat && command->launch) detect_read_hazards(&command->storage->hazard_check);
}

static void report_command_hazard(const Command *command, const HazardReport *report) {
  const HazardCheck *hazard_check = &command->storage->hazard_check;
  KernelAccess *own = command->launch ? &command->launch->accesses[report->usage_index] : nullptr;
  /* A user event can still order the commands, which no observation of their kernels shows. */
  bool may_be_blocked = any_user_event_is_unset() && report->result.hazard != HAZARD_ACCESS_AGAINST_FLAGS;
  if (!may_be_blocked &&
      defer_kernel_hazard(report, &hazard_check->usages.items[report->usage_index], &hazard_check->predecessors, own))
    return;
  if (!report->assumes_no_write) report_or_defer_hazard(report, &command->timestamp);
}

static void report_command_hazards(Command *command) {
  const HazardCheck *hazard_check = &command->storage->hazard_check;
  if (any_user_event_is_unset()) {
    record_blocked_command(&command->timestamp);
    if (command->call.operation == OPERATION_UNMAP)
      record_mapping_end(&command->call.mapping->range, command->timestamp.epoch);
  }
  for (size_t i = 0; i < hazard_check->reports.count && !command->is_ambiguous; i++)
    report_command_hazard(command, &hazard_check->reports.items[i]);
  check_blocking_writes(command);
}

static void begin_user_event_change(Request *) {
  layer_lock();
  discard_ordered_hazards();
  layer_unlock();
}

static void end_user_event_change(Request *request) {
  layer_lock();
  report_unblocked_hazards(GET_ARGUMENTS(request, clSetUserEventStatus)->execution_status < 0);
  layer_unlock();
}

static void check_host_pointer(MemoryCreation *creation) {
  if (creation->has_host_finding) return;
  bool is_cached = creation->flags & CL_MEM_USE_HOST_PTR;
  MemoryRegion region = find_memory_region(creation->host, creation->host_size);
  ResourceUsage usage = make_usage(
      region.memory, make_contiguous_extent(region.start, min_size(creation->host_size, region.size)),
      is_cached ? USAGE_CACHE_HOST_RANGE : USAGE_HOST,
      is_cached && !get_flags_denying_kernel(creation->flags, true) ? ACCESS_WRITE : ACCESS_READ, &creation->origin);
  HazardReport report;
  if (!detect_host_hazard(&usage, &report)) return;
  /* The host's access is complete before a blocked command can start. */
  if (report.result.hazard != HAZARD_TRANSFER_PENDING || !is_command_blocked(report.result.prior_epoch))
    report_or_defer_host_hazard(&report, &usage);
}

Tool hazards_tool = {
    .name = "hazards",
    .command_name = "check",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_ACCESSES | NEEDS_CONSERVATIVE_UNMAPS,
    .before_call = begin_user_event_change,
    .after_call = end_user_event_change,
    .observed_functions = FUNCTION_LIST(FUNCTION_clSetUserEventStatus),
    .hooks =
        {
            .hazards_detected = refine_hazards,
            .command_recorded = report_command_hazards,
            .host_pointer_passed = check_host_pointer,
            .host_synchronized = record_awaited_commands,
            .rule_violated = report_rule_violation,
            .driver_rejected = report_driver_error,
        },
};
