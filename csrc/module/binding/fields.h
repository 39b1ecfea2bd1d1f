/* Sets the fields of the table on top of the stack. */
#ifndef CLBUF_BINDING_FIELDS_H
#define CLBUF_BINDING_FIELDS_H

#include "module/binding/runtime.h"

/* A null pointer leaves the field nil. */
static inline void set_string_field(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_integer_field(lua_State *L, const char *key, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, key);
}

static inline void set_number_field(lua_State *L, const char *key, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_boolean_field(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_location_fields(lua_State *L, SourceLocation location) {
  set_string_field(L, "file", location.file);
  set_integer_field(L, "line", (uint64_t)location.line);
}

/* Pops the top value onto the end of the list beneath it. */
static inline void append_to_list(lua_State *L) { lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1); }

#endif
