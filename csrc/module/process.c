/* clbuf.process: the process functions that the CLI needs and Lua lacks, such as terminals, signals and the identity of
 * files. */
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "module/entry_points.h"
#include "module/signals.h"

static void exit_on_output_error(int status, void *) {
  const char *cause = fflush(stdout) == 0 ? "a write failed" : strerror(errno);
  if (status != 0 || !ferror(stdout)) return;
  fprintf(stderr, "clbuf: cannot_write: standard output: %s; check where it goes\n", cause);
  fflush(nullptr);
  _exit(1);
}

/* Makes the process exit with 1 rather than 0 if any write to standard output has failed, on any exit path. */
static int check_output_at_exit(lua_State *) {
  /* If standard output is closed, the next file to be opened would get its descriptor, and all the output. */
  while (fcntl(STDOUT_FILENO, F_GETFD) < 0 && open("/dev/null", O_RDONLY) >= 0) continue;
  on_exit(exit_on_output_error, nullptr);
  return 0;
}

/* Flushes all files, and exits without running finalizers or the driver's destructors, which wait for its kernels. */
static int exit_immediately(lua_State *L) {
  int status = (int)luaL_checkinteger(L, 1);
  fflush(nullptr);
  _exit(status);
}

static int is_terminal(lua_State *L) {
  static const char *const STREAMS[] = {"stdin", "stdout", "stderr", nullptr};
  lua_pushboolean(L, isatty(luaL_checkoption(L, 1, nullptr, STREAMS)));
  return 1;
}

/* Returns the columns and rows of standard output, or nothing if it is not a terminal of known size. */
static int get_terminal_size(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row) return 0;
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

static int set_environment_variable(lua_State *L) {
  return luaL_fileresult(L, setenv(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 1) == 0, nullptr);
}

/* Returns "file", "directory" or "other", the resolved path, and a string that is equal for all paths of one
 * file; or nil if the path does not exist. */
static int identify_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  struct stat status;
  if (stat(path, &status) != 0) return 0;
  char resolved_path[PATH_MAX];
  lua_pushstring(L, S_ISREG(status.st_mode) ? "file" : S_ISDIR(status.st_mode) ? "directory" : "other");
  lua_pushstring(L, realpath(path, resolved_path) ? resolved_path : path);
  lua_pushfstring(L, "%I:%I", (lua_Integer)status.st_dev, (lua_Integer)status.st_ino);
  return 3;
}

int luaopen_clbuf_process(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"exit_immediately", exit_immediately},
                                       {"watch_output", check_output_at_exit},
                                       {"is_terminal", is_terminal},
                                       {"get_terminal_size", get_terminal_size},
                                       {"set_environment", set_environment_variable},
                                       {"identify", identify_file},
                                       {}};
  luaL_newlib(L, FUNCTIONS);
  add_signal_functions(L);
  return 1;
}
