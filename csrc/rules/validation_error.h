/* A validation failure, as a value. Every check returns whether it passed, and sets a ValidationError if not. */
#ifndef CLBUF_RULES_VALIDATION_ERROR_H
#define CLBUF_RULES_VALIDATION_ERROR_H

#include "base/source_location.h"
#include "driver/status.h"

/* It is read only after a check has failed, so callers leave it uninitialized. */
typedef struct {
  cl_int code; /* This is the code that the specification prescribes. */
  StringBuffer cause, hint;
} ValidationError;

/* Fills in `error` and returns false, so that a rule can end with `return set_validation_error(...)`. */
[[gnu::cold]] bool set_validation_error(ValidationError *error, cl_int code, const char *cause, const char *hint);

bool set_out_of_memory_error(ValidationError *error);

/* The driver has returned `status` for `action`, as in "creation of a kernel". */
bool set_driver_error(ValidationError *error, cl_int status, const char *action);

#endif
