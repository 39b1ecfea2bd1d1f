/* Markers and barriers. */
#include "module/commands/command.h"

[[nodiscard]] static cl_int enqueue_legacy_marker(Command *command, bool is_barrier) {
  cl_command_queue queue = command->handle;
  cl_int status =
      command->lists->wait_handles.count ? driver.clEnqueueWaitForEvents(queue, WAIT_LIST(command)) : CL_SUCCESS;
  if (status == CL_SUCCESS && is_barrier) status = driver.clEnqueueBarrier(queue);
  return status == CL_SUCCESS ? driver.clEnqueueMarker(queue, &command->event) : status;
}

cl_int command_enqueue_marker(Command *command, bool is_barrier) {
  if (command->queue->state.device->version < 120) return enqueue_legacy_marker(command, is_barrier);
  return (is_barrier ? driver.clEnqueueBarrierWithWaitList : driver.clEnqueueMarkerWithWaitList)(command->handle,
                                                                                                 EVENTS(command));
}

[[nodiscard]] static bool submit_marker(Command *command, Operation operation) {
  bool is_barrier = operation == OPERATION_BARRIER;
  /* In OpenCL 1.1 a marker waits for its whole queue, and a wait for events blocks all later commands. */
  command->call.waits_for_queue = command->queue->state.device->version < 120;
  command->call.operation =
      command->call.waits_for_queue && command->lists->waits.count ? OPERATION_BARRIER : operation;
  return command_prepare(command) && command_commit(command, command_enqueue_marker(command, is_barrier));
}

bool command_replace_with_marker(Command *command) {
  command_validate(command);
  return submit_marker(command, OPERATION_MARKER);
}

[[nodiscard]] static bool execute_marker(Command *command) {
  command_read_waits(command, read_options(command->L, 2, NAMES("wait")));
  return submit_marker(command, command->call.operation);
}

static int enqueue_marker(lua_State *L) {
  check_argument_count(L, 2);
  return command_run(L, OPERATION_MARKER, "marker", execute_marker);
}

static int enqueue_barrier(lua_State *L) {
  check_argument_count(L, 2);
  return command_run(L, OPERATION_BARRIER, "barrier", execute_marker);
}

const luaL_Reg MARKER_COMMANDS[] = {{"marker", enqueue_marker}, {"barrier", enqueue_barrier}, {}};
