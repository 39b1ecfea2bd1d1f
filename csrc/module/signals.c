#include "module/signals.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "module/objects/stop_state.h"

/* A signal stops a script by raising the error "interrupted" from a hook. While that error unwinds, __close handlers
 * run undisturbed, but each pcall that caught it raises it again as it returns. Only process.call ends the unwinding.
 * Signals belong to the whole process, so all of this serves only the Lua state of its main thread. */
constexpr int INTERRUPTS_BEFORE_EXIT = 3;
constexpr int CLEANUP_TIMEOUT_SECONDS = 5;
constexpr int TERMINATION_SIGNAL_COUNT = 3;
static const int TERMINATION_SIGNALS[TERMINATION_SIGNAL_COUNT] = {SIGTERM, SIGHUP, SIGPIPE};

static volatile sig_atomic_t stop_state, pending_interrupt_count, pending_termination_signal, call_depth,
    deferral_depth;
static lua_State *volatile running_coroutine;
static lua_CFunction pcall_function, xpcall_function;
static int unwinding_pcall_depth, uninterrupted_depth;
static struct sigaction previous_actions[TERMINATION_SIGNAL_COUNT];

static void handle_stop_hook(lua_State *L, lua_Debug *frame);
static int call_uninterrupted(lua_State *L);

static bool is_main_thread(void) { return gettid() == getpid(); }

static void set_stop_hook(lua_State *L) {
  lua_sethook(L, handle_stop_hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static int raise_interrupted(lua_State *L) {
  stop_state = STOP_UNWINDING;
  unwinding_pcall_depth = 0;
  lua_sethook(L, handle_stop_hook, LUA_MASKCALL | LUA_MASKRET, 0);
  lua_pushliteral(L, "interrupted");
  return lua_error(L);
}

static void handle_stop_hook(lua_State *L, lua_Debug *frame) {
  if (stop_state == STOP_NONE) {
    lua_sethook(L, nullptr, 0, 0);
    /* A signal may have set the hook again just before it was removed. */
    if (stop_state != STOP_NONE) set_stop_hook(L);
    return;
  }
  if (uninterrupted_depth > 0) return;
  lua_getinfo(L, "f", frame);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  bool is_return = frame->event == LUA_HOOKRET;
  if (stop_state == STOP_REQUESTED) {
    if (function != call_uninterrupted || is_return) raise_interrupted(L);
  } else if (function && (function == pcall_function || function == xpcall_function)) {
    unwinding_pcall_depth += is_return ? -1 : 1;
    if (unwinding_pcall_depth < 0) raise_interrupted(L);
  }
}

static void terminate_by_signal(int signal_number) {
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

static void handle_alarm(int) { terminate_by_signal(pending_termination_signal); }

/* A script that is blocked in the driver never reaches the hook, so each kind of signal also has a way to terminate the
 * process. */
static void handle_signal(int signal_number, siginfo_t *info, void *) {
  if (!is_main_thread()) {
    tgkill(getpid(), getpid(), signal_number);
    return;
  }
  if (signal_number == SIGINT) {
    if (++pending_interrupt_count >= INTERRUPTS_BEFORE_EXIT) _exit(128 + SIGINT);
    static constexpr char WARNING[] = "\nthis call has not returned; one more Ctrl-C ends the process\n";
    /* SI_KERNEL marks a key press. Programs such as `timeout` send two signals at once. */
    if (pending_interrupt_count == INTERRUPTS_BEFORE_EXIT - 1 && stop_state == STOP_REQUESTED &&
        info->si_code == SI_KERNEL)
      (void)!write(STDERR_FILENO, WARNING, sizeof WARNING - 1);
  } else {
    if (deferral_depth == 0) terminate_by_signal(signal_number);
    if (deferral_depth == 0 || pending_termination_signal) return;
    pending_termination_signal = signal_number;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle_alarm}, nullptr);
    alarm(CLEANUP_TIMEOUT_SECONDS);
  }
  stop_state = STOP_REQUESTED;
  if (call_depth > 0 || deferral_depth > 0) set_stop_hook(running_coroutine);
}

static lua_CFunction get_global_function(lua_State *L, const char *name) {
  lua_getglobal(L, name);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  return function;
}

static void prepare_for_signals(lua_State *L) {
  if (call_depth > 0 || deferral_depth > 0) return;
  pcall_function = get_global_function(L, "pcall");
  xpcall_function = get_global_function(L, "xpcall");
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  running_coroutine = lua_tothread(L, -1);
  lua_pop(L, 1);
}

/* Installs the handlers for the current call and deferral depths. A signal that was ignored, as under nohup, stays so.
 */
static int install_signal_handlers(lua_State *) {
  const struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO};
  if (call_depth > 0) sigaction(SIGINT, &action, nullptr);
  for (int i = 0; i < TERMINATION_SIGNAL_COUNT && deferral_depth > 0; i++)
    if (previous_actions[i].sa_handler != SIG_IGN) sigaction(TERMINATION_SIGNALS[i], &action, nullptr);
  return 0;
}

