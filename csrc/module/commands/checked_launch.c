#include "module/commands/checked_launch.h"

#include "module/binding/fields.h"
#include "module/binding/waiting.h"
#include "module/commands/buffer_contents.h"
#include "module/commands/cold_launch.h"
#include "module/commands/launch.h"
#include "module/objects/interruptible_wait.h"
#include "module/objects/kernel_checks.h"
#include "module/objects/launch_history.h"

/* A script that never waits has its complete launches collected this often, so that their logs are reused. */
constexpr size_t MAX_UNCOLLECTED_COUNT = 4096;

static constexpr char INSTRUMENTED_METATABLE_KEY[] = "clbuf.instrumented_event";

void select_launched_kernel(Command *command, Kernel *kernel) {
  command->should_check_launch = should_check_launch(command->context);
  if (command->should_check_launch && !kernel->checked) kernel_begin_checks(kernel);
}

static void warn_of_coverage(const Command *command, const Kernel *kernel, const Coverage *coverage) {
  print_warning(kernel->object.registry, command->call.origin.location, "unchecked_kernel",
                FORMAT("the %s is %s: %s", kernel->operation_name,
                       coverage->level == COVERAGE_NONE ? "not checked" : "only partly checked", coverage->reason.text),
                *coverage->hint.text ? coverage->hint.text : "run the script under Oclgrind to check it");
}

bool try_checked_launch(Command *command, Kernel *kernel, cl_int *status) {
  const CommandLists *lists = command->lists;
  Registry *registry = kernel->object.registry;
  LaunchRequest request = {.call = &command->call,
                           .original = kernel->handle,
                           .queue = command->handle,
                           .wait_count = (cl_uint)lists->wait_handles.count,
                           .waits = lists->wait_handles.count ? lists->wait_handles.items : nullptr,
                           .event = &command->event,
                           .cancellation = command->is_uninterruptible ? (Cancellation){} : get_cancellation(registry)};
  Coverage coverage = {};
  command->checked_launch = enqueue_checked_launch(kernel->checked, &request, &coverage);
  *status = coverage.is_interrupted ? WAIT_INTERRUPTED : CL_SUCCESS;
  if (coverage.is_interrupted) return true;
  if (coverage.level != COVERAGE_FULL) warn_of_coverage(command, kernel, &coverage);
  return command->checked_launch;
}

/* A property of the class would slow every method call of every event, so these events have their own metatable. */
static void push_instrumented_metatable(lua_State *L, int event_index) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, INSTRUMENTED_METATABLE_KEY) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_getmetatable(L, event_index);
  for (lua_pushnil(L); lua_next(L, -2); lua_rawset(L, -5)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  lua_newtable(L);
  set_boolean_field(L, "instrumented", true);
  /* The ordinary metatable's __index then finds the methods. */
  lua_newtable(L);
  lua_getfield(L, -3, "__index");
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
  lua_setfield(L, -3, "__index");
  lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, INSTRUMENTED_METATABLE_KEY);
}

static void finish_checked_launch(Command *command, int event_index) {
  Context *context = command->context;
  Registry *registry = context->object.registry;
  checked_launch_submit(command->checked_launch, command->recorded->timestamp.epoch);
  checked_launch_unref(command->checked_launch);
  command->recorded->is_instrumented = true;
  registry->kernel_checks.launch_count++;
  if (++context->checks.uncollected_count % MAX_UNCOLLECTED_COUNT == 0)
    collect_context_findings(context, COLLECT_COMPLETE);
  if (registry->trace)
    print_warning(registry, command->call.origin.location, "instrumented_kernel",
                  "the trace has the times of kernels that ran with kernel checks",
                  "launch them within cl.time to trace the originals");
  luaL_checkstack(command->L, LUA_MINSTACK, nullptr);
  push_instrumented_metatable(command->L, event_index);
  lua_setmetatable(command->L, event_index);
}

bool commit_checked_launch(Command *command, Kernel *kernel, int event_index) {
  if (command->should_check_launch) check_element_types(command);
  cl_int status = CALL_OVERRIDABLE(enqueue_launch, command, kernel);
  if (status == WAIT_INTERRUPTED) {
    raise_pending_interrupt(command->L, "launch");
    command->is_uninterruptible = true;
    status = CALL_OVERRIDABLE(enqueue_launch, command, kernel);
  }
  /* A workaround's command may fail after the launch. */
  if (status != CL_SUCCESS && command->checked_launch) checked_launch_unref(command->checked_launch);
  if (!command_commit(command, status)) return false;
  if (kernel->object.registry->stop_state) launch_history_begin(command->recorded, kernel, command->call.range);
  record_kernel_variant(command, kernel);
  if (command->checked_launch) finish_checked_launch(command, event_index);
  return true;
}
