/* Handles, the Lua userdata that refer to objects, and the test of a value's class. */
#ifndef CLBUF_BINDING_CLASS_H
#define CLBUF_BINDING_CLASS_H

#include "module/binding/runtime.h"

typedef struct {
  ClassId id;
  const char *name;
  cl_int invalid; /* The error code for an argument of another class. */
  const luaL_Reg *const *methods;
  const luaL_Reg *properties, *metamethods;
  /* Appends the details of a live object to the result of tostring. */
  void (*describe)(Object *object, StringBuffer *text);
  /* Optional. :release() calls it before it drops the handle's reference. */
  void (*release)(lua_State *L, Object *object);
} Class;

#define METHODS(...) ((const luaL_Reg *const[]){__VA_ARGS__, nullptr})

typedef struct {
  const Class *class;
  Object *object; /* nullptr before the object is created, and after it is released. */
  SourceLocation released;
  ListNode link;
} Handle;

/* Defined in core.c. */
extern const Class *const CLASSES[CLASS_COUNT];

static inline Handle *handle_test(lua_State *L, int index, ClassId id) {
  Handle *handle = lua_touserdata(L, index);
  return handle && lua_rawlen(L, index) >= sizeof *handle && handle->class == CLASSES[id] ? handle : nullptr;
}

/* Returns nullptr for a value that is not a handle. */
static inline const Class *get_class(lua_State *L, int index) {
  for (ClassId id = 0; id < CLASS_COUNT; id++)
    if (handle_test(L, index, id)) return CLASSES[id];
  return nullptr;
}

#endif
