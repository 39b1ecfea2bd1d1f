/* Reads the Python frames of the calling thread, without the GIL and without linking to Python. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_PYTHON_H
#define CLBUF_LAYER_DIAGNOSTICS_PYTHON_H

#include "layer/diagnostics/frame.h"

/* Returns false if the process has an interpreter whose structs have an unknown layout. */
[[nodiscard]] bool python_resolve_symbols(void);

/* Whether `module` is the executable or library that contains the interpreter. */
bool python_is_interpreter(EntryId module);

/* Stores at most MAX_FRAMES frames, and returns their count. Async-signal-safe. */
size_t python_capture_frames(Frame *frames);

#endif
