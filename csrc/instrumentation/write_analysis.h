/* Determines from its source whether a kernel may write through a parameter. */
#ifndef CLBUF_INSTRUMENTATION_WRITE_ANALYSIS_H
#define CLBUF_INSTRUMENTATION_WRITE_ANALYSIS_H

#include "model/program.h"

/* `context` is the program's, or nullptr if that is released. The caller stores the result in pointer->write_analysis.
 * This blocks, so call it without the model's lock. */
[[nodiscard]] WriteAnalysis query_write_analysis(const KernelPointer *pointer, cl_context context);

#endif
