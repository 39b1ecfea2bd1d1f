/* Captures native stacks with the compiler's unwinder, and caches them, since unwinding takes microseconds.
 *
 * libunwind is not used: it keeps a pipe open in the process, takes the dynamic linker's lock, and exports its own
 * `backtrace` and `_Unwind_RaiseException`. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_UNWINDER_H
#define CLBUF_LAYER_DIAGNOSTICS_UNWINDER_H

#include "layer/diagnostics/frame.h"

/* These return a stack in the store, or 0 if it is full. */

/* The calling thread's stack, from the frame that `return_address` is in. */
[[nodiscard]] EntryId capture_native_stack(void *return_address);

/* Async-signal-safe. */
[[nodiscard]] EntryId intern_native_stack(void *const *return_addresses, size_t count);

#endif
