/* Checks and converts the arguments of Lua calls. `description` names the value in an error message. None of these
 * allocates in Lua or runs a metamethod. */
#ifndef CLBUF_BINDING_ARGUMENTS_H
#define CLBUF_BINDING_ARGUMENTS_H

#include "module/binding/errors.h"
#include "module/binding/options.h"

[[noreturn]] void raise_extra_arguments(lua_State *L, int max_count);
[[noreturn]] void raise_extra_arguments_with_hint(lua_State *L, int max_count, const char *hint);

/* Whether any argument after the first `max_count`, of `count` in all, is not nil. */
static inline bool has_extra_arguments(lua_State *L, int count, int max_count) {
  for (int index = count; index > max_count; index--)
    if (!lua_isnil(L, index)) return true;
  return false;
}

/* Leaves exactly `max_count` values on the stack. Raises if a later one is not nil, since ignoring it would hide a
 * mistake in the script. */
static inline void check_argument_count(lua_State *L, int max_count) {
  int count = lua_gettop(L);
  if (has_extra_arguments(L, count, max_count)) raise_extra_arguments(L, max_count);
  if (count != max_count) lua_settop(L, max_count);
}

/* Formats the value at `index` for an error message. */
StringBuffer format_value(lua_State *L, int index);

[[noreturn]] void raise_argument_error(lua_State *L, cl_int code, int index, const char *description,
                                       const char *expected);

const char *check_string(lua_State *L, int index, const char *description);
void check_table(lua_State *L, int index, const char *description);
void check_function(lua_State *L, int index, const char *description);
lua_Integer check_integer(lua_State *L, int index, const char *description);
bool check_boolean(lua_State *L, int index, const char *description);
bool check_optional_boolean(lua_State *L, int index, const char *description, bool default_value);

/* Both accept a byte count or a string such as "64 MiB". The second saturates at SIZE_MAX. */
uint64_t check_large_size(lua_State *L, int index, const char *description, cl_int code, bool *has_unit);
size_t check_size_with_code(lua_State *L, int index, const char *description, cl_int code);

static inline size_t check_size(lua_State *L, int index, const char *description) {
  return check_size_with_code(L, index, description, CL_INVALID_VALUE);
}

static inline size_t check_optional_size(lua_State *L, int index, const char *description, size_t default_value) {
  return lua_isnoneornil(L, index) ? default_value : check_size(L, index, description);
}

/* Reads up to `max_count` sizes from a list, or one from a number, and returns their count. */
size_t read_sizes(lua_State *L, int index, const char *description, size_t *sizes, size_t max_count, cl_int code);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* Returns the index in `names` of the string at `index`, ignoring case, surrounding spaces and a "cl_" prefix. */
size_t check_enum(lua_State *L, int index, const char *description, const char *const names[]);

/* Returns the length of the table at `index`. Raises `code` if it has holes or other keys. */
size_t check_list(lua_State *L, int index, const char *description, cl_int code);

/* Accepts a string, a list or an integer. Returns 0 for nil. */
cl_bitfield check_flags(lua_State *L, int index, FlagFamily family);

#endif
