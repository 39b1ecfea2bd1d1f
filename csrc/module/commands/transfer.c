/* Write, read, upload and download. */
#include "module/binding/collector.h"
#include "module/binding/composite_values.h"
#include "module/commands/images.h"
#include "module/commands/threaded_transfer.h"
#include "module/objects/image.h"

[[nodiscard]] static cl_int enqueue_contiguous_transfer(Command *command, const Target *target, size_t offset,
                                                        const HostSide *host, bool to_device) {
  cl_command_queue queue = command->handle;
  cl_bool blocks = command_is_blocking(command);
  char *data = get_host_side_pointer(command, host);
  if (target->svm) {
    char *shared = get_svm_address(target, offset);
    return driver.clEnqueueSVMMemcpy(queue, blocks, to_device ? shared : data, to_device ? data : shared, host->size,
                                     EVENTS(command));
  }
  DriverBuffer buffer = get_driver_buffer(command, target->buffer);
  offset += buffer.start;
  if (to_device)
    return driver.clEnqueueWriteBuffer(queue, buffer.handle, blocks, offset, host->size, data, EVENTS(command));
  return driver.clEnqueueReadBuffer(queue, buffer.handle, blocks, offset, host->size, data, EVENTS(command));
}

[[nodiscard]] static inline bool execute_transfer(Command *command, bool to_device, bool uses_fastest_strategy) {
  lua_State *L = command->L;
  Call *call = &command->call;
  Target target = check_target(command, 2);
  if (is_image(&target)) return transfer_image(command, &target, to_device, uses_fastest_strategy);
  HostSide host = check_host_side(command, 3, &target, to_device);
  size_t offset = 0;
  call->blocking = true;
  if (!lua_isnil(L, 4)) {
    NAME_OPTIONS(
        options,
        read_options(L, 4, uses_fastest_strategy ? NAMES("offset", "wait") : NAMES("offset", "wait", "blocking")),
        offset, wait, blocking);
    offset = check_optional_size(L, options.offset, "the offset", 0);
    command_read_waits(command, options.wait);
    call->blocking = uses_fastest_strategy || check_optional_boolean(L, options.blocking, "blocking", true);
  }
  (to_device ? &call->to : &call->from)->layout.origin[0] = offset;
  call->region[0] = host.size;
  if (host.size == 0) return command_replace_with_marker(command);
  if (!command_prepare(command)) return false;
  cl_int status;
  if (!uses_fastest_strategy || !try_threaded_transfer(command, &target, &host, &status))
    status = enqueue_contiguous_transfer(command, &target, offset, &host, to_device);
  return command_commit(command, status);
}

[[nodiscard]] static bool execute_write(Command *command) { return execute_transfer(command, true, false); }
[[nodiscard]] static bool execute_read(Command *command) { return execute_transfer(command, false, false); }
[[nodiscard]] static bool execute_upload(Command *command) { return execute_transfer(command, true, true); }
[[nodiscard]] static bool execute_download(Command *command) { return execute_transfer(command, false, true); }

/* Turns q:write(buf, list, options) into a write of a string, with a copy of the options that lacks `type`. */
static void pack_source_list(lua_State *L) {
  lua_newtable(L);
  int remaining_options = lua_gettop(L), type_index = remaining_options + 1;
  lua_pushnil(L);
  for (lua_pushnil(L); lua_istable(L, 4) && lua_next(L, 4);) {
    if (lua_type(L, -2) == LUA_TSTRING && equals_ignoring_case(lua_tostring(L, -2), lua_rawlen(L, -2), "type")) {
      lua_replace(L, type_index);
    } else {
      lua_pushvalue(L, -2);
      lua_insert(L, -2);
      lua_rawset(L, remaining_options);
    }
  }
  if (lua_istable(L, 4)) lua_copy(L, remaining_options, 4);
  if (!lua_isnil(L, type_index)) pack_list(L, 3, check_element_type(L, type_index));
  else if (handle_test(L, 2, CLASS_VIEW)) pack_list(L, 3, check_view(L, 2)->type);
  else
    raise_argument_error(L, CL_INVALID_VALUE, 3, "the source",
                         "a view or a string, or the list's type as well, as in {type = \"float\"}");
  lua_settop(L, 4);
}

static int transfer_to_device(lua_State *L, const char *operation_name, CommandHandler *handler) {
  check_argument_count(L, 4);
  int source_type = lua_type(L, 3);
  if (source_type == LUA_TTABLE) pack_source_list(L);
  if (source_type != LUA_TUSERDATA) collect_if_over_threshold(L);
  return command_run(L, OPERATION_TRANSFER, operation_name, handler);
}

