/* Write, read, upload, download and copy of rectangles. */
#include "module/commands/rectangle.h"

#include "module/binding/collector.h"
#include "module/commands/threaded_transfer.h"

#define PITCHES(layout) (layout).row_pitch, (layout).slice_pitch

static void read_layout(lua_State *L, int origin, int pitch, Layout *layout) {
  read_sizes(L, origin, "an origin", layout->origin, 3, CL_INVALID_VALUE);
  read_pitches(L, pitch, layout);
}

/* The script's own origins and pitches. Validation replaces the call's pitches that are 0. */
typedef struct {
  Layout from, to;
} RequestedLayouts;

static RequestedLayouts read_rectangle(Command *command, bool has_blocking_option) {
  lua_State *L = command->L;
  Call *call = &command->call;
  NAME_OPTIONS(options,
               read_options(L, 4,
                            NAMES("region", "src_origin", "dst_origin", "src_pitch", "dst_pitch", "wait",
                                  has_blocking_option ? "blocking" : nullptr)),
               region, src_origin, dst_origin, src_pitch, dst_pitch, wait, blocking);
  call->is_rectangle = true;
  call->region[1] = call->region[2] = 1;
  read_sizes(L, options.region, "the region", call->region, 3, CL_INVALID_VALUE);
  read_layout(L, options.src_origin, options.src_pitch, &call->from.layout);
  read_layout(L, options.dst_origin, options.dst_pitch, &call->to.layout);
  command_read_waits(command, options.wait);
  call->blocking = has_blocking_option && check_optional_boolean(L, options.blocking, "blocking", true);
  return (RequestedLayouts){call->from.layout, call->to.layout};
}

static RectangleSide build_side(const Operand *operand, const Layout *requested, DriverBuffer buffer) {
  Layout layout = layout_normalize_origin(&operand->layout, buffer.start + operand->bytes.bounds.start);
  /* A start other than 0 comes from a workaround that has replaced a sub-buffer with its parent. */
  return (RectangleSide){buffer.handle, layout, buffer.start ? layout : *requested};
}

cl_int enqueue_rectangle(Command *command, const RectangleSide *from, const RectangleSide *to, char *data) {
  const size_t *region = command->call.region;
  if (!from->handle)
    return driver.clEnqueueWriteBufferRect(command->handle, to->handle, command_is_blocking(command),
                                           to->arguments.origin, from->arguments.origin, region, PITCHES(to->arguments),
                                           PITCHES(from->arguments), data, EVENTS(command));
  if (!to->handle)
    return driver.clEnqueueReadBufferRect(command->handle, from->handle, command_is_blocking(command),
                                          from->arguments.origin, to->arguments.origin, region,
                                          PITCHES(from->arguments), PITCHES(to->arguments), data, EVENTS(command));
  return driver.clEnqueueCopyBufferRect(command->handle, from->handle, to->handle, from->arguments.origin,
                                        to->arguments.origin, region, PITCHES(from->arguments), PITCHES(to->arguments),
                                        EVENTS(command));
}

[[nodiscard]] static bool execute_transfer(Command *command, bool to_device, bool uses_fastest_strategy) {
  Call *call = &command->call;
  Target target = check_buffer_target(command, 2);
  HostSide host = check_host_side(command, 3, &target, to_device);
  RequestedLayouts requested = read_rectangle(command, !uses_fastest_strategy);
  call->blocking |= uses_fastest_strategy;
  if (!command_prepare(command)) return false;
  cl_int status;
  if (uses_fastest_strategy && try_threaded_transfer(command, &target, &host, &status))
    return command_commit(command, status);
  DriverBuffer buffer = get_driver_buffer(command, target.buffer), none = {};
  RectangleSide from = build_side(&call->from, &requested.from, to_device ? none : buffer);
  RectangleSide to = build_side(&call->to, &requested.to, to_device ? buffer : none);
  return command_commit(
      command, CALL_OVERRIDABLE(enqueue_rectangle, command, &from, &to, get_host_side_pointer(command, &host)));
}

[[nodiscard]] static bool execute_read(Command *command) { return execute_transfer(command, false, false); }
[[nodiscard]] static bool execute_write(Command *command) { return execute_transfer(command, true, false); }
[[nodiscard]] static bool execute_download(Command *command) { return execute_transfer(command, false, true); }
[[nodiscard]] static bool execute_upload(Command *command) { return execute_transfer(command, true, true); }

[[nodiscard]] static bool execute_copy(Command *command) {
  Call *call = &command->call;
  Target from = check_buffer_target(command, 2), to = check_buffer_target(command, 3);
  call->from.memory_region = from.memory_region;
  call->to.memory_region = to.memory_region;
  RequestedLayouts requested = read_rectangle(command, false);
  if (!command_prepare(command)) return false;
  RectangleSide source = build_side(&call->from, &requested.from, get_rectangle_copy_buffer(command, from.buffer));
  RectangleSide destination = build_side(&call->to, &requested.to, get_rectangle_copy_buffer(command, to.buffer));
  return command_commit(command, CALL_OVERRIDABLE(enqueue_rectangle, command, &source, &destination, nullptr));
}

static int run_rectangle_command(lua_State *L, const char *operation_name, CommandHandler *handler) {
  check_argument_count(L, 4);
  if (lua_type(L, 3) == LUA_TSTRING) collect_if_over_threshold(L);
  return command_run(L, OPERATION_TRANSFER, operation_name, handler);
}

static int read_rect(lua_State *L) { return run_rectangle_command(L, "rectangle read", execute_read); }
static int write_rect(lua_State *L) { return run_rectangle_command(L, "rectangle write", execute_write); }
static int download_rect(lua_State *L) { return run_rectangle_command(L, "rectangle download", execute_download); }
static int upload_rect(lua_State *L) { return run_rectangle_command(L, "rectangle upload", execute_upload); }
static int copy_rect(lua_State *L) { return run_rectangle_command(L, "rectangle copy", execute_copy); }

const luaL_Reg RECTANGLE_COMMANDS[] = {{"read_rect", read_rect},         {"write_rect", write_rect},
                                       {"download_rect", download_rect}, {"upload_rect", upload_rect},
                                       {"copy_rect", copy_rect},         {0}};
