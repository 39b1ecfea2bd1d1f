/* Source locations in the user's program, and the frontend's hooks for formatting messages. */
#ifndef CLBUF_BASE_SOURCE_LOCATION_H
#define CLBUF_BASE_SOURCE_LOCATION_H

#include "base/string_buffer.h"

/* The file name must outlive everything that records it. */
typedef struct {
  const char *file;
  int line;
} SourceLocation;

static inline bool locations_equal(SourceLocation a, SourceLocation b) { return a.file == b.file && a.line == b.line; }

typedef enum { LANGUAGE_LUA, LANGUAGE_C } MessageLanguage;

/* Each frontend defines these two. The layer's locations are code addresses, which it resolves only for a message. */
extern const MessageLanguage MESSAGE_LANGUAGE;
StringBuffer format_location(SourceLocation location);

/* The module exports a function of this type under this name, so that the layer can cite a script's lines. It returns
 * false unless the calling thread is running a script. */
typedef bool ScriptLocationFinder(SourceLocation *location);
#define SCRIPT_LOCATION_FINDER "clbuf_script_site"

/* Selects the frontend's terms: clbuf's names, or OpenCL's. */
static inline const char *select_by_language(const char *lua, const char *c) {
  return MESSAGE_LANGUAGE == LANGUAGE_LUA ? lua : c;
}

/* How messages refer to a buffer or to other memory. */
typedef struct {
  const char *kind, *name;
  SourceLocation location;
} Label;

/* As in: buffer "input" (made at demo.lua:4). */
StringBuffer format_label(const Label *label);

#endif
