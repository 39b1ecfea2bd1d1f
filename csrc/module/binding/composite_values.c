#include "module/binding/composite_values.h"

#include <math.h>

static inline size_t find_key_index(lua_State *L, int index, const ElementType *type) {
  if (lua_type(L, index) == LUA_TSTRING) {
    size_t length;
    const char *name = lua_tolstring(L, index, &length);
    return find_member_index(type, name, length);
  }
  lua_Unsigned position = (lua_Unsigned)lua_tointegerx(L, index, nullptr) - 1;
  return position < type->member_count ? (size_t)position : SIZE_MAX;
}

[[noreturn]] static void raise_unknown_member(lua_State *L, int index, const ElementType *type, const char *name) {
  bool is_index = lua_type(L, index) == LUA_TNUMBER;
  raise_error(L, is_index ? "out_of_range" : get_status_name(CL_INVALID_VALUE),
              FORMAT("%s has no %s %s", name, is_index ? "index" : "field", format_value(L, index).text),
              format_member_hint(type).text);
}

size_t check_member_index(lua_State *L, int index, const ElementType *type) {
  size_t member_index = find_key_index(L, index, type);
  if (member_index == SIZE_MAX) raise_unknown_member(L, index, type, type->name);
  return member_index;
}

/* The position of a value within nested tables. It is formatted only for an error. */
typedef struct ValuePath {
  const struct ValuePath *parent;
  const ElementType *parent_type;
  size_t index;
  const char *name; /* The root has this, or is element `index` of a list. */
} ValuePath;

static StringBuffer format_value_name(const ValuePath *path) {
  StringBuffer members = {};
  const ValuePath *ancestors[MAX_TYPE_DEPTH + 1];
  size_t count = 0;
  for (; path->parent; path = path->parent) ancestors[count++] = path;
  while (count--) append_member_path(&members, ancestors[count]->parent_type, ancestors[count]->index);
  if (*members.text) string_append(&members, " of ");
  if (path->name) string_append(&members, "%s", path->name);
  else string_append(&members, "element %zu of the table", path->index + 1);
  return members;
}

[[noreturn]] static void raise_value_error(lua_State *L, int index, const ElementType *type, const ValuePath *path) {
  StringBuffer name = format_value_name(path);
  if (type->kind == KIND_SCALAR) raise_element_error(L, CL_INVALID_VALUE, index, name.text, type->scalar);
  raise_cl_error(L, CL_INVALID_VALUE,
                 FORMAT("%s is %s, which does not fit the type %s", name.text, format_value(L, index).text, type->name),
                 type->fields ? FORMAT("give a table; %s", format_member_hint(type).text)
                              : FORMAT("give a list of up to %zu values", type->member_count));
}

static bool is_stored_nan(lua_State *L, Type type, const char *data) {
  push_element(L, type, data, 0);
  bool is_nan = isnan(lua_tonumber(L, -1));
  lua_pop(L, 1);
  return is_nan;
}

/* Raises unless the view of the reference at `index` permits the access to `part`. */
static inline void validate_part_access(lua_State *L, int index, AccessMode access_mode, const Reference *part) {
  if (part->view->validated_generation[access_mode] == *part->view->generation) return;
  lua_getiuservalue(L, index, 1);
  view_validate_access(L, lua_gettop(L), access_mode, part->offset, part->type->size);
  lua_pop(L, 1);
}

/* A closed view may have been finalized, which frees the reference's type. */
static inline const Reference *check_reference(lua_State *L, int index) {
  const Reference *reference = lua_touserdata(L, index);
  if (!view_is_live(reference->view)) raise_closed_view(L, reference->view);
  return reference;
}

static void store_part(lua_State *L, int index, const ElementType *type, char *data, const ValuePath *path);

