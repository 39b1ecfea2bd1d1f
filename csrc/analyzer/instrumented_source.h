/* Assembles the instrumented source: the prelude, and the program with its functions rewritten. */
#ifndef CLBUF_ANALYZER_INSTRUMENTED_SOURCE_H
#define CLBUF_ANALYZER_INSTRUMENTED_SOURCE_H

#include "analyzer/kernels.h"

void write_instrumented_source(FILE *output, const Request *request, const Program *program, const Plan *plan);

#endif
