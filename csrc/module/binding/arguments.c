#include "module/binding/arguments.h"

#include "memory/number_format.h"
#include "module/binding/class.h"

static bool is_absent(int type) { return type == LUA_TNONE || type == LUA_TNIL; }

void raise_extra_arguments_with_hint(lua_State *L, int max_count, const char *hint) {
  int index = max_count + 1;
  while (lua_isnil(L, index)) index++;
  raise_cl_error(L, CL_INVALID_VALUE,
                 FORMAT("too many arguments: the first extra one is %s", format_value(L, index).text), hint);
}

void raise_extra_arguments(lua_State *L, int max_count) {
  lua_Debug frame;
  lua_getstack(L, 0, &frame);
  lua_getinfo(L, "n", &frame);
  int explicit_count = max_count - (strcmp(frame.namewhat, "method") == 0);
  raise_extra_arguments_with_hint(L, max_count,
                                  FORMAT("%s takes at most %d argument%s", frame.name ? frame.name : "this function",
                                         explicit_count, explicit_count == 1 ? "" : "s"));
}

/* Quotes the start of a string, up to a UTF-8 character boundary. A zero byte is written as \0. */
static StringBuffer format_quoted_string(lua_State *L, int index) {
  constexpr size_t MAX_QUOTED_LENGTH = 60;
  size_t length;
  const char *bytes = lua_tolstring(L, index, &length);
  size_t quoted_length = min_size(length, MAX_QUOTED_LENGTH);
  while (quoted_length > MAX_QUOTED_LENGTH - 3 && (bytes[quoted_length] & 0xc0) == 0x80) quoted_length--;
  StringBuffer text = {"\""};
  for (size_t i = 0; i < quoted_length; i++) {
    if (bytes[i]) string_append(&text, "%c", bytes[i]);
    else string_append(&text, "\\0");
  }
  string_append(&text, quoted_length < length ? "...\"" : "\"");
  return text;
}

StringBuffer format_value(lua_State *L, int index) {
  StringBuffer text = {""};
  const Class *class = get_class(L, index);
  if (class) string_append(&text, "%s %s", strchr("aeiou", *class->name) ? "an" : "a", class->name);
  else if (lua_isinteger(L, index)) string_append(&text, "%lld", lua_tointeger(L, index));
  else if (lua_type(L, index) == LUA_TNUMBER) text = format_float(TYPE_DOUBLE, lua_tonumber(L, index));
  else if (lua_type(L, index) == LUA_TSTRING) text = format_quoted_string(L, index);
  else if (lua_isboolean(L, index)) string_append(&text, lua_toboolean(L, index) ? "true" : "false");
  else if (lua_isnoneornil(L, index)) string_append(&text, "nil");
  else string_append(&text, "a %s", luaL_typename(L, index));
  return text;
}

void raise_argument_error(lua_State *L, cl_int code, int index, const char *description, const char *expected) {
  raise_cl_error(L, code, FORMAT("%s is %s", description, format_value(L, index).text),
                 FORMAT("expected %s", expected));
}

const char *check_string(lua_State *L, int index, const char *description) {
  if (lua_type(L, index) != LUA_TSTRING) raise_argument_error(L, CL_INVALID_VALUE, index, description, "a string");
  size_t length;
  const char *text = lua_tolstring(L, index, &length);
  if (strlen(text) != length)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("%s contains a zero byte", description),
                   "expected a string without zero bytes");
  return text;
}

void check_table(lua_State *L, int index, const char *description) {
  if (!lua_istable(L, index)) raise_argument_error(L, CL_INVALID_VALUE, index, description, "a table");
}

void check_function(lua_State *L, int index, const char *description) {
  if (!lua_isfunction(L, index)) raise_argument_error(L, CL_INVALID_VALUE, index, description, "a function");
}

lua_Integer check_integer(lua_State *L, int index, const char *description) {
  int is_integer;
  lua_Integer value = lua_tointegerx(L, index, &is_integer);
  if (!is_integer) raise_argument_error(L, CL_INVALID_VALUE, index, description, "an integer");
  return value;
}

bool check_boolean(lua_State *L, int index, const char *description) {
  if (!lua_isboolean(L, index)) raise_argument_error(L, CL_INVALID_VALUE, index, description, "true or false");
  return lua_toboolean(L, index);
}

bool check_optional_boolean(lua_State *L, int index, const char *description, bool default_value) {
  return lua_isnoneornil(L, index) ? default_value : check_boolean(L, index, description);
}

uint64_t check_large_size(lua_State *L, int index, const char *description, cl_int code, bool *has_unit) {
  *has_unit = false;
  if (lua_type(L, index) == LUA_TSTRING) {
    uint64_t size;
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (parse_size(text, length, &size, has_unit)) return size;
  }
  int is_integer;
  lua_Integer value = lua_tointegerx(L, index, &is_integer);
  if (!is_integer || value < 0)
    raise_argument_error(L, code, index, description, "an integer from 0 to 2^63 - 1, or a size such as \"64MiB\"");
  return (uint64_t)value;
}

