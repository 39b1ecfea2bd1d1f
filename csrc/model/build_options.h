/* Splits the options of clBuildProgram into arguments, as drivers do: at white space outside double quotes. */
#ifndef CLBUF_MODEL_BUILD_OPTIONS_H
#define CLBUF_MODEL_BUILD_OPTIONS_H

#include <limits.h>

#include "base/base.h"

/* Finds the next `flag`, such as "-I", at or after `*cursor`, and copies its value without quotes to `output`. */
[[nodiscard]] bool find_option_value(const char **cursor, const char *flag, char output[PATH_MAX]);

/* Returns a copy of `options` for building a probe, or nullptr if allocation fails. It turns warnings off, and omits
 * -include, whose file is part of the source snapshot. */
[[nodiscard]] char *copy_probe_options(const char *options);

#endif
