#include "base/string_buffer.h"

#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

StringBuffer format_string(const char *format, ...) {
  StringBuffer text;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text.text, sizeof text.text, format, arguments);
  va_end(arguments);
  return text;
}

void string_append(StringBuffer *text, const char *format, ...) {
  size_t length = strlen(text->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text->text + length, sizeof text->text - length, format, arguments);
  va_end(arguments);
}

void string_append_item(StringBuffer *text, const char *separator, const char *item) {
  string_append(text, "%s%s", text->text[0] ? separator : "", item);
}

StringBuffer format_size(uint64_t bytes) {
  static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  /* A size that is not a multiple of the next unit stays exact until it has too many digits to read. */
  uint64_t unit = 1;
  size_t unit_index = 0;
  for (; unit_index + 1 < COUNT_OF(UNITS) && bytes / unit >= KIB; unit_index++, unit *= KIB)
    if (bytes % (unit * KIB) && bytes / unit < (bytes % unit ? 10000 : 1000000)) break;
  /* Integer tenths avoid the locale's decimal separator. */
  unsigned long long whole = bytes / unit, tenths = (bytes % unit * 10 + unit / 2) / unit;
  if (bytes % unit == 0) return format_string("%llu %s", whole, UNITS[unit_index]);
  return format_string("%llu.%llu %s", whole + tenths / 10, tenths % 10, UNITS[unit_index]);
}

const char *trim_whitespace(const char *text, size_t *length) {
  for (; *length && isspace((unsigned char)*text); --*length) text++;
  while (*length && isspace((unsigned char)text[*length - 1])) --*length;
  return text;
}

bool equals_ignoring_case(const char *token, size_t length, const char *name) {
  return (*token | 0x20) == (*name | 0x20) && strlen(name) == length && strncasecmp(token, name, length) == 0;
}

/* Returns 0 for an unknown unit. */
static uint64_t get_unit_size(const char *unit, size_t length) {
  static const char PREFIXES[] = "kmgtpe";
  if (length == 0 || equals_ignoring_case(unit, length, "b")) return 1;
  const char *prefix = memchr(PREFIXES, tolower((unsigned char)*unit), sizeof PREFIXES - 1);
  bool decimal = equals_ignoring_case(unit + 1, length - 1, "b");
  bool binary = length == 1 || equals_ignoring_case(unit + 1, length - 1, "ib") ||
                equals_ignoring_case(unit + 1, length - 1, "i");
  if (!prefix || !(decimal || binary)) return 0;
  uint64_t bytes = 1;
  for (const char *cursor = PREFIXES; cursor <= prefix; cursor++) bytes *= decimal ? 1000 : 1024;
  return bytes;
}

static size_t count_digits(const char *text, size_t length) {
  size_t count = 0;
  while (count < length && isdigit((unsigned char)text[count])) count++;
  return count;
}

/* Uses integer arithmetic, so that "1.1KB" is exactly 1100. A fraction of a byte rounds up. */
bool parse_size(const char *text, size_t length, uint64_t *bytes, bool *has_unit) {
  text = trim_whitespace(text, &length);
  size_t whole_digits = count_digits(text, length);
  size_t point = whole_digits + (whole_digits < length && text[whole_digits] == '.');
  size_t decimals = count_digits(text + point, length - point), unit_length = length - point - decimals;
  const char *unit_name = trim_whitespace(text + point + decimals, &unit_length);
  uint64_t unit = get_unit_size(unit_name, unit_length), whole = 0, fraction = 0;
  if (!unit || whole_digits + decimals == 0) return false;
  for (size_t i = 0; i < whole_digits; i++)
    if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, text[i] - '0', &whole)) return false;
  for (size_t i = decimals; i > 0; i--) fraction = (fraction + (uint64_t)(text[point + i - 1] - '0') * unit + 9) / 10;
  *has_unit = unit_length > 0;
  return !(unit == 1 && fraction) && !__builtin_mul_overflow(whole, unit, bytes) &&
         !__builtin_add_overflow(*bytes, fraction, bytes) && *bytes <= INT64_MAX;
}

static int compare_strings(const void *a, const void *b) { return strcmp(a, b); }

const char *string_set_intern(StringSet *set, const char *text) {
  char **found = tfind(text, &set->tree, compare_strings);
  if (found) return *found;
  char *copy = strdup(text);
  if (copy && tsearch(copy, &set->tree, compare_strings)) return copy;
  free(copy);
  return nullptr;
}

bool string_set_contains(const StringSet *set, const char *text) { return tfind(text, &set->tree, compare_strings); }

void string_set_free(StringSet *set) {
  tdestroy(set->tree, free);
  set->tree = nullptr;
}
