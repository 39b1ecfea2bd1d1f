/* The entry point of the analyzer. protocol.h describes its interface. */
#include <stdio.h>

#include "analyzer/instrument.h"
#include "analyzer/protocol.h"
#include "analyzer/server.h"
#include "analyzer/type_list.h"

typedef struct {
  const char *name;
  void (*write_response)(const Request *request);
} Command;

static const Command COMMANDS[] = {{COMMAND_LIST_TYPES, write_type_list}, {COMMAND_INSTRUMENT, write_instrumentation}};

/* libclang does not find its own opencl-c-base.h, so the build supplies that directory. */
static const char *const FIXED_ARGUMENTS[] = {
    "-x", "cl", "-w", "-ferror-limit=0", "-fno-spell-checking", "-isystem", CLANG_HEADER_DIRECTORY};

[[nodiscard]] static bool run_command(const Command *command, char **request_arguments, size_t request_argument_count) {
  char *source = nullptr;
  if (getdelim(&source, &(size_t){0}, '\0', stdin) < 0) return false;
  Request request = {.source = source};
  for (size_t i = 0; i < COUNT_OF(FIXED_ARGUMENTS); i++) APPEND(request.arguments, FIXED_ARGUMENTS[i]);
  for (size_t i = 0; i < request_argument_count; i++) APPEND(request.arguments, request_arguments[i]);
  fputs(RESPONSE_HEADER, stdout);
  command->write_response(&request);
  fputs(RESPONSE_FOOTER, stdout);
  return fflush(stdout) == 0;
}

int main(int argument_count, char **arguments) {
  if (argument_count == 2 && strcmp(arguments[1], COMMAND_SERVE) == 0) accept_request(&argument_count, &arguments);
  /* The client enforces the timeout. This ends the process if the client has been killed. */
  alarm(2 * ANALYZER_TIMEOUT_SECONDS);
  for (size_t i = 0; argument_count > 1 && i < COUNT_OF(COMMANDS); i++)
    /* Nothing is freed, and _exit also skips the destructors of LLVM. */
    if (strcmp(arguments[1], COMMANDS[i].name) == 0)
      _exit(run_command(&COMMANDS[i], arguments + 2, (size_t)argument_count - 2) ? EXIT_SUCCESS : EXIT_FAILURE);
  fputs("usage: analyzer " COMMAND_LIST_TYPES "|" COMMAND_INSTRUMENT " [COMPILER_ARGUMENT...] <SOURCE\n", stderr);
  return EXIT_FAILURE;
}
