#include "layer/tools/profile/actions.h"

#include "layer/objects/memories.h"
#include "layer/tool.h"
#include "transfer/registration.h"

HostKind get_host_kind(cl_mem_flags flags, HostKind default_value) {
  if (flags & CL_MEM_USE_HOST_PTR) return HOST_USE_HOST_PTR;
  return flags & (CL_MEM_ALLOC_HOST_PTR | NV_FLAGS) ? HOST_PINNED : default_value;
}

static HostKind get_mapped_host_kind(const Memory *target) {
  return target->kind == MEMORY_SVM ? HOST_SVM : get_host_kind(target->root->flags, HOST_MAPPED);
}

static HostKind get_operand_host_kind(const Operand *operand, const Device *device) {
  const Memory *memory = operand->memory_region.memory;
  if (memory->kind == MEMORY_MAPPING) return get_mapped_host_kind(CONTAINER_OF(memory, MappingState, memory)->target);
  if (memory != &process_memory) return HOST_SVM;
  if (!is_registration_effective(device)) return HOST_PAGEABLE;
  layer_lock();
  bool is_registered = is_operand_registered(operand, device);
  layer_unlock();
  return is_registered ? HOST_USE_HOST_PTR : HOST_PAGEABLE;
}

static void describe_transfer(const Call *call, CallSiteKey *key) {
  bool writes = call->from.on_host;
  key->action = writes == call->to.on_host ? ACTION_COPY : writes ? ACTION_WRITE : ACTION_READ;
  if (writes || call->to.on_host) key->host = get_operand_host_kind(writes ? &call->from : &call->to, key->device);
}

/* A map that discards the contents and the unmap of a read map have no bytes to move. */
void describe_call(const Call *call, CallSiteKey *key) {
  *key = (CallSiteKey){.location = call->origin.location,
                       .name = call->origin.operation_name,
                       .device = call->queue->device,
                       .action = ACTION_OTHER,
                       .size = call->bytes};
  switch (call->operation) {
  case OPERATION_TRANSFER:
    describe_transfer(call, key);
    break;
  case OPERATION_FILL:
    key->action = ACTION_FILL;
    break;
  case OPERATION_MAP:
    key->action = call->flags == CL_MAP_WRITE ? ACTION_WRITE_MAP : ACTION_MAP;
    key->host = get_mapped_host_kind(call->to.memory_region.memory);
    if (call->flags & CL_MAP_WRITE_INVALIDATE_REGION) key->size = 0;
    break;
  case OPERATION_UNMAP:
    key->action = ACTION_UNMAP;
    key->host = get_mapped_host_kind(call->mapping->target);
    if (call->mapping->access == CL_MAP_READ) key->size = 0;
    break;
  case OPERATION_MIGRATE:
    key->action = ACTION_MIGRATE;
    break;
  case OPERATION_LAUNCH:
    key->action = ACTION_LAUNCH;
    break;
  default:
    break;
  }
}
