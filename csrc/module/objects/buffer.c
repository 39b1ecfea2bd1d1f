#include "module/objects/buffer.h"

#include "instrumentation/initialization.h"

static void close_buffer(Object *object) {
  Buffer *buffer = (Buffer *)object;
  list_remove(&buffer->link);
  if (buffer->parent) {
    object_unref(&buffer->parent->object);
    return;
  }
  mapping_list_invalidate(&buffer->mappings);
  if (buffer->host_pointer)
    allocation_remove_cached_range(buffer->memory.allocation, &buffer->host_pointer->cached_range);
}

static void destroy_buffer(Object *object) {
  Buffer *buffer = (Buffer *)object;
  if (buffer->cached_sub_buffers.root) object->context->hooks.release_cached_sub_buffers(buffer);
  if (!buffer->is_handle_cached) driver.clReleaseMemObject(buffer->handle);
  if (buffer->memory.initialization) end_initialization_tracking(&buffer->memory);
  free((char *)buffer->memory.label.name);
  allocation_state_free(&buffer->own_allocation);
  if (buffer->parent) object_release(&buffer->parent->object);
  if (buffer->host_pointer) host_pointer_reference_close(buffer->host_pointer->reference);
  free(buffer->host_pointer);
}

cl_mem buffer_create_handle(const Context *context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  flags = encode_driver_flags(flags);
  if (!(flags & NV_FLAGS)) return driver.clCreateBuffer(context->handle, flags, size, host, status);
  typedef cl_mem(CL_API_CALL * CreateNv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
  CreateNv create =
      (CreateNv)driver.clGetExtensionFunctionAddressForPlatform(context->common.platform, "clCreateBufferNV");
  *status = CL_INVALID_OPERATION;
  return create ? create(context->handle, flags & ~NV_FLAGS, (flags & NV_FLAGS) >> NV_FLAGS_SHIFT, size, host, status)
                : nullptr;
}

Buffer *buffer_adopt(Context *context, cl_mem handle, size_t record_size, Label label) {
  static const ObjectVtable VTABLE = {.close = close_buffer, .destroy = destroy_buffer, .owns_context = true};
  Buffer *buffer = object_new(record_size, &VTABLE, context->object.registry, context, label.location);
  buffer->handle = handle;
  buffer->root = buffer;
  buffer->serial = ++context->object.registry->last_serial;
  if (label.name) {
    label.name = strdup(label.name);
    require_memory(label.name);
  }
  buffer->memory.label = label;
  mapping_list_init(&buffer->mappings);
  list_append(&context->buffers, &buffer->link);
  return buffer;
}

void buffer_init_root(Buffer *buffer, size_t size, cl_mem_flags flags) {
  const Context *context = buffer->object.context;
  memory_init(&buffer->memory, MEMORY_BUFFER, context, &buffer->own_allocation, size, buffer->memory.label);
  buffer->memory.flags = flags;
  object_set_external_size(&buffer->object, size);
}

void buffer_init_child(Buffer *buffer, Buffer *parent, cl_buffer_region range, cl_mem_flags flags) {
  memory_init_child(&buffer->memory, &parent->memory, range, flags, buffer->memory.label);
  buffer->parent = parent;
  buffer->root = parent->root;
  object_ref(&parent->object);
  object_retain(&parent->object);
}

cl_int buffer_attach_host_memory(Buffer *buffer, Backing *backing, size_t start) {
  cl_int status;
  HostPointerReference *reference = host_pointer_reference_create(buffer->handle, &backing->object, &status);
  if (!reference) return status;
  HostPointer *pointer = buffer->host_pointer = malloc(sizeof *pointer);
  require_memory(pointer);
  pointer->backing = backing;
  pointer->reference = reference;
  memory_attach_host_range(&buffer->memory, &pointer->cached_range, backing->memory, start);
  buffer->is_memory_checked = true;
  buffer->object.registry->generation++;
  return CL_SUCCESS;
}

cl_mem sub_buffer_create_handle(const Buffer *parent, cl_buffer_region range, cl_mem_flags flags, cl_int *status) {
  return driver.clCreateSubBuffer(parent->handle, encode_driver_flags(flags), CL_BUFFER_CREATE_TYPE_REGION, &range,
                                  status);
}

Buffer *buffer_new_sub(Buffer *parent, cl_buffer_region range, cl_mem_flags flags, Label label, cl_int *status) {
  Context *context = parent->object.context;
  bool is_cached = context->hooks.get_cached_sub_buffer;
  cl_mem handle = is_cached ? context->hooks.get_cached_sub_buffer(parent, range, flags, label.location, status)
                            : sub_buffer_create_handle(parent, range, flags, status);
  if (*status != CL_SUCCESS) return nullptr;
  Buffer *buffer = buffer_adopt(context, handle, sizeof *buffer, label);
  buffer_init_child(buffer, parent, range, flags);
  buffer->is_handle_cached = is_cached;
  return buffer;
}
