/* Finds the barriers of a program, and the places where control flow must be made to join because of them.
 *
 * PoCL copies the code that follows a conditional barrier once for each edge that leaves the barrier's branch, and
 * assumes that all work-items take the same edge as the first. The branches of the checks would become such edges, and
 * the kernel would crash, hang or skip work-items. So each such branch ends with CLBUF_JOIN, a call that the optimizer
 * can neither remove nor copy. That is not enough if a jump bypasses it, or if the barrier is in one of two
 * alternatives, and such a kernel is BARRIERS_IRREGULAR. */
#ifndef CLBUF_ANALYZER_BARRIERS_H
#define CLBUF_ANALYZER_BARRIERS_H

#include "analyzer/program.h"

/* Sets `last_barrier` in the nodes of the functions, of which the first is a kernel and the others its callees. */
BarrierUse find_barriers(FunctionList functions);

/* Whether a statement must end with CLBUF_JOIN, if its kernel has barriers. */
bool needs_join(const Node *statement);

/* Whether CLBUF_FENCE must follow a statement. Intel's CPU compiler misplaces accesses of local memory once it has
 * threaded a jump past a conditional barrier into the branches of the checks. It cannot copy a fence. */
bool needs_fence(const Node *statement);

#endif
