/* What the classes of buffers and of images share. */
#ifndef CLBUF_CLASSES_MEMORY_OBJECTS_H
#define CLBUF_CLASSES_MEMORY_OBJECTS_H

#include "module/binding/view.h"
#include "module/objects/buffer.h"

static inline cl_mem_flags check_memory_flags(lua_State *L, int index, const Context *context) {
  return decode_driver_flags(check_flags(L, index, FLAGS_BUFFER), &context->common);
}

/* The value at `name` is the script's name for the object, or nil. */
static inline Label check_label(lua_State *L, int name, const char *kind) {
  return (Label){kind, lua_isnil(L, name) ? nullptr : check_string(L, name, "the name"), get_script_location(L)};
}

/* Detects hazards in a new buffer's or image's use of the first `size` bytes of `view`. Returns false if the caller
 * should collect garbage and retry. */
[[nodiscard]] bool validate_host_memory(lua_State *L, const Context *context, const View *view, size_t size,
                                        cl_mem_flags flags, const char *operation_name, bool has_collected);

/* Completes a new buffer or image that was made with host memory. */
void attach_initial_contents(lua_State *L, Handle *handle, const View *view);

void validate_sub_buffer_flags(lua_State *L, const Buffer *parent, cl_mem_flags flags);

/* Applies the rules for the flags of an image over a buffer. */
void validate_child_flags(lua_State *L, const Buffer *parent, cl_mem_flags flags);

/* Pushes the object that `construct` creates. If that returns false, it is retried once after a collection. */
typedef bool MemoryConstructor(lua_State *L, Handle *handle, bool has_collected);
int push_new_memory(lua_State *L, ClassId class, MemoryConstructor *construct);

void release_memory_object(lua_State *L, Object *object);
void format_flags_and_mappings(const Buffer *buffer, StringBuffer *text);

extern const luaL_Reg MEMORY_OBJECT_METHODS[];
int get_memory_size(lua_State *L);
int get_memory_flags(lua_State *L);
int get_memory_flag_bits(lua_State *L);
int get_memory_host_ptr(lua_State *L);
int get_memory_map_count(lua_State *L);
int get_memory_name(lua_State *L);

#define MEMORY_OBJECT_PROPERTIES                                                                                       \
  {"flags", get_memory_flags}, {"flag_bits", get_memory_flag_bits}, {"host_ptr", get_memory_host_ptr},                 \
      {"map_count", get_memory_map_count}, {                                                                           \
    "name", get_memory_name                                                                                            \
  }

#endif
