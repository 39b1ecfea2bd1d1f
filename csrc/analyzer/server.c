#include "analyzer/server.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "analyzer/protocol.h"
#include "base/base.h"

static int fork_for_connection(void) {
  for (;;) {
    int connection = accept(STDIN_FILENO, nullptr, nullptr);
    if (connection < 0 && errno != EINTR && errno != ECONNABORTED) _exit(EXIT_FAILURE);
    if (connection < 0) continue;
    if (fork() == 0) return connection;
    close(connection);
  }
}

void accept_request(int *argument_count, char ***arguments) {
  constexpr int MAX_ARGUMENT_COUNT = 1 << 16;
  static char *request_arguments[MAX_ARGUMENT_COUNT];
  /* The server ends with the command, and each child with the server. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGCHLD, SIG_IGN);
  int connection = fork_for_connection();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGCHLD, SIG_DFL);
  alarm(2 * ANALYZER_TIMEOUT_SECONDS);
  if (dup2(connection, STDIN_FILENO) < 0 || dup2(connection, STDOUT_FILENO) < 0) _exit(EXIT_FAILURE);
  close(connection);
  request_arguments[0] = **arguments;
  int count = 1;
  for (size_t capacity = 0; getdelim(&request_arguments[count], &capacity, '\0', stdin) > 1; capacity = 0)
    if (++count == MAX_ARGUMENT_COUNT) _exit(EXIT_FAILURE);
  request_arguments[count] = nullptr;
  *argument_count = count;
  *arguments = request_arguments;
}
