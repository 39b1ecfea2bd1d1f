#include "analyzer/preprocessor.h"

#include <ctype.h>
#include <regex.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "analyzer/allocation.h"

/* cpp does not expand the macros in a pragma, so it gets an identifier of the same length in place of this one. */
static const char UNROLL_PRAGMA[] = "#pragma unroll", UNROLL_PLACEHOLDER[] = "__clbuf_unroll";

bool is_macro_argument(const char *argument) {
  return argument[0] == '-' && (argument[1] == 'D' || argument[1] == 'U');
}

static FILE *open_temporary_file(void) {
  FILE *file = fdopen(memfd_create("clbuf preprocessor", MFD_CLOEXEC), "w+");
  require_allocation(file);
  return file;
}

static char *read_from_start(FILE *file) {
  char *text = nullptr;
  require_allocation(fseek(file, 0, SEEK_SET) == 0);
  return getdelim(&text, &(size_t){0}, '\0', file) < 0 ? FORMAT_TEXT("\n") : text;
}

static void write_input(FILE *input, const char *source) {
  regex_t pattern;
  require_allocation(regcomp(&pattern, "#[ \t]*pragma[ \t]+unroll\\b", REG_EXTENDED) == 0);
  fputs("#line 1 \"source\"\n", input);
  for (regmatch_t match; regexec(&pattern, source, 1, &match, 0) == 0; source += match.rm_eo)
    fprintf(input, "%.*s%s", (int)match.rm_so, source, UNROLL_PLACEHOLDER);
  fputs(source, input);
  require_allocation(fseek(input, 0, SEEK_SET) == 0);
}

char *preprocess_source(const Request *request) {
  static const char *const COMMAND[] = {"cpp", "-xc", "-std=gnu99", "-undef", "-nostdinc", "-w"};
  VECTOR(const char *) arguments = {};
  for (size_t i = 0; i < COUNT_OF(COMMAND); i++) APPEND(arguments, COMMAND[i]);
  FOR_EACH (const char, argument, request->arguments)
    if (is_macro_argument(argument)) APPEND(arguments, argument);
  APPEND(arguments, nullptr);

  FILE *streams[] = {open_temporary_file(), open_temporary_file(), open_temporary_file()};
  write_input(streams[STDIN_FILENO], request->source);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < (int)COUNT_OF(streams); i++)
    require_allocation(posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i) == 0);
  /* An ignored SIGCHLD is inherited, and would discard the exit status. */
  signal(SIGCHLD, SIG_DFL);
  /* A library that is preloaded for the client, such as a sanitizer, can make cpp fail. */
  unsetenv("LD_PRELOAD");
  pid_t process;
  int status = 0, code = posix_spawnp(&process, COMMAND[0], &actions, nullptr, (char **)arguments.items, environ);
  if (code) {
    write_error(FORMAT("the preprocessor `cpp` cannot be started: %s\tinstall the package cpp, and have it in $PATH",
                       strerror(code)));
    return nullptr;
  }
  if (waitpid(process, &status, 0) < 0 || status != 0) {
    const char *message = read_from_start(streams[STDERR_FILENO]);
    write_error(FORMAT("the preprocessor `cpp` failed: %.*s", (int)strcspn(message, "\t\n"), message));
    return nullptr;
  }
  char *text = read_from_start(streams[STDOUT_FILENO]);
  for (char *cursor = text; (cursor = strstr(cursor, UNROLL_PLACEHOLDER));)
    memcpy(cursor, UNROLL_PRAGMA, sizeof UNROLL_PRAGMA - 1);
  return text;
}

void erase_line_markers(char *text) {
  for (char *marker = text; (marker = strstr(marker, "\n# ")); marker++)
    if (isdigit((unsigned char)marker[3])) memset(marker + 1, ' ', strcspn(marker + 1, "\n"));
}
