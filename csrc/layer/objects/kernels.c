#include "layer/objects/kernels.h"

#include "layer/support/table.h"

static Table programs, binary_sources, kernels;

ProgramRecord *find_program_record(cl_program handle) { return table_get(&programs, handle); }
KernelRecord *find_kernel_record(cl_kernel handle) { return table_get(&kernels, handle); }

const char *find_binary_source(cl_program handle) { return table_get(&binary_sources, handle); }

void set_binary_source(cl_program handle, char *binary_source) {
  char *previous = table_get(&binary_sources, handle);
  if (previous) table_remove(&binary_sources, handle);
  free(previous);
  if (binary_source && !table_put(&binary_sources, handle, binary_source)) free(binary_source);
}

static void free_members(const ProgramRecord *program) {
  ref_counted_unref(&program->state->ref_counted);
  free(program->own_options);
}

static void remove_build(cl_program handle) {
  ProgramRecord *program = find_program_record(handle);
  if (!program) return;
  table_remove(&programs, handle);
  free_members(program);
  free(program);
}

void program_record_remove(cl_program handle) {
  remove_build(handle);
  set_binary_source(handle, nullptr);
}

void program_record_add(cl_program handle, ProgramRecord record) {
  remove_build(handle);
  ProgramRecord *program = malloc(sizeof *program);
  if (program) *program = record;
  if (program && table_put(&programs, handle, program)) return;
  free_members(&record);
  free(program);
}

KernelRecord *kernel_record_add(cl_kernel handle, Signature *signature, const char *operation_name,
                                bool hides_argument_info) {
  KernelRecord *kernel = allocate_zeroed(sizeof *kernel + signature->count * sizeof *kernel->arguments);
  if (!kernel || !table_put(&kernels, handle, kernel)) {
    free(kernel);
    return nullptr;
  }
  kernel->signature = signature;
  kernel->operation_name = operation_name;
  kernel->hides_argument_info = hides_argument_info;
  signature->program->ref_counted.references++;
  return kernel;
}

void kernel_argument_set(KernelArgument *argument, MemoryRecord *record, size_t start) {
  if (record) record->ref_counted.references++;
  if (argument->record) ref_counted_unref(&argument->record->ref_counted);
  *argument = (KernelArgument){record, start};
}

void kernel_clear_stored_pointers(KernelRecord *kernel) {
  while (kernel->stored_pointers.count)
    kernel_argument_set(&kernel->stored_pointers.items[--kernel->stored_pointers.count], nullptr, 0);
}

void kernel_record_remove(cl_kernel handle) {
  KernelRecord *kernel = find_kernel_record(handle);
  if (!kernel) return;
  table_remove(&kernels, handle);
  for (size_t i = 0; i < kernel->signature->count; i++) kernel_argument_set(&kernel->arguments[i], nullptr, 0);
  kernel_clear_stored_pointers(kernel);
  free(kernel->stored_pointers.items);
  ref_counted_unref(&kernel->signature->program->ref_counted);
  free(kernel);
}
