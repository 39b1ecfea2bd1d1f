#include "model/snapshot.h"

#include <inttypes.h>

#include "driver/quiet_build.h"
#include "model/compiler.h"

/* Compiles the snapshot to determine the header name of its first active `#include MACRO` whose name is unknown.
 * Returns whether there was one. The later entries are discarded, since that header may define their macros. */
[[nodiscard]] static bool resolve_computed_include(ProgramState *program) {
  ComputedIncludes *computed = &program->computed_includes;
  char *log = computed->count ? probe_get_error_log(program) : nullptr;
  char *message = log ? strstr(log, COMPUTED_INCLUDE_PREFIX) : nullptr;
  size_t index = message ? strtoul(message + strlen(COMPUTED_INCLUDE_PREFIX), &message, 10) : SIZE_MAX;
  bool is_resolved = index < computed->count && !computed->items[index] &&
                     (computed->items[index] = strndup(message + (*message == ' '), strcspn(message, "\n")));
  while (is_resolved && computed->count > index + 1) free(computed->items[--computed->count]);
  free(log);
  return is_resolved;
}

[[nodiscard]] static char *expand_program(ProgramState *program) {
  return expand_includes(program->device, program->source, program->options, &program->computed_includes);
}

static void discard_snapshot(ProgramState *program) {
  free(program->snapshot);
  program->snapshot = nullptr;
}

bool program_begin_build(ProgramState *program, bool may_print) {
  if (!program->source) return true;
  program->snapshot = expand_program(program);
  program->has_unresolved_includes =
      program->computed_includes.count && !may_print && !can_build_quietly(program->device->driver_kinds);
  if (program->has_unresolved_includes) {
    discard_snapshot(program);
    return true;
  }
  while (program->snapshot && resolve_computed_include(program)) {
    free(program->snapshot);
    program->snapshot = expand_program(program);
  }
  return program->snapshot;
}

static bool has_includes(const ProgramState *program) {
  return program->snapshot && strcmp(program->snapshot, program->source) != 0;
}

[[nodiscard]] static cl_int query_built_devices(ProgramState *program, cl_program handle) {
  size_t size;
  cl_int status = driver.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, 0, nullptr, &size);
  if (status) return status;
  if (!(program->devices = malloc(size))) return CL_OUT_OF_HOST_MEMORY;
  status = driver.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, size, program->devices, nullptr);
  size_t count = size / sizeof(cl_device_id), built_count = 0;
  for (size_t i = 0; !status && i < count; i++) {
    cl_build_status result = CL_BUILD_SUCCESS;
    if (count > 1)
      status = driver.clGetProgramBuildInfo(handle, program->devices[i], CL_PROGRAM_BUILD_STATUS, sizeof result,
                                            &result, nullptr);
    if (result == CL_BUILD_SUCCESS) program->devices[built_count++] = program->devices[i];
  }
  if (!status) program->device_count = built_count;
  return status;
}

cl_int program_end_build(ProgramState *program, cl_program handle) {
  if (!program->snapshot) return CL_SUCCESS;
  if (has_includes(program)) {
    char *current = expand_program(program);
    if (!current) return CL_OUT_OF_HOST_MEMORY;
    if (strcmp(current, program->snapshot) != 0) discard_snapshot(program);
    free(current);
  }
  return query_built_devices(program, handle);
}

char *format_build_options(const ProgramState *program, bool with_argument_info) {
  StringBuffer macro = {};
  if (has_includes(program)) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (const char *at = program->snapshot; *at; at++) hash = (hash ^ (unsigned char)*at) * 0x100000001B3U;
    macro = format_string("-DCLBUF_%016" PRIx64 " ", hash);
  }
  char *options;
  const char *argument_info = with_argument_info ? ARGUMENT_INFO_OPTION " " : "";
  return asprintf(&options, "%s%s%s", argument_info, macro.text, program->options) < 0 ? nullptr : options;
}
