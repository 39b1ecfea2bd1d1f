#include "model/usages.h"

static inline void init_usage(ResourceUsage *usage, const Memory *memory, size_t start, const Extent *bytes,
                              UsageKind usage_kind, AccessMode access_mode, const AccessOrigin *origin) {
  bool by_host = usage_kind == USAGE_HOST_SIDE || usage_kind == USAGE_HOST || usage_kind == USAGE_CACHE_HOST_RANGE ||
                 usage_kind == USAGE_UNMAP_HOST_SIDE;
  usage->allocation = memory->allocation;
  usage->access.bytes = offset_extent(*bytes, memory->base + start);
  /* Only a memory object is mapped as a whole. SVM is mapped by region, and plain host memory has no mappings. */
  usage->access.scope = by_host                                                     ? (Range){}
                        : memory->kind == MEMORY_HOST || memory->kind == MEMORY_SVM ? usage->access.bytes.bounds
                                                                                    : memory_get_range(memory);
  usage->access.epoch = (Epoch){};
  usage->access.origin = *origin;
  usage->access.kernel_device = nullptr;
  /* A driver identifies a mapping by its address, so mappings with the same start count as one. */
  usage->access.mapping = memory->through ? memory->through->bytes.bounds.start + 1 : 0;
  usage->access.writes = access_mode != ACCESS_READ || usage_kind == USAGE_IN_PLACE;
  usage->kind = usage_kind;
  usage->access_mode = access_mode;
  usage->cached_range = memory->cached_range;
  usage->through = memory->through;
  usage->label = &memory->label;
}

ResourceUsage make_usage(const Memory *memory, Extent bytes, UsageKind usage_kind, AccessMode access_mode,
                         const AccessOrigin *origin) {
  ResourceUsage usage;
  init_usage(&usage, memory, 0, &bytes, usage_kind, access_mode, origin);
  return usage;
}

[[nodiscard]] static inline ResourceUsage *add_usage(const Call *call, ResourceUsageList *usages,
                                                     const MemoryRegion *memory_region, const Extent *bytes,
                                                     UsageKind usage_kind, AccessMode access_mode) {
  if (!VECTOR_RESERVE(*usages)) return nullptr;
  ResourceUsage *usage = &usages->items[usages->count++];
  init_usage(usage, memory_region->memory, memory_region->start, bytes, usage_kind, access_mode, &call->origin);
  return usage;
}

[[nodiscard]] static inline ResourceUsage *add_whole_region_usage(const Call *call, ResourceUsageList *usages,
                                                                  const MemoryRegion *memory_region,
                                                                  AccessMode access_mode) {
  return add_usage(call, usages, memory_region, &(Extent){.bounds.end = memory_region->size}, USAGE_DEVICE,
                   access_mode);
}

[[nodiscard]] static bool add_operand(const Call *call, ResourceUsageList *usages, const Operand *operand,
                                      UsageKind usage_kind, AccessMode access_mode) {
  return !operand->memory_region.memory || !call->bytes ||
         add_usage(call, usages, &operand->memory_region, &operand->bytes, usage_kind, access_mode);
}

[[nodiscard]] static bool list_transfer_usages(const Call *call, ResourceUsageList *usages) {
  const Operand *from = &call->from, *to = &call->to;
  if (call_is_in_place(call))
    return add_operand(call, usages, from->on_host ? to : from, USAGE_IN_PLACE,
                       from->on_host ? ACCESS_WRITE : ACCESS_READ);
  return add_operand(call, usages, from, from->on_host ? USAGE_HOST_SIDE : USAGE_DEVICE, ACCESS_READ) &&
         add_operand(call, usages, to, to->on_host ? USAGE_HOST_SIDE : USAGE_DEVICE, ACCESS_WRITE);
}

[[nodiscard]] static bool list_unmap_usages(const Call *call, ResourceUsageList *usages) {
  MappingState *mapping = call->mapping;
  MemoryRegion host = get_whole_region(&mapping->memory), target = get_whole_region(mapping->target);
  /* Adding the negated base subtracts it, by unsigned wraparound. */
  Extent mapped = offset_extent(mapping->range.bytes, 0 - mapping->target->base);
  Extent host_bytes = mapping->memory.allocation == mapping->target->allocation
                          ? offset_extent(mapping->range.bytes, 0 - mapping->memory.base)
                          : make_contiguous_extent(0, host.size);
  return add_usage(call, usages, &host, &host_bytes, USAGE_UNMAP_HOST_SIDE, ACCESS_WRITE) &&
         add_usage(call, usages, &target, &mapped, USAGE_UNMAP, mapping->range.writes ? ACCESS_WRITE : ACCESS_READ);
}

static AccessMode get_map_access_mode(cl_map_flags flags) {
  return flags == CL_MAP_READ                      ? ACCESS_READ
         : flags == CL_MAP_WRITE_INVALIDATE_REGION ? ACCESS_WRITE
                                                   : ACCESS_READ_WRITE;
}

[[nodiscard]] static bool add_kernel_argument(const Call *call, ResourceUsageList *usages, const Argument *argument) {
  Parameter *parameter = argument->parameter;
  KernelPointer *pointer = parameter ? &parameter->pointer : &call->kernel->stored_pointer;
  cl_mem_flags flags = argument->memory_region.memory->flags;
  bool is_read_only = pointer->write_analysis == WRITE_NEVER || get_flags_denying_kernel(flags, true);
  bool only_writes = get_flags_denying_kernel(flags, false) || (parameter && parameter->is_write_only);
  AccessMode access_mode = is_read_only ? ACCESS_READ : only_writes ? ACCESS_WRITE : ACCESS_READ_WRITE;
  ResourceUsage *usage = add_whole_region_usage(call, usages, &argument->memory_region, access_mode);
  if (!usage) return false;
  usage->access.kernel_device = call->queue->device;
  usage->access.origin.may_write = is_read_only ? nullptr : pointer;
  return true;
}

[[nodiscard]] static bool list_argument_usages(const Call *call, ResourceUsageList *usages) {
  AccessMode migration_mode = call->flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? ACCESS_WRITE : ACCESS_MIGRATE;
  bool succeeded = true;
  for (const Argument *argument = call->arguments; succeeded && argument < call->arguments + call->argument_count;
       argument++)
    succeeded = call->operation == OPERATION_LAUNCH
                    ? add_kernel_argument(call, usages, argument)
                    : add_whole_region_usage(call, usages, &argument->memory_region, migration_mode) != nullptr;
  return succeeded;
}

static bool is_empty_launch(const Call *call) { return call->range && count_work_items(call->range) == 0; }

bool call_list_usages(const Call *call, ResourceUsageList *usages) {
  usages->count = 0;
  switch (call->operation) {
  case OPERATION_TRANSFER:
    return list_transfer_usages(call, usages);
  case OPERATION_FILL:
    return add_operand(call, usages, &call->to, USAGE_DEVICE, ACCESS_WRITE);
  case OPERATION_MAP:
    return add_operand(call, usages, &call->to, USAGE_MAP, get_map_access_mode(call->flags));
  case OPERATION_UNMAP:
    return list_unmap_usages(call, usages);
  case OPERATION_MIGRATE:
  case OPERATION_LAUNCH:
    return is_empty_launch(call) || list_argument_usages(call, usages);
  case OPERATION_MARKER:
  case OPERATION_BARRIER:
    break;
  }
  return true;
}
