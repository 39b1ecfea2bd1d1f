#include "module/binding/waiting.h"

#include "module/binding/errors.h"
#include "module/binding/kernel_findings.h"
#include "module/objects/interruptible_wait.h"
#include "module/objects/trace.h"

void raise_if_deadlocked(lua_State *L, const Event *pending_user_event, const char *operation_name) {
  if (!pending_user_event) return;
  bool is_open = pending_user_event->object.state == OBJECT_OPEN;
  raise_error(L, "deadlock",
              FORMAT("this %s would block for ever on the user event made at %s, which %s", operation_name,
                     format_location(pending_user_event->object.location).text,
                     is_open ? "is not set" : "was dropped unset"),
              is_open ? "call its :complete() first, or pass blocking = false" : "keep it, and call its :complete()");
}

void raise_failed_event(lua_State *L, const Event *event) {
  raise_cl_error(L, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                 FORMAT("the %s at %s %s", event->operation_name, format_location(event->object.location).text,
                        event->is_user ? "was failed" : "was terminated, since a user event before it failed"),
                 "start that work again, without waiting for this event");
}

static void record_wait(lua_State *L, const char *operation_name, double start_time) {
  Trace *trace = get_runtime(L)->registry.trace;
  if (trace) trace_add_wait(trace, operation_name, start_time, get_script_location(L));
}

static int trigger_hook(lua_State *) { return 0; }

/* The signal handler has set a hook, which any call triggers. */
void raise_pending_interrupt(lua_State *L, const char *command_name) {
  /* With this much stack the call runs no finalizer, which could release what the caller is using. */
  luaL_checkstack(L, 4 * LUA_MINSTACK, nullptr);
  get_runtime(L)->cancelled_command = command_name;
  lua_pushcfunction(L, trigger_hook);
  lua_call(L, 0, 0);
  get_runtime(L)->cancelled_command = nullptr;
}

static void check_wait_status(lua_State *L, cl_int status, const char *command_name) {
  if (status == WAIT_INTERRUPTED) raise_pending_interrupt(L, command_name);
  else check_driver_status(L, status, "wait");
}

void wait_for_event_interruptibly(lua_State *L, Event *event, const char *command_name) {
  if (!event->queue) return;
  check_no_kernel_fault(L, event->queue);
  check_wait_status(L, event_wait_interruptibly(event, STOP_REQUESTED), command_name);
}

void wait_for_queue_interruptibly(lua_State *L, Queue *queue, const char *command_name) {
  check_no_kernel_fault(L, queue);
  check_wait_status(L, queue_wait_interruptibly(queue, STOP_REQUESTED), command_name);
}

void wait_for_event(lua_State *L, Event *event) {
  if (event->failed) {
    if (!event_find_pending_user_event(event)) event_mark_host_synchronized(event);
    raise_failed_event(L, event);
  }
  if (is_host_synchronized(event->timestamp.epoch)) return;
  raise_if_deadlocked(L, event_find_pending_user_event(event), "wait");
  double start_time = trace_get_time(event->object.registry);
  wait_for_event_interruptibly(L, event, nullptr);
  check_driver_status(L, driver.clWaitForEvents(1, &event->handle), "wait");
  event_mark_host_synchronized(event);
  record_wait(L, "wait", start_time);
  report_kernel_findings(L, event->object.context, nullptr);
}

void wait_for_queue(lua_State *L, Queue *queue, const char *operation_name) {
  raise_if_deadlocked(L, queue_find_pending_user_event(queue), operation_name);
  double start_time = trace_get_time(queue->object.registry);
  wait_for_queue_interruptibly(L, queue, nullptr);
  Context *context = queue->object.context;
  /* The finish may destroy a released queue, and with it a closed context. */
  bool is_context_open = context->object.state == OBJECT_OPEN;
  check_driver_status(L, queue_finish(queue), "finish");
  record_wait(L, "finish", start_time);
  if (is_context_open) report_kernel_findings(L, context, nullptr);
}
