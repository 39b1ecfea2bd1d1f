/* The Lua values that represent element types. */
#ifndef CLBUF_BINDING_TYPES_H
#define CLBUF_BINDING_TYPES_H

#include "memory/type_format.h"
#include "module/binding/arguments.h"

/* Takes a type name or a type value. The result is valid while that value is reachable, or after retain_type. */
const ElementType *check_element_type(lua_State *L, int index);

/* Pushes a type value, which holds a reference to `type`. */
void push_type(lua_State *L, const ElementType *type);

/* Pushes the text that printing the type shows. */
void push_type_layout(lua_State *L, const ElementType *type);

/* core.make_type, which lua/meta/data.lua describes. */
int make_type(lua_State *L);

/* Pushes the metatable whose registry key is `metamethods`, and creates it on first use. Scripts cannot get at it. */
void push_shared_metatable(lua_State *L, const char *name, const luaL_Reg *metamethods);

/* Whether the value is a userdata with that metatable. */
bool has_shared_metatable(lua_State *L, int index, const luaL_Reg *metamethods);

/* Text that is written with stdio and then pushed. Nothing may raise between the two calls. */
typedef struct {
  FILE *file;
  char *text;
  size_t length;
} TextStream;

FILE *open_text_stream(lua_State *L, TextStream *stream);
void push_text_stream(lua_State *L, TextStream *stream);

#endif