/* Calls a function that Ctrl-C may stop. Returns "done", "failed" or "interrupted", and its result or its error. */
static int call_interruptibly(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  prepare_for_signals(L);
  call_depth++;
  install_signal_handlers(L);
  int outer_uninterrupted_depth = uninterrupted_depth;
  uninterrupted_depth = 0;
  if (stop_state == STOP_REQUESTED) set_stop_hook(L);
  const char *outcome = lua_pcall(L, lua_gettop(L) - 1, 1, 0) == LUA_OK ? "done" : "failed";
  uninterrupted_depth = outer_uninterrupted_depth;
  call_depth--;
  if (stop_state != STOP_NONE) outcome = "interrupted";
  stop_state = STOP_NONE;
  pending_interrupt_count = 0;
  lua_pushstring(L, outcome);
  lua_insert(L, -2);
  return 2;
}

static int call_uninterrupted(lua_State *L) {
  bool is_counted = is_main_thread();
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  if (is_counted) uninterrupted_depth++;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  if (is_counted) uninterrupted_depth--;
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* Wraps a function so that a signal is deferred until it has returned, or until it uses process.call. */
static int make_uninterrupted(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_pushcclosure(L, call_uninterrupted, 1);
  return 1;
}

/* Until the matching process.allow_ending, SIGTERM, SIGHUP and SIGPIPE stop the script as Ctrl-C does. */
static int defer_termination(lua_State *L) {
  if (!is_main_thread()) return 0;
  prepare_for_signals(L);
  if (deferral_depth++ > 0) return 0;
  for (int i = 0; i < TERMINATION_SIGNAL_COUNT; i++) sigaction(TERMINATION_SIGNALS[i], nullptr, &previous_actions[i]);
  return install_signal_handlers(L);
}

/* A signal that was deferred is now raised with its previous handler. */
static int allow_termination(lua_State *) {
  if (!is_main_thread() || deferral_depth == 0) return 0;
  if (--deferral_depth > 0) return 0;
  for (int i = 0; i < TERMINATION_SIGNAL_COUNT; i++) sigaction(TERMINATION_SIGNALS[i], &previous_actions[i], nullptr);
  int signal_number = pending_termination_signal;
  if (signal_number) {
    alarm(0);
    pending_termination_signal = 0;
    stop_state = STOP_NONE;
    raise(signal_number);
  }
  return 0;
}

/* Calls the function in the first upvalue, which runs `inner`. A hook belongs to one coroutine, so the signal handler
 * must know which one is running. */
static int run_coroutine(lua_State *L, lua_State *inner) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  bool was_unwinding = stop_state == STOP_UNWINDING;
  lua_State *outer = running_coroutine;
  running_coroutine = inner;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  running_coroutine = outer;
  if (stop_state != STOP_NONE && !was_unwinding && uninterrupted_depth == 0) return raise_interrupted(L);
  if (status == LUA_OK) return lua_gettop(L);
  /* Lua puts the caller's line in front of such a message, but it saw this function as the caller. */
  if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
    luaL_where(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  return lua_error(L);
}

static int resume_or_close_coroutine(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTHREAD);
  return run_coroutine(L, lua_tothread(L, 1));
}

static int resume_wrapped_coroutine(lua_State *L) { return run_coroutine(L, lua_tothread(L, lua_upvalueindex(2))); }

static int wrap_coroutine(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  /* The function that Lua's own wrap creates holds its coroutine as its one upvalue. */
  lua_getupvalue(L, -1, 1);
  lua_pushcclosure(L, resume_wrapped_coroutine, 2);
  return 1;
}

/* Replaces the functions that run a coroutine with ones that let a signal stop it. */
static int replace_coroutine_functions(lua_State *L) {
  static const luaL_Reg REPLACEMENTS[] = {
      {"resume", resume_or_close_coroutine}, {"close", resume_or_close_coroutine}, {"wrap", wrap_coroutine}, {}};
  lua_getglobal(L, "coroutine");
  for (const luaL_Reg *replacement = REPLACEMENTS; replacement->name; replacement++) {
    lua_getfield(L, -1, replacement->name);
    lua_pushcclosure(L, replacement->func, 1);
    lua_setfield(L, -2, replacement->name);
  }
  return 0;
}

/* A terminal sends Ctrl-C to child processes too, and PoCL aborts if that kills the linker that one of its threads has
 * started. A child inherits the signal mask of that thread. */
static int block_sigint_in_new_threads(lua_State *) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGINT);
  pthread_attr_t attributes;
  if (pthread_getattr_default_np(&attributes) != 0) return 0;
  if (pthread_attr_setsigmask_np(&attributes, &mask) == 0) pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  return 0;
}

void add_signal_functions(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"call", call_interruptibly},
                                       {"claim_signals", install_signal_handlers},
                                       {"uninterrupted", make_uninterrupted},
                                       {"delay_ending", defer_termination},
                                       {"allow_ending", allow_termination},
                                       {"watch_coroutines", replace_coroutine_functions},
                                       {"block_sigint_in_new_threads", block_sigint_in_new_threads},
                                       {}};
  luaL_setfuncs(L, FUNCTIONS, 0);
  lua_pushlightuserdata(L, (void *)&stop_state);
  lua_setfield(L, -2, "stop_state");
}
