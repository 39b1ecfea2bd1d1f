/* The part of clbuf.process that turns Ctrl-C and other signals into the Lua error "interrupted". */
#ifndef CLBUF_MODULE_SIGNALS_H
#define CLBUF_MODULE_SIGNALS_H

#include <lauxlib.h>

/* Adds its functions, and the field `stop_state`, to the table on top of the stack. */
void add_signal_functions(lua_State *L);

#endif
