#include "module/binding/values.h"

/* Popping values in batches saves a third of the calls into Lua. */
constexpr size_t POP_BATCH_SIZE = 16;

void raise_element_error(lua_State *L, cl_int code, int index, const char *name, Type type) {
#define AS_RANGE(tag, name, c_type, minimum, maximum) {minimum, maximum},
  static const lua_Integer RANGES[][2] = {INTEGER_TYPES(AS_RANGE)};
  StringBuffer expected = {"a number"};
  if (!type_is_float(type))
    string_append(&expected, " that is whole, from %lld to %lld", RANGES[type][0], RANGES[type][1]);
  raise_cl_error(
      L, code,
      FORMAT("%s is %s, which does not fit the type %s", name, format_value(L, index).text, get_type_name(type)),
      FORMAT("give %s", expected.text));
}

ALWAYS_INLINE size_t store_elements(lua_State *L, int table, Type type, char *data, size_t count) {
  int top = lua_gettop(L);
  size_t stored = 0;
  while (stored < count) {
    lua_rawgeti(L, table, (lua_Integer)stored + 1);
    if (!store_element(L, -1, type, data, stored)) break;
    if (++stored % POP_BATCH_SIZE == 0) lua_settop(L, top);
  }
  lua_settop(L, top);
  return stored;
}

size_t store_table(lua_State *L, int table, Type type, char *data, size_t count) {
  luaL_checkstack(L, POP_BATCH_SIZE, nullptr);
#define STORE_ALL(tag, ...)                                                                                            \
  case TYPE_##tag:                                                                                                     \
    return store_elements(L, table, TYPE_##tag, data, count);
  switch (type) {
    INTEGER_TYPES(STORE_ALL)
    FLOAT_TYPES(STORE_ALL)
  default:
    return 0;
  }
}

void raise_table_element_error(lua_State *L, int table, Type type, size_t stored) {
  StringBuffer name = {};
  string_append(&name, "element %zu of the table", stored + 1);
  lua_rawgeti(L, table, (lua_Integer)stored + 1);
  raise_element_error(L, CL_INVALID_VALUE, -1, name.text, type);
}

void fill_table(lua_State *L, size_t stored_count, Type type, const char *data, size_t count) {
  int table = lua_gettop(L);
#define FILL_ALL(tag, ...)                                                                                             \
  case TYPE_##tag:                                                                                                     \
    for (size_t i = 0; i < count; i++) {                                                                               \
      push_element(L, TYPE_##tag, data, i);                                                                            \
      lua_rawseti(L, table, (lua_Integer)(stored_count + i) + 1);                                                      \
    }                                                                                                                  \
    break;
  switch (type) {
    INTEGER_TYPES(FILL_ALL)
    FLOAT_TYPES(FILL_ALL)
  default:
    break;
  }
}

size_t check_initial_size(lua_State *L, int index, const ElementType *type) {
  bool has_unit = false;
  uint64_t count = lua_istable(L, index) ? lua_rawlen(L, index)
                                         : check_large_size(L, index, "the count", CL_INVALID_BUFFER_SIZE, &has_unit);
  if (has_unit && count % type->size)
    raise_cl_error(L, CL_INVALID_BUFFER_SIZE,
                   FORMAT("%s is no whole number of %s", format_size(count).text, type->name),
                   FORMAT("a count with a unit is in bytes, so give a multiple of %zu", type->size));
  if (has_unit) count /= type->size;
  if (count == 0 || count > PTRDIFF_MAX / type->size)
    raise_cl_error(L, CL_INVALID_BUFFER_SIZE, FORMAT("the count is %llu", (unsigned long long)count),
                   FORMAT("give at least one element, and fewer than 2^%zu bytes", 8 * sizeof(size_t) - 1));
  return (size_t)count * type->size;
}

void check_whole_elements(lua_State *L, const char *name, size_t size, const ElementType *type) {
  if (size == 0 || size % type->size)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("a %s of %zu bytes holds no whole number of %s", name, size, type->name),
                   FORMAT("give a size that is a multiple of %zu, above 0", type->size));
}

static const char NULL_KEY[] = "clbuf.null";

static int format_null(lua_State *L) {
  lua_pushliteral(L, "null");
  return 1;
}

void push_null(lua_State *L) {
  lua_newuserdatauv(L, 0, 0);
  luaL_newmetatable(L, NULL_KEY);
  lua_pushcfunction(L, format_null);
  lua_setfield(L, -2, "__tostring");
  lua_setmetatable(L, -2);
}

bool is_null(lua_State *L, int index) { return luaL_testudata(L, index, NULL_KEY) != nullptr; }
