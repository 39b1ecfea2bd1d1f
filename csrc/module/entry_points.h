/* The functions that `require` looks up in the shared libraries. */
#ifndef CLBUF_MODULE_ENTRY_POINTS_H
#define CLBUF_MODULE_ENTRY_POINTS_H

#include <lua.h>

[[gnu::visibility("default")]] int luaopen_clbuf_core(lua_State *L);
[[gnu::visibility("default")]] int luaopen_clbuf_editline(lua_State *L);
[[gnu::visibility("default")]] int luaopen_clbuf_launcher(lua_State *L);
[[gnu::visibility("default")]] int luaopen_clbuf_png(lua_State *L);
[[gnu::visibility("default")]] int luaopen_clbuf_process(lua_State *L);
[[gnu::visibility("default")]] int luaopen_clbuf_symbolizer(lua_State *L);

#endif
