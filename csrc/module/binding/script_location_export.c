#include "module/binding/script_location_export.h"

#include <dlfcn.h>

#include "module/binding/errors.h"

/* A thread that waits for a coroutine is in a C function whose first upvalue or first argument is that coroutine. */
static lua_State *find_resumed_coroutine(lua_State *L) {
  lua_Debug frame;
  if (!lua_getstack(L, 0, &frame) || !lua_checkstack(L, 2)) return nullptr;
  int top = lua_gettop(L);
  lua_getinfo(L, "f", &frame);
  lua_State *coroutine = lua_getupvalue(L, -1, 1) || lua_getlocal(L, &frame, 1) ? lua_tothread(L, -1) : nullptr;
  lua_settop(L, top);
  return coroutine && lua_status(coroutine) == LUA_OK && lua_getstack(coroutine, 0, &frame) ? coroutine : nullptr;
}

bool clbuf_script_site(SourceLocation *location) {
  Runtime *runtime = find_running_runtime();
  if (!runtime) return false;
  *location = (SourceLocation){"clbuf itself", 0};
  for (lua_State *L = runtime->main_thread; L; L = find_resumed_coroutine(L)) {
    SourceLocation inner = find_script_location(runtime, L);
    if (inner.line) *location = inner;
  }
  return true;
}

/* Lua loads a module with RTLD_LOCAL, which hides its symbols from other libraries. */
void export_script_location_finder(void) {
  Dl_info module;
  if (dladdr((void *)clbuf_script_site, &module)) dlopen(module.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}
