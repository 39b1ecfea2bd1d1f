/* Runs the analyzer, which is installed beside the shared library that contains this code. */
#ifndef CLBUF_MODEL_ANALYZER_CLIENT_H
#define CLBUF_MODEL_ANALYZER_CLIENT_H

#include <limits.h>
#include <stdio.h>

#include "analyzer/protocol.h"
#include "rules/validation_error.h"

/* These are codes of a ValidationError. An OpenCL status is never positive. */
constexpr cl_int ANALYZER_UNAVAILABLE = 1; /* It is not installed, or it crashed or timed out. */
constexpr cl_int ANALYZER_INTERRUPTED = 2;

/* `is_requested` is polled while the analyzer runs, unless it is nullptr. */
typedef struct {
  bool (*is_requested)(const void *context);
  const void *context;
} Cancellation;

typedef struct {
  const char *command, *source;
  const char *build_options; /* The analyzer gets the options that affect parsing. */
  unsigned language_version; /* This is 120 for OpenCL C 1.2. A -cl-std in `build_options` overrides it. */
  unsigned device_version, address_bits;
  Cancellation cancellation;
} AnalyzerRequest;

void get_analyzer_path(char path[PATH_MAX]);

/* Blocks until the process has ended. Returns the response's records, which the caller frees, or nullptr. */
[[nodiscard]] char *run_analyzer(const AnalyzerRequest *request, ValidationError *error);

/* Delivers a request, and copies the response to `output`. `arguments` starts with the analyzer's path. The default
 * transport starts a child process. One that has no child sets `*wait_status` to WAIT_STATUS_UNKNOWN. */
typedef bool AnalyzerTransport(char *const arguments[], const AnalyzerRequest *request, FILE *output, int *wait_status,
                               ValidationError *error);
constexpr int WAIT_STATUS_UNKNOWN = -1;
void set_analyzer_transport(AnalyzerTransport *replacement);

/* Copies from `descriptor` to `output` until the end of the file, or the timeout. */
[[nodiscard]] bool copy_analyzer_response(int descriptor, FILE *output, Cancellation cancellation,
                                          ValidationError *error);

/* Returns false. */
bool set_missing_analyzer_error(ValidationError *error);

#endif
