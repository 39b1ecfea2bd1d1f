#include "model/analyzer_client.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/vector.h"
#include "model/build_options.h"

static const char INSTALL_HINT[] = "install the package libclang-22-dev, then build and install clbuf again";

/* The last item is nullptr. */
typedef VECTOR(char *) ArgumentList;

[[nodiscard]] static bool add_argument(ArgumentList *list, const char *prefix, const char *value) {
  char *argument;
  if (!VECTOR_PUSH(*list, nullptr) || !VECTOR_PUSH(*list, nullptr)) return false;
  list->count--;
  if (asprintf(&argument, "%s%s", prefix, value) < 0) return false;
  list->items[list->count - 1] = argument;
  return true;
}

void get_analyzer_path(char path[PATH_MAX]) {
  Dl_info library;
  const char *name = dladdr(INSTALL_HINT, &library) ? library.dli_fname : "", *slash = strrchr(name, '/');
  snprintf(path, PATH_MAX, "%.*sanalyzer", slash ? (int)(slash + 1 - name) : 0, name);
}

[[nodiscard]] static bool build_arguments(ArgumentList *list, const AnalyzerRequest *request) {
  static const char *const PARSER_FLAGS[] = {"-D", "-U", "-cl-std="};
  char path[PATH_MAX];
  get_analyzer_path(path);
  unsigned version = request->language_version;
  if (!add_argument(list, path, "") || !add_argument(list, request->command, "") ||
      !add_argument(list, "--target=", request->address_bits == 32 ? "spir" : "spir64") ||
      !add_argument(list, "-cl-std=", FORMAT("CL%u.%u", version / 100, version / 10 % 10)) ||
      !add_argument(list, "-D__OPENCL_VERSION__=", FORMAT("%u", request->device_version)))
    return false;
  for (size_t i = 0; i < COUNT_OF(PARSER_FLAGS); i++)
    for (const char *cursor = request->build_options; find_option_value(&cursor, PARSER_FLAGS[i], path);)
      if (!add_argument(list, PARSER_FLAGS[i], path)) return false;
  return true;
}

/* Returns 0 or an errno. The source is in a file rather than a pipe, so that writing it cannot block or raise SIGPIPE.
 * The caller closes `*output_descriptor`, which receives both standard output and standard error. */
[[nodiscard]] static int spawn_analyzer(char *const arguments[], const char *source, pid_t *process,
                                        int *output_descriptor) {
  int input = memfd_create("clbuf source", MFD_CLOEXEC), output[2];
  if (input < 0) return errno;
  if (dprintf(input, "%s\n", source) < 0 || lseek(input, 0, SEEK_SET) < 0 || pipe2(output, O_CLOEXEC) < 0) {
    int code = errno;
    close(input);
    return code;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int code = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (!code) code = posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  if (!code) code = posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
  if (!code) code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!code) code = posix_spawn(process, arguments[0], &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  close(output[1]);
  if (code) close(output[0]);
  *output_descriptor = output[0];
  return code;
}

static bool set_interrupted_error(ValidationError *error) {
  return set_validation_error(error, ANALYZER_INTERRUPTED, "the analyzer was interrupted", "repeat the call");
}

bool set_missing_analyzer_error(ValidationError *error) {
  return set_validation_error(error, ANALYZER_UNAVAILABLE,
                              "clbuf was built without libclang, which it needs to read a program's source",
                              INSTALL_HINT);
}

bool copy_analyzer_response(int descriptor, FILE *output, Cancellation cancellation, ValidationError *error) {
  constexpr int POLL_INTERVAL_MILLISECONDS = 50;
  for (double deadline = get_monotonic_seconds() + ANALYZER_TIMEOUT_SECONDS; get_monotonic_seconds() < deadline;) {
    if (cancellation.is_requested && cancellation.is_requested(cancellation.context))
      return set_interrupted_error(error);
    if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, POLL_INTERVAL_MILLISECONDS) <= 0) continue;
    char block[16 * KIB];
    ssize_t count = read(descriptor, block, sizeof block);
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return true;
    if (count > 0 && fwrite(block, 1, (size_t)count, output) != (size_t)count) return set_out_of_memory_error(error);
  }
  return set_validation_error(error, ANALYZER_UNAVAILABLE,
                              FORMAT("the analyzer timed out after %d s", ANALYZER_TIMEOUT_SECONDS),
                              "build the types in a smaller program");
}

/* Reduces `output` to its records. The footer shows success: a process that ignores SIGCHLD gets no wait status. */
[[nodiscard]] static bool extract_records(char *output, int wait_status, ValidationError *error) {
  char *header = strstr(output, RESPONSE_HEADER), *footer = header ? strstr(header, "\n" RESPONSE_FOOTER) : nullptr;
  if (footer) {
    footer[1] = '\0';
    const char *records = header + strlen(RESPONSE_HEADER);
    memmove(output, records, strlen(records) + 1);
    return true;
  }
  if (wait_status == WAIT_STATUS_UNKNOWN)
    return set_validation_error(error, ANALYZER_UNAVAILABLE, "the analyzer ended before its response was complete",
                                INSTALL_HINT);
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGINT) return set_interrupted_error(error);
  StringBuffer cause = WIFSIGNALED(wait_status)
                           ? format_string("the analyzer was killed by signal %d", WTERMSIG(wait_status))
                           : format_string("the analyzer exited with status %d", WEXITSTATUS(wait_status));
  if (*output && !header) string_append(&cause, " (%.*s)", (int)min_size(strcspn(output, "\n"), 400), output);
  return set_validation_error(error, ANALYZER_UNAVAILABLE, cause.text, INSTALL_HINT);
}

[[nodiscard]] static bool run_process(char *const arguments[], const AnalyzerRequest *request, FILE *output,
                                      int *wait_status, ValidationError *error) {
  pid_t process = 0;
  int descriptor = -1, code = spawn_analyzer(arguments, request->source, &process, &descriptor);
  if (code == ENOENT) return set_missing_analyzer_error(error);
  if (code)
    return set_validation_error(error, ANALYZER_UNAVAILABLE,
                                FORMAT("the analyzer %.400s cannot be started: %s", arguments[0], strerror(code)),
                                "check the file's permissions and the process's resource limits");
  bool is_complete = copy_analyzer_response(descriptor, output, request->cancellation, error);
  if (!is_complete) kill(process, SIGKILL);
  close(descriptor);
  while (waitpid(process, wait_status, 0) < 0 && errno == EINTR) continue;
  return is_complete;
}

static AnalyzerTransport *transport = run_process;

void set_analyzer_transport(AnalyzerTransport *replacement) { transport = replacement; }

char *run_analyzer(const AnalyzerRequest *request, ValidationError *error) {
  ArgumentList arguments = {};
  char *text = nullptr;
  size_t length;
  int wait_status = 0;
  FILE *output = build_arguments(&arguments, request) ? open_memstream(&text, &length) : nullptr;
  bool succeeded =
      output ? transport(arguments.items, request, output, &wait_status, error) : set_out_of_memory_error(error);
  if (output && (fclose(output) != 0 || !text)) succeeded = set_out_of_memory_error(error);
  for (size_t i = 0; i < arguments.count; i++) free(arguments.items[i]);
  free(arguments.items);
  if (succeeded && text && extract_records(text, wait_status, error)) return text;
  free(text);
  return nullptr;
}
