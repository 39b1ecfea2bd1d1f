#include "module/commands/kernel_arguments.h"

#include "module/commands/operands.h"
#include "module/commands/struct_arguments.h"
#include "module/objects/image.h"

typedef struct {
  Command *command;
  Kernel *kernel;
  Parameter *parameter; /* The current parameter. */
  size_t index;         /* Its index, from 0. */
  uint64_t local_bytes;
} ArgumentBinder;

static int get_stack_index(const ArgumentBinder *binder) { return FIRST_ARGUMENT + (int)binder->index; }
static StringBuffer format_parameter_name(const ArgumentBinder *binder) {
  return format_parameter(binder->kernel->signature, binder->parameter);
}

[[noreturn]] static void raise_wrong_argument(const ArgumentBinder *binder, cl_int code, const char *expected) {
  raise_argument_error(binder->command->L, code, get_stack_index(binder), format_parameter_name(binder).text, expected);
}

/* Whether the driver already has the value that `key` identifies. If not, the caller sets it and calls cache_argument.
 */
static bool is_argument_cached(const ArgumentBinder *binder, const void *key, size_t size) {
  CachedArgument *cached = &binder->kernel->arguments[binder->index];
  /* A comparison of a constant size takes one instruction, and most values have one of these two. */
  if (cached->key_size == size && (size == 4   ? memcmp(cached->key, key, 4)
                                   : size == 8 ? memcmp(cached->key, key, 8)
                                               : memcmp(cached->key, key, size)) == 0)
    return true;
  cached->key_size = 0;
  return false;
}

static void cache_argument(const ArgumentBinder *binder, cl_int status, const void *key, size_t size) {
  if (status != CL_SUCCESS)
    raise_driver_error(binder->command->L, status,
                       format_string("setting of %s", format_parameter_name(binder).text).text);
  CachedArgument *cached = &binder->kernel->arguments[binder->index];
  if (size <= sizeof cached->key) memcpy(cached->key, key, cached->key_size = size);
}

static inline void set_argument(const ArgumentBinder *binder, const void *key, size_t key_size, size_t size,
                                const void *value) {
  if (is_argument_cached(binder, key, key_size)) return;
  cache_argument(binder, kernel_set_argument(binder->kernel, binder->index, size, value), key, key_size);
}

static void add_argument(Command *command, MemoryRegion memory_region, Parameter *parameter) {
  require_memory(VECTOR_PUSH(command->lists->arguments, (Argument){memory_region, parameter}));
}

static void bind_view(const ArgumentBinder *binder) {
  Command *command = binder->command;
  const View *view = check_view(command->L, get_stack_index(binder));
  Backing *backing = view_get_backing(view);
  bool has_system_svm = command->queue->state.device->svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
  if (backing->kind == BACKING_MAPPING || (backing->kind != BACKING_SVM && !has_system_svm))
    raise_cl_error(
        command->L, CL_INVALID_MEM_OBJECT,
        FORMAT("%s is a view of %s", format_parameter_name(binder).text, format_label(&backing->memory->label).text),
        FORMAT("give a buffer or SVM, since %s", has_system_svm
                                                     ? "a mapping belongs to the host"
                                                     : "only a device with system SVM takes the host's own memory"));
  command_retain(command, &backing->object);
  add_argument(command, view_get_memory_region(view), binder->parameter);
  if (backing->kind == BACKING_SVM && ((Svm *)backing)->pointers.root)
    require_memory(VECTOR_PUSH(command->lists->svm_blocks, (Svm *)backing));
  binder->kernel->arguments[binder->index].is_svm = true;
  /* A new block may have the address of a freed one, so the key has its serial number too. */
  const uint64_t key[] = {backing->kind == BACKING_SVM ? ((Svm *)backing)->serial : 0, (uintptr_t)view->data};
  if (is_argument_cached(binder, key, sizeof key)) return;
  Kernel *kernel = binder->kernel;
  cache_argument(binder, driver.clSetKernelArgSVMPointer(kernel->handle, (cl_uint)binder->index, view->data), key,
                 sizeof key);
  if (kernel->checked) checked_kernel_set_svm_argument(kernel->checked, (cl_uint)binder->index, view->data);
}

