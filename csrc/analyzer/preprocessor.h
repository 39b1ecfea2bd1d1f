/* Expands a source's macros with `cpp`, since libclang cannot output preprocessed text. */
#ifndef CLBUF_ANALYZER_PREPROCESSOR_H
#define CLBUF_ANALYZER_PREPROCESSOR_H

#include "analyzer/unit.h"

/* Whether a compiler argument is a -D or a -U. */
bool is_macro_argument(const char *argument);

/* Returns the request's source with line markers and pragmas as its only directives. The macros of OpenCL C itself stay
 * unexpanded. Returns nullptr after writing an `error` record. */
[[nodiscard]] char *preprocess_source(const Request *request);

/* Overwrites the line markers of preprocessed text with spaces. */
void erase_line_markers(char *text);

#endif
