/* Generates and runs a probe kernel, which outputs the properties of types as the device's compiler sees them. */
#ifndef CLBUF_MODEL_PROBE_KERNEL_H
#define CLBUF_MODEL_PROBE_KERNEL_H

#include "model/compiler.h"

#define PROBE_NAME "clbuf_probe"
#define PROBE_DECLARATOR "__kernel void " PROBE_NAME "(__global clbuf_result *clbuf_out) {\n"

/* A probe appends one of these with CLBUF_WRITE_VALUES(tag, built_in, size, alignment), CLBUF_WRITE_RESULT(tag,
 * type), or CLBUF_WRITE_SIZE(tag, type), which omits `built_in` and compiles faster. The meaning of `tag` is the
 * caller's. An unwritten result is zero. */
typedef struct {
  cl_uint tag, built_in, size, alignment;
} ProbeResult;

/* This is `built_in` in a result that differs between the program's devices. */
constexpr cl_uint DEVICE_DEPENDENT = CL_UINT_MAX;

/* Defines what a probe uses. It must precede the user's source, whose macros may redefine names such as `float`. */
void write_probe_preamble(FILE *out);

/* Closes `probe` and runs it on every device. On success, the caller frees `*results`, of which there are
 * `max_count` + 1. */
[[nodiscard]] cl_int run_probe_kernel(ProbeSource *probe, const ProgramState *program, size_t max_count,
                                      ProbeResult **results);

TypeInfo decode_type_info(const ProbeResult *result);

#endif
