/* Creates, checks and releases handles, and builds their metatables. */
#ifndef CLBUF_BINDING_HANDLE_H
#define CLBUF_BINDING_HANDLE_H

#include "module/binding/arguments.h"
#include "module/binding/class.h"

/* Pushes an empty handle at the start of `size` zeroed bytes. */
void *handle_push_in(Runtime *runtime, lua_State *L, ClassId id, size_t size, int user_values);

static inline void *handle_push_sized(lua_State *L, ClassId id, size_t size, int user_values) {
  return handle_push_in(get_runtime(L), L, id, size, user_values);
}

static inline Handle *handle_push(lua_State *L, ClassId id) { return handle_push_sized(L, id, sizeof(Handle), 0); }

/* Raises for a value of another class. The handle may be released. */
Handle *handle_check(lua_State *L, int index, ClassId id);
[[noreturn]] void raise_released_handle(lua_State *L, const Handle *handle);

/* Returns the object of the handle at `index`. Raises for another class, or for a released handle. */
static inline void *check_object(lua_State *L, int index, ClassId id) {
  Handle *handle = handle_test(L, index, id);
  if (!handle || !handle->object) raise_released_handle(L, handle_check(L, index, id));
  return handle->object;
}

/* Drops the handle's reference to its object. */
void handle_unref(Handle *handle);

int handle_collect(lua_State *L);

/* Needed because Lua never finalizes a userdata that a finalizer creates while the state is closing. */
void unref_all_handles(Runtime *runtime);

/* The __index metamethod of a class with properties. Its second upvalue is the member table. */
int index_member(lua_State *L);

/* Adds functions to the table on top of the stack, with the runtime at `runtime_index` as their upvalue. */
void register_functions(lua_State *L, int runtime_index, const luaL_Reg *functions);

/* Creates every class's metatable, and pushes a table of each class's members by its name. */
void register_classes(lua_State *L, int runtime_index);

#endif
