/* Identifies the executable or shared library that contains an address, without the dynamic linker's lock. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_MODULES_H
#define CLBUF_LAYER_DIAGNOSTICS_MODULES_H

#include "layer/diagnostics/frame.h"

[[nodiscard]] bool publish_module_layout(void);

/* Returns a value that changes if another module is loaded at `address`, or 0 if it is in no module or in
 * one that cannot be unloaded: the executable or the C library. */
uintptr_t get_module_fingerprint(const void *address);

/* Returns false for code outside any module, or if the store is full. Async-signal-safe. */
[[nodiscard]] bool resolve_native_frame(const void *return_address, Frame *frame);

const char *get_module_path(EntryId module);

#endif