/* Stores the members whose indices are in `selected`. Traversal by lua_next allocates nothing. */
static void store_members(lua_State *L, int index, const ElementType *type, char *data, const ValuePath *path,
                          Range selected) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    size_t member_index = find_key_index(L, -2, type);
    if (member_index == SIZE_MAX)
      raise_unknown_member(L, lua_gettop(L) - 1, type, FORMAT("%s, a %s,", format_value_name(path).text, type->name));
    if (member_index < selected.start || member_index >= selected.end) continue;
    Member member = get_member(type, member_index);
    store_part(L, lua_gettop(L), member.type, data + member.offset, &(ValuePath){path, type, member_index, nullptr});
  }
}

/* Whether the script has assigned the part, or its whole element, since it made the reference. */
static bool is_reference_overwritten(const Reference *reference) {
  const Backing *backing = view_get_backing(reference->view);
  size_t element_size = reference->view->type->size;
  const char *element = reference->data - reference->offset % element_size;
  return is_overwritten_since(&backing->overwrites, backing->memory, reference->data, reference->type->size,
                              reference->time) ||
         is_overwritten_since(&backing->overwrites, backing->memory, element, element_size, reference->time);
}

static void store_referenced_value(lua_State *L, int index, const ElementType *type, char *data,
                                   const ValuePath *path) {
  const Reference *source = check_reference(L, index);
  if (!are_types_equal(source->type, type))
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("%s has the type %s, whose layout differs from that of %s", format_value_name(path).text,
                          source->type->name, type->name),
                   "give a table, or an element of the same type");
  if (is_reference_overwritten(source))
    raise_cl_error(L, CL_INVALID_VALUE,
                   FORMAT("%s refers to element %zu of a view, which has been overwritten since it was indexed",
                          format_value_name(path).text, source->offset / source->view->type->size + 1),
                   "v[i] is not a copy: index it again for the new value, or keep the old one in a v:snapshot()");
  validate_part_access(L, index, ACCESS_READ, source);
  memmove(data, source->data, type->size);
}

static void store_part(lua_State *L, int index, const ElementType *type, char *data, const ValuePath *path) {
  int value_type = lua_type(L, index);
  if (type->kind == KIND_SCALAR) {
    /* Another member of a union may have stored this NaN already, with a payload that a Lua number would lose. */
    if (type_is_float(type->scalar) && isnan(lua_tonumber(L, index)) && is_stored_nan(L, type->scalar, data)) return;
    if (!store_element(L, index, type->scalar, data, 0)) raise_value_error(L, index, type, path);
  } else if (value_type == LUA_TTABLE) {
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    /* Overlapping fields are stored in order of declaration, so that the result does not depend on the hash seed. */
    size_t step = type->has_overlapping_fields ? 1 : type->member_count + 1;
    for (size_t first = 0; first <= type->member_count; first += step)
      store_members(L, index, type, data, path, (Range){first, first + step});
  } else if (value_type == LUA_TNUMBER && type->scalar_count) {
    for (size_t i = 0; i < type->scalar_count; i++)
      if (!store_element(L, index, type->scalar, data, i))
        raise_value_error(L, index, get_scalar_type(type->scalar), path);
  } else if (value_type == LUA_TNUMBER && lua_tonumber(L, index) == 0) {
    memset(data, 0, type->size);
  } else if (value_type == LUA_TSTRING && type->kind == KIND_ARRAY && type->element->size == 1 &&
             lua_rawlen(L, index) <= type->size) {
    memcpy(data, lua_tostring(L, index), lua_rawlen(L, index));
  } else if (is_reference(L, index)) {
    store_referenced_value(L, index, type, data, path);
  } else {
    raise_value_error(L, index, type, path);
  }
}

void store_value(lua_State *L, int index, const ElementType *type, char *data, const char *name) {
  memset(data, 0, type->size);
  store_part(L, lua_absindex(L, index), type, data, &(ValuePath){.name = name});
}

