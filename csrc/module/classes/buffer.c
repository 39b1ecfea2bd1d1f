/* ctx:buffer, and buf:sub. */
#include "module/binding/hazards.h"
#include "module/classes/classes.h"
#include "module/classes/memory_objects.h"
#include "module/commands/buffer_contents.h"

static Label read_label(lua_State *L, const char *kind, int options_index) {
  if (lua_isnil(L, options_index)) return (Label){kind, nullptr, get_script_location(L)};
  READ_OPTIONS(options, L, options_index, name);
  return check_label(L, options.name, kind);
}

/* Returns false if the caller should collect garbage and retry. */
[[nodiscard]] static bool try_new_buffer(lua_State *L, Handle *handle, bool has_collected) {
  Context *context = check_context(L, 1);
  const View *view = handle_test(L, 2, CLASS_VIEW) ? check_view(L, 2) : nullptr;
  bool has_unit;
  uint64_t size = view ? view_get_size(view) : check_large_size(L, 2, "the size", CL_INVALID_BUFFER_SIZE, &has_unit);
  cl_mem_flags flags = check_memory_flags(L, 3, context);
  Label label = read_label(L, "buffer", 4);
  RAISE_IF_INVALID(L, check_allocation_size(size, &context->common, &error) &&
                          check_flags_supported(flags, &context->common, &error));
  ValidationError flag_error;
  if (!has_collected && !check_buffer_flags(flags, view, &flag_error)) report_validation_error(L, context, &flag_error);
  if (view && !validate_host_memory(L, context, view, (size_t)size, flags, "new buffer", has_collected)) return false;
  cl_int status;
  cl_mem driver_handle = buffer_create_handle(context, flags, (size_t)size, view ? view->data : nullptr, &status);
  if (is_out_of_memory(status) && !has_collected) return false;
  check_driver_status(L, status, "creation of a buffer");
  Buffer *buffer = buffer_adopt(context, driver_handle, sizeof *buffer, label);
  buffer_init_root(buffer, (size_t)size, flags);
  track_buffer_contents(buffer, view);
  handle->object = &buffer->object;
  if (view) attach_initial_contents(L, handle, view);
  return true;
}

static int new_buffer(lua_State *L) {
  check_argument_count(L, 4);
  return push_new_memory(L, CLASS_BUFFER, try_new_buffer);
}

static int new_sub_buffer(lua_State *L) {
  check_argument_count(L, 5);
  Handle *handle = handle_push(L, CLASS_BUFFER);
  Buffer *parent = check_object(L, 1, CLASS_BUFFER);
  Context *context = parent->object.context;
  cl_buffer_region range = {check_size(L, 2, "the offset"),
                            check_size_with_code(L, 3, "the size", CL_INVALID_BUFFER_SIZE)};
  cl_mem_flags flags = check_memory_flags(L, 4, context);
  Label label = read_label(L, "sub-buffer", 5);
  RAISE_IF_INVALID(L, check_new_sub_buffer(&parent->memory, range, &context->common, &error));
  validate_sub_buffer_flags(L, parent, flags);
  cl_int status;
  Buffer *buffer = buffer_new_sub(parent, range, flags, label, &status);
  check_driver_status(L, status, "creation of a sub-buffer");
  handle->object = &buffer->object;
  lua_settop(L, 6);
  return 1;
}

static void describe_buffer(Object *object, StringBuffer *text) {
  const Buffer *buffer = (Buffer *)object;
  const Memory *memory = &buffer->memory;
  if (memory->label.name) string_append(text, " \"%.80s\"", memory->label.name);
  string_append(text, " of %s", format_size(memory->size).text);
  if (buffer->root != buffer) string_append(text, " at offset %zu of its parent", memory->origin);
  format_flags_and_mappings(buffer, text);
}

const luaL_Reg BUFFER_CONSTRUCTORS[] = {{"buffer", new_buffer}, {}};

static const luaL_Reg BUFFER_METHODS[] = {{"sub", new_sub_buffer}, {}};

const Class BUFFER_CLASS = {
    .id = CLASS_BUFFER,
    .name = "buffer",
    .invalid = CL_INVALID_MEM_OBJECT,
    .methods = METHODS(BUFFER_METHODS, MEMORY_OBJECT_METHODS),
    .properties = (luaL_Reg[]){{"size", get_memory_size}, MEMORY_OBJECT_PROPERTIES, {}},
    .describe = describe_buffer,
    .release = release_memory_object,
};
