#include "model/memory.h"

void memory_init(Memory *memory, MemoryKind kind, const void *context, AllocationState *allocation, size_t size,
                 Label label) {
  *memory = (Memory){
      .kind = kind, .context = context, .root = memory, .allocation = allocation, .size = size, .label = label};
}

void memory_attach_host_range(Memory *buffer, CachedHostRange *cached_range, const Memory *host, size_t start) {
  buffer->allocation = host->allocation;
  buffer->base = host->base + start;
  buffer->host = (char *)((uintptr_t)host->host + start);
  buffer->cached_range = cached_range;
  allocation_add_cached_range(buffer->allocation, cached_range, memory_get_range(buffer),
                              (AccessOrigin){buffer->label.kind, buffer->label.location, nullptr});
}

void memory_init_child(Memory *child, Memory *parent, cl_buffer_region range, cl_mem_flags flags, Label label) {
  *child = *parent;
  child->base += range.origin;
  child->size = range.size;
  child->origin += range.origin;
  child->host = parent->host ? parent->host + range.origin : nullptr;
  child->flags = inherit_flags(flags, parent->flags);
  child->image = nullptr;
  child->initialization = nullptr;
  child->label = label;
  child->allocation->has_aliases = true;
}

void svm_state_init(SvmState *svm, const void *context, char *data, size_t size, cl_svm_mem_flags flags,
                    SourceLocation location) {
  Sharing sharing = flags & CL_MEM_SVM_ATOMICS             ? SHARING_ATOMIC
                    : flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? SHARING_FINE
                                                           : SHARING_COARSE;
  svm->cached_range = (CachedHostRange){.creation = {"coarse-grained SVM", location, nullptr}};
  svm->allocation = (AllocationState){.sharing = sharing,
                                      .svm_cached_range = sharing == SHARING_COARSE ? &svm->cached_range : nullptr};
  memory_init(&svm->memory, MEMORY_SVM, context, &svm->allocation, size, (Label){"SVM", nullptr, location});
  svm->memory.host = data;
  svm->memory.flags = flags;
}

void mapping_state_set_pointer(MappingState *mapping, char *pointer, size_t size) {
  const Memory *target = mapping->target;
  bool has_own_allocation = target->image && !target->host;
  memory_init(&mapping->memory, MEMORY_MAPPING, target->context,
              has_own_allocation ? &mapping->own_allocation : target->allocation, size,
              (Label){"mapping", nullptr, mapping->range.location});
  mapping->memory.base = has_own_allocation ? 0 : mapping->range.bytes.bounds.start;
  mapping->memory.host = pointer;
  mapping->memory.through = &mapping->range;
}

void mapping_state_close(MappingState *mapping) {
  if (!mapping->is_open) return;
  mapping->is_open = false;
  allocation_remove_mapping(mapping->target->allocation, &mapping->range);
  if (mapping->target->image) allocation_state_free(&mapping->own_allocation);
}

bool check_same_context(const void *context, const void *other, const Label *label, ValidationError *error) {
  if (context == other) return true;
  return set_validation_error(error, CL_INVALID_CONTEXT,
                              FORMAT("%s belongs to another context", format_label(label).text),
                              "create both objects in the same context");
}

bool check_svm_on_device(const Memory *svm, const Device *device, ValidationError *error) {
  if (device->svm) return true;
  return set_validation_error(
      error, CL_INVALID_OPERATION,
      FORMAT("the queue's device, %s, has no SVM and cannot use %s", device->name, format_label(&svm->label).text),
      "use a queue of a device that supports SVM");
}

bool check_new_sub_buffer(const Memory *parent, cl_buffer_region range, const Device *device, ValidationError *error) {
  if (parent->image)
    return set_validation_error(error, CL_INVALID_MEM_OBJECT, "an image cannot have sub-buffers",
                                "pass an origin and a region to each command");
  if (parent->root != parent)
    return set_validation_error(error, CL_INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers",
                                "create it from the parent, at the sum of the offsets");
  return check_sub_buffer_range(range, parent->size, device, error);
}