void pack_list(lua_State *L, int index, const ElementType *type) {
  size_t count = check_list(L, index, "the list", CL_INVALID_VALUE), size = multiply_add(count, type->size, 0);
  if (size > PTRDIFF_MAX) raise_out_of_host_memory(L, size);
  luaL_Buffer packed;
  char *data = luaL_buffinitsize(L, &packed, size);
  if (type->kind == KIND_SCALAR) {
    size_t stored_count = store_table(L, index, type->scalar, data, count);
    if (stored_count < count) raise_table_element_error(L, index, type->scalar, stored_count);
  } else {
    memset(data, 0, size);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
      /* A flat list of numbers is more likely a mistake than a request to repeat each one in every component. */
      if (lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER)
        raise_value_error(L, -1, type, &(ValuePath){.index = i});
      store_part(L, lua_gettop(L), type, data + i * type->size, &(ValuePath){.index = i});
    }
  }
  luaL_pushresultsize(&packed, size);
  lua_replace(L, index);
}

void push_value(lua_State *L, const ElementType *type, const char *data) {
  if (type->kind == KIND_SCALAR) {
    push_element(L, type->scalar, data, 0);
    return;
  }
  luaL_checkstack(L, 3, nullptr);
  int count = (int)min_size(type->member_count, MIB);
  lua_createtable(L, type->element ? count : 0, type->element ? 0 : count);
  for (size_t i = 0; i < type->member_count; i++) {
    Member member = get_member(type, i);
    push_value(L, member.type, data + member.offset);
    if (type->element) lua_rawseti(L, -2, (lua_Integer)i + 1);
    else lua_setfield(L, -2, member.name);
  }
}

/* Returns the value that `source` had before the first half of an exchange with `target`, or nullptr. */
static const char *find_value_before_exchange(const Reference *source, const Reference *target) {
  if (!are_types_equal(source->type, target->type)) return nullptr;
  return find_exchanged_value(&view_get_backing(source->view)->overwrites, target->data, source->data,
                              target->type->size, source->time);
}

/* table.sort exchanges its pivot with another element, and then compares with the reference that it already has. So
 * the reference at index 3 follows its value if a C function has made the exchange. */
static void move_pivot_reference(lua_State *L, const Reference *target) {
  Reference *source = lua_touserdata(L, 3);
  lua_Debug caller;
  if (source->view != target->view || !lua_getstack(L, 1, &caller) || !lua_getinfo(L, "S", &caller) ||
      *caller.what != 'C')
    return;
  *source = *target;
  source->time = ++view_get_backing(target->view)->overwrites.clock;
}

void assign_value(lua_State *L, int view_index, const Reference *target) {
  size_t size = target->type->size;
  bool is_composite = target->type->kind != KIND_SCALAR;
  bool is_copy = is_composite && is_reference(L, 3);
  ElementBuffer buffer;
  char *storage = is_copy ? get_element_storage(L, target->type, &buffer) : nullptr;
  const Reference *source = is_copy ? check_reference(L, 3) : nullptr;
  const char *exchanged = source ? find_value_before_exchange(source, target) : nullptr;
  /* A validated write may be recorded, so the value is converted first. */
  const char *bytes = exchanged ? memcpy(storage, exchanged, size) : encode_value(L, 3, target->type, &buffer);
  if (target->view->validated_generation[ACCESS_WRITE] != *target->view->generation)
    view_validate_access(L, view_index, ACCESS_WRITE, target->offset, size);
  Backing *backing = view_get_backing(target->view);
  if (is_composite &&
      !record_overwrite(&backing->overwrites, backing->memory, target->data, size, source ? source->data : nullptr))
    raise_out_of_host_memory(L, backing->memory->size / size * sizeof(uint64_t));
  memcpy(target->data, bytes, size);
  if (exchanged) move_pivot_reference(L, target);
}

static inline Reference get_member_reference(const Reference *parent, size_t index) {
  Member member = parent->type->fields ? parent->type->fields[index] : get_member(parent->type, index);
  return (Reference){parent->view, member.type, parent->data + member.offset, parent->offset + member.offset, 0};
}

