#include "module/binding/types.h"

#include "module/binding/fields.h"

void push_shared_metatable(lua_State *L, const char *name, const luaL_Reg *metamethods) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, metamethods) == LUA_TTABLE) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushvalue(L, lua_upvalueindex(1));
  luaL_setfuncs(L, metamethods, 1);
  set_string_field(L, "__name", name);
  set_string_field(L, "__metatable", name);
  /* A finalizer may have created the metatable in the meantime. */
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, metamethods) == LUA_TTABLE) {
    lua_remove(L, -2);
    return;
  }
  lua_copy(L, -2, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, metamethods);
}

bool has_shared_metatable(lua_State *L, int index, const luaL_Reg *metamethods) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) return false;
  lua_rawgetp(L, LUA_REGISTRYINDEX, metamethods);
  bool is_equal = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_equal;
}

static void check_allocation(lua_State *L, bool has_succeeded) {
  RAISE_IF_INVALID(L, has_succeeded || set_out_of_memory_error(&error));
}

FILE *open_text_stream(lua_State *L, TextStream *stream) {
  stream->file = open_memstream(&stream->text, &stream->length);
  check_allocation(L, stream->file);
  return stream->file;
}

void push_text_stream(lua_State *L, TextStream *stream) {
  bool is_complete = fclose(stream->file) == 0 && stream->text;
  if (is_complete) lua_pushlstring(L, stream->text, stream->length);
  free(stream->text);
  check_allocation(L, is_complete);
}

void push_type_layout(lua_State *L, const ElementType *type) {
  TextStream stream;
  write_type_layout(open_text_stream(L, &stream), type);
  push_text_stream(L, &stream);
}

/* The userdata of a type value. Its pointer is null after finalization. */
typedef struct {
  const ElementType *type;
} TypeValue;

static const ElementType *get_value_type(lua_State *L, int index) {
  const TypeValue *value = lua_touserdata(L, index);
  if (!value->type)
    raise_error(L, "use_after_release", "this type has been collected", "use it before its finalizer runs");
  return value->type;
}

static void push_fields(lua_State *L, const ElementType *type) {
  lua_newtable(L);
  for (size_t i = 0; type->kind != KIND_ARRAY && i < type->member_count; i++) {
    Member field = get_member(type, i);
    lua_createtable(L, 0, 3);
    set_string_field(L, "name", field.name);
    set_integer_field(L, "offset", field.offset);
    push_type(L, field.type);
    lua_setfield(L, -2, "type");
    append_to_list(L);
  }
}

static int get_type_property(lua_State *L) {
  static const char *const KIND_NAMES[] = {"scalar", "vector", "array", "struct", "union"};
  const ElementType *type = get_value_type(L, 1);
  const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
  if (strcmp(key, "name") == 0) lua_pushstring(L, type->name);
  else if (strcmp(key, "kind") == 0) lua_pushstring(L, KIND_NAMES[type->kind]);
  else if (strcmp(key, "size") == 0) lua_pushinteger(L, (lua_Integer)type->size);
  else if (strcmp(key, "alignment") == 0) lua_pushinteger(L, (lua_Integer)type->alignment);
  else if (strcmp(key, "fields") == 0) push_fields(L, type);
  else if (strcmp(key, "element") == 0 && type->element) push_type(L, type->element);
  else if (strcmp(key, "length") == 0 && type->element) lua_pushinteger(L, (lua_Integer)type->member_count);
  else lua_pushnil(L);
  return 1;
}

static int format_type(lua_State *L) {
  push_type_layout(L, get_value_type(L, 1));
  return 1;
}

static int finalize_type(lua_State *L) {
  TypeValue *value = lua_touserdata(L, 1);
  release_type(value->type);
  value->type = nullptr;
  return 0;
}

static int compare_types(lua_State *L);

static const luaL_Reg TYPE_METAMETHODS[] = {
    {"__index", get_type_property}, {"__tostring", format_type}, {"__eq", compare_types}, {"__gc", finalize_type}, {}};

static int compare_types(lua_State *L) {
  lua_pushboolean(L, has_shared_metatable(L, 1, TYPE_METAMETHODS) && has_shared_metatable(L, 2, TYPE_METAMETHODS) &&
                         are_types_equal(get_value_type(L, 1), get_value_type(L, 2)));
  return 1;
}

static TypeValue *push_empty_type(lua_State *L) {
  TypeValue *value = lua_newuserdatauv(L, sizeof *value, 0);
  value->type = nullptr;
  push_shared_metatable(L, "clbuf.type", TYPE_METAMETHODS);
  lua_setmetatable(L, -2);
  return value;
}

void push_type(lua_State *L, const ElementType *type) { push_empty_type(L)->type = retain_type(type); }

static const ElementType *check_type_of_any_size(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING) {
    size_t length;
    const char *name = lua_tolstring(L, index, &length);
    const ElementType *type = find_built_in_type(name, length);
    if (type) return type;
  }
  if (has_shared_metatable(L, index, TYPE_METAMETHODS)) return get_value_type(L, index);
