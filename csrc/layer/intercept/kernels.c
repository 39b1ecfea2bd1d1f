/* The creation of kernels, and the setting of their arguments. */
#include "layer/objects/kernels.h"

#include "layer/intercept/commands.h"
#include "layer/objects/devices.h"

/* A program that was linked has had no build through the layer, so nothing is known of its source. */
static ProgramState *ref_program_state(cl_program program, bool *has_added_option) {
  layer_lock();
  const ProgramRecord *record = find_program_record(program);
  ProgramState *state = record ? record->state : nullptr;
  if (state) state->ref_counted.references++;
  *has_added_option = record && record->own_options;
  layer_unlock();
  cl_context context;
  if (state || driver.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, nullptr)) return state;
  const Device *device = query_context_devices(context, nullptr);
  return device ? program_state_new(context, device, nullptr, "") : nullptr;
}

static void register_kernel(cl_kernel kernel, cl_program program) {
  bool has_added_option;
  ProgramState *state = ref_program_state(program, &has_added_option);
  ValidationError error;
  Signature *read = state ? signature_query(state, kernel, &error) : nullptr;
  const char *operation_name = read ? intern_string(format_string("kernel '%.80s'", read->name).text) : nullptr;
  layer_lock();
  /* Kernels of one name share a signature, and so what the compiler has reported about it. */
  Signature *known = read ? program_find_signature(state, read->name) : nullptr;
  if (known) free(read);
  else if (read) program_add_signature(read);
  if (!read || !kernel_record_add(kernel, known ? known : read, operation_name, has_added_option))
    record_unchecked("Launches of kernels that the driver would not describe.");
  if (state) ref_counted_unref(&state->ref_counted);
  layer_unlock();
}

static cl_kernel CL_API_CALL create_kernel(cl_program program, const char *name, cl_int *code) {
  cl_kernel kernel = downstream.clCreateKernel(program, name, code);
  if (kernel) register_kernel(kernel, program);
  return kernel;
}

static cl_int CL_API_CALL create_all_kernels(cl_program program, cl_uint capacity, cl_kernel *kernels,
                                             cl_uint *count_returned) {
  cl_uint count = 0;
  cl_int status = downstream.clCreateKernelsInProgram(program, capacity, kernels, &count);
  if (!status && count_returned) *count_returned = count;
  for (size_t i = 0; !status && kernels && i < count; i++) {
    if (active_tools.needs & NEEDS_KERNELS) register_kernel(kernels[i], program);
    register_object(OBJECT_KERNEL, kernels[i]);
  }
  return status;
}

static void add_stored_pointer(KernelRecord *kernel, MemoryRecord *record) {
  if (record && VECTOR_PUSH(kernel->stored_pointers, (KernelArgument){}))
    kernel_argument_set(&kernel->stored_pointers.items[kernel->stored_pointers.count - 1], record, 0);
}

static cl_kernel CL_API_CALL clone_kernel(cl_kernel original, cl_int *code) {
  cl_kernel kernel = downstream.clCloneKernel(original, code);
  layer_lock();
  const KernelRecord *from = kernel ? find_kernel_record(original) : nullptr;
  KernelRecord *to =
      from ? kernel_record_add(kernel, from->signature, from->operation_name, from->hides_argument_info) : nullptr;
  for (size_t i = 0; to && i < from->signature->count; i++)
    kernel_argument_set(&to->arguments[i], from->arguments[i].record, from->arguments[i].start);
  for (size_t i = 0; to && i < from->stored_pointers.count; i++)
    add_stored_pointer(to, from->stored_pointers.items[i].record);
  layer_unlock();
  return kernel;
}

static cl_int CL_API_CALL get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t size,
                                            void *value, size_t *size_returned) {
  layer_lock();
  const KernelRecord *record = find_kernel_record(kernel);
  bool is_hidden = record && record->hides_argument_info && index < record->signature->count;
  layer_unlock();
  return is_hidden ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE
                   : downstream.clGetKernelArgInfo(kernel, index, name, size, value, size_returned);
}

