/* The path of every command. A CommandHandler does this:
 *
 *   fills in command->call    reads its arguments
 *   command_prepare           validates the call, and detects hazards
 *   driver.clEnqueue...(EVENTS(command))
 *   command_commit            records the call, and retains the objects that it uses
 *
 * Either step may return false, which the handler returns. The command is then retried after a collection, because an
 * unreferenced buffer may be the cause of a hazard or of an allocation failure. hooks.h lists where workarounds apply.
 */
#ifndef CLBUF_COMMANDS_COMMAND_H
#define CLBUF_COMMANDS_COMMAND_H

#include "module/commands/hooks.h"

struct Command {
  lua_State *L;
  CommandLists *lists;
  Queue *queue;
  Context *context;
  const CommandHooks *hooks;
  Handle *result; /* Null if the event is not returned to the script. */
  bool has_collected, has_reported, is_out_of_memory;
  bool is_suppressed, has_images, should_check_launch, is_uninterruptible;
  CheckedLaunch *checked_launch;
  const ElementType *mapped_type;
  const View *strided_view; /* This is set if the host's side of a transfer is not contiguous. */
  Backing *copy;            /* The command owns this copy of a string. */
  cl_command_queue handle;  /* The driver queue for the command. */
  double start_time;
  cl_event event, first_handle, previous;
  bool is_timed_by_first_handle;
  HostTimes host_times;
  Event *recorded;
  cl_int wait_status;
  Call call;
};

#define WAIT_LIST(command)                                                                                             \
  (cl_uint)(command)->lists->wait_handles.count,                                                                       \
      (command)->lists->wait_handles.count ? (command)->lists->wait_handles.items : nullptr
#define EVENTS(command) WAIT_LIST(command), &(command)->event

typedef bool CommandHandler(Command *command);

/* Runs a method of the queue that is the first value on the stack, and pushes its event. */
int command_run(lua_State *L, Operation operation, const char *operation_name, CommandHandler *handler);

/* Initializes a command outside command_run. Such a command is never retried. */
void command_init(Command *command, lua_State *L, Queue *queue, Operation operation, const char *operation_name);

static inline void command_retain(Command *command, Object *object) {
  require_memory(VECTOR_PUSH(command->lists->retained, object));
}

/* Call this after hazard detection. */
static inline bool command_follows_event(const Command *command, const Event *event) {
  return happens_before(&command->lists->hazard_check.predecessors, event->timestamp.epoch);
}

void command_add_wait(Command *command, Event *event);
void command_read_waits(Command *command, int index);

[[nodiscard]] bool command_prepare(Command *command);

/* The steps of command_prepare, for an unmap, which proceeds despite some hazards. */
void command_validate(Command *command);
void command_detect_hazards(Command *command);
void command_select_queue(Command *command);

/* The driver's `blocking` argument. Some drivers wait for more than this command while a user event is pending. */
static inline cl_bool command_is_blocking(const Command *command) {
  return command->call.blocking &&
         !(queue_find_pending_user_event(command->queue) && command->hooks->avoids_blocking_behind_user_event);
}

/* For a call that needs several commands: makes the next one wait for the one just enqueued. */
void command_chain_next(Command *command);

/* Enqueues a marker or a barrier with the command's wait list. */
[[nodiscard]] cl_int command_enqueue_marker(Command *command, bool is_barrier);

/* Raises if `status` is an error, or returns false if the command should be retried. */
[[nodiscard]] bool command_check_status(Command *command, cl_int status);

/* Records a command that the driver has accepted, in command->recorded. This never raises. */
void command_record(Command *command);

[[nodiscard]] static inline bool command_commit(Command *command, cl_int status) {
  if (!command_check_status(command, status)) return false;
  command_record(command);
  return true;
}

/* The same for a command from command_init, whose every failure raises. */
static inline void command_commit_or_raise(Command *command, cl_int status) { (void)command_commit(command, status); }

/* Validates an empty command, and submits a marker in its place. */
[[nodiscard]] bool command_replace_with_marker(Command *command);

/* The methods of a queue that enqueue something. */
extern const luaL_Reg MARKER_COMMANDS[], TRANSFER_COMMANDS[], DEVICE_COMMANDS[], RECTANGLE_COMMANDS[], MAP_COMMANDS[],
    LAUNCH_COMMANDS[];

#endif