#define AS_LIST_ITEM(tag, name, ...) #name ", "
  raise_cl_error(L, CL_INVALID_VALUE, FORMAT("unknown type %s", format_value(L, index).text),
                 "the valid ones are " INTEGER_TYPES(AS_LIST_ITEM)
                     FLOAT_TYPES(AS_LIST_ITEM) "vectors such as float4, and the result of program:get_type");
}

const ElementType *check_element_type(lua_State *L, int index) {
  const ElementType *type = check_type_of_any_size(L, index);
  if (!type->size)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the type %s has size 0", type->name), "give a type with size >= 1");
  return type;
}

static void check_type_depth(lua_State *L, size_t depth) {
  if (depth > MAX_TYPE_DEPTH)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the type is nested more than %zu levels deep", MAX_TYPE_DEPTH),
                   "flatten it");
}

/* These push the value of `key` in the description at `index`, and return it. An absent name is null. */
static const char *read_name(lua_State *L, int index) {
  return lua_getfield(L, index, "name") == LUA_TNIL ? nullptr : check_string(L, -1, "the name");
}

static size_t read_size(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  size_t size = check_size(L, -1, key);
  if (size > PTRDIFF_MAX) raise_argument_error(L, CL_INVALID_VALUE, -1, key, "a size within the address space");
  return size;
}

static const ElementType *build_type(lua_State *L, size_t depth);

/* The fields of an anonymous struct or union become fields of `type`, as in C. */
static void add_field(lua_State *L, ElementType *type, Member field) {
  if (!is_within_bounds(field.offset, field.type->size, type->size))
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("a field of %zu bytes at offset %zu exceeds the %zu bytes of %s", field.type->size,
                          field.offset, type->size, type->name),
                   "correct the layout");
  if (field.name_length) {
    if (find_member_index(type, field.name, field.name_length) != SIZE_MAX)
      raise_cl_error(L, CL_INVALID_VALUE, FORMAT("%s has two fields named \"%.100s\"", type->name, field.name),
                     "rename one");
    check_allocation(L, add_struct_field(type, field));
    return;
  }
  for (size_t i = 0; field.type->fields && i < field.type->member_count; i++) {
    Member promoted = field.type->fields[i];
    promoted.offset += field.offset;
    add_field(L, type, promoted);
  }
}

static void build_struct_type(lua_State *L, TypeValue *value, int description, const char *name, size_t depth) {
  size_t size = read_size(L, description, "size"), alignment = read_size(L, description, "alignment");
  lua_getfield(L, description, "is_union");
  bool is_union = lua_toboolean(L, -1);
  if (lua_getfield(L, description, "fields") != LUA_TTABLE)
    raise_argument_error(L, CL_INVALID_VALUE, -1, "fields", "a list");
  int fields = lua_gettop(L);
  if (!name || !*name) name = is_union ? "union" : "struct";
  ElementType *type = new_struct_type(name, is_union, size, alignment);
  check_allocation(L, type);
  value->type = type;
  for (lua_Integer i = 1; lua_rawgeti(L, fields, i) != LUA_TNIL; i++, lua_settop(L, fields)) {
    if (!lua_istable(L, -1)) raise_argument_error(L, CL_INVALID_VALUE, -1, "a field", "{name=, type=, offset=}");
    Member field = {.name = read_name(L, fields + 1)};
    field.name_length = field.name ? strlen(field.name) : 0;
    field.offset = read_size(L, fields + 1, "offset");
    lua_getfield(L, fields + 1, "type");
    field.type = build_type(L, depth + 1);
    add_field(L, type, field);
  }
}

/* Replaces the description on top of the stack with a type value. That value owns the type from its creation, so an
 * error leaks nothing. */
static const ElementType *build_type(lua_State *L, size_t depth) {
  check_type_depth(L, depth);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  int description = lua_gettop(L);
  TypeValue *value = push_empty_type(L);
  if (!lua_istable(L, description)) {
    value->type = retain_type(check_type_of_any_size(L, description));
  } else if (lua_getfield(L, description, "element") == LUA_TNIL) {
    build_struct_type(L, value, description, read_name(L, description), depth);
  } else {
    const ElementType *element = build_type(L, depth + 1);
    size_t length = read_size(L, description, "length");
    if (multiply_add(element->size, length, 0) > PTRDIFF_MAX)
      raise_argument_error(L, CL_INVALID_VALUE, -1, "length", "an array that fits the address space");
    value->type = new_array_type(read_name(L, description), element, length);
    check_allocation(L, value->type);
  }
  check_type_depth(L, value->type->depth);
  lua_copy(L, description + 1, description);
  lua_settop(L, description);
  return value->type;
}

int make_type(lua_State *L) {
  check_argument_count(L, 1);
  build_type(L, 0);
  return 1;
}
