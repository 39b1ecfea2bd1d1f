/* Fixed-size strings that are passed by value, so that formatting a message allocates nothing and cannot fail. */
#ifndef CLBUF_BASE_STRING_BUFFER_H
#define CLBUF_BASE_STRING_BUFFER_H

#include "base/base.h"

/* Longer text is truncated. */
typedef struct {
  char text[640];
} StringBuffer;

StringBuffer format_string(const char *format, ...) PRINTF_LIKE(1);
/* The formatted string, which lasts until the end of the full expression. */
#define FORMAT(...) (format_string(__VA_ARGS__).text)

void string_append(StringBuffer *text, const char *format, ...) PRINTF_LIKE(2);

/* Adds an item, after `separator` unless it is the first. */
void string_append_item(StringBuffer *text, const char *separator, const char *item);

/* As in "64 MiB". */
StringBuffer format_size(uint64_t bytes);

/* Reads a size as coreutils does, such as "64 MiB" or "1.5k". `has_unit` says whether a unit followed the number. */
[[nodiscard]] bool parse_size(const char *text, size_t length, uint64_t *bytes, bool *has_unit);

/* Returns `text` without leading white space, and reduces `*length` to exclude white space at both ends. */
const char *trim_whitespace(const char *text, size_t *length);

/* Whether the `length` characters of `token` equal `name`, ignoring case. */
bool equals_ignoring_case(const char *token, size_t length, const char *name);

/* A set of interned strings. A zeroed set is empty. */
typedef struct {
  void *tree;
} StringSet;

/* Returns the set's copy of `text`, which is valid until string_set_free, or nullptr if allocation fails. */
[[nodiscard]] const char *string_set_intern(StringSet *set, const char *text);
bool string_set_contains(const StringSet *set, const char *text);
void string_set_free(StringSet *set);

#endif
