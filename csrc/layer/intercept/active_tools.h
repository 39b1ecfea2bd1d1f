/* The tools that $CLBUF_TOOL selects, merged for fast dispatch. Nothing here changes after start_tools. */
#ifndef CLBUF_LAYER_INTERCEPT_ACTIVE_TOOLS_H
#define CLBUF_LAYER_INTERCEPT_ACTIVE_TOOLS_H

#include "layer/tool.h"

typedef struct {
  unsigned needs;
  size_t command_state_size;
  uint8_t observers[FUNCTION_COUNT]; /* A bit for each Tool.slot. */
  Tool *by_slot[MAX_TOOLS];
  ToolHooks hooks[MAX_TOOLS + 1]; /* Each hook's implementations are contiguous from index 0. */
} ActiveTools;

extern ActiveTools active_tools;

/* The tools' overrides on top of the driver. Decoders forward the program's calls through this. */
extern cl_icd_dispatch downstream;

void start_tools(void);

#define RUN_HOOKS(hook, ...)                                                                                           \
  do {                                                                                                                 \
    for (const ToolHooks *hooks = active_tools.hooks; hooks->hook; hooks++) hooks->hook(__VA_ARGS__);                  \
  } while (false)

#endif
