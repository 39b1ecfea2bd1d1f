#include "memory/number_format.h"

#include <ctype.h>
#include <float.h>
#include <math.h>

/* The number `digits` * 10^`exponent`. Its text needs no decimal mark, and so does not depend on the locale. */
typedef struct {
  unsigned long long digits;
  int exponent;
} Decimal;

static Decimal round_to_decimal(double magnitude, int digit_count) {
  StringBuffer text = format_string("%.*e", digit_count - 1, magnitude);
  const char *exponent = strrchr(text.text, 'e');
  Decimal decimal = {0, (int)strtol(exponent + 1, nullptr, 10) - (digit_count - 1)};
  for (const char *next = text.text; next < exponent; next++)
    if (isdigit((unsigned char)*next)) decimal.digits = decimal.digits * 10 + (unsigned)(*next - '0');
  return decimal;
}

/* Lua reads a float by way of a double, and C reads it directly. Both must give the same value. */
static bool reads_back_as(Decimal decimal, Type type, double magnitude) {
  StringBuffer text = format_string("%llue%d", decimal.digits, decimal.exponent);
  double parsed = strtod(text.text, nullptr);
  if (type == TYPE_HALF) return half_to_float(half_from_double(parsed)) == magnitude;
  if (type == TYPE_BFLOAT16) return bfloat16_to_float(bfloat16_from_double(parsed)) == magnitude;
  if (type == TYPE_FLOAT) return (float)parsed == magnitude && strtof(text.text, nullptr) == magnitude;
  return parsed == magnitude;
}

static Decimal find_shortest_decimal(Type type, double magnitude) {
  for (int digit_count = 1; digit_count < DBL_DECIMAL_DIG; digit_count++) {
    Decimal nearest = round_to_decimal(magnitude, digit_count), above = {nearest.digits + 1, nearest.exponent};
    if (reads_back_as(nearest, type, magnitude)) return nearest;
    /* The rounding interval of a power of two is twice as wide above it as below it. */
    if (reads_back_as(above, type, magnitude)) return above;
  }
  return round_to_decimal(magnitude, DBL_DECIMAL_DIG);
}

StringBuffer format_float(Type type, double value) {
  if (!isfinite(value) || value == 0) return format_string("%g", value);
  Decimal decimal = find_shortest_decimal(type, fabs(value));
  for (; decimal.digits % 10 == 0; decimal.digits /= 10) decimal.exponent++;
  StringBuffer digits = format_string("%llu", decimal.digits);
  const char *sign = value < 0 ? "-" : "";
  int point = (int)strlen(digits.text) + decimal.exponent;
  StringBuffer scientific =
      format_string("%s%c%s%se%+03d", sign, digits.text[0], digits.text[1] ? "." : "", digits.text + 1, point - 1);
  if (decimal.exponent >= 0) {
    /* The exact digits of an integer are no longer than trailing zeros. */
    StringBuffer integer = format_string("%.0f", value);
    return point <= 6 || strlen(integer.text) <= strlen(scientific.text) ? integer : scientific;
  }
  if (point > 0) return format_string("%s%.*s.%s", sign, point, digits.text, digits.text + point);
  return point < -3 ? scientific : format_string("%s0.%.*s%s", sign, -point, "000", digits.text);
}
