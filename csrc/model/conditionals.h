/* Transfers the device compiler's choice of #if branches to another compiler, which has other predefined macros.
 * Branches are numbered from 0 in source order, with one for each #if, #ifdef, #ifndef and #elif. */
#ifndef CLBUF_MODEL_CONDITIONALS_H
#define CLBUF_MODEL_CONDITIONALS_H

#include "model/probe_kernel.h"

size_t count_branches(const char *source);

/* Copies `source`, with a marker macro defined in each branch. This shifts its line numbers. */
void write_marked_source(ProbeSource *probe, const char *source);

/* Writes statements for a probe kernel after a marked source. They output one result for each branch. */
void write_branch_queries(ProbeSource *probe, size_t branch_count);

/* Builds only the directives of program->snapshot for `device`, and runs nothing. On success the caller frees
 * `*results`: the tag of the first is __OPENCL_C_VERSION__, or 0, and each later one says whether a branch is active.
 */
[[nodiscard]] cl_int query_branches(const ProgramState *program, cl_context context, cl_device_id device,
                                    ProbeResult **results);

/* Copies `source`, with each condition replaced by its value in `results`. This preserves its line numbers. */
void write_resolved_source(ProbeSource *probe, const char *source, const ProbeResult *results);

#endif
