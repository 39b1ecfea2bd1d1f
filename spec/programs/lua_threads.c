/* Starts one script on eight threads simultaneously, each with its own Lua state and index. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

static constexpr int THREAD_COUNT = 8;

static pthread_barrier_t start_barrier;
static const char *script;

static void *run_script(void *thread_index) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  int status = luaL_loadfile(L, script);
  pthread_barrier_wait(&start_barrier);
  if (status == LUA_OK) {
    lua_pushinteger(L, (intptr_t)thread_index);
    status = lua_pcall(L, 1, 0, 0);
  }
  if (status != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
  lua_close(L);
  return nullptr;
}

int main(int count, char **arguments) {
  if (count != 2) return 2;
  script = arguments[1];
  pthread_t threads[THREAD_COUNT];
  pthread_barrier_init(&start_barrier, nullptr, THREAD_COUNT);
  for (intptr_t i = 0; i < THREAD_COUNT; i++)
    if (pthread_create(&threads[i], nullptr, run_script, (void *)i) != 0) return 2;
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], nullptr);
  return 0;
}
