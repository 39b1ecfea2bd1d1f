#include "model/hazard_check.h"

static const HappensBeforeSet HOST_PREDECESSORS;

static Fence get_fence(const Call *call) {
  if (call->operation != OPERATION_MARKER && call->operation != OPERATION_BARRIER) return FENCE_NONE;
  return (!call->wait_count || call->waits_for_queue ? FENCE_AFTER_ALL : FENCE_NONE) |
         (call->operation == OPERATION_BARRIER ? FENCE_BEFORE_ALL : FENCE_NONE);
}

[[nodiscard]] static bool order_call(HappensBeforeSet *predecessors, const Call *call) {
  if (predecessors->queue) happens_before_set_free(predecessors);
  bool succeeded = happens_before_set_init(predecessors, &call->queue->order, get_fence(call));
  for (size_t i = 0; succeeded && i < call->wait_count; i++)
    succeeded = happens_before_set_add_wait(predecessors, call->waits[i]);
  return succeeded && happens_before_set_seal(predecessors);
}

static bool find_access_against_flags(const Argument *argument, HazardResult *result) {
  const Parameter *parameter = argument->parameter;
  const Memory *memory = argument->memory_region.memory;
  if (!parameter || !(parameter->is_read_only || parameter->is_write_only) ||
      !get_flags_denying_kernel(memory->flags, parameter->is_write_only))
    return false;
  *result = (HazardResult){.hazard = HAZARD_ACCESS_AGAINST_FLAGS,
                           .detail = parameter->is_write_only ? "although its flags let kernels only read it"
                                                              : "although its flags let kernels only write it",
                           .prior_access = {.location = memory->label.location},
                           .depends_on_bytes = true};
  return true;
}

static bool find_any_hazard(const HazardCheck *hazard_check, const Call *call, size_t index, HazardResult *result) {
  const ResourceUsage *usages = hazard_check->usages.items, *usage = &usages[index];
  if (usage->access.bytes.bounds.start == usage->access.bytes.bounds.end) return false;
  if (find_hazard(&hazard_check->predecessors, usage, result)) return true;
  for (size_t i = 0; usage->allocation->has_aliases && i < index; i++)
    if (find_hazard_between_usages(usage, &usages[i], result)) return true;
  return call->operation == OPERATION_LAUNCH && find_access_against_flags(&call->arguments[index], result);
}

bool detect_hazards(HazardCheck *hazard_check, const Call *call, ValidationError *error) {
  hazard_check->reports.count = 0;
  hazard_check->pending_probe = nullptr;
  if (!order_call(&hazard_check->predecessors, call) || !call_list_usages(call, &hazard_check->usages))
    return set_out_of_memory_error(error);
  for (size_t i = 0; i < hazard_check->usages.count && !hazard_check->pending_probe; i++) {
    HazardResult result;
    if (!find_any_hazard(hazard_check, call, i, &result)) continue;
    if (!VECTOR_RESERVE(hazard_check->reports)) return set_out_of_memory_error(error);
    HazardReport *report = &hazard_check->reports.items[hazard_check->reports.count++];
    report_init(report, &hazard_check->usages.items[i], &result);
    report->usage_index = i;
    if (result.hazard == HAZARD_ACCESS_AGAINST_FLAGS) report_set_parameter(report, call->arguments[i].parameter);
    hazard_check->pending_probe = report_get_pending_probe(report);
  }
  return true;
}

static void record_mapping(const HazardCheck *hazard_check, const Call *call) {
  if (call->operation == OPERATION_UNMAP) mapping_state_close(call->mapping);
  if (call->operation == OPERATION_MAP) {
    MappingState *mapping = call->mapping;
    mapping->target = call->to.memory_region.memory;
    mapping->access = call->flags;
    mapping->is_open = true;
    allocation_add_mapping(hazard_check->usages.items, &mapping->range);
  }
}

bool hazard_check_record(HazardCheck *hazard_check, const Call *call, bool is_complete, VectorTimestamp *timestamp) {
  *timestamp = happens_before_set_commit(&hazard_check->predecessors);
  if (is_complete) timestamp_mark_host_synchronized(timestamp);
  /* The epoch is rebuilt below, since copying one that was just stored stalls store forwarding. */
  Timeline *timeline = timestamp->epoch.timeline;
  bool succeeded = true;
  for (ResourceUsage *usage = hazard_check->usages.items;
       usage < hazard_check->usages.items + hazard_check->usages.count; usage++) {
    usage->access.epoch = (Epoch){timeline, timeline->last};
    succeeded &= allocation_record_usage(&hazard_check->predecessors, usage);
  }
  record_mapping(hazard_check, call);
  return succeeded;
}

bool hazard_check_record_order(HazardCheck *hazard_check, const Call *call, VectorTimestamp *timestamp) {
  if (!order_call(&hazard_check->predecessors, call) ||
      (call->operation == OPERATION_MAP && !call_list_usages(call, &hazard_check->usages)))
    return false;
  *timestamp = happens_before_set_commit(&hazard_check->predecessors);
  if (call->operation == OPERATION_MAP) hazard_check->usages.items->access.epoch = timestamp->epoch;
  record_mapping(hazard_check, call);
  hazard_check->usages.count = 0;
  return true;
}

void hazard_check_roll_back(HazardCheck *hazard_check, const Call *call) {
  for (size_t i = 0; i < hazard_check->usages.count; i++) allocation_roll_back_usage(&hazard_check->usages.items[i]);
  if (call->operation == OPERATION_MAP) mapping_state_close(call->mapping);
}

void hazard_check_free(HazardCheck *hazard_check) {
  hazard_check_reset(hazard_check);
  free(hazard_check->usages.items);
  free(hazard_check->reports.items);
  *hazard_check = (HazardCheck){};
}

bool detect_host_hazard(const ResourceUsage *usage, HazardReport *report) {
  HazardResult result;
  if (!find_hazard(&HOST_PREDECESSORS, usage, &result)) return false;
  report_init(report, usage, &result);
  return true;
}

bool record_host_usage(const ResourceUsage *usage) { return allocation_record_usage(&HOST_PREDECESSORS, usage); }
