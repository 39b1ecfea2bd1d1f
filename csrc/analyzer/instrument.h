/* The command COMMAND_INSTRUMENT. */
#ifndef CLBUF_ANALYZER_INSTRUMENT_H
#define CLBUF_ANALYZER_INSTRUMENT_H

#include "analyzer/unit.h"

void write_instrumentation(const Request *request);

#endif
