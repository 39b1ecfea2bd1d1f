#include "layer/tools/record/usages.h"

#include "layer/tools/record/contents.h"
#include "layer/tools/record/host.h"
#include "layer/tools/record/mappings.h"

static bool is_fine_grained(const Memory *memory) { return memory->allocation->sharing == SHARING_FINE; }
static bool is_writable(const MappingState *mapping) { return mapping->access != CL_MAP_READ; }

/* Bytes that nothing has written have arbitrary contents, so a replay does not check them. */
static bool is_defined(const Memory *memory, Range range) {
  return is_on_host(memory) || range_contains(contents_get_range(memory->allocation), range);
}

/* One traversal of a call's usages. It captures them if `command` is nullptr, and begins them otherwise. */
typedef struct {
  const Call *call;
  const Epoch *command;
} UsageVisitor;

static void visit_usage(const UsageVisitor *visitor, HostUsage usage, bool needs_old_bytes) {
  SourceLocation location = visitor->call->origin.location;
  if (!visitor->command && needs_old_bytes) host_capture(&usage, visitor->call->operation == OPERATION_UNMAP, location);
  /* The calling thread cannot change the source of a blocking call before it returns. */
  if (visitor->command && !(visitor->call->blocking && usage.outcome == OUTCOME_COMPARE))
    host_begin_usage(&usage, *visitor->command, location);
}

static HostUsage make_mapping_usage(const MappingRecord *mapping, Outcome outcome) {
  return (HostUsage){get_addresses(mapping), outcome, mapping, .is_image = mapping->state.target->image != nullptr};
}

/* A command on memory that is mapped is an error, and a driver that shares memory with the host then uses the mapping.
 * `bytes` count from the start of the allocation. */
static void visit_on_device(const UsageVisitor *visitor, const Memory *memory, Extent bytes, bool writes) {
  if (is_on_host(memory)) {
    Outcome outcome = !writes ? OUTCOME_COMPARE : is_fine_grained(memory) ? OUTCOME_CHECK : OUTCOME_ADOPT;
    visit_usage(visitor,
                (HostUsage){.bytes = offset_extent(bytes, (uintptr_t)memory->host - memory->base), .outcome = outcome},
                true);
  }
  const MappingRecord *mapping;
  for (size_t i = 0; !is_fine_grained(memory) && (mapping = get_open_mapping(i)); i++) {
    const MappingState *state = &mapping->state;
    if (state->target->allocation != memory->allocation || !extents_overlap(&state->range.bytes, &bytes)) continue;
    visit_usage(visitor, make_mapping_usage(mapping, writes ? OUTCOME_CHECK : OUTCOME_COMPARE), true);
    if (is_writable(state)) contents_add(memory->allocation, state->range.bytes.bounds, visitor->command);
  }
}

static void visit_operand(const UsageVisitor *visitor, const Operand *operand, bool writes, bool has_defined_bytes) {
  const Memory *memory = operand->memory_region.memory;
  if (operand->on_host) {
    Outcome outcome = !writes ? OUTCOME_COMPARE : has_defined_bytes ? OUTCOME_CHECK : OUTCOME_FORGET;
    Extent bytes = offset_extent(operand->bytes, (uintptr_t)memory->host + operand->memory_region.start);
    return visit_usage(visitor,
                       (HostUsage){.bytes = bytes, .outcome = outcome, .may_include_gaps = memory->kind == MEMORY_HOST},
                       !writes);
  }
  visit_on_device(visitor, memory, operand_get_allocation_extent(operand), writes);
  if (visitor->command && writes && has_defined_bytes)
    contents_add(memory->allocation, operand_get_allocation_extent(operand).bounds, visitor->command);
}

static void visit_argument(const UsageVisitor *visitor, const Argument *argument) {
  const Memory *memory = argument->memory_region.memory;
  bool writes = visitor->call->operation == OPERATION_MIGRATE
                    ? is_on_host(memory) && !is_fine_grained(memory)
                    : !(argument->parameter && argument->parameter->is_read_only) &&
                          !get_flags_denying_kernel(memory->flags, true);
  visit_on_device(visitor, memory, (Extent){.bounds = memory_get_range(memory)}, writes);
  if (visitor->command && writes) contents_add(memory->allocation, memory_get_range(memory), visitor->command);
}

static void visit_map(const UsageVisitor *visitor) {
  const Call *call = visitor->call;
  const MappingRecord *mapping = (const MappingRecord *)call->mapping;
  const Memory *memory = call->to.memory_region.memory;
  Extent bytes = operand_get_allocation_extent(&call->to);
  if (!visitor->command) {
    if (is_on_host(memory))
      visit_usage(visitor, (HostUsage){.bytes = offset_extent(bytes, (uintptr_t)memory->host - memory->base)}, true);
    return;
  }
  /* What a program writes may happen to equal what was there, so undefined bytes cannot serve to find its changes. */
  bool is_checked = (call->flags & CL_MAP_READ) && is_defined(memory, bytes.bounds);
  HostUsage usage = make_mapping_usage(mapping, is_checked                   ? OUTCOME_CHECK
                                                : is_writable(call->mapping) ? OUTCOME_FORGET
                                                                             : OUTCOME_ADOPT);
  bool fetches = !call->queue->device->unified && call->flags != CL_MAP_WRITE_INVALIDATE_REGION &&
                 ranges_overlap(contents_get_range(memory->allocation), bytes.bounds);
  usage.is_stable = is_writable(call->mapping) && !fetches && !contents_may_change(memory->allocation);
  if (!call->blocking) host_adopt(&usage.bytes, call->origin.location);
  visit_usage(visitor, usage, false);
  mappings_open(mapping);
}

static void visit_unmap(const UsageVisitor *visitor) {
  const MappingRecord *mapping = (const MappingRecord *)visitor->call->mapping;
  if (!visitor->command) return visit_usage(visitor, make_mapping_usage(mapping, OUTCOME_COMPARE), true);
  if (is_writable(&mapping->state))
    contents_add(mapping->state.target->allocation, mapping->state.range.bytes.bounds, visitor->command);
  mappings_close(mapping);
}

static void visit_call(const UsageVisitor *visitor) {
  const Call *call = visitor->call;
  if (call->operation == OPERATION_MAP) visit_map(visitor);
  if (call->operation == OPERATION_UNMAP) visit_unmap(visitor);
  if (call->operation == OPERATION_FILL) visit_operand(visitor, &call->to, true, true);
  if (call->operation == OPERATION_TRANSFER) {
    const Operand *from = &call->from;
    visit_operand(visitor, from, false, true);
    visit_operand(visitor, &call->to, true,
                  from->on_host || is_defined(from->memory_region.memory, operand_get_allocation_extent(from).bounds));
  }
  for (size_t i = 0; i < call->argument_count; i++) visit_argument(visitor, &call->arguments[i]);
}

void capture_for_call(const Call *call) { visit_call(&(UsageVisitor){call, nullptr}); }
void begin_call_usages(const Call *call, Epoch command) { visit_call(&(UsageVisitor){call, &command}); }
