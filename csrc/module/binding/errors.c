#include "module/binding/errors.h"

#include "module/binding/fields.h"

static constexpr char LAST_ERROR_KEY[] = "clbuf.last_error";

const MessageLanguage MESSAGE_LANGUAGE = LANGUAGE_LUA;

StringBuffer format_location(SourceLocation location) { return format_string("%s:%d", location.file, location.line); }

const char *intern_string(Runtime *runtime, const char *text) {
  const char *interned = string_set_intern(&runtime->locations.names, text);
  require_memory(interned);
  return interned;
}

/* The examples are installed among the modules, but they are scripts like any other. */
static bool is_library_source(const SourceLocations *locations, const char *source) {
  if (!locations->library) return false;
  size_t length = strlen(locations->library);
  if (strncmp(source, locations->library, length) != 0) return false;
  const char *suffix = source + length;
  return strcmp(suffix, ".lua") == 0 || (*suffix == '/' && !strstr(suffix, "/examples/"));
}

SourceLocation find_script_location(Runtime *runtime, lua_State *L) {
  SourceLocations *locations = &runtime->locations;
  lua_Debug frame;
  for (int level = 1; !runtime->closed && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0) continue;
    if (strcmp(frame.short_src, locations->last_file) != 0) {
      if (is_library_source(locations, frame.source)) continue;
      locations->last_file = intern_string(runtime, frame.short_src);
    }
    return (SourceLocation){locations->last_file, frame.currentline};
  }
  return (SourceLocation){"?", 0};
}

char *format_error_text(const ErrorParts *error) {
  char *text;
  int length = error->details ? asprintf(&text, HAZARD_MESSAGE_FORMAT, error->cause, error->details, error->hint)
                              : asprintf(&text, "%s; %s", error->cause, error->hint);
  require_memory(length >= 0);
  return text;
}

/* Users get a string, as they do from the rest of Lua. Its parts are kept so that clbuf's own Lua need not parse it. */
void raise_error_parts(lua_State *L, const ErrorParts *error) {
  SourceLocation location = get_script_location(L);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  lua_createtable(L, 0, 4);
  set_string_field(L, "name", error->name);
  set_string_field(L, "cause", error->cause);
  set_string_field(L, "hint", error->hint);
  lua_pushfstring(L, "%s:%d: %s: ", location.file, location.line, error->name);
  if (error->details) lua_pushfstring(L, HAZARD_MESSAGE_FORMAT, error->cause, error->details, error->hint);
  else lua_pushfstring(L, "%s; %s", error->cause, error->hint);
  lua_concat(L, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "message");
  lua_insert(L, -2);
  lua_setfield(L, LUA_REGISTRYINDEX, LAST_ERROR_KEY);
  lua_error(L);
  unreachable();
}

int push_last_error(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, LAST_ERROR_KEY);
  return 1;
}

static int return_results(lua_State *L, int, lua_KContext) { return lua_gettop(L); }

static int call_wrapped_function(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, return_results);
  return lua_gettop(L);
}

int keep_caller_frame(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_pushcclosure(L, call_wrapped_function, 1);
  return 1;
}

void raise_error(lua_State *L, const char *name, const char *cause, const char *hint) {
  raise_error_parts(L, &(ErrorParts){.name = name, .cause = cause, .hint = hint});
}

void raise_kernel_fault(lua_State *L) {
  const KernelFault *fault = &get_runtime(L)->registry.fault;
  raise_error(L, get_status_name(fault->status), fault->cause.text, get_status_hint(STATUS_NVIDIA_FAULT));
}

void raise_validation_error(lua_State *L, const ValidationError *error) {
  if (error->code == STATUS_NVIDIA_FAULT && detect_kernel_fault(&get_runtime(L)->registry, error->code))
    raise_kernel_fault(L);
  raise_cl_error(L, error->code, error->cause.text, error->hint.text);
}

void raise_driver_error(lua_State *L, cl_int status, const char *action) {
  if (detect_kernel_fault(&get_runtime(L)->registry, status)) raise_kernel_fault(L);
  ValidationError error;
  set_driver_error(&error, status, action);
  raise_validation_error(L, &error);
}

Runtime *check_open_runtime(lua_State *L) {
  Runtime *runtime = get_runtime(L);
  if (runtime->closed)
    raise_error(L, "use_after_release", "Lua is closing and clbuf has shut down",
                "make this call before the Lua state closes");
  return runtime;
}
