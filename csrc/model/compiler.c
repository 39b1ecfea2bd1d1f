#include "model/compiler.h"

#include "driver/quiet_build.h"
#include "model/build_options.h"

bool probe_source_open(ProbeSource *probe) {
  *probe = (ProbeSource){};
  probe->stream = open_memstream(&probe->text, &probe->length);
  return probe->stream != nullptr;
}

void probe_source_copy(ProbeSource *probe, const char **from, const char *to) {
  fwrite(*from, 1, (size_t)(to - *from), probe->stream);
  *from = to;
}

char *probe_source_close(ProbeSource *probe) {
  bool is_complete = !ferror(probe->stream);
  if (fclose(probe->stream) == 0 && is_complete) return probe->text;
  free(probe->text);
  return nullptr;
}

cl_int probe_build_program(const char *source, const ProgramState *program, cl_context context, cl_device_id device,
                           cl_program *built) {
  char *options = copy_probe_options(program->options);
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  *built = source && options ? driver.clCreateProgramWithSource(context, 1, &source, nullptr, &status) : nullptr;
  if (!status) status = driver_build_quietly(*built, device, program->device->driver_kinds, options);
  free(options);
  return status;
}

cl_int probe_build(const char *source, const ProgramState *program, cl_context context, cl_device_id device,
                   const char *kernel_name, cl_kernel *kernel) {
  cl_program built;
  cl_int status = probe_build_program(source, program, context, device, &built);
  if (!status && kernel_name) *kernel = driver.clCreateKernel(built, kernel_name, &status);
  if (built) driver.clReleaseProgram(built);
  return status;
}

char *probe_get_error_log(const ProgramState *program) {
  char *source, *log = nullptr;
  if (asprintf(&source, "%s\n\n#error end\n", program->snapshot) < 0) return nullptr;
  cl_device_id device = program->device->id;
  cl_program built;
  size_t size;
  if (probe_build_program(source, program, program->context, device, &built) == CL_BUILD_PROGRAM_FAILURE &&
      !driver.clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size) &&
      (log = calloc(size + 1, 1)))
    driver.clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, size, log, nullptr);
  if (built) driver.clReleaseProgram(built);
  free(source);
  return log;
}
