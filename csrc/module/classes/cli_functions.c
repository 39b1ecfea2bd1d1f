/* The core's functions for the command and the REPL: stopping a script that has pending commands, and completion. */
#include "model/named_types.h"
#include "module/binding/composite_values.h"
#include "module/binding/fields.h"
#include "module/binding/program_types.h"
#include "module/binding/waiting.h"
#include "module/classes/classes.h"
#include "module/objects/kernel.h"
#include "module/objects/launch_history.h"

/* set_stop_state(process.stop_state) makes long waits interruptible. */
static int set_stop_state(lua_State *L) {
  luaL_checktype(L, 1, LUA_TLIGHTUSERDATA);
  get_runtime(L)->registry.stop_state = lua_touserdata(L, 1);
  return 0;
}

static int clear_launch_history(lua_State *L) {
  launch_history_clear(&get_runtime(L)->registry.launch_history);
  return 0;
}

/* Returns the number of commands that are running or ready to, and a description of the first, a launch if possible. */
static int get_pending_commands(lua_State *L) {
  Registry *registry = &check_open_runtime(L)->registry;
  const Event *first = nullptr;
  lua_Integer count = 0;
  for (Event *event = nullptr; !registry->fault.platform && (event = find_next_event_in_flight(registry, event));) {
    if (event_find_pending_user_event(event) || event_is_finished(event)) continue;
    count++;
    if (!first || (event->is_launch && !first->is_launch)) first = event;
  }
  lua_pushinteger(L, count);
  lua_pushstring(
      L, first ? format_string("%s at %s", first->operation_name, format_location(first->object.location).text).text
               : nullptr);
  return 2;
}

/* Returns, once, the name of the blocking command that an interrupt kept from being enqueued, or nil. */
static int pop_cancelled_command(lua_State *L) {
  const char *name = get_runtime(L)->cancelled_command;
  get_runtime(L)->cancelled_command = nullptr;
  lua_pushstring(L, name);
  return 1;
}

/* Closing the Lua state waits for all commands, and nothing can interrupt it there. */
static int wait_for_pending_commands(lua_State *L) {
  Registry *registry = &check_open_runtime(L)->registry;
  FOR_EACH (Queue, queue, &registry->busy_queues, busy) {
    if (!registry->fault.platform) wait_for_queue_interruptibly(L, queue, nullptr);
  }
  return 0;
}

static int expire_source_checks(lua_State *L) {
  get_runtime(L)->registry.source_generation++;
  return 0;
}

/* Returns the type of a live view's elements or of a reference, and nil for any other value. */
static int get_element_type(lua_State *L) {
  const Reference *reference = is_reference(L, 1) ? lua_touserdata(L, 1) : nullptr;
  const View *view = reference ? reference->view : (View *)handle_test(L, 1, CLASS_VIEW);
  if (view && view_is_live(view)) push_type(L, reference ? reference->type : view->type);
  else lua_pushnil(L);
  return 1;
}

static int list_program_types(lua_State *L) {
  lua_settop(L, 1);
  lua_newtable(L);
  ValidationError error;
  /* Any successful lookup loads all the program's types. */
  if (!find_program_type(L, ((Program *)check_object(L, 1, CLASS_PROGRAM))->state, "int", &error))
    raise_program_type_error(L, &error);
  for (size_t index = 0;;) {
    /* Each allocation may run a finalizer that releases the program. */
    const char *name = get_next_type_name(((Program *)check_object(L, 1, CLASS_PROGRAM))->state->named_types, &index);
    if (!name) return 1;
    const char *space = strrchr(name, ' ');
    set_boolean_field(L, format_string("%s", space ? space + 1 : name).text, true);
  }
}

const luaL_Reg CLI_FUNCTIONS[] = {{"set_stop_state", set_stop_state},
                                  {"clear_launch_history", clear_launch_history},
                                  {"get_pending_commands", get_pending_commands},
                                  {"pop_cancelled_command", pop_cancelled_command},
                                  {"wait_for_pending_commands", wait_for_pending_commands},
                                  {"expire_source_checks", expire_source_checks},
                                  {"get_element_type", get_element_type},
                                  {"list_program_types", list_program_types},
                                  {"list_live_objects", list_live_objects},
                                  {}};