static void bind_pointer(const ArgumentBinder *binder) {
  Command *command = binder->command;
  int index = get_stack_index(binder);
  const Handle *handle_argument = handle_test(command->L, index, CLASS_BUFFER);
  if (handle_argument) {
    if (!handle_argument->object) raise_released_handle(command->L, handle_argument);
    Buffer *buffer = (Buffer *)handle_argument->object;
    retain_buffer_target(command, buffer);
    add_argument(command, get_whole_region(&buffer->memory), binder->parameter);
    /* Validation rejects a buffer of another context, which must not reach the driver before that. */
    if (buffer->object.context != command->context) return;
    cl_mem handle = buffer->memory.origin ? buffer->handle : get_driver_buffer(command, buffer).handle;
    set_argument(binder, &buffer->serial, sizeof buffer->serial, sizeof handle, &handle);
  } else if (handle_test(command->L, index, CLASS_VIEW)) {
    bind_view(binder);
  } else if (is_null(command->L, index)) {
    set_argument(binder, &(uint64_t){0}, sizeof(uint64_t), sizeof(cl_mem), &(cl_mem){nullptr});
  } else {
    raise_wrong_argument(binder, CL_INVALID_MEM_OBJECT, "a buffer, a view of SVM, or cl.null");
  }
}

static void bind_image(const ArgumentBinder *binder) {
  Command *command = binder->command;
  if (!handle_test(command->L, get_stack_index(binder), CLASS_IMAGE))
    raise_wrong_argument(binder, CL_INVALID_MEM_OBJECT, "an image, from ctx:image");
  MemoryRegion memory_region = check_buffer_or_image(command, get_stack_index(binder)).memory_region;
  CALL_HOOK(validate_image_argument, command, binder->kernel, binder->parameter, memory_region.memory->image->format);
  add_argument(command, memory_region, binder->parameter);
  command->has_images = true;
}

void set_image_arguments(Command *command, Kernel *kernel) {
  for (size_t i = 0; i < command->call.argument_count; i++) {
    const Argument *argument = &command->call.arguments[i];
    if (!argument->memory_region.memory->image) continue;
    const Buffer *image = CONTAINER_OF(argument->memory_region.memory, Buffer, memory);
    ArgumentBinder binder = {command, kernel, argument->parameter,
                             (size_t)(argument->parameter - kernel->signature->parameters), 0};
    set_argument(&binder, &image->serial, sizeof image->serial, sizeof(cl_mem), &image->handle);
  }
}

static void bind_sampler(const ArgumentBinder *binder) {
  Command *command = binder->command;
  if (!handle_test(command->L, get_stack_index(binder), CLASS_SAMPLER))
    raise_wrong_argument(binder, CL_INVALID_SAMPLER, "a sampler, from ctx:sampler");
  Sampler *sampler = check_object(command->L, get_stack_index(binder), CLASS_SAMPLER);
  RAISE_IF_INVALID(command->L, check_same_context(command->context, sampler->object.context,
                                                  &(Label){"sampler", nullptr, sampler->object.location}, &error));
  command_retain(command, &sampler->object);
  set_argument(binder, &sampler->serial, sizeof sampler->serial, sizeof(cl_sampler), &sampler->handle);
}

static void reserve_local_memory(ArgumentBinder *binder, uint64_t size) {
  Command *command = binder->command;
  uint64_t limit = command->queue->state.device->local_memory, start = binder->local_bytes;
  if (command->hooks->align_local_memory) start = command->hooks->align_local_memory(command, start, size);
  if (size <= limit && start <= limit - size) {
    binder->local_bytes = start + size;
    return;
  }
  raise_cl_error(command->L, CL_OUT_OF_RESOURCES,
                 FORMAT("the %s takes more than the device's %s of local memory", binder->kernel->operation_name,
                        format_size(limit).text),
                 "reduce the sizes of its local memory");
}

static void bind_local_memory(ArgumentBinder *binder) {
  lua_State *L = binder->command->L;
  if (!handle_test(L, get_stack_index(binder), CLASS_LOCAL_MEMORY))
    raise_wrong_argument(binder, CL_INVALID_ARG_VALUE, "cl.local_memory(size)");
  size_t size = ((LocalMemory *)check_object(L, get_stack_index(binder), CLASS_LOCAL_MEMORY))->size;
  reserve_local_memory(binder, size);
  set_argument(binder, &size, sizeof size, size, nullptr);
}

