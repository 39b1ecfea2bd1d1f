/* The functions by which the command, the REPL and the experiments control kernel checks. */
#include "module/classes/kernel_checks.h"

#include "module/binding/errors.h"
#include "module/objects/kernel_checks.h"

void call_in_check_mode(lua_State *L, CheckMode mode) {
  KernelCheckState *state = &get_runtime(L)->registry.kernel_checks;
  CheckMode previous = state->mode;
  state->mode = mode;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  state->mode = previous;
  if (status != LUA_OK) lua_error(L);
}

static int set_default_kernel_checks(lua_State *L) {
  KernelCheckState *state = &get_runtime(L)->registry.kernel_checks;
  state->default_setting = lua_toboolean(L, 1) && !is_under_layer() ? CHECKS_ON : CHECKS_OFF;
  state->is_used |= state->default_setting == CHECKS_ON;
  return 0;
}

static int call_without_kernel_checks(lua_State *L) {
  call_in_check_mode(L, CHECK_MODE_OFF);
  return lua_gettop(L);
}

/* Returns the number of launches that were checked, and then the function's results. Within a measurement, such as
 * the sweep, none is. */
static int call_with_kernel_checks(lua_State *L) {
  KernelCheckState *state = &get_runtime(L)->registry.kernel_checks;
  uint64_t previous_count = state->launch_count;
  bool is_forced = state->mode != CHECK_MODE_OFF && state->mode != CHECK_MODE_TIMED && !is_under_layer();
  state->is_used |= is_forced;
  call_in_check_mode(L, is_forced ? CHECK_MODE_FORCED : CHECK_MODE_OFF);
  luaL_checkstack(L, 1, nullptr);
  lua_pushinteger(L, (lua_Integer)(state->launch_count - previous_count));
  lua_insert(L, 1);
  return lua_gettop(L);
}

/* Prints the findings of complete launches, and returns the number of certain ones that no call has raised. */
static int flush_kernel_findings(lua_State *L) {
  Registry *registry = &check_open_runtime(L)->registry;
  FOR_EACH (Context, context, &registry->contexts, link) {
    if (!context->checks.checker) continue;
    context_drain(context);
    print_remaining_findings(context);
  }
  lua_pushinteger(L, (lua_Integer)registry->kernel_checks.unraised_count);
  return 1;
}

const luaL_Reg KERNEL_CHECK_FUNCTIONS[] = {{"set_default_kernel_checks", set_default_kernel_checks},
                                           {"call_without_kernel_checks", call_without_kernel_checks},
                                           {"call_with_kernel_checks", call_with_kernel_checks},
                                           {"flush_kernel_findings", flush_kernel_findings},
                                           {}};
