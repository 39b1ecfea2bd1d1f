#include "layer/support/analyzer_connection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "analyzer/server.h"
#include "layer/support/helper_thread.h"
#include "model/analyzer_client.h"

/* A copy, since the program may change its environment. */
static char *run_directory;

typedef struct {
  char *const *arguments;
  const AnalyzerRequest *request;
  FILE *output;
  ValidationError *error;
  bool has_succeeded;
} Exchange;

[[nodiscard]] static bool send_bytes(int connection, const char *bytes, size_t size) {
  while (size) {
    ssize_t count = send(connection, bytes, size, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes += count;
    size -= (size_t)count;
  }
  return true;
}

[[nodiscard]] static bool send_request(int connection, const Exchange *exchange) {
  for (char *const *argument = exchange->arguments + 1; *argument; argument++)
    if (!send_bytes(connection, *argument, strlen(*argument) + 1)) return false;
  const char *source = exchange->request->source;
  return send_bytes(connection, "", 1) && send_bytes(connection, source, strlen(source)) &&
         send_bytes(connection, "\n", 1) && shutdown(connection, SHUT_WR) == 0;
}

/* The path goes through a descriptor, since that of `run_directory` may be too long for a socket's address. */
[[nodiscard]] static bool connect_to_server(int connection) {
  int directory = open(run_directory, O_PATH | O_CLOEXEC);
  if (directory < 0) return false;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/" SERVER_SOCKET_NAME, directory);
  struct timeval timeout = {.tv_sec = ANALYZER_TIMEOUT_SECONDS};
  bool is_connected = setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
                      connect(connection, (const struct sockaddr *)&address, sizeof address) == 0;
  close(directory);
  return is_connected;
}

static void run_exchange(void *argument) {
  Exchange *exchange = argument;
  /* This gives the thread its own descriptor table, which the program's threads can neither close nor fork. */
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
  int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection >= 0 && connect_to_server(connection) && send_request(connection, exchange))
    exchange->has_succeeded =
        copy_analyzer_response(connection, exchange->output, exchange->request->cancellation, exchange->error);
  else
    set_validation_error(exchange->error, ANALYZER_UNAVAILABLE,
                         FORMAT("the command's analyzer cannot be reached: %s", strerror(errno)),
                         "let the process end before `clbuf check` does, and give it access to $TMPDIR");
  if (connection >= 0) close(connection);
}

[[nodiscard]] static bool ask_server(char *const arguments[], const AnalyzerRequest *request, FILE *output,
                                     int *wait_status, ValidationError *error) {
  *wait_status = WAIT_STATUS_UNKNOWN;
  if (!run_directory)
    return set_validation_error(error, ANALYZER_UNAVAILABLE,
                                "the layer runs without the command, so without the analyzer",
                                "start the program with `clbuf check`");
  if (access(arguments[0], F_OK) != 0) return set_missing_analyzer_error(error);
  Exchange exchange = {arguments, request, output, error, false};
  return run_on_helper_thread(run_exchange, &exchange) == 0 ? exchange.has_succeeded : set_out_of_memory_error(error);
}

void use_analyzer_server(void) {
  const char *directory = getenv("CLBUF_DIRECTORY");
  run_directory = directory ? strdup(directory) : nullptr;
  set_analyzer_transport(ask_server);
}
