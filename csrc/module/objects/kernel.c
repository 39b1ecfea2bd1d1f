#include "module/objects/kernel.h"

#include <stdio.h>

#include "model/compiler.h"
#include "model/snapshot.h"
#include "module/objects/kernel_checks.h"

constexpr size_t PROGRAM_EXTERNAL_SIZE = 4 * MIB;

static void destroy_program(Object *object) {
  Program *program = (Program *)object;
  driver.clReleaseProgram(program->handle);
  ref_counted_unref(&program->state->ref_counted);
  source_files_free(&program->files);
  if (object->context->checks.checker) release_unused_programs(object->context->checks.checker);
}

cl_int program_call_driver_build(const Program *program, bool with_argument_info) {
  char *options = format_build_options(program->state, with_argument_info);
  if (!options) return CL_OUT_OF_HOST_MEMORY;
  cl_int status = driver.clBuildProgram(program->handle, 0, nullptr, options, nullptr, nullptr);
  free(options);
  return status;
}

[[nodiscard]] static cl_int build_program(const Program *program) {
  Context *context = program->object.context;
  if (!program_begin_build(program->state, false)) return CL_OUT_OF_HOST_MEMORY;
  bool with_argument_info = context->common.version >= 120;
  cl_int status = program_call_driver_build(program, with_argument_info);
  if (status == CL_BUILD_PROGRAM_FAILURE && with_argument_info && context->hooks.retry_build)
    status = context->hooks.retry_build(program);
  return status ? status : program_end_build(program->state, program->handle);
}

Program *program_new(Context *context, const char *source, const char *options, SourceLocation location,
                     cl_int *status) {
  static const ObjectVtable VTABLE = {.destroy = destroy_program, .owns_context = true};
  ProgramState *state = program_state_new(context->handle, context->devices.items[0], source, options);
  *status = CL_OUT_OF_HOST_MEMORY;
  cl_program handle = state ? driver.clCreateProgramWithSource(context->handle, 1, &source, nullptr, status) : nullptr;
  if (*status != CL_SUCCESS) {
    if (state) ref_counted_unref(&state->ref_counted);
    return nullptr;
  }
  Program *program = object_new(sizeof *program, &VTABLE, context->object.registry, context, location);
  program->handle = handle;
  program->state = state;
  object_set_external_size(&program->object, PROGRAM_EXTERNAL_SIZE);
  *status = build_program(program);
  return program;
}

static void destroy_kernel(Object *object) {
  Kernel *kernel = (Kernel *)object;
  if (kernel->checked) checked_kernel_free(kernel->checked);
  driver.clReleaseKernel(kernel->handle);
  object_release(&kernel->program->object);
}

static bool set_unknown_kernel_error(const Program *program, const char *name, ValidationError *error) {
  char names[4 * KIB] = "";
  if (program->object.context->common.version >= 120)
    driver.clGetProgramInfo(program->handle, CL_PROGRAM_KERNEL_NAMES, sizeof names - 1, names, nullptr);
  for (char *at = names; (at = strchr(at, ';'));) *at = ' ';
  return set_validation_error(error, CL_INVALID_KERNEL_NAME, FORMAT("the program has no kernel \"%.80s\"", name),
                              FORMAT("%s%.800s", *names ? "it has " : "check the name in the source", names));
}

[[nodiscard]] static Signature *get_signature(const Program *program, cl_kernel kernel, const char *name,
                                              ValidationError *error) {
  Signature *signature = program_find_signature(program->state, name);
  if (!signature) {
    signature = signature_query(program->state, kernel, error);
    if (signature) program_add_signature(signature);
  }
  return signature && query_parameter_types(signature, program->handle, error) ? signature : nullptr;
}

Kernel *kernel_new(Program *program, const char *name, const char *operation_name, SourceLocation location,
                   ValidationError *error) {
  static const ObjectVtable VTABLE = {.destroy = destroy_kernel, .owns_context = true};
  cl_int status;
  cl_kernel handle = driver.clCreateKernel(program->handle, name, &status);
  if (status == CL_INVALID_KERNEL_NAME) set_unknown_kernel_error(program, name, error);
  else if (status != CL_SUCCESS) set_driver_error(error, status, "creation of a kernel");
  if (status != CL_SUCCESS) return nullptr;
  Signature *signature = get_signature(program, handle, name, error);
  if (!signature) {
    driver.clReleaseKernel(handle);
    return nullptr;
  }
  Kernel *kernel = object_new(sizeof *kernel + signature->count * sizeof(CachedArgument), &VTABLE,
                              program->object.registry, program->object.context, location);
  kernel->handle = handle;
  kernel->program = program;
  kernel->signature = signature;
  kernel->operation_name = operation_name;
  object_retain(&program->object);
  return kernel;
}

cl_int kernel_recreate(Kernel *kernel) {
  cl_int status;
  cl_kernel handle = driver.clCreateKernel(kernel->program->handle, kernel->signature->name, &status);
  if (status != CL_SUCCESS) return status;
  driver.clReleaseKernel(kernel->handle);
  kernel->handle = handle;
  kernel->has_svm_pointers = false;
  memset(kernel->arguments, 0, kernel->signature->count * sizeof(CachedArgument));
  if (kernel->checked) kernel_begin_checks(kernel);
  return CL_SUCCESS;
}

void kernel_begin_checks(Kernel *kernel) {
  CheckedKernel *previous = kernel->checked;
  kernel->checked = checked_kernel_new(get_kernel_checker(kernel->object.context), kernel->signature);
  require_memory(kernel->checked);
  if (previous) checked_kernel_free(previous);
  for (size_t i = 0; i < kernel->signature->count; i++) kernel->arguments[i].key_size = 0;
}

void kernel_check_source_files(Kernel *kernel) {
  kernel->source_generation = kernel->object.registry->source_generation;
  const char *path = kernel->has_reported_change ? nullptr : find_changed_source_file(&kernel->program->files);
  if (!path) return;
  kernel->has_reported_change = true;
  fflush(stdout);
  fprintf(stderr, "clbuf: %s has changed since %s was built; kernel:reload() rebuilds it\n", path,
          kernel->operation_name);
}

static void destroy_local_memory(Object *) {}

LocalMemory *local_memory_new(Registry *registry, size_t size, SourceLocation location) {
  static const ObjectVtable VTABLE = {.destroy = destroy_local_memory};
  LocalMemory *memory = object_new(sizeof *memory, &VTABLE, registry, nullptr, location);
  memory->size = size;
  return memory;
}
