/* The functions on which lua/clbuf/inspection is built. lua/meta/inspection.lua describes them. */
#ifndef CLBUF_CLASSES_INSPECTION_H
#define CLBUF_CLASSES_INSPECTION_H

#include <lauxlib.h>

extern const luaL_Reg INSPECTION_FUNCTIONS[];

int compare_fields(lua_State *L);
int render_picture(lua_State *L);
int read_memory_object(lua_State *L);

#endif
