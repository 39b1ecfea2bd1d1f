#include "module/binding/runtime.h"

#include "module/binding/collector.h"
#include "module/binding/handle.h"
#include "module/objects/host_pointer_reference.h"
#include "module/objects/kernel_checks.h"
#include "module/objects/trace.h"
#include "module/objects/user_event.h"

static constexpr char RUNTIME_KEY[] = "clbuf.runtime";

static thread_local ListNode open_runtimes;

static void stop_all_work(Runtime *runtime) {
  FOR_EACH (Context, context, &runtime->registry.contexts, link) {
    context_stop(context);
    print_remaining_findings(context);
  }
  /* An interrupt may have left commands in flight in a closed context. */
  FOR_EACH (Queue, queue, &runtime->registry.busy_queues, busy) queue_drain(queue);
}

/* os.exit skips finalizers, and a driver that is still running commands crashes as it is unloaded. */
static void stop_thread_runtimes(void *) {
  FOR_EACH (Runtime, runtime, &open_runtimes, thread_link) stop_all_work(runtime);
}

/* Unlike atexit, this runs a function ahead of the static destructors that a driver registers later on. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT(*reserved-identifier,cert-dcl*)
extern void *__dso_handle;                                             // NOLINT(*reserved-identifier,cert-dcl*)

void stop_work_at_exit(void) {
  static thread_local bool is_registered;
  if (!is_registered && open_runtimes.next)
    is_registered = __cxa_thread_atexit_impl(stop_thread_runtimes, nullptr, &__dso_handle) == 0;
}

static void free_command_lists(CommandLists *lists) {
  hazard_check_free(&lists->hazard_check);
  void *blocks[] = {lists->arguments.items,       lists->retained.items,     lists->waits.items,
                    lists->wait_timestamps.items, lists->wait_handles.items, lists->pointers.items,
                    lists->svm_blocks.items};
  for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
}

/* The runtime is older than every object, so its finalizer runs after theirs. */
static int close_runtime(lua_State *L) {
  Runtime *runtime = lua_touserdata(L, 1);
  if (runtime->closed) return 0;
  runtime->closed = true;
  unref_all_handles(runtime);
  stop_all_work(runtime);
  wait_for_destructor_callbacks(&runtime->registry);
  trace_free(&runtime->registry);
  list_remove(&runtime->thread_link);
  free_command_lists(&runtime->lists);
  registry_free(&runtime->registry);
  device_list_free(&runtime->devices.found);
  string_set_free(&runtime->locations.names);
  return 0;
}

Runtime *find_running_runtime(void) {
  if (!open_runtimes.next) return nullptr;
  lua_Debug frame;
  FOR_EACH (Runtime, runtime, &open_runtimes, thread_link) {
    if (lua_getstack(runtime->main_thread, 0, &frame)) return runtime;
  }
  return nullptr;
}

bool push_runtime(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, RUNTIME_KEY) != LUA_TNIL) return false;
  lua_pop(L, 1);
  Runtime *runtime = lua_newuserdatauv(L, sizeof *runtime, 1);
  *runtime = (Runtime){.locations.last_file = "?"};
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  runtime->main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  registry_init(&runtime->registry);
  collector_init(&runtime->collector);
  list_init(&runtime->handles.unfinalized);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_runtime);
  lua_setfield(L, -2, "__gc");
  if (!open_runtimes.next) list_init(&open_runtimes);
  list_append(&open_runtimes, &runtime->thread_link);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, RUNTIME_KEY);
  return true;
}
