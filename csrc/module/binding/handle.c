#include "module/binding/handle.h"

#include "module/binding/collector.h"

void *handle_push_in(Runtime *runtime, lua_State *L, ClassId id, size_t size, int user_values) {
  if (runtime->closed) check_open_runtime(L);
  if (runtime->handles.count++ > runtime->collector.step_threshold) collect_handles(L);
  Handle *handle = lua_newuserdatauv(L, size, user_values);
  *handle = (Handle){.class = CLASSES[id]};
  if (size > sizeof *handle) memset(handle + 1, 0, size - sizeof *handle);
  list_append(&runtime->handles.unfinalized, &handle->link);
  lua_rawgeti(L, LUA_REGISTRYINDEX, runtime->handles.metatables[id]);
  lua_setmetatable(L, -2);
  return handle;
}

Handle *handle_check(lua_State *L, int index, ClassId id) {
  Handle *handle = handle_test(L, index, id);
  if (handle) return handle;
  raise_cl_error(L, CLASSES[id]->invalid,
                 FORMAT("got %s where the %s belongs", format_value(L, index).text, CLASSES[id]->name),
                 index == 1 ? "call methods with a colon, as in q:finish()" : "check the order of the arguments");
}

void raise_released_handle(lua_State *L, const Handle *handle) {
  if (!handle->released.file || get_runtime(L)->closed)
    raise_error(L, "use_after_release", FORMAT("this %s has been collected", handle->class->name),
                "use it before its finalizer runs");
  raise_error(
      L, "use_after_release",
      FORMAT("this %s was released at %s:%d", handle->class->name, handle->released.file, handle->released.line),
      "use it before that, or create another");
}

void handle_unref(Handle *handle) {
  Object *object = handle->object;
  handle->object = nullptr;
  if (object) object_unref(object);
}

int handle_collect(lua_State *L) {
  get_runtime(L)->handles.count--;
  Handle *handle = lua_touserdata(L, 1);
  list_remove(&handle->link);
  handle_unref(handle);
  return 0;
}

void unref_all_handles(Runtime *runtime) {
  runtime->registry.generation++;
  FOR_EACH (Handle, handle, &runtime->handles.unfinalized, link) handle_unref(handle);
}

static const Class *get_upvalue_class(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(2)); }

/* As __close, this also receives the pending error as an argument. */
static int close_handle(lua_State *L) {
  Handle *handle = handle_check(L, 1, get_upvalue_class(L)->id);
  if (!handle->object) return 0;
  handle->released = get_script_location(L);
  if (handle->class->release) handle->class->release(L, handle->object);
  handle_unref(handle);
  return 0;
}

static int release_handle(lua_State *L) {
  check_argument_count(L, 1);
  return close_handle(L);
}

static int format_handle(lua_State *L) {
  const Handle *handle = lua_touserdata(L, 1);
  StringBuffer text = {""};
  string_append(&text, "%s", handle->class->name);
  if (handle->object) handle->class->describe(handle->object, &text);
  else string_append(&text, " (released)");
  lua_pushstring(L, text.text);
  return 1;
}

[[noreturn]] static void raise_not_indexable(lua_State *L, const Class *class, const char *operation) {
  if (class->id != CLASS_BUFFER && class->id != CLASS_IMAGE)
    raise_cl_error(L, CL_INVALID_OPERATION, FORMAT("cannot %s this %s", operation, class->name),
                   "only a view has elements, and help(x) lists the members of x");
  const char *name = class->name;
  raise_cl_error(L, CL_INVALID_OPERATION, FORMAT("cannot %s this %s, since only a view has elements", operation, name),
                 FORMAT("get one from q:read(%s) or q:map(%s, \"read|write\"), or use %s.size for its size in bytes",
                        name, name, name));
}

static int raise_on_length(lua_State *L) { raise_not_indexable(L, get_upvalue_class(L), "take the length of"); }