static size_t get_range_size(lua_State *L, int extent_index, int start_index, const ElementType **type) {
  const View *svm = handle_test(L, 2, CLASS_VIEW) ? check_view(L, 2) : nullptr;
  size_t limit = svm ? view_get_size(svm) : ((Buffer *)check_object(L, 2, CLASS_BUFFER))->memory.size;
  size_t offset = check_optional_size(L, start_index, "the offset", 0);
  size_t size = check_optional_size(L, extent_index, "the size", limit - min_size(offset, limit));
  RAISE_IF_INVALID(L, check_range(offset, size, limit, &(Label){.kind = "the source"}, &error));
  *type = svm ? svm->type : get_scalar_type(TYPE_UCHAR);
  return size;
}

static size_t get_image_region_size(lua_State *L, int extent_index, int start_index, const ElementType **type,
                                    size_t region[3]) {
  Image *image = check_object(L, 2, CLASS_IMAGE);
  Operand part = {.memory_region = get_whole_region(&image->buffer.memory)};
  read_image_origin(L, start_index, &part);
  read_image_region(L, extent_index, &part, region);
  RAISE_IF_INVALID(L, check_region(region, &error) &&
                          check_image_region(&image->shape, part.layout.origin, region, &part.bytes, &error));
  *type = get_scalar_type(get_image_element_type(image->shape.format));
  return image->shape.pixel_size * region[0] * region[1] * region[2];
}

/* Turns q:read(buf, options) into q:read(buf, view, options) with a new view, which it returns. */
static int transfer_to_new_view(lua_State *L, const char *operation_name, CommandHandler *handler) {
  if (!lua_isnil(L, 3) && !lua_isnil(L, 4)) raise_extra_arguments(L, 3);
  collect_if_over_threshold(L);
  bool is_of_image = handle_test(L, 2, CLASS_IMAGE);
  View *view = push_view_with_layout(L, is_of_image ? 3 : NO_LAYOUT);
  const char *const *keys = NAMES("type", is_of_image ? "region" : "size", is_of_image ? "origin" : "offset", "wait",
                                  handler == execute_read ? "blocking" : nullptr);
  NAME_OPTIONS(options, read_options(L, lua_isnil(L, 3) ? 4 : 3, keys), type, extent, start, wait, blocking);
  /* The command gets the remaining options. The view gives it the type, and for a buffer the size. */
  lua_newtable(L);
  for (int index = is_of_image ? options.extent : options.start; keys[index - options.type]; index++) {
    lua_pushvalue(L, index);
    lua_setfield(L, -2, keys[index - options.type]);
  }
  lua_replace(L, 4);
  const ElementType *type;
  size_t region[3] = {};
  size_t size = is_of_image ? get_image_region_size(L, options.extent, options.start, &type, region)
                            : get_range_size(L, options.extent, options.start, &type);
  if (!lua_isnil(L, options.type)) type = check_element_type(L, options.type);
  check_whole_elements(L, operation_name, size, type);
  /* A read that does not block may fail after the script has the view, which must not then show what the heap held. */
  bool blocks = handler != execute_read || check_optional_boolean(L, options.blocking, "blocking", true);
  view_attach_host_memory(L, view, type, size,
                          &(AllocationOptions){.alignment = get_page_size(), .is_overwritten = blocks});
  if (is_of_image) set_packed_image_shape(view, &((Image *)check_object(L, 2, CLASS_IMAGE))->shape, region);
  lua_settop(L, 5);
  lua_replace(L, 3);
  command_run(L, OPERATION_TRANSFER, operation_name, handler);
  lua_setiuservalue(L, 3, 1);
  lua_settop(L, 3);
  return 1;
}

static int transfer_to_host(lua_State *L, const char *operation_name, CommandHandler *handler) {
  check_argument_count(L, 4);
  if (lua_isnil(L, 3) || lua_istable(L, 3)) return transfer_to_new_view(L, operation_name, handler);
  return command_run(L, OPERATION_TRANSFER, operation_name, handler);
}

static int write_buffer(lua_State *L) { return transfer_to_device(L, "write", execute_write); }
static int upload_buffer(lua_State *L) { return transfer_to_device(L, "upload", execute_upload); }
static int read_buffer(lua_State *L) { return transfer_to_host(L, "read", execute_read); }
static int download_buffer(lua_State *L) { return transfer_to_host(L, "download", execute_download); }

const luaL_Reg TRANSFER_COMMANDS[] = {
    {"read", read_buffer}, {"write", write_buffer}, {"download", download_buffer}, {"upload", upload_buffer}, {}};
