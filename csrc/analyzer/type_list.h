/* The command COMMAND_LIST_TYPES. */
#ifndef CLBUF_ANALYZER_TYPE_LIST_H
#define CLBUF_ANALYZER_TYPE_LIST_H

#include "analyzer/unit.h"

void write_type_list(const Request *request);

#endif
