/* Builds probes: modified copies of a program's source snapshot, which query the device's own compiler.
 * All of these functions block, so call them without the model's lock. */
#ifndef CLBUF_MODEL_COMPILER_H
#define CLBUF_MODEL_COMPILER_H

#include <stdio.h>

#include "model/program.h"

/* The source of a probe, while it is generated. */
typedef struct {
  FILE *stream;
  char *text;
  size_t length;
} ProbeSource;

/* Returns false if allocation fails. */
[[nodiscard]] bool probe_source_open(ProbeSource *probe);

/* Writes the text from `*from` up to `to`, and moves `*from` there. */
void probe_source_copy(ProbeSource *probe, const char **from, const char *to);

/* Closes the stream. Returns the text, which the caller frees, or nullptr if allocation failed. */
[[nodiscard]] char *probe_source_close(ProbeSource *probe);

/* Builds `source` for `device` with the program's own options. CL_BUILD_PROGRAM_FAILURE means that the compiler
 * rejected it. The caller releases `*built` unless it is nullptr, also after a failure. */
[[nodiscard]] cl_int probe_build_program(const char *source, const ProgramState *program, cl_context context,
                                         cl_device_id device, cl_program *built);

/* The same, but the result is a kernel of the new program. */
[[nodiscard]] cl_int probe_build(const char *source, const ProgramState *program, cl_context context,
                                 cl_device_id device, const char *kernel_name, cl_kernel *kernel);

/* Compiles program->snapshot, with an error appended to skip code generation. The caller frees the log. */
[[nodiscard]] char *probe_get_error_log(const ProgramState *program);

/* Completes the kinds and types of a signature that has been added to its program, whose driver object is `handle`. */
[[nodiscard]] bool query_parameter_types(Signature *signature, cl_program handle, ValidationError *error);

#endif
