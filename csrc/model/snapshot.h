/* Records the conditions of a program's build, so that every later probe is compiled in the same ones.
 * These functions may call the driver and read files, so call them without the model's lock. */
#ifndef CLBUF_MODEL_SNAPSHOT_H
#define CLBUF_MODEL_SNAPSHOT_H

#include "model/program.h"

/* Call this just before clBuildProgram. It sets program->snapshot, and returns false if allocation fails.
 * An `#include MACRO` is resolved by a build that fails. Where that cannot be quiet, the program gets no snapshot
 * unless `may_print`. */
[[nodiscard]] bool program_begin_build(ProgramState *program, bool may_print);

/* Call this just after a successful clBuildProgram of `handle`. It sets program->devices, and discards the snapshot
 * if a header changed during the build. Returns the status of a failed query or allocation. */
[[nodiscard]] cl_int program_end_build(ProgramState *program, cl_program handle);

/* Returns the build options: ARGUMENT_INFO_OPTION if `with_argument_info`, a macro named by a hash of the included
 * files, and the user's own. The macro stops a kernel cache that is keyed by source and options from returning a stale
 * binary. The caller frees the result, which is nullptr if allocation fails. */
[[nodiscard]] char *format_build_options(const ProgramState *program, bool with_argument_info);

#endif