size_t check_size_with_code(lua_State *L, int index, const char *description, cl_int code) {
  bool has_unit;
  uint64_t size = check_large_size(L, index, description, code, &has_unit);
  /* On a 32-bit machine, a size too large to address must fail every limit check, and not wrap around. */
  return size < SIZE_MAX ? (size_t)size : SIZE_MAX;
}

size_t read_sizes(lua_State *L, int index, const char *description, size_t *sizes, size_t max_count, cl_int code) {
  int type = lua_type(L, index);
  if (is_absent(type)) return 0;
  if (type != LUA_TTABLE) {
    sizes[0] = check_size_with_code(L, index, description, code);
    return 1;
  }
  size_t count = lua_rawlen(L, index);
  if (count == 0 || count > max_count)
    raise_cl_error(L, code, FORMAT("%s lists %zu numbers", description, count), FORMAT("expected 1 to %zu", max_count));
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    sizes[i] = check_size_with_code(L, -1, description, code);
    lua_pop(L, 1);
  }
  return count;
}

/* Names are short and mostly differ in the first byte, so this loop is faster than a call to the C library. */
static inline bool is_exact_match(const char *token, size_t length, const char *name) {
  size_t matched_length = 0;
  while (name[matched_length] && name[matched_length] == token[matched_length]) matched_length++;
  return matched_length == length && !name[matched_length];
}

size_t check_enum(lua_State *L, int index, const char *description, const char *const names[]) {
  if (lua_type(L, index) == LUA_TSTRING) {
    size_t length;
    const char *token = lua_tolstring(L, index, &length);
    for (size_t i = 0; names[i]; i++)
      if (is_exact_match(token, length, names[i])) return i;
    token = trim_whitespace(token, &length);
    size_t prefix_length = length > 3 && equals_ignoring_case(token, 3, "cl_") ? 3 : 0;
    for (size_t i = 0; names[i]; i++)
      if (equals_ignoring_case(token + prefix_length, length - prefix_length, names[i])) return i;
  }
  StringBuffer valid_names = {""};
  for (size_t i = 0; names[i]; i++) string_append_item(&valid_names, ", ", names[i]);
  raise_cl_error(L, CL_INVALID_VALUE, FORMAT("unknown %s %s", description, format_value(L, index).text),
                 FORMAT("the valid ones are %s", valid_names.text));
}

static int push_option_values(lua_State *L, int index, const char *const keys[], bool has_list) {
  int first_index = lua_gettop(L) + 1, count = 0;
  int type = lua_type(L, index);
  while (keys[count]) count++;
  lua_settop(L, first_index + count - 1);
  if (is_absent(type)) return first_index;
  if (type != LUA_TTABLE)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the options are %s", format_value(L, index).text),
                   FORMAT("expected a table such as {%s = ...}", keys[0]));
  for (lua_pushnil(L); lua_next(L, index);) {
    if (has_list && lua_isinteger(L, -2)) lua_pop(L, 1);
    else lua_replace(L, first_index + (int)check_enum(L, -2, "option", keys));
  }
  return first_index;
}

int read_options(lua_State *L, int index, const char *const keys[]) {
  return push_option_values(L, index, keys, false);
}
int read_list_options(lua_State *L, int index, const char *const keys[]) {
  return push_option_values(L, index, keys, true);
}

size_t check_list(lua_State *L, int index, const char *description, cl_int code) {
  size_t length = lua_rawlen(L, index), key_count = 0;
  bool is_sequence = true;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), key_count++)
    is_sequence &= lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < length;
  if (!is_sequence || key_count != length)
    raise_cl_error(L, code, FORMAT("%s has a nil element or a key that is not a list index", description),
                   "expected a plain list");
  return length;
}

static cl_bitfield read_flags(lua_State *L, int index, int type, FlagFamily family) {
  if (type == LUA_TNUMBER) return (cl_bitfield)check_integer(L, index, "a flag");
  if (type != LUA_TSTRING)
    raise_argument_error(L, CL_INVALID_VALUE, index, "a flag", "names joined by |, a list of names or an integer");
  cl_bitfield flags;
  RAISE_IF_INVALID(L, parse_flags(check_string(L, index, "a flag"), family, &flags, &error));
  return flags;
}

cl_bitfield check_flags(lua_State *L, int index, FlagFamily family) {
  int type = lua_type(L, index);
  if (is_absent(type)) return 0;
  if (type != LUA_TTABLE) return read_flags(L, index, type, family);
  cl_bitfield flags = 0;
  for (size_t i = check_list(L, index, "the list of flags", CL_INVALID_VALUE); i > 0; i--) {
    flags |= read_flags(L, -1, lua_rawgeti(L, index, (lua_Integer)i), family);
    lua_pop(L, 1);
  }
  return flags;
}
