/* A stack is an array of frames in the store, the innermost first. It does not depend on load addresses. */
#ifndef CLBUF_LAYER_DIAGNOSTICS_FRAME_H
#define CLBUF_LAYER_DIAGNOSTICS_FRAME_H

#include "layer/diagnostics/store.h"

/* The limit for the native frames of a stack, and again for its script frames. */
constexpr size_t MAX_FRAMES = 32;

typedef struct {
  EntryId module;         /* A ModuleInfo, or 0 for a frame of a script. */
  uint32_t position;      /* The virtual address in the module's ELF file, or the script's line (0 if unknown). */
  EntryId file, function; /* For a script only. */
} Frame;

#endif
