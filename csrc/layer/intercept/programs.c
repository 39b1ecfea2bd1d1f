/* The building of programs. The layer adds the option that makes a driver describe parameters, and hides it. */
#include <stdio.h>

#include "driver/workarounds.h"
#include "layer/intercept/commands.h"
#include "layer/objects/binaries.h"
#include "layer/objects/devices.h"
#include "layer/objects/kernels.h"
#include "model/snapshot.h"

typedef void(CL_CALLBACK *BuildCallback)(cl_program, void *);

/* Other drivers describe parameters anyway, as PoCL does when there are no options at all. */
static bool needs_option(const Device *device, const char *options) {
  if (!device || device->version < 120 || (options && strstr(options, ARGUMENT_INFO_OPTION))) return false;
  return (device->driver_kinds & DRIVER_NVIDIA) || ((device->driver_kinds & DRIVER_POCL) && options);
}

/* PoCL's cache key includes the options, so an added one would recompile every kernel that the program launches. A
 * separate build reports the parameters instead, and generates no machine code. */
static bool needs_separate_build(const ProgramState *state) {
  return state->source && (state->device->driver_kinds & DRIVER_POCL);
}

static void add_signatures(ProgramState *state, cl_program program) {
  cl_uint count = 0;
  if (driver.clCreateKernelsInProgram(program, 0, nullptr, &count) || !count) return;
  cl_kernel *kernels = (cl_kernel *)calloc(count, sizeof(cl_kernel));
  if (!kernels || driver.clCreateKernelsInProgram(program, count, kernels, nullptr)) count = 0;
  for (size_t i = 0; i < count; i++) {
    ValidationError error;
    Signature *signature = signature_query(state, kernels[i], &error);
    if (signature) program_add_signature(signature);
    driver.clReleaseKernel(kernels[i]);
  }
  free((void *)kernels);
}

static void query_signatures_separately(ProgramState *state) {
  char *options;
  if (asprintf(&options, "%s -w " ARGUMENT_INFO_OPTION, state->options) < 0) return;
  cl_program program =
      driver.clCreateProgramWithSource(state->context, 1, (const char **)&state->source, nullptr, nullptr);
  if (program && !driver.clBuildProgram(program, 1, &state->device->id, options, nullptr, nullptr))
    add_signatures(state, program);
  if (program) driver.clReleaseProgram(program);
  free(options);
}

static char *query_source(cl_program program) {
  size_t size = 0;
  char *source =
      driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size) || size <= 1 ? nullptr : malloc(size);
  if (source && !driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, nullptr)) return source;
  free(source);
  return nullptr;
}

static ProgramState *begin_build(cl_program program, cl_context context, const Device *device, const char *options) {
  char *source = query_source(program);
  ProgramState *state = program_state_new(context, device, source, options ? options : "");
  free(source);
  /* Without a snapshot, the write analysis assumes that a kernel may write. */
  if (state && !program_begin_build(state, active_tools.needs & NEEDS_ALL_HEADERS)) state->snapshot = nullptr;
  return state;
}

/* Replaces the state of a program made from a binary by that of the build which produced the binary, if it is known. */
static ProgramState *restore_source(cl_program program, ProgramState *state) {
  layer_lock();
  const char *binary_source = find_binary_source(program);
  ProgramState *restored =
      binary_source ? restore_program_state(binary_source, state->context, state->device) : nullptr;
  layer_unlock();
  if (!restored) return state;
  ref_counted_unref(&state->ref_counted);
  if (needs_option(restored->device, "")) query_signatures_separately(restored);
  return restored;
}

static void record_build(cl_program program, ProgramState *state, cl_int status, bool has_added_option) {
  char *own_options = has_added_option ? strdup(state->options) : nullptr;
  if (status == CL_SUCCESS) state = restore_source(program, state);
  if (status == CL_SUCCESS && program_end_build(state, program) != CL_SUCCESS) state->device_count = 0;
  layer_lock();
  program_record_add(program, (ProgramRecord){state, own_options});
  layer_unlock();
}

static cl_int CL_API_CALL build_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
                                        const char *options, BuildCallback callback, void *data) {
  cl_context context = nullptr;
  if (!program || (!callback && data) ||
      driver.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, nullptr))
    return downstream.clBuildProgram(program, device_count, devices, options, callback, data);
  const Device *device =
      device_count && devices && devices[0] ? get_device(devices[0]) : query_context_devices(context, nullptr);
  ProgramState *state = device ? begin_build(program, context, device, options) : nullptr;
  bool lacks_signatures = state && needs_option(device, options);
  char *longer = lacks_signatures && !needs_separate_build(state) ? format_build_options(state, true) : nullptr;
  bool has_added = longer;
  /* The build is finished before its callback is made, so that kernels which the callback makes find the record. */
  cl_int status =
      downstream.clBuildProgram(program, device_count, devices, has_added ? longer : options, nullptr, nullptr);
  free(longer);
  if (has_added && status == CL_BUILD_PROGRAM_FAILURE &&
      device_needs_workaround(device, WORKAROUND_BUILT_WITHOUT_ARGUMENT_INFO)) {
    has_added = false;
    status = downstream.clBuildProgram(program, device_count, devices, options, nullptr, nullptr);
  }
  if (status == CL_SUCCESS && lacks_signatures && needs_separate_build(state)) query_signatures_separately(state);
  bool has_run = status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE;
  if (state && (has_run || status == CL_INVALID_BUILD_OPTIONS)) record_build(program, state, status, has_added);
  else if (state) ref_counted_unref(&state->ref_counted);
  if (callback && has_run) callback(program, data);
  return status;
}

static cl_int CL_API_CALL get_build_info(cl_program program, cl_device_id device, cl_program_build_info name,
                                         size_t size, void *value, size_t *size_returned) {
  layer_lock();
  const ProgramRecord *record = name == CL_PROGRAM_BUILD_OPTIONS ? find_program_record(program) : nullptr;
  char *own = record && record->own_options ? strdup(record->own_options) : nullptr;
  layer_unlock();
  if (!own) return downstream.clGetProgramBuildInfo(program, device, name, size, value, size_returned);
  size_t length = strlen(own) + 1;
  cl_int status = downstream.clGetProgramBuildInfo(program, device, name, 0, nullptr, &(size_t){});
  if (!status && value && size < length) status = CL_INVALID_VALUE;
  if (!status && value) memcpy(value, own, length);
  if (!status && size_returned) *size_returned = length;
  free(own);
  return status;
}

static cl_program CL_API_CALL create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                                 const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                                 cl_int *code) {
  cl_program program = downstream.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, code);
  if (!program) return nullptr;
  char *binary_source = load_binary_source(count, sizes, binaries);
  layer_lock();
  set_binary_source(program, binary_source);
  layer_unlock();
  return program;
}

static cl_int CL_API_CALL get_program_info(cl_program program, cl_program_info name, size_t size, void *value,
                                           size_t *size_returned) {
  cl_int status = downstream.clGetProgramInfo(program, name, size, value, size_returned);
  if (!status && name == CL_PROGRAM_BINARIES && value)
    store_binary_sources(program, (const unsigned char *const *)value);
  return status;
}

void intercept_programs(cl_icd_dispatch *table) {
  table->clBuildProgram = build_program;
  table->clGetProgramBuildInfo = get_build_info;
  if (!(active_tools.needs & NEEDS_BINARY_SOURCES)) return;
  table->clCreateProgramWithBinary = create_with_binary;
  table->clGetProgramInfo = get_program_info;
}
