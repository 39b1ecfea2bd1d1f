#include "analyzer/unit.h"

#include <limits.h>
#include <stdio.h>

StringBuffer copy_and_dispose(CXString string) {
  StringBuffer copy = format_string("%s", clang_getCString(string));
  clang_disposeString(string);
  for (char *separator = copy.text; (separator = strpbrk(separator, "\t\n"));) *separator = ' ';
  return copy;
}

unsigned get_position(CXSourceLocation location) {
  unsigned position;
  clang_getExpansionLocation(location, nullptr, nullptr, nullptr, &position);
  return position;
}

bool unit_contains(const Unit *unit, CXSourceLocation location) {
  CXFile file;
  clang_getExpansionLocation(location, &file, nullptr, nullptr, nullptr);
  return file && clang_File_isEqual(file, unit->source_file);
}

static StringBuffer format_diagnostic(CXDiagnostic diagnostic) {
  CXString file;
  unsigned line;
  clang_getPresumedLocation(clang_getDiagnosticLocation(diagnostic), &file, &line, nullptr);
  return format_string("libclang reports %.200s:%u: %.300s", copy_and_dispose(file).text, line,
                       copy_and_dispose(clang_getDiagnosticSpelling(diagnostic)).text);
}

static bool is_confined_to_declaration(const Unit *unit, CXDiagnostic diagnostic) {
  return clang_getDiagnosticSeverity(diagnostic) != CXDiagnostic_Fatal &&
         unit_contains(unit, clang_getDiagnosticLocation(diagnostic)) &&
         !strstr(copy_and_dispose(clang_getDiagnosticCategoryText(diagnostic)).text, "Preprocessor");
}

bool write_error(const char *message) {
  printf("error\t%s\n", message);
  return false;
}

bool unit_parse(Unit *unit, const Request *request, unsigned parse_flags) {
  struct CXUnsavedFile source = {"source", request->source, strlen(request->source)};
  *unit = (Unit){};
  enum CXErrorCode code =
      clang_parseTranslationUnit2(clang_createIndex(0, 0), source.Filename, request->arguments.items,
                                  (int)request->arguments.count, &source, 1, parse_flags, &unit->handle);
  if (code != CXError_Success) return write_error(FORMAT("libclang failed to parse the source, with code %d", code));
  unit->source_file = clang_getFile(unit->handle, source.Filename);
  unsigned count = clang_getNumDiagnostics(unit->handle);
  unit->errors = calloc(count + 1, sizeof *unit->errors);
  require_allocation(unit->errors);
  for (unsigned i = 0; i < count; i++) {
    CXDiagnostic diagnostic = clang_getDiagnostic(unit->handle, i);
    if (clang_getDiagnosticSeverity(diagnostic) < CXDiagnostic_Error) continue;
    if (!is_confined_to_declaration(unit, diagnostic)) return write_error(format_diagnostic(diagnostic).text);
    unit->errors[unit->error_count++] =
        (SourceError){get_position(clang_getDiagnosticLocation(diagnostic)), format_diagnostic(diagnostic)};
  }
  return true;
}

const char *unit_find_error(const Unit *unit, CXCursor declaration) {
  CXSourceRange extent = clang_getCursorExtent(declaration);
  unsigned start = get_position(clang_getRangeStart(extent)), end = get_position(clang_getRangeEnd(extent));
  /* The extent of an invalid declaration can omit the token that made it invalid, so the nearest error is cited. */
  const char *message = "libclang reports an invalid declaration";
  unsigned min_distance = UINT_MAX;
  for (const SourceError *error = unit->errors; error < unit->errors + unit->error_count; error++) {
    unsigned position = error->position, distance = position < start ? start - position
                                                    : position > end ? position - end
                                                                     : 0;
    if (distance >= min_distance) continue;
    min_distance = distance;
    message = error->message.text;
  }
  return min_distance == 0 || clang_isInvalidDeclaration(declaration) ? message : nullptr;
}
