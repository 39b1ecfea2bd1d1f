/* The recording, as two files in $CLBUF_DIRECTORY. `calls` has a line for each entry: a kind, and then fields as in
 * `size=64`, `origin=0,0,0,` and `name='text`. `data` has the bytes that entries refer to, once for equal contents.
 * lua/clbuf/replay/entries.lua reads both. Hold the layer's lock for all of these. */
#ifndef CLBUF_LAYER_RECORD_JOURNAL_H
#define CLBUF_LAYER_RECORD_JOURNAL_H

#include "base/source_location.h"

/* Returns false once the recording has ended or been aborted, and in every process but the first that records. */
bool journal_is_open(void);

/* `location` may be zeroed. Only one entry can be open at a time. */
void entry_begin(const char *kind, SourceLocation location);
void entry_add_number(const char *key, uint64_t value);
void entry_add_numbers(const char *key, const size_t *values, size_t count);
void entry_add_text(const char *key, const char *text);
void entry_add_bytes(const char *key, const void *bytes, size_t size);
void entry_end(void);

/* An address identifies an object until another object is created at the same address. */
static inline void entry_add_handle(const char *key, const void *handle) { entry_add_number(key, (uintptr_t)handle); }

/* Ends a recording that is valid so far, although the program continues. */
void journal_truncate(void);

/* Ends a recording that has become invalid. `reason` follows "cannot be recorded, since". */
void journal_abort(SourceLocation location, const char *reason);
void journal_abort_out_of_memory(void);

#define SVM_HOLDS_POINTERS "its SVM holds pointers, which would be invalid in a replay"

/* The values of --frames, --commands and --limit. Each is 0 where there is no bound. */
typedef struct {
  uint64_t frames, commands, bytes;
} RecordLimits;

extern RecordLimits record_limits;

#endif