static void read_vector(const ArgumentBinder *binder, const TypeInfo *type, char *value) {
  lua_State *L = binder->command->L;
  int index = get_stack_index(binder);
  if (!lua_istable(L, index) || lua_rawlen(L, index) != type->components)
    raise_wrong_argument(binder, CL_INVALID_ARG_VALUE, format_string("a list of %zu numbers", type->components).text);
  memset(value, 0, type->size);
  size_t stored = store_table(L, index, type->element, value, type->components);
  if (stored == type->components) return;
  lua_rawgeti(L, index, (lua_Integer)stored + 1);
  raise_element_error(L, CL_INVALID_ARG_VALUE, -1, format_parameter_name(binder).text, type->element);
}

static void bind_value(const ArgumentBinder *binder) {
  lua_State *L = binder->command->L;
  const TypeInfo *type = &binder->parameter->type;
  alignas(MAX_VECTOR_COMPONENTS * sizeof(double)) char converted[MAX_VECTOR_COMPONENTS * sizeof(double)];
  const char *value = converted;
  if (type->components == 0) value = read_struct_argument(L, get_stack_index(binder), binder->parameter);
  else if (type->components > 1) read_vector(binder, type, converted);
  else if (!store_element(L, get_stack_index(binder), type->element, converted, 0))
    raise_element_error(L, CL_INVALID_ARG_VALUE, get_stack_index(binder), format_parameter_name(binder).text,
                        type->element);
  set_argument(binder, value, type->size, type->size, value);
}

/* A kernel may dereference stored pointers, so it uses every block that is reachable through them. */
static void bind_stored_pointers(Command *command, Kernel *kernel) {
  CommandLists *lists = command->lists;
  size_t first = lists->svm_blocks.count;
  svm_follow_pointers(&lists->svm_blocks, ++kernel->object.registry->last_serial);
  for (size_t i = first; i < lists->svm_blocks.count; i++) {
    Svm *svm = lists->svm_blocks.items[i];
    command_retain(command, &svm->backing.object);
    add_argument(command, get_whole_region(&svm->state.memory), nullptr);
    require_memory(VECTOR_PUSH(lists->pointers, svm->state.memory.host));
  }
  kernel->has_svm_pointers = true;
  size_t size = lists->pointers.count * sizeof(void *);
  check_driver_status(
      command->L, driver.clSetKernelExecInfo(kernel->handle, CL_KERNEL_EXEC_INFO_SVM_PTRS, size, lists->pointers.items),
      "listing of SVM pointers");
  if (kernel->checked)
    checked_kernel_set_execution_info(kernel->checked, CL_KERNEL_EXEC_INFO_SVM_PTRS, size, lists->pointers.items);
}

void set_kernel_arguments(Command *command, Kernel *kernel) {
  /* Only a new kernel has an empty list of SVM pointers: OpenCL has no call that clears it. */
  if (kernel->has_svm_pointers || TEST_HOOK(should_recreate_kernel, command, kernel))
    check_driver_status(command->L, kernel_recreate(kernel), "creation of a kernel");
  command->lists->svm_blocks.count = 0;
  ArgumentBinder binder = {.command = command, .kernel = kernel};
  if (kernel->signature->local_memory) reserve_local_memory(&binder, kernel->signature->local_memory);
  for (; binder.index < kernel->signature->count; binder.index++) {
    binder.parameter = &kernel->signature->parameters[binder.index];
    ParameterKind kind = binder.parameter->kind;
    if (kind == PARAMETER_POINTER) bind_pointer(&binder);
    else if (kind == PARAMETER_VALUE) bind_value(&binder);
    else if (kind == PARAMETER_LOCAL) bind_local_memory(&binder);
    else if (kind == PARAMETER_IMAGE) bind_image(&binder);
    else if (kind == PARAMETER_SAMPLER) bind_sampler(&binder);
    else
      raise_cl_error(command->L, CL_INVALID_ARG_VALUE,
                     FORMAT("%s has a parameter kind that clbuf does not support", format_parameter_name(&binder).text),
                     "use buffers");
  }
  if (command->lists->svm_blocks.count) bind_stored_pointers(command, kernel);
}
