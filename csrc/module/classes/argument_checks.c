/* core.arguments: the checks of binding/arguments.h, for the functions that are written in Lua. Unless a comment says
 * otherwise, each takes a value and its description, and returns the value. */
#include "module/classes/classes.h"

static const char *get_description(lua_State *L) { return luaL_optstring(L, 2, "the argument"); }

static int return_checked_value(lua_State *L) {
  lua_settop(L, 1);
  return 1;
}

/* Returns the strings of the list at `index` as an array that ends in nullptr, in a userdata that it pushes. */
static const char **push_name_array(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t count = lua_rawlen(L, index);
  const char **names = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *names, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    names[i] = check_string(L, -1, "a name");
    lua_pop(L, 1);
  }
  names[count] = nullptr;
  return names;
}

/* raise_unexpected(value, what, expected) */
static int raise_unexpected_argument(lua_State *L) {
  raise_argument_error(L, CL_INVALID_VALUE, 1, get_description(L), luaL_checkstring(L, 3));
}

static int check_string_argument(lua_State *L) {
  check_string(L, 1, get_description(L));
  return return_checked_value(L);
}

static int check_table_argument(lua_State *L) {
  check_table(L, 1, get_description(L));
  return return_checked_value(L);
}

static int check_function_argument(lua_State *L) {
  check_function(L, 1, get_description(L));
  return return_checked_value(L);
}

static int check_boolean_argument(lua_State *L) {
  check_boolean(L, 1, get_description(L));
  return return_checked_value(L);
}

static int check_list_argument(lua_State *L) {
  check_table(L, 1, get_description(L));
  check_list(L, 1, get_description(L), CL_INVALID_VALUE);
  return return_checked_value(L);
}

/* Returns the size in bytes. */
static int check_size_argument(lua_State *L) {
  bool has_unit;
  lua_pushinteger(L,
                  (lua_Integer)check_large_size(L, 1, luaL_optstring(L, 2, "the size"), CL_INVALID_VALUE, &has_unit));
  return 1;
}

/* check_class(value, what, class_name) */
static int check_class_argument(lua_State *L) {
  const char *class_name = luaL_checkstring(L, 3);
  const Class *class = get_class(L, 1);
  if (!class || strcmp(class->name, class_name) != 0)
    raise_argument_error(L, CL_INVALID_VALUE, 1, get_description(L), FORMAT("a %s", class_name));
  return return_checked_value(L);
}

/* check_enum(value, noun, names) returns the matching element of `names`. */
static int check_enum_argument(lua_State *L) {
  const char **names = push_name_array(L, 3);
  lua_pushstring(L, names[check_enum(L, 1, get_description(L), names)]);
  return 1;
}

/* read_options(options, keys) returns the value of each key, or nil. */
static int read_option_values(lua_State *L) {
  const char **keys = push_name_array(L, 2);
  int key_count = (int)lua_rawlen(L, 2);
  luaL_checkstack(L, key_count + LUA_MINSTACK, nullptr);
  read_options(L, 1, keys);
  return key_count;
}

/* check_no_extra(usage, ...) returns nothing. `...` is what followed the caller's last parameter. */
static int check_no_extra_arguments(lua_State *L) {
  if (has_extra_arguments(L, lua_gettop(L), 1))
    raise_extra_arguments_with_hint(L, 1, FORMAT("call it as %s", luaL_checkstring(L, 1)));
  return 0;
}

const luaL_Reg ARGUMENT_FUNCTIONS[] = {{"raise_unexpected", raise_unexpected_argument},
                                       {"check_string", check_string_argument},
                                       {"check_table", check_table_argument},
                                       {"check_function", check_function_argument},
                                       {"check_boolean", check_boolean_argument},
                                       {"check_list", check_list_argument},
                                       {"check_size", check_size_argument},
                                       {"check_class", check_class_argument},
                                       {"check_enum", check_enum_argument},
                                       {"read_options", read_option_values},
                                       {"check_no_extra", check_no_extra_arguments},
                                       {}};
