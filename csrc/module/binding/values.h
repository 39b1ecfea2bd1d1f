/* Converts between Lua values and scalars. */
#ifndef CLBUF_BINDING_VALUES_H
#define CLBUF_BINDING_VALUES_H

#include "memory/element_type.h"
#include "module/binding/arguments.h"

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

ALWAYS_INLINE void push_element(lua_State *L, Type type, const char *data, size_t index) {
#define PUSH_INTEGER(tag, name, c_type, ...)                                                                           \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    lua_pushinteger(L, (lua_Integer)((const Element *)data)[index]);                                                   \
    return;                                                                                                            \
  }
#define PUSH_REAL(tag, name, c_type, from_double, to_double)                                                           \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    lua_pushnumber(L, to_double(((const Element *)data)[index]));                                                      \
    return;                                                                                                            \
  }
  switch (type) {
    INTEGER_TYPES(PUSH_INTEGER)
    FLOAT_TYPES(PUSH_REAL)
  default:
    __builtin_unreachable();
  }
}

/* Returns false, and stores nothing, if the value at `from` does not fit the type. */
[[nodiscard]] ALWAYS_INLINE bool store_element(lua_State *L, int from, Type type, char *data, size_t index) {
  int valid;
#define STORE_INTEGER(tag, name, c_type, minimum, maximum)                                                             \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    lua_Integer value = lua_tointegerx(L, from, &valid);                                                               \
    if (!valid || value < (minimum) || value > (maximum)) return false;                                                \
    ((Element *)data)[index] = (c_type)value;                                                                          \
    return true;                                                                                                       \
  }
#define STORE_REAL(tag, name, c_type, from_double, ...)                                                                \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    lua_Number value = lua_tonumberx(L, from, &valid);                                                                 \
    if (valid) ((Element *)data)[index] = from_double(value);                                                          \
    return valid;                                                                                                      \
  }
  switch (type) {
    INTEGER_TYPES(STORE_INTEGER)
    FLOAT_TYPES(STORE_REAL)
  default:
    __builtin_unreachable();
  }
}

[[noreturn]] void raise_element_error(lua_State *L, cl_int code, int index, const char *name, Type type);

/* Stores a list's elements up to the first that does not fit, and returns how many that was. */
[[nodiscard]] size_t store_table(lua_State *L, int table, Type type, char *data, size_t count);
[[noreturn]] void raise_table_element_error(lua_State *L, int table, Type type, size_t stored);

/* Stores elements after the first `stored_count` of the table on top of the stack, which is preallocated for them. */
void fill_table(lua_State *L, size_t stored_count, Type type, const char *data, size_t count);

/* The bytes that a table of elements, a count of them, or a size with a unit takes. */
size_t check_initial_size(lua_State *L, int index, const ElementType *type);

/* Raises unless a view of this type can have exactly this many bytes. `name` is the command that creates it. */
void check_whole_elements(lua_State *L, const char *name, size_t size, const ElementType *type);

/* These make and recognise cl.null. */
void push_null(lua_State *L);
bool is_null(lua_State *L, int index);

#endif
