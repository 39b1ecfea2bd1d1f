/* Values of any element type: tables, and references to the vectors, arrays and structs in a view's memory. */
#ifndef CLBUF_BINDING_COMPOSITE_VALUES_H
#define CLBUF_BINDING_COMPOSITE_VALUES_H

#include "module/binding/types.h"
#include "module/binding/view.h"

/* Writes all `type->size` bytes at `data` from the Lua value at `index`, and zeroes padding and omitted members. The
 * value is a number, a table or a reference. This raises if it does not fit, and `data` is then partly written. `name`
 * is the value's name in that error. Only a reference with a hazard can cause a garbage collection. */
void store_value(lua_State *L, int index, const ElementType *type, char *data, const char *name);

/* Temporary storage for one element. */
typedef struct {
  alignas(16) char bytes[1024];
} ElementBuffer;

/* Returns `buffer`, or a userdata that this pushes if `type` does not fit it. */
static inline char *get_element_storage(lua_State *L, const ElementType *type, ElementBuffer *buffer) {
  return type->size <= sizeof *buffer ? buffer->bytes : lua_newuserdatauv(L, type->size, 0);
}

/* Returns the bytes of the value at `index`, in the result of get_element_storage. */
static inline const char *encode_value(lua_State *L, int index, const ElementType *type, ElementBuffer *buffer) {
  char *bytes = get_element_storage(L, type, buffer);
  if (type->kind != KIND_SCALAR || !store_element(L, index, type->scalar, bytes, 0))
    store_value(L, index, type, bytes, "the value");
  return bytes;
}

/* Replaces the list at `index` with a string of its elements' bytes. This allocates in Lua. */
void pack_list(lua_State *L, int index, const ElementType *type);

/* Pushes a number, or a table that is a copy of the element. `data` must stay valid during a garbage collection. */
void push_value(lua_State *L, const ElementType *type, const char *data);

/* A part of an element of a view. `offset` counts the bytes of the view's elements, as for view_validate_access. */
typedef struct {
  const View *view;
  const ElementType *type;
  char *data;
  size_t offset;
  uint64_t time; /* push_reference sets this from the clock of the memory's OverwriteLog. */
} Reference;

/* Pushes a reference that keeps the view at `view_index` alive. */
void push_reference(lua_State *L, int view_index, const Reference *reference);
bool is_reference(lua_State *L, int index);

/* Stores the value at index 3, as __newindex gets it, or raises and stores nothing. The view is at `view_index`. */
void assign_value(lua_State *L, int view_index, const Reference *target);

/* Returns the index of the member that the key at `index` names, or raises. */
size_t check_member_index(lua_State *L, int index, const ElementType *type);

#endif
