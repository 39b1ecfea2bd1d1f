/* In the layer, a SourceLocation is an interned stack: `file` is an opaque pointer, and `line` is 0. Equal stacks give
 * equal locations. Only the command symbolizes them, in lua/clbuf/cli/tools/stacks.lua, so format_location returns a
 * placeholder that the command expands. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_LOCATIONS_H
#define CLBUF_LAYER_DIAGNOSTICS_LOCATIONS_H

#include "base/source_location.h"
#include "layer/diagnostics/frame.h"

/* Opens the store, and looks for an interpreter in the process. */
void locations_start(void);
bool program_is_clbuf_script(void);

/* Makes capture_location return empty locations, for tools that report none. */
void locations_disable(void);

/* Returns the stack of the call that returns to `return_address`. */
SourceLocation capture_location(void *return_address);

/* Returns false unless the calling thread has Python frames. Async-signal-safe. */
bool python_find_location(SourceLocation *location);

/* `frames` are return addresses, the innermost first. Async-signal-safe. */
SourceLocation intern_frames(void *const *frames, size_t count);

/* Returns the stack of `location`, with one more innermost frame, whose `line` is in source that is not native. */
SourceLocation prepend_frame(SourceLocation location, const char *file, int line, const char *function);

/* The identifier is the same in all processes of a run. It is 0 for an empty location. */
EntryId get_stack_id(SourceLocation location);

const Frame *get_stack_frames(EntryId stack, size_t *count);

/* Without symbols, as in "/usr/bin/app+0x11a4" or "app.py:7". */
StringBuffer format_frame(const Frame *frame);

/* Returns a copy of `text` that is never freed. */
const char *intern_string(const char *text);

/* What the summary must list as unchecked about locations, or nullptr. */
const char *get_location_limitation(void);

#endif