/* Pushes a member of the reference at index 1. */
static inline void push_member(lua_State *L, const Reference *parent, size_t index) {
  Reference member = get_member_reference(parent, index);
  if (member.type->kind == KIND_SCALAR) {
    validate_part_access(L, 1, ACCESS_READ, &member);
    push_element(L, member.type->scalar, member.data, 0);
  } else {
    lua_getiuservalue(L, 1, 1);
    push_reference(L, lua_gettop(L), &member);
  }
}

static int index_reference(lua_State *L) {
  const Reference *reference = check_reference(L, 1);
  size_t index = find_key_index(L, 2, reference->type);
  if (index == SIZE_MAX) {
    /* ipairs reads the index after the last. */
    if ((lua_Unsigned)lua_tointeger(L, 2) == reference->type->member_count + 1) return 0;
    raise_unknown_member(L, 2, reference->type, reference->type->name);
  }
  push_member(L, reference, index);
  return 1;
}

static int assign_member(lua_State *L) {
  const Reference *reference = check_reference(L, 1);
  size_t index = check_member_index(L, 2, reference->type);
  Reference member = get_member_reference(reference, index);
  if (member.type->kind == KIND_SCALAR && member.view->validated_generation[ACCESS_WRITE] == *member.view->generation &&
      store_element(L, 3, member.type->scalar, member.data, 0))
    return 0;
  lua_getiuservalue(L, 1, 1);
  assign_value(L, lua_gettop(L), &member);
  return 0;
}

static int get_member_count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_reference(L, 1)->type->member_count);
  return 1;
}

static int get_next_member(lua_State *L) {
  luaL_argexpected(L, is_reference(L, 1), 1, "clbuf.reference");
  const Reference *reference = check_reference(L, 1);
  size_t index = lua_isnoneornil(L, 2) ? 0 : check_member_index(L, 2, reference->type) + 1;
  if (index == reference->type->member_count) return 0;
  if (reference->type->fields) lua_pushstring(L, reference->type->fields[index].name);
  else lua_pushinteger(L, (lua_Integer)index + 1);
  push_member(L, check_reference(L, 1), index);
  /* A reference lies above a copy of its view. */
  if (lua_type(L, -1) == LUA_TUSERDATA) lua_remove(L, -2);
  return 2;
}

static int iterate_members(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, get_next_member, 1);
  lua_pushvalue(L, 1);
  return 2;
}

static int format_reference(lua_State *L) {
  const Reference *reference = lua_touserdata(L, 1);
  if (!view_is_live(reference->view)) {
    lua_pushliteral(L, "element of a view that is unmapped or released");
    return 1;
  }
  StringBuffer reason = format_unreadable_reason(reference->view, reference->offset, reference->type->size);
  TextStream stream;
  FILE *out = open_text_stream(L, &stream);
  fprintf(out, "%s %s", reference->type->name, reason.text);
  if (!*reason.text) write_element(out, reference->type, reference->data);
  push_text_stream(L, &stream);
  return 1;
}

static const luaL_Reg REFERENCE_METAMETHODS[] = {{"__index", index_reference},     {"__newindex", assign_member},
                                                 {"__len", get_member_count},      {"__pairs", iterate_members},
                                                 {"__tostring", format_reference}, {}};

void push_reference(lua_State *L, int view_index, const Reference *reference) {
  uint64_t time = ++view_get_backing(reference->view)->overwrites.clock;
  Reference *result = lua_newuserdatauv(L, sizeof *result, 1);
  *result = *reference;
  result->time = time;
  lua_pushvalue(L, view_index);
  lua_setiuservalue(L, -2, 1);
  push_shared_metatable(L, "clbuf.reference", REFERENCE_METAMETHODS);
  lua_setmetatable(L, -2);
}

bool is_reference(lua_State *L, int index) { return has_shared_metatable(L, index, REFERENCE_METAMETHODS); }
