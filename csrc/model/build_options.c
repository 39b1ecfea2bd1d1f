#include "model/build_options.h"

#include <ctype.h>
#include <stdio.h>

#include "model/source_text.h"

static Token read_argument(const char *cursor) {
  while (isspace((unsigned char)*cursor)) cursor++;
  const char *end = cursor;
  for (bool is_quoted = false; *end && (is_quoted || !isspace((unsigned char)*end)); end++)
    if (*end == '\\' && end[1]) end++;
    else if (*end == '"') is_quoted = !is_quoted;
  return (Token){cursor, (size_t)(end - cursor)};
}

/* Returns the value of `flag`, attached or in the next argument. Its length is 0 if `argument` is another option. */
static Token read_value(Token argument, const char *flag) {
  size_t flag_length = strlen(flag);
  if (strncmp(argument.start, flag, flag_length) != 0) return (Token){argument.start, 0};
  return read_argument(argument.start + flag_length);
}

bool find_option_value(const char **cursor, const char *flag, char output[PATH_MAX]) {
  for (Token argument; (argument = read_argument(*cursor)).length;) {
    Token value = read_value(argument, flag);
    *cursor = get_token_end(value.length ? value : argument);
    if (!value.length || value.length >= PATH_MAX) continue;
    for (const char *at = value.start; at < *cursor; at++)
      if (*at == '\\' && at + 1 < *cursor) *output++ = *++at;
      else if (*at != '"') *output++ = *at;
    *output = '\0';
    return true;
  }
  return false;
}

char *copy_probe_options(const char *options) {
  char *copy;
  if (asprintf(&copy, "%s -w", options) < 0) return nullptr;
  for (Token argument = read_argument(options); argument.length; argument = read_argument(get_token_end(argument))) {
    Token header = read_value(argument, "-include");
    if (header.length) argument.length = (size_t)(get_token_end(header) - argument.start);
    if (header.length || token_is(argument, "-Werror")) memset(copy + (argument.start - options), ' ', argument.length);
  }
  return copy;
}
