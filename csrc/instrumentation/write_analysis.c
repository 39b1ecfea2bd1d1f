#include "instrumentation/write_analysis.h"

#include "instrumentation/program_analysis.h"

static bool is_never_written(const ProgramAnalysis *analysis, const Parameter *parameter) {
  const AnalyzedKernel *kernel = find_analyzed_kernel(analysis, parameter->signature);
  for (size_t i = 0; kernel && i < kernel->pointer_count; i++) {
    const AnalyzedObject *pointer = &analysis->pointers.items[kernel->first_pointer + i];
    if (pointer->argument_index == (size_t)(parameter - parameter->signature->parameters))
      return !(pointer->access & ACCESS_BIT_WRITE);
  }
  return false;
}

static bool is_never_written_on_device(const Parameter *parameter, cl_context context, cl_device_id id) {
  Device device;
  if (device_query_info(id, &device) != CL_SUCCESS) return false;
  ValidationError error;
  ProgramAnalysis *analysis =
      analyze_program(parameter->signature->program, context, &device, (Cancellation){}, &error);
  bool is_read_only = analysis && is_never_written(analysis, parameter);
  if (analysis) ref_counted_unref(&analysis->ref_counted);
  device_free(&device);
  return is_read_only;
}

WriteAnalysis query_write_analysis(const KernelPointer *pointer, cl_context context) {
  const Parameter *parameter = CONTAINER_OF(pointer, Parameter, pointer);
  const ProgramState *program = parameter->signature->program;
  char path[PATH_MAX];
  get_analyzer_path(path);
  if (access(path, F_OK) < 0) return WRITE_POSSIBLE_WITHOUT_ANALYZER;
  bool is_read_only = program->snapshot && program->device_count;
  for (size_t i = 0; is_read_only && i < program->device_count; i++)
    is_read_only = is_never_written_on_device(parameter, context, program->devices[i]);
  return is_read_only ? WRITE_NEVER : WRITE_POSSIBLE;
}
