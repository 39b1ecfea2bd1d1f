/* clbuf.launcher: starts the program that the command monitors, and leaves its input, output and signals to it. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <lauxlib.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/server.h"
#include "module/entry_points.h"

static const int ENDING_SIGNALS[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
enum { ENDING_SIGNAL_COUNT = sizeof ENDING_SIGNALS / sizeof *ENDING_SIGNALS };

/* The strings belong to the table at `index`, and the list to a userdata that this pushes. */
static char **read_arguments(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t count = lua_rawlen(L, index);
  char **arguments = lua_newuserdatauv(L, (count + 1) * sizeof *arguments, 0);
  for (size_t i = 0; i < count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TSTRING, index, "strings expected");
    arguments[i] = (char *)lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  arguments[count] = nullptr;
  return arguments;
}

/* The analyzer is started at the first connection, since loading libclang takes longer than a short program runs. */
typedef struct {
  const char *path;
  int listener; /* This is -1 once the server has it. If there is no server, the layer reports that. */
  pid_t process;
} AnalyzerServer;

/* The address goes through a descriptor, since `directory_path` may be too long for it. */
static int listen_in_directory(const char *directory_path) {
  int directory = open(directory_path, O_PATH | O_CLOEXEC), listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SERVER_SOCKET_NAME, directory);
  if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, SOMAXCONN))) {
    close(listener);
    listener = -1;
  }
  if (directory >= 0) close(directory);
  return listener;
}

/* The server has its own process group, since the program may survive a signal from the terminal. */
static void start_server_on_demand(AnalyzerServer *server) {
  if (poll(&(struct pollfd){.fd = server->listener, .events = POLLIN}, 1, 0) <= 0) return;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, server->listener, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  char *arguments[] = {(char *)server->path, COMMAND_SERVE, nullptr};
  if (posix_spawn(&server->process, server->path, &actions, &attributes, arguments, environ)) server->process = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(server->listener);
  server->listener = -1;
}

static void stop_server(const AnalyzerServer *server) {
  if (server->listener >= 0) close(server->listener);
  if (server->process > 0 && kill(server->process, SIGKILL) == 0) waitpid(server->process, nullptr, 0);
}

/* A terminal sends its signals to the program as well, so only those that another process has sent are passed on. */
static int await_child(lua_State *L, pid_t child, const sigset_t *awaited, AnalyzerServer *server,
                       bool *has_poll_failed) {
  static const struct timespec POLL_INTERVAL = {.tv_nsec = 20000000};
  int status;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    if (sigtimedwait(awaited, &info, &POLL_INTERVAL) > 0 && info.si_signo != SIGCHLD && info.si_code <= 0)
      kill(child, info.si_signo);
    start_server_on_demand(server);
    if (*has_poll_failed) continue;
    lua_pushvalue(L, 2);
    *has_poll_failed = lua_pcall(L, 0, 0, 0) != LUA_OK;
  }
  return status;
}

/* run(words, poll, analyzer_path, directory) returns the program's exit status and the signal that ended it, or else
 * nil and why it did not start. It calls `poll` periodically, and raises its error only after the program has exited.
 * Meanwhile it serves the analyzer's requests on a socket in `directory`. */
static int run_program(lua_State *L) {
  char **arguments = read_arguments(L, 1);
  luaL_argcheck(L, arguments[0], 1, "a program expected");
  AnalyzerServer server = {.path = luaL_checkstring(L, 3)};
  server.listener = listen_in_directory(luaL_checkstring(L, 4));
  sigset_t awaited, before;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  for (int i = 0; i < ENDING_SIGNAL_COUNT; i++) sigaddset(&awaited, ENDING_SIGNALS[i]);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &before);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child;
  int error = posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  bool has_poll_failed = false;
  int status = error ? 0 : await_child(L, child, &awaited, &server, &has_poll_failed);
  stop_server(&server);
  /* A signal that came for both processes has been answered by the program, and must not also end the summary. */
  while (sigtimedwait(&awaited, nullptr, &(struct timespec){}) > 0) {
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (has_poll_failed) return lua_error(L);
  errno = error;
  if (error) return luaL_fileresult(L, 0, nullptr);
  lua_pushinteger(L, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
  lua_pushstring(L, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : nullptr);
  return 2;
}

/* Makes a new directory that only this user can enter. */
static int make_directory(lua_State *L) {
  const char *parent = getenv("TMPDIR");
  char path[PATH_MAX], real[PATH_MAX];
  snprintf(path, sizeof path, "%s/clbuf-XXXXXX", parent && *parent ? parent : "/tmp");
  if (!mkdtemp(path) || !realpath(path, real)) return luaL_fileresult(L, 0, path);
  lua_pushstring(L, real);
  return 1;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) {
  remove(path);
  return 0;
}

static int remove_directory(lua_State *L) {
  enum { MAX_OPEN_DIRECTORIES = 8 };
  nftw(luaL_checkstring(L, 1), remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
  return 0;
}

static int make_link(lua_State *L) {
  return luaL_fileresult(L, symlink(luaL_checkstring(L, 1), luaL_checkstring(L, 2)) == 0, nullptr);
}

int luaopen_clbuf_launcher(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"run", run_program},
                                       {"make_directory", make_directory},
                                       {"remove_directory", remove_directory},
                                       {"make_link", make_link},
                                       {}};
  luaL_newlib(L, FUNCTIONS);
  return 1;
}