static int raise_on_assignment(lua_State *L) {
  if (lua_type(L, 2) == LUA_TNUMBER) raise_not_indexable(L, get_upvalue_class(L), "assign to an index of");
  raise_cl_error(
      L, CL_INVALID_OPERATION,
      FORMAT("cannot assign to the field %s of this %s", format_value(L, 2).text, get_upvalue_class(L)->name),
      "keep your own values in a table");
}

int index_member(lua_State *L) {
  lua_pushvalue(L, 2);
  int type = lua_rawget(L, lua_upvalueindex(2));
  if (type == LUA_TNIL && lua_type(L, 2) == LUA_TNUMBER) raise_not_indexable(L, get_class(L, 1), "index");
  if (type != LUA_TLIGHTUSERDATA) return 1;
  return ((const luaL_Reg *)lua_touserdata(L, -1))->func(L);
}

void register_functions(lua_State *L, int runtime_index, const luaL_Reg *functions) {
  lua_pushvalue(L, runtime_index);
  luaL_setfuncs(L, functions, 1);
}

static void add_class_functions(lua_State *L, int runtime_index, const Class *class, const luaL_Reg *functions) {
  lua_pushvalue(L, runtime_index);
  lua_pushlightuserdata(L, (void *)class);
  luaL_setfuncs(L, functions, 2);
}

static void push_member_table(lua_State *L, int runtime_index, const Class *class) {
  lua_newtable(L);
  add_class_functions(L, runtime_index, class, (luaL_Reg[]){{"release", release_handle}, {}});
  for (const luaL_Reg *const *methods = class->methods; methods && *methods; methods++)
    register_functions(L, runtime_index, *methods);
  for (const luaL_Reg *property = class->properties; property && property->name; property++) {
    lua_pushlightuserdata(L, (void *)property);
    lua_setfield(L, -2, property->name);
  }
}

static int index_missing_member(lua_State *L) {
  if (lua_type(L, 2) == LUA_TNUMBER) raise_not_indexable(L, get_upvalue_class(L), "index");
  return 0;
}

/* A table as __index finds a method without a call to C, so only a missing key pays for the check of its type. */
static void push_method_table(lua_State *L, int runtime_index, int members, const Class *class) {
  lua_pushvalue(L, members);
  lua_newtable(L);
  add_class_functions(L, runtime_index, class, (luaL_Reg[]){{"__index", index_missing_member}, {}});
  lua_setmetatable(L, -2);
}

/* Scripts cannot access the metatable, so metamethods may trust their first argument. */
static void push_metatable(lua_State *L, int runtime_index, int members, const Class *class) {
  lua_newtable(L);
  add_class_functions(L, runtime_index, class,
                      (luaL_Reg[]){{"__gc", handle_collect},
                                   {"__close", close_handle},
                                   {"__tostring", format_handle},
                                   {"__len", raise_on_length},
                                   {"__newindex", raise_on_assignment},
                                   {}});
  lua_pushfstring(L, "clbuf.%s", class->name);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable");
  if (class->properties) {
    lua_pushvalue(L, runtime_index);
    lua_pushvalue(L, members);
    lua_pushcclosure(L, index_member, 2);
  } else {
    push_method_table(L, runtime_index, members, class);
  }
  lua_setfield(L, -2, "__index");
  if (!class->metamethods) return;
  lua_pushvalue(L, runtime_index);
  lua_pushvalue(L, members);
  luaL_setfuncs(L, class->metamethods, 2);
}

void register_classes(lua_State *L, int runtime_index) {
  Runtime *runtime = lua_touserdata(L, runtime_index);
  lua_newtable(L);
  for (ClassId id = 0; id < CLASS_COUNT; id++) {
    push_member_table(L, runtime_index, CLASSES[id]);
    push_metatable(L, runtime_index, lua_gettop(L), CLASSES[id]);
    runtime->handles.metatables[id] = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_setfield(L, -2, CLASSES[id]->name);
  }
}
