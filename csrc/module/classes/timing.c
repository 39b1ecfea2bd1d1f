/* The clock, and the loop that times a call. */
#include "base/clock.h"
#include "memory/pool.h"
#include "module/binding/fields.h"
#include "module/binding/waiting.h"
#include "module/classes/classes.h"
#include "module/classes/kernel_checks.h"

constexpr size_t MAX_SAMPLE_COUNT = 1000000;

static int get_current_time(lua_State *L) {
  check_argument_count(L, 0);
  lua_pushnumber(L, get_monotonic_seconds());
  return 1;
}

static Event *test_event(lua_State *L, int index) {
  const Handle *handle = handle_test(L, index, CLASS_EVENT);
  return handle ? (Event *)handle->object : nullptr;
}

/* Waits for the commands of an out-of-order `queue` after `serial`. They need not depend on an earlier command that
 * waits for a user event, so that one is no deadlock. */
static void wait_for_events_since(lua_State *L, Queue *queue, uint64_t serial) {
  FOR_EACH (Event, event, &queue->in_flight, link) {
    if (event->serial <= serial || event->failed) continue;
    raise_if_deadlocked(L, event_find_pending_user_event(event), "timing");
    wait_for_event_interruptibly(L, event, nullptr);
    check_driver_status(L, driver.clWaitForEvents(1, &event->handle), "wait");
  }
}

static bool is_queue_synchronized(Queue *queue) {
  return is_host_synchronized(queue_order_get_timestamp(&queue->state.order).epoch);
}

/* Waits for every command that was enqueued after the one numbered `serial`, on any queue. */
static void wait_for_commands_since(lua_State *L, uint64_t serial) {
  ListNode *queues = &get_runtime(L)->registry.queues_by_last_use;
  /* A wait may destroy any queue, so the search restarts after each. */
  for (ListNode *link = queues->previous; link != queues;) {
    Queue *queue = CONTAINER_OF(link, Queue, by_last_use);
    if (queue->last_serial <= serial) break;
    link = link->previous;
    if (is_queue_synchronized(queue)) continue;
    if (queue->state.order.out_of_order && queue_find_pending_user_event(queue)) {
      wait_for_events_since(L, queue, serial);
      continue;
    }
    wait_for_queue(L, queue, "timing");
    link = queues->previous;
  }
}

/* Skips the queues that wait for a user event. */
static int finish_queues(lua_State *L) {
  ListNode *queues = &check_open_runtime(L)->registry.queues_by_last_use;
  for (ListNode *link = queues->next; link != queues;) {
    Queue *queue = CONTAINER_OF(link, Queue, by_last_use);
    link = link->next;
    if (is_queue_synchronized(queue) || queue_find_pending_user_event(queue)) continue;
    wait_for_queue(L, queue, "finish");
    link = queues->next;
  }
  return 0;
}

/* Calls the function at `first_index` with the values up to `last_index`. The time runs until all that it enqueued is
 * complete. */
static double time_call(lua_State *L, int first_index, int last_index) {
  int first_result_index = lua_gettop(L) + 1;
  luaL_checkstack(L, last_index + LUA_MINSTACK, nullptr);
  for (int i = first_index; i <= last_index; i++) lua_pushvalue(L, i);
  uint64_t prior_serial = get_runtime(L)->registry.last_serial;
  const double *excluded_seconds = &get_runtime(L)->registry.kernel_checks.excluded_seconds;
  double start = get_monotonic_seconds() - *excluded_seconds;
  lua_call(L, last_index - first_index, LUA_MULTRET);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  for (int i = first_result_index; i <= lua_gettop(L); i++)
    if (test_event(L, i)) wait_for_event(L, test_event(L, i));
  wait_for_commands_since(L, prior_serial);
  return get_monotonic_seconds() - *excluded_seconds - start;
}

/* Whether a launch could be checked now. Within an experiment's checked run, the times are discarded. */
static bool needs_timed_mode(lua_State *L) {
  const KernelCheckState *state = &get_runtime(L)->registry.kernel_checks;
  return state->is_used && state->mode == CHECK_MODE_DEFAULT;
}

static int call_in_timed_mode(lua_State *L, lua_CFunction function) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, function, 1);
  lua_insert(L, 1);
  call_in_check_mode(L, CHECK_MODE_TIMED);
  return lua_gettop(L);
}

static int time_once(lua_State *L) {
  if (needs_timed_mode(L)) return call_in_timed_mode(L, time_once);
  check_function(L, 1, "the function to time");
  int last_index = lua_gettop(L);
  lua_pushnumber(L, time_call(L, 1, last_index));
  lua_replace(L, last_index);
  return lua_gettop(L) - last_index + 1;
}

/* Returns the time for which any of the events from `first_index` up was running, or -1 if that is unknown. Events that
 * overlap count as one, from the first start to the last end. */
static double get_busy_seconds(lua_State *L, int first_index) {
  cl_ulong earliest = CL_ULONG_MAX, latest = 0, total = 0, times[4];
  for (int i = first_index; i <= lua_gettop(L); i++) {
    if (!test_event(L, i)) continue;
    if (!event_read_interval(test_event(L, i), times)) return -1;
    if (times[2] < earliest) earliest = times[2];
    if (times[3] > latest) latest = times[3];
    total += times[3] - times[2];
  }
  return latest ? 1e-9 * (double)(total < latest - earliest ? total : latest - earliest) : -1;
}

/* sample(count, before, fn, ...) returns two lists of seconds: by the clock, and by the events that fn returns. */
static int collect_samples(lua_State *L) {
  if (needs_timed_mode(L)) return call_in_timed_mode(L, collect_samples);
  size_t count = check_size(L, 1, "the number of samples");
  if (count > MAX_SAMPLE_COUNT)
    raise_argument_error(L, CL_INVALID_VALUE, 1, "the number of samples", "at most 1000000");
  if (!lua_isnoneornil(L, 2)) check_function(L, 2, "the setup function");
  check_function(L, 3, "the function to time");
  int last_index = lua_gettop(L), wall_times_index = last_index + 1, event_times_index = last_index + 2;
  lua_createtable(L, (int)count, 0);
  lua_newtable(L);
  for (size_t i = 1; i <= count; i++) {
    if (lua_isfunction(L, 2)) time_call(L, 2, 2);
    lua_settop(L, event_times_index);
    lua_pushnumber(L, time_call(L, 3, last_index));
    lua_rawseti(L, wall_times_index, (lua_Integer)i);
    double busy_seconds = get_busy_seconds(L, event_times_index + 1);
    lua_settop(L, event_times_index);
    if (busy_seconds < 0) continue;
    lua_pushnumber(L, busy_seconds);
    append_to_list(L);
  }
  return 2;
}

static int get_thread_count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)pool_get_worker_count());
  return 1;
}

const luaL_Reg TIMING_FUNCTIONS[] = {{"now", get_current_time},
                                     {"time", time_once},
                                     {"sample", collect_samples},
                                     {"finish_queues", finish_queues},
                                     {"get_thread_count", get_thread_count},
                                     {}};
