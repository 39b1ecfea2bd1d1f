/* A parsed source, with its errors. */
#ifndef CLBUF_ANALYZER_UNIT_H
#define CLBUF_ANALYZER_UNIT_H

#include <clang-c/Index.h>

#include "analyzer/allocation.h"
#include "base/string_buffer.h"

typedef struct {
  const char *source;
  VECTOR(const char *) arguments; /* These are the compiler's. */
} Request;

typedef struct {
  unsigned position;
  StringBuffer message;
} SourceError;

typedef struct {
  CXTranslationUnit handle;
  CXFile source_file;
  SourceError *errors;
  size_t error_count;
} Unit;

/* Returns false after writing an `error` record if there is an error that is not confined to one declaration. */
[[nodiscard]] bool unit_parse(Unit *unit, const Request *request, unsigned parse_flags);

/* Writes an `error` record, and returns false. */
bool write_error(const char *message);

/* Returns the message of an error in `declaration`, or nullptr. */
const char *unit_find_error(const Unit *unit, CXCursor declaration);

/* Whether `location` is in the source, as opposed to the compiler's header or command line. */
bool unit_contains(const Unit *unit, CXSourceLocation location);

/* Returns the byte offset of `location`, or of the macro invocation that it results from. */
unsigned get_position(CXSourceLocation location);

/* Disposes of `string`, and returns its text with tabs and newlines replaced by spaces. */
StringBuffer copy_and_dispose(CXString string);

#endif
