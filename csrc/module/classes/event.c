#include "module/binding/waiting.h"
#include "module/classes/classes.h"
#include "module/objects/user_event.h"

static inline Event *check_event(lua_State *L) {
  check_argument_count(L, 1);
  return check_object(L, 1, CLASS_EVENT);
}

static int wait_event(lua_State *L) {
  wait_for_event(L, check_event(L));
  return 1;
}

/* Some drivers start nothing before a flush, so a loop that only polls would never end. */
[[nodiscard]] static cl_int start_command(Event *event) {
  Queue *queue = event->queue;
  if (!queue) return CL_SUCCESS;
  cl_int status = queue_flush(queue);
  if (status || event_find_pending_user_event(event)) return status;
  const ObjectHooks *hooks = &queue->object.context->hooks;
  if (hooks->start_polled_command) return hooks->start_polled_command(event);
  return event->side_queue ? driver.clFlush(event->side_queue) : CL_SUCCESS;
}

static int get_status(lua_State *L) {
  Event *event = check_event(L);
  check_driver_status(L, event->failed ? CL_SUCCESS : start_command(event), "flush");
  cl_int execution;
  check_driver_status(L, event_query_status(event, &execution), "query of an event");
  /* Seeing that a command is complete does not make its writes visible to the host. Waiting for it does. */
  if (execution == CL_COMPLETE) wait_for_event(L, event);
  else if (event->failed && !event_find_pending_user_event(event)) event_mark_host_synchronized(event);
  lua_pushstring(L, get_execution_status_name(execution));
  return 1;
}

/* The REPL gets this once for each statement, and a script once. */
[[gnu::cold, gnu::noinline]] static void warn_of_instrumented_times(const Event *event) {
  Registry *registry = event->object.registry;
  if (registry->kernel_checks.duration_generation == registry->source_generation + 1) return;
  registry->kernel_checks.duration_generation = registry->source_generation + 1;
  fflush(stdout);
  fprintf(stderr,
          "clbuf: the %s was instrumented for kernel checks, which slow it; cl.time and cl.measure run the original\n",
          event->operation_name);
}

static inline void wait_for_timestamps(lua_State *L, cl_ulong times[4]) {
  Event *event = check_event(L);
  if (!event->profiled)
    raise_cl_error(L, CL_PROFILING_INFO_NOT_AVAILABLE,
                   event->is_user ? "a user event has no times" : "the event's queue has profiling off",
                   event->is_user ? "use cl.now()" : "create the queue with profiling = true");
  if (event->failed || !is_host_synchronized(event->timestamp.epoch)) wait_for_event(L, event);
  check_driver_status(L, event_read_times(event, times), "query of an event's times");
  if (event->is_instrumented) warn_of_instrumented_times(event);
}

/* The driver returns in a few nanoseconds, so the calls on the way to it are worth inlining. */
[[gnu::flatten]] static int get_timestamps(lua_State *L) {
  cl_ulong times[4];
  wait_for_timestamps(L, times);
  for (int i = 0; i < 4; i++) lua_pushinteger(L, (lua_Integer)times[i]);
  return 4;
}

static int get_duration(lua_State *L) {
  cl_ulong times[4];
  wait_for_timestamps(L, times);
  if (!is_valid_interval(times))
    raise_cl_error(L, CL_PROFILING_INFO_NOT_AVAILABLE,
                   FORMAT("the driver's start (%llu) and end (%llu) are missing or out of order",
                          (unsigned long long)times[2], (unsigned long long)times[3]),
                   "use cl.time or cl.now");
  lua_pushnumber(L, 1e-9 * (double)(times[3] - times[2]));
  return 1;
}

static int new_user_event(lua_State *L) {
  check_argument_count(L, 1);
  Handle *handle = handle_push(L, CLASS_EVENT);
  Context *context = check_context(L, 1);
  cl_int status;
  cl_event driver_handle = driver.clCreateUserEvent(context->handle, &status);
  check_driver_status(L, status, "creation of a user event");
  handle->object = &user_event_new(context, driver_handle, get_script_location(L))->object;
  return 1;
}

static int set_user_event(lua_State *L, bool fails) {
  Event *event = check_event(L);
  if (!event->is_user)
    raise_cl_error(L, CL_INVALID_EVENT, FORMAT("this is the event of a %s", event->operation_name),
                   "only one from ctx:user_event() can be set");
  if (!is_pending_user_event(event))
    raise_cl_error(L, CL_INVALID_OPERATION, "this user event is already set", "create a new user event for each use");
  /* A failure waits for the context's running commands. */
  FOR_EACH (Queue, queue, &event->object.registry->busy_queues, busy) {
    if (fails && event->awaited && queue->object.context == event->object.context)
      wait_for_queue_interruptibly(L, queue, nullptr);
  }
  check_driver_status(L, user_event_set(event, fails), "setting of a user event");
  return 0;
}

static int complete_user_event(lua_State *L) { return set_user_event(L, false); }
static int fail_user_event(lua_State *L) { return set_user_event(L, true); }

static void describe_event(Object *object, StringBuffer *text) {
  const Event *event = (Event *)object;
  string_append(text, " (%s%s", event->is_instrumented ? "instrumented " : "", event->operation_name);
  if (event->bytes) string_append(text, " of %s", format_size(event->bytes).text);
  bool is_finished = event_is_finished(event);
  string_append(text, " at %s): %s", format_location(object->location).text, event_get_status_name(event));
  cl_ulong times[4];
  if (!is_finished || !event_read_interval(event, times)) return;
  if (is_valid_interval((cl_ulong[4]){0, 0, times[0], times[2]}))
    string_append(text, ", waited %.1f us", 1e-3 * (double)(times[2] - times[0]));
  string_append(text, ", ran %.1f us", 1e-3 * (double)(times[3] - times[2]));
}

const luaL_Reg EVENT_CONSTRUCTORS[] = {{"user_event", new_user_event}, {}};

static const luaL_Reg EVENT_METHODS[] = {{"wait", wait_event},
                                         {"status", get_status},
                                         {"timestamps", get_timestamps},
                                         {"duration", get_duration},
                                         {"complete", complete_user_event},
                                         {"fail", fail_user_event},
                                         {0}};

const Class EVENT_CLASS = {
    .id = CLASS_EVENT,
    .name = "event",
    .invalid = CL_INVALID_EVENT,
    .methods = METHODS(EVENT_METHODS),
    .describe = describe_event,
};
