/* Reads the layer's settings from the environment. */
#ifndef CLBUF_LAYER_SUPPORT_ENVIRONMENT_H
#define CLBUF_LAYER_SUPPORT_ENVIRONMENT_H

#include "base/string_buffer.h"

/* Returns false if the variable `name` is unset, blank, or a word for false in any case. */
static inline bool is_environment_flag_set(const char *name) {
  static const char *const FALSE_VALUES[] = {"0", "no", "false", "off"};
  const char *value = getenv(name);
  size_t length = value ? strlen(value) : 0;
  value = trim_whitespace(value, &length);
  for (size_t i = 0; length && i < COUNT_OF(FALSE_VALUES); i++)
    if (equals_ignoring_case(value, length, FALSE_VALUES[i])) return false;
  return length > 0;
}

#endif
