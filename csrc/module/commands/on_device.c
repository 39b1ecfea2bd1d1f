/* The commands that use no host memory: copy, fill and migrate. */
#include "module/binding/composite_values.h"
#include "module/commands/images.h"

[[nodiscard]] static bool execute_copy(Command *command) {
  lua_State *L = command->L;
  Call *call = &command->call;
  Target from = check_target(command, 2), to = check_target(command, 3);
  if (!from.svm != !to.svm)
    raise_cl_error(L, CL_INVALID_MEM_OBJECT, "a copy is between two buffers or two SVM views",
                   "between the two kinds, use q:write or q:read");
  call->from.memory_region = from.memory_region;
  call->to.memory_region = to.memory_region;
  if (is_image(&from) || is_image(&to)) return copy_with_image(command, &from, &to);
  READ_OPTIONS(options, L, 4, src_offset, dst_offset, size, wait);
  size_t from_offset = call->from.layout.origin[0] = check_optional_size(L, options.src_offset, "src_offset", 0);
  size_t to_offset = call->to.layout.origin[0] = check_optional_size(L, options.dst_offset, "dst_offset", 0);
  size_t size = call->region[0] =
      check_optional_size(L, options.size, "the size", get_remaining_size(&from, from_offset));
  command_read_waits(command, options.wait);
  if (size == 0) return command_replace_with_marker(command);
  if (!command_prepare(command)) return false;
  if (from.svm)
    return command_commit(command,
                          driver.clEnqueueSVMMemcpy(command->handle, CL_FALSE, get_svm_address(&to, to_offset),
                                                    get_svm_address(&from, from_offset), size, EVENTS(command)));
  DriverBuffer source = get_driver_buffer(command, from.buffer), destination = get_driver_buffer(command, to.buffer);
  return command_commit(command, driver.clEnqueueCopyBuffer(command->handle, source.handle, destination.handle,
                                                            source.start + from_offset, destination.start + to_offset,
                                                            size, EVENTS(command)));
}

/* Stores up to MAX_PATTERN_SIZE bytes in `pattern`, and returns the untruncated size. */
static size_t read_pattern(lua_State *L, const Target *target, int type_option, char pattern[MAX_PATTERN_SIZE]) {
  if (lua_type(L, 3) == LUA_TSTRING) {
    if (!lua_isnil(L, type_option))
      raise_cl_error(L, CL_INVALID_VALUE, "a pattern of bytes has no type",
                     "omit the option type, or pass a number as the pattern");
    size_t size;
    const char *given = lua_tolstring(L, 3, &size);
    memcpy(pattern, given, min_size(size, MAX_PATTERN_SIZE));
    return size;
  }
  bool is_number = lua_type(L, 3) == LUA_TNUMBER;
  if (!is_number && !lua_istable(L, 3) && !is_reference(L, 3))
    raise_argument_error(L, CL_INVALID_VALUE, 3, "the pattern", "a number, a table, or a string of bytes");
  bool has_type = !lua_isnil(L, type_option) || target->svm;
  /* A buffer has no type, and 0 is the only number whose bytes are the same in all of them. */
  if (!has_type && (!is_number || lua_tonumber(L, 3) != 0))
    raise_argument_error(L, CL_INVALID_VALUE, 3, "the pattern", "its type as well, as in {type = \"float\"}");
  const ElementType *type = !has_type                   ? get_scalar_type(TYPE_UCHAR)
                            : lua_isnil(L, type_option) ? check_view(L, 2)->type
                                                        : check_element_type(L, type_option);
  if (type->size <= MAX_PATTERN_SIZE) store_value(L, 3, type, pattern, "the pattern");
  return type->size;
}

