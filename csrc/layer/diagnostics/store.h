/* An append-only set of byte strings that all processes of a run share with the command, which reads it in
 * lua/clbuf/cli/tools/store.lua. Equal strings get equal identifiers. After store_open, every function is lock-free and
 * async-signal-safe. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_STORE_H
#define CLBUF_LAYER_DIAGNOSTICS_STORE_H

#include "base/base.h"

/* The offset of an entry in the file. 0 means none. */
typedef uint32_t EntryId;

typedef struct {
  alignas(8) _Atomic uint64_t counter; /* Initially 0, and for the caller's use. */
  EntryId next;
  uint32_t size;
  char bytes[];
} StoreEntry;

/* Entries of low priority may fill only part of the store, so that there is space left for findings. */
typedef enum { PRIORITY_LOW, PRIORITY_HIGH } EntryPriority;

/* Returns zeroed memory that forked children share. */
void *map_anonymous_memory(size_t size);

/* Maps the file "store" in $CLBUF_DIRECTORY if `may_share` and possible, or else anonymous memory. */
void store_open(bool may_share);

/* Whether the store is the file that the command reads. */
bool store_is_shared(void);

/* These return 0 if the store has no such entry, or no space for it. */
[[nodiscard]] EntryId store_find(const void *bytes, size_t size);
[[nodiscard]] EntryId store_intern(const void *bytes, size_t size, EntryPriority priority);
[[nodiscard]] EntryId store_intern_text(const char *text, EntryPriority priority);

StoreEntry *store_get_entry(EntryId id);
EntryId store_get_id(const StoreEntry *entry);

/* Returns "?" if `id` is 0. */
const char *store_get_text(EntryId id);

#endif