/* Returns the `arg_size` that the parameter requires, or 0 if that is unknown or variable. */
static size_t get_argument_size(const Parameter *parameter) {
  if (parameter->kind == PARAMETER_VALUE) return parameter->type.size;
  return parameter->kind == PARAMETER_POINTER || parameter->kind == PARAMETER_IMAGE ? sizeof(cl_mem) : 0;
}

[[gnu::cold, gnu::noinline]] static void unlock_and_report_size(const Parameter *parameter, size_t size) {
  ValidationError error;
  set_validation_error(&error, CL_INVALID_ARG_SIZE,
                       FORMAT("arg_size is %zu, but %s has %zu bytes", size,
                              format_parameter(parameter->signature, parameter).text, get_argument_size(parameter)),
                       "pass a value of the parameter's type");
  layer_unlock();
  RUN_HOOKS(rule_violated, &(AccessOrigin){"clSetKernelArg", get_call_location(), nullptr}, &error);
}

static cl_int CL_API_CALL set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
  cl_int status = downstream.clSetKernelArg(handle, index, size, value);
  layer_lock();
  KernelRecord *kernel = find_kernel_record(handle);
  const Parameter *parameter =
      kernel && index < kernel->signature->count ? &kernel->signature->parameters[index] : nullptr;
  /* Where the driver does not say what the parameter is, a value that is a live buffer's handle is taken for one. */
  if (!status && parameter && parameter->kind != PARAMETER_VALUE && size == sizeof(cl_mem)) {
    cl_mem buffer = nullptr;
    if (value) memcpy((void *)&buffer, value, size);
    kernel_argument_set(&kernel->arguments[index], find_memory_record(buffer), 0);
  }
  /* Some drivers accept any size for a null buffer. */
  if (parameter && (value || status) && get_argument_size(parameter) && size != get_argument_size(parameter)) {
    unlock_and_report_size(parameter, size);
    return status;
  }
  layer_unlock();
  if (status) RUN_HOOKS(driver_rejected, &(AccessOrigin){"clSetKernelArg", get_call_location(), nullptr}, status);
  return status;
}

static cl_int CL_API_CALL set_svm_argument(cl_kernel handle, cl_uint index, const void *address) {
  cl_int status = downstream.clSetKernelArgSVMPointer(handle, index, address);
  if (status)
    RUN_HOOKS(driver_rejected, &(AccessOrigin){"clSetKernelArgSVMPointer", get_call_location(), nullptr}, status);
  layer_lock();
  KernelRecord *kernel = status ? nullptr : find_kernel_record(handle);
  MemoryRecord *svm = find_svm_record(address);
  if (kernel && address && !svm) RUN_HOOKS(untracked_access, UNTRACKED_SYSTEM_SVM);
  if (kernel && index < kernel->signature->count)
    kernel_argument_set(&kernel->arguments[index], svm, svm ? (uintptr_t)address - (uintptr_t)svm->memory->host : 0);
  layer_unlock();
  return status;
}

static cl_int CL_API_CALL set_execution_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                             const void *value) {
  cl_int status = downstream.clSetKernelExecInfo(handle, name, size, value);
  layer_lock();
  KernelRecord *kernel = status || name != CL_KERNEL_EXEC_INFO_SVM_PTRS ? nullptr : find_kernel_record(handle);
  if (kernel) kernel_clear_stored_pointers(kernel);
  for (size_t i = 0; kernel && i < size / sizeof(void *); i++)
    add_stored_pointer(kernel, find_svm_record(((void *const *)value)[i]));
  if (!status && name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM && *(const cl_bool *)value)
    RUN_HOOKS(untracked_access, UNTRACKED_SYSTEM_SVM);
  layer_unlock();
  return status;
}

void intercept_kernels(cl_icd_dispatch *table) {
  table->clCreateKernelsInProgram = create_all_kernels;
  if (!(active_tools.needs & NEEDS_KERNELS)) return;
  table->clCreateKernel = create_kernel;
  table->clCloneKernel = clone_kernel;
  table->clGetKernelArgInfo = get_argument_info;
  table->clSetKernelArg = set_argument;
  table->clSetKernelArgSVMPointer = set_svm_argument;
  table->clSetKernelExecInfo = set_execution_info;
}
