#include "rules/validation_error.h"

bool set_validation_error(ValidationError *error, cl_int code, const char *cause, const char *hint) {
  *error = (ValidationError){code, format_string("%s", cause), format_string("%s", hint)};
  return false;
}

bool set_out_of_memory_error(ValidationError *error) {
  return set_validation_error(error, CL_OUT_OF_HOST_MEMORY, "out of host memory while tracking this call",
                              get_status_hint(CL_OUT_OF_HOST_MEMORY));
}

bool set_driver_error(ValidationError *error, cl_int status, const char *action) {
  return set_validation_error(error, status, FORMAT("the driver failed the %s with code %d", action, status),
                              get_status_hint(status));
}