[[nodiscard]] static bool execute_fill(Command *command) {
  lua_State *L = command->L;
  Call *call = &command->call;
  Target target = check_target(command, 2);
  RAISE_IF_INVALID(L, check_version(call->queue->device, 120, "q:fill", &error));
  if (is_image(&target)) return fill_image(command, &target);
  READ_OPTIONS(options, L, 4, offset, size, wait, type);
  alignas(MAX_PATTERN_SIZE) char pattern[MAX_PATTERN_SIZE];
  call->pattern_size = read_pattern(L, &target, options.type, pattern);
  size_t offset = call->to.layout.origin[0] = check_optional_size(L, options.offset, "the offset", 0);
  size_t size = call->region[0] = check_optional_size(L, options.size, "the size", get_remaining_size(&target, offset));
  call->to.memory_region = target.memory_region;
  command_read_waits(command, options.wait);
  if (size == 0) return command_replace_with_marker(command);
  if (!command_prepare(command)) return false;
  if (target.svm)
    return command_commit(command, driver.clEnqueueSVMMemFill(command->handle, get_svm_address(&target, offset),
                                                              pattern, call->pattern_size, size, EVENTS(command)));
  DriverBuffer buffer = get_driver_buffer(command, target.buffer);
  return command_commit(command, driver.clEnqueueFillBuffer(command->handle, buffer.handle, pattern, call->pattern_size,
                                                            buffer.start + offset, size, EVENTS(command)));
}

static void add_migrated_object(Command *command, int index) {
  require_memory(
      VECTOR_PUSH(command->lists->arguments, (Argument){check_buffer_or_image(command, index).memory_region, nullptr}));
}

static int compare_handles(const void *a, const void *b) { return memcmp(a, b, sizeof(cl_mem)); }

[[nodiscard]] static cl_int enqueue_migration(Command *command) {
  CommandLists *lists = command->lists;
  cl_mem_migration_flags flags = command->call.flags;
  for (size_t i = 0; i < lists->retained.count; i++) {
    const Buffer *buffer = (Buffer *)lists->retained.items[i];
    cl_mem handle = get_driver_buffer(command, buffer).handle;
    /* If a parent replaces its sub-buffer, the parent's other bytes must keep their contents. */
    if (handle != buffer->handle) flags &= ~(cl_mem_migration_flags)CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require_memory(VECTOR_PUSH(lists->pointers, handle));
  }
  void **handles = lists->pointers.items;
  qsort(handles, lists->pointers.count, sizeof *handles, compare_handles);
  cl_uint distinct_count = 1;
  for (size_t i = 1; i < lists->pointers.count; i++)
    if (handles[i] != handles[distinct_count - 1]) handles[distinct_count++] = handles[i];
  return driver.clEnqueueMigrateMemObjects(command->handle, distinct_count, (cl_mem *)handles, flags, EVENTS(command));
}

[[nodiscard]] static bool execute_migration(Command *command) {
  lua_State *L = command->L;
  RAISE_IF_INVALID(L, check_version(command->call.queue->device, 120, "q:migrate", &error));
  bool has_flags = !lua_istable(L, 3) || lua_rawlen(L, 3) > 0 || !lua_isnil(L, 4);
  command->call.flags = has_flags ? check_flags(L, 3, FLAGS_MIGRATE) : 0;
  command_read_waits(command, read_options(L, has_flags ? 4 : 3, NAMES("wait")));
  if (!lua_istable(L, 2)) add_migrated_object(command, 2);
  size_t count = lua_istable(L, 2) ? check_list(L, 2, "the list of buffers", CL_INVALID_MEM_OBJECT) : 0;
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i);
    add_migrated_object(command, lua_gettop(L));
    lua_pop(L, 1);
  }
  return command_prepare(command) && command_commit(command, enqueue_migration(command));
}

static int copy_memory(lua_State *L) {
  check_argument_count(L, 4);
  return command_run(L, OPERATION_TRANSFER, "copy", execute_copy);
}

static int fill_memory(lua_State *L) {
  check_argument_count(L, 4);
  return command_run(L, OPERATION_FILL, "fill", execute_fill);
}

static int migrate_memory(lua_State *L) {
  check_argument_count(L, 4);
  return command_run(L, OPERATION_MIGRATE, "migration", execute_migration);
}

const luaL_Reg DEVICE_COMMANDS[] = {{"copy", copy_memory}, {"fill", fill_memory}, {"migrate", migrate_memory}, {}};
