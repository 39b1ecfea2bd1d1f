/* Keeps the source of each binary that a program obtains, for the later run that loads that binary from its own cache.
 * These call the driver and use files, so do not hold the lock. */
#ifndef CLBUF_LAYER_OBJECTS_BINARIES_H
#define CLBUF_LAYER_OBJECTS_BINARIES_H

#include "model/program.h"

/* `binaries` is the result of a successful query of CL_PROGRAM_BINARIES. */
void store_binary_sources(cl_program program, const unsigned char *const *binaries);

/* Returns the stored source of the binaries that a new program has, which the caller frees. It is nullptr unless all of
 * them have the same. */
[[nodiscard]] char *load_binary_source(size_t count, const size_t *sizes, const unsigned char *const *binaries);

/* Returns the state of the build that made the binaries, from the result of load_binary_source, or nullptr. */
[[nodiscard]] ProgramState *restore_program_state(const char *binary_source, cl_context context, const Device *device);

#endif
