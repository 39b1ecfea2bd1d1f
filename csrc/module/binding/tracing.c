#include "module/binding/tracing.h"

#include "module/binding/arguments.h"
#include "module/binding/fields.h"

static constexpr char CALLBACK_KEY[] = "clbuf.trace_callback";

static void push_trace_entry(lua_State *L, const TraceEntry *entry) {
  lua_pushstring(L, entry->message);
  free(entry->message);
  lua_createtable(L, 0, 16);
  lua_insert(L, -2);
  lua_setfield(L, -2, "message");
  set_string_field(L, "kind", entry->kind);
  set_string_field(L, "name", entry->name);
  set_integer_field(L, "number", entry->number);
  set_location_fields(L, entry->location);
  set_number_field(L, "called", entry->start_time);
  set_number_field(L, "returned", entry->ended);
  if (!entry->queue) return;
  set_integer_field(L, "queue", entry->queue);
  set_integer_field(L, "device", (uint64_t)entry->device);
  set_integer_field(L, "bytes", entry->bytes);
  set_boolean_field(L, "blocking", entry->blocking);
  set_boolean_field(L, "in_order", entry->in_order);
  if (!entry->timed) return;
  set_integer_field(L, "queued_ns", entry->times[0]);
  set_integer_field(L, "start_ns", entry->times[2]);
  set_integer_field(L, "end_ns", entry->times[3]);
}

void trace_flush(lua_State *L) {
  Registry *registry = &get_runtime(L)->registry;
  if (registry->trace) trace_sort_finished(registry->trace);
  for (size_t count = TRACE_BATCH_SIZE; count == TRACE_BATCH_SIZE && registry->trace;) {
    lua_getfield(L, LUA_REGISTRYINDEX, CALLBACK_KEY);
    lua_newtable(L);
    TraceEntry entry;
    for (count = 0; count < TRACE_BATCH_SIZE && registry->trace && trace_pop_entry(registry->trace, &entry); count++) {
      push_trace_entry(L, &entry);
      append_to_list(L);
    }
    lua_call(L, 1, 0);
  }
}

static int start_trace(lua_State *L) {
  check_argument_count(L, 1);
  Registry *registry = &check_open_runtime(L)->registry;
  check_function(L, 1, "the trace callback");
  if (registry->trace)
    raise_cl_error(L, CL_INVALID_OPERATION, "a trace is already being recorded", "traces do not nest");
  lua_setfield(L, LUA_REGISTRYINDEX, CALLBACK_KEY);
  registry->trace = allocate_zeroed(sizeof(Trace));
  require_memory(registry->trace);
  return 0;
}

static int flush_remaining_entries(lua_State *L) {
  trace_flush(L);
  return 0;
}

static int stop_trace(lua_State *L) {
  check_argument_count(L, 0);
  Registry *registry = &check_open_runtime(L)->registry;
  if (!registry->trace) raise_cl_error(L, CL_INVALID_OPERATION, "no trace is being recorded", "use cl.trace");
  FOR_EACH (Context, context, &registry->contexts, link) context_drain(context);
  trace_flush_pending_commands(registry);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, flush_remaining_entries, 1);
  int status = lua_pcall(L, 0, 0, 0);
  trace_free(registry);
  lua_pushnil(L);
  lua_setfield(L, LUA_REGISTRYINDEX, CALLBACK_KEY);
  return status == LUA_OK ? 0 : lua_error(L);
}

const luaL_Reg TRACE_FUNCTIONS[] = {{"start_trace", start_trace}, {"stop_trace", stop_trace}, {}};
