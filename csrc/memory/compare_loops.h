/* The loops that compare values. Only loops.c includes this, so that each level of vector instructions gets its own. */
#ifndef CLBUF_MEMORY_COMPARE_LOOPS_H
#define CLBUF_MEMORY_COMPARE_LOOPS_H

#include <math.h>

#include "memory/convert_loops.h"
#include "memory/field_loops.h"

/* The accumulators fill this many bytes, so that no vector instruction has to wait for the one before it. */
constexpr size_t ACCUMULATOR_BYTES = 128;

/* Defines a function that returns the extremum under `comparison`. There must be at least one. */
#define DEFINE_INTEGER_EXTREMUM(function, c_type, comparison)                                                          \
  static inline c_type function(const char *data, size_t count) {                                                      \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    enum { WIDTH = ACCUMULATOR_BYTES / sizeof(c_type) };                                                               \
    const Element *elements = (const Element *)data;                                                                   \
    c_type best = elements[0], accumulators[WIDTH];                                                                    \
    size_t position = 0;                                                                                               \
    for (size_t i = 0; i < WIDTH; i++) accumulators[i] = best;                                                         \
    for (; count - position >= WIDTH; position += WIDTH)                                                               \
      for (size_t i = 0; i < WIDTH; i++)                                                                               \
        accumulators[i] =                                                                                              \
            elements[position + i] comparison accumulators[i] ? elements[position + i] : accumulators[i];              \
    for (size_t i = 0; i < WIDTH; i++) best = accumulators[i] comparison best ? accumulators[i] : best;                \
    for (; position < count; position++) best = elements[position] comparison best ? elements[position] : best;        \
    return best;                                                                                                       \
  }
#define DEFINE_EXTREMA(tag, name, c_type, ...)                                                                         \
  DEFINE_INTEGER_EXTREMUM(find_min_##name, c_type, <)                                                                  \
  DEFINE_INTEGER_EXTREMUM(find_max_##name, c_type, >)
INTEGER_TYPES(DEFINE_EXTREMA)

/* X(tag, the type to calculate in, the value of an element, the names of its bits with and without a sign, the width,
 * the bits of infinity). */
#define REAL_BITS(X)                                                                                                   \
  X(HALF, float, decode_half, short, ushort, 16, 0x7C00)                                                               \
  X(BFLOAT16, float, bfloat16_to_float, short, ushort, 16, 0x7F80)                                                     \
  X(FLOAT, float, decode_float, int, uint, 32, 0x7F800000)                                                             \
  X(DOUBLE, double, decode_double, long, ulong, 64, 0x7FF0000000000000)

#define EXTREME_INTEGER(tag, name, c_type, ...)                                                                        \
  case TYPE_##tag:                                                                                                     \
    memcpy(result, &(c_type){is_maximum ? find_max_##name(data, count) : find_min_##name(data, count)},                \
           sizeof(c_type));                                                                                            \
    break;

/* The processor's own minimum and maximum drop a NaN, so a sum is kept beside them, which a NaN propagates to. This
 * returns false if that has happened, as it also may by infinities of both signs. */
#define DEFINE_FLOAT_EXTREMUM(function, c_type, comparison)                                                            \
  [[gnu::always_inline]] static inline bool function(const char *data, size_t stride, size_t count, char *result) {    \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    enum { WIDTH = ACCUMULATOR_BYTES / sizeof(c_type) };                                                               \
    c_type best = *(const Element *)data, accumulators[WIDTH], sums[WIDTH] = {}, buffer[WIDTH];                        \
    size_t position = 0;                                                                                               \
    int has_nan = 0;                                                                                                   \
    if (count >= WIDTH) {                                                                                              \
      for (size_t i = 0; i < WIDTH; i++) accumulators[i] = best;                                                       \
      for (; count - position >= WIDTH; position += WIDTH) {                                                           \
        const Element *elements = read_fields(buffer, data + position * stride, sizeof best, stride, WIDTH);           \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < WIDTH; i++) {                                                   \
          accumulators[i] = accumulators[i] comparison elements[i] ? accumulators[i] : elements[i];                    \
          sums[i] += elements[i];                                                                                      \
        }                                                                                                              \
      }                                                                                                                \
      _Pragma("GCC unroll 4") for (size_t i = 0; i < WIDTH; i++) has_nan |= isnan(sums[i]);                            \
      for (size_t i = 0; i < WIDTH; i++) best = accumulators[i] comparison best ? accumulators[i] : best;              \
    }                                                                                                                  \
    for (; position < count; position++) {                                                                             \
      c_type value = *(const Element *)(data + position * stride);                                                     \
      has_nan |= isnan(value);                                                                                         \
      best = value comparison best ? value : best;                                                                     \
    }                                                                                                                  \
    memcpy(result, &best, sizeof best);                                                                                \
    return !has_nan;                                                                                                   \
  }
DEFINE_FLOAT_EXTREMUM(find_min_float, float, <)
DEFINE_FLOAT_EXTREMUM(find_max_float, float, >)
DEFINE_FLOAT_EXTREMUM(find_min_double, double, <)
DEFINE_FLOAT_EXTREMUM(find_max_double, double, >)

/* This slower search serves half precision, and numbers that may be NaN, by comparing their bits. Read with a sign,
 * the greatest bits are those of the highest positive number. Read without, they are those of the lowest negative one.
 * If all the numbers have one sign, the least bits are those of the one nearest to zero. */
#define EXTREME_REAL(tag, real, value, with_sign, without_sign, width, infinity)                                       \
  case TYPE_##tag: {                                                                                                   \
    const uint##width##_t sign = (uint##width##_t)1 << ((width) - 1);                                                  \
    uint##width##_t high = find_max_##with_sign(data, count), low = find_max_##without_sign(data, count);              \
    uint##width##_t best = is_maximum ? high : low;                                                                    \
    if ((high & ~sign) > (infinity) || (low & ~sign) > (infinity)) best = sign - 1;                                    \
    else if ((best >= sign) == is_maximum) best = find_min_##without_sign(data, count);                                \
    memcpy(result, &best, sizeof best);                                                                                \
    break;                                                                                                             \
  }

#define FIND_FLOAT_EXTREMUM(name, stride)                                                                              \
  (is_maximum ? find_max_##name(data, stride, count, result) : find_min_##name(data, stride, count, result))

static bool find_field_extremum(Type type, const char *data, size_t stride, size_t count, bool is_maximum,
                                char *result) {
  return type == TYPE_FLOAT ? FIND_FLOAT_EXTREMUM(float, stride) : FIND_FLOAT_EXTREMUM(double, stride);
}

static void find_extremum(Type type, const char *data, size_t count, bool is_maximum, char *result) {
  if (type == TYPE_FLOAT && FIND_FLOAT_EXTREMUM(float, sizeof(float))) return;
  if (type == TYPE_DOUBLE && FIND_FLOAT_EXTREMUM(double, sizeof(double))) return;
  switch (type) {
    INTEGER_TYPES(EXTREME_INTEGER)
    REAL_BITS(EXTREME_REAL)
  }
}

static inline float decode_half(uint16_t bits) { return half_to_float(bits); }
static inline float decode_float(uint32_t bits) { return *(float *)memcpy(&(float){0}, &bits, sizeof bits); }
static inline double decode_double(uint64_t bits) { return (Scalar){.integer = bits}.real; }

#define MAGNITUDE(x) _Generic(x, float: fabsf, double: fabs)(x)

/* Tests a whole step without a branch, which lets it vectorize. */
#define STEP_PASSES(width, test)                                                                                       \
  ({                                                                                                                   \
    uint##width##_t passes = (uint##width##_t) - 1;                                                                    \
    _Pragma("GCC unroll 4") for (size_t i = position; i < end; i++) passes &= (test) ? (uint##width##_t) - 1 : 0;      \
    passes;                                                                                                            \
  })

/* Returns the first index `i` below `count` at which `test` fails. `fast_test` never passes where that one would
 * fail, and decides most steps by itself. */
#define RETURN_FIRST_FAILURE(width, fast_test, test)                                                                   \
  for (size_t position = 0, end; position < count; position = end) {                                                   \
    end = min_size(count, position + BLOCK_BYTES * 8 / (width));                                                       \
    if (STEP_PASSES(width, fast_test)) continue;                                                                       \
    if (STEP_PASSES(width, test)) continue;                                                                            \
    for (size_t i = position; i < end; i++)                                                                            \
      if (!(test)) return i;                                                                                           \
  }                                                                                                                    \
  return count

/* `count` is small enough for a 32-bit counter, which vectorizes better than a size_t. */
#define RETURN_PASS_COUNT(test)                                                                                        \
  uint32_t pass_count = 0;                                                                                             \
  for (size_t i = 0; i < count; i++) pass_count += (test);                                                             \
  return pass_count

/* An infinity is close only to itself. Within one sign, neighbouring numbers have neighbouring bits. */
#define DEFINE_FLOAT_COMPARISON(tag, real, value, with_sign, without_sign, width, infinity)                            \
  static inline bool is_within_tolerance_##tag(real x, real y, real absolute, real relative) {                         \
    real distance = MAGNITUDE(x - y);                                                                                  \
    return (distance <= absolute + relative * MAGNITUDE(y)) & (distance < INFINITY);                                   \
  }                                                                                                                    \
  static inline bool is_within_ulps_##tag(uint##width##_t a, uint##width##_t b, uint##width##_t ulps) {                \
    int##width##_t x = (int##width##_t)(a & INT##width##_MAX), y = (int##width##_t)(b & INT##width##_MAX);             \
    int##width##_t high = x > y ? x : y, low = x > y ? y : x;                                                          \
    return ((int##width##_t)(high - low) <= (int##width##_t)(ulps < INT##width##_MAX ? ulps : INT##width##_MAX)) &     \
           (high < (infinity)) & ((int##width##_t)(a ^ b) >= 0);                                                       \
  }                                                                                                                    \
  static inline bool is_close_##tag(uint##width##_t a, uint##width##_t b, real absolute, real relative,                \
                                    uint##width##_t ulps) {                                                            \
    real x = value(a), y = value(b);                                                                                   \
    uint##width##_t through_zero = (a & INT##width##_MAX) + (b & INT##width##_MAX);                                    \
    bool is_within_tolerance = is_within_tolerance_##tag(x, y, absolute, relative),                                    \
         is_within_ulps = is_within_ulps_##tag(a, b, ulps);                                                            \
    return is_within_tolerance | (is_within_ulps & (ulps > 0)) | (x == y) | ((x != x) & (y != y)) |                    \
           ((ulps > 0) & (through_zero <= ulps) & (MAGNITUDE(x) < INFINITY) & (MAGNITUDE(y) < INFINITY));              \
  }                                                                                                                    \
  static size_t scan_##tag(const char *a, const char *b, size_t count, const Tolerance *tolerance, bool is_counting) { \
    typedef UNALIGNED(uint##width##_t) Element;                                                                        \
    const Element *x = (const Element *)a, *y = (const Element *)b;                                                    \
    real absolute = (real)tolerance->absolute, relative = (real)tolerance->relative;                                   \
    uint##width##_t ulps = tolerance->ulps < UINT##width##_MAX ? tolerance->ulps : UINT##width##_MAX;                  \
    if (is_counting && !ulps) {                                                                                        \
      RETURN_PASS_COUNT(is_close_##tag(x[i], y[i], absolute, relative, 0));                                            \
    }                                                                                                                  \
    if (is_counting) {                                                                                                 \
      RETURN_PASS_COUNT(is_close_##tag(x[i], y[i], absolute, relative, ulps));                                         \
    }                                                                                                                  \
    if (ulps) {                                                                                                        \
      RETURN_FIRST_FAILURE(width, is_within_ulps_##tag(x[i], y[i], ulps),                                              \
                           is_close_##tag(x[i], y[i], absolute, relative, ulps));                                      \
    }                                                                                                                  \
    RETURN_FIRST_FAILURE(width, is_within_tolerance_##tag(value(x[i]), value(y[i]), absolute, relative),               \
                         is_close_##tag(x[i], y[i], absolute, relative, 0));                                           \
  }
REAL_BITS(DEFINE_FLOAT_COMPARISON)

/* The distance is computed in integers, because adjacent large integers round to the same double. */
#define DEFINE_INTEGER_COMPARISON(tag, width, sign)                                                                    \
  static inline uint##width##_t get_distance_##tag(sign##width##_t a, sign##width##_t b) {                             \
    return (uint##width##_t)(a > b ? a : b) - (uint##width##_t)(a > b ? b : a);                                        \
  }                                                                                                                    \
  static inline bool is_within_tolerance_##tag(sign##width##_t a, sign##width##_t b, double absolute,                  \
                                               double relative) {                                                      \
    return (double)get_distance_##tag(a, b) <= absolute + relative * fabs((double)b);                                  \
  }                                                                                                                    \
  static size_t scan_##tag(const char *a, const char *b, size_t count, const Tolerance *tolerance, bool is_counting) { \
    typedef UNALIGNED(sign##width##_t) Element;                                                                        \
    const Element *x = (const Element *)a, *y = (const Element *)b;                                                    \
    double absolute = tolerance->absolute, relative = tolerance->relative;                                             \
    if (is_counting && relative > 0) {                                                                                 \
      RETURN_PASS_COUNT(is_within_tolerance_##tag(x[i], y[i], absolute, relative));                                    \
    }                                                                                                                  \
    if (relative > 0) {                                                                                                \
      RETURN_FIRST_FAILURE(width, false, is_within_tolerance_##tag(x[i], y[i], absolute, relative));                   \
    }                                                                                                                  \
    uint##width##_t max_distance =                                                                                     \
        absolute < (double)UINT##width##_MAX ? (uint##width##_t)absolute : UINT##width##_MAX;                          \
    if (is_counting) {                                                                                                 \
      RETURN_PASS_COUNT(get_distance_##tag(x[i], y[i]) <= max_distance);                                               \
    }                                                                                                                  \
    RETURN_FIRST_FAILURE(width, false, get_distance_##tag(x[i], y[i]) <= max_distance);                                \
  }
DEFINE_INTEGER_COMPARISON(CHAR, 8, int)
DEFINE_INTEGER_COMPARISON(UCHAR, 8, uint)
DEFINE_INTEGER_COMPARISON(SHORT, 16, int)
DEFINE_INTEGER_COMPARISON(USHORT, 16, uint)
DEFINE_INTEGER_COMPARISON(INT, 32, int)
DEFINE_INTEGER_COMPARISON(UINT, 32, uint)
DEFINE_INTEGER_COMPARISON(LONG, 64, int)
DEFINE_INTEGER_COMPARISON(ULONG, 64, uint)

#define AS_SCAN(tag, ...) scan_##tag,
static typeof(scan_INT) *const SCANS_BY_TYPE[] = {INTEGER_TYPES(AS_SCAN) FLOAT_TYPES(AS_SCAN)};

static size_t find_outside_tolerance(Type type, const char *a, const char *b, size_t count,
                                     const Tolerance *tolerance) {
  return SCANS_BY_TYPE[type](a, b, count, tolerance, false);
}

static size_t count_within_tolerance(Type type, const char *a, const char *b, size_t count,
                                     const Tolerance *tolerance) {
  return SCANS_BY_TYPE[type](a, b, count, tolerance, true);
}

typedef UNALIGNED(double) WideElement;

/* Whether each magnitude is zero, not finite, or strictly between the ties that round to zero and to infinity. The
 * comparisons are the sign bits of integer differences, which vectorize at every level. */
static inline bool are_in_range(const WideElement *values, size_t count, double underflow, double overflow) {
  uint64_t low = (Scalar){.real = underflow}.integer, high = (Scalar){.real = overflow}.integer, signs = 0;
  uint64_t infinity = (Scalar){.real = INFINITY}.integer;
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = (Scalar){.real = values[i]}.integer & INT64_MAX;
    signs |= (-bits & (bits - low - 1)) | ((high - 1 - bits) & (bits - infinity));
  }
  return signs <= INT64_MAX;
}

/* This costs less than are_in_range, and makes it unnecessary for most blocks. */
static inline bool are_finite_and_nonzero(const char *floats, size_t count) {
  typedef UNALIGNED(uint32_t) Word;
  uint32_t signs = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t bits = ((const Word *)floats)[i] & INT32_MAX;
    signs |= (bits - 1) | (0x7F7FFFFFU - bits);
  }
  return signs <= INT32_MAX;
}

static bool round_elements(Type to_type, char *to, Type from_type, const char *from, size_t count) {
  double buffer[MAX_CONVERTED_ELEMENTS];
  const WideElement *wide = from_type == TYPE_DOUBLE ? (const WideElement *)from : buffer;
  if (from_type != TYPE_DOUBLE) convert_elements(TYPE_DOUBLE, (char *)buffer, from_type, from, count);
  convert_elements(to_type, to, TYPE_DOUBLE, (const char *)wide, count);
  if (to_type == TYPE_BFLOAT16) return are_in_range(wide, count, 0x1p-134, 0x1.FFp127);
  if (to_type == TYPE_HALF) return are_in_range(wide, count, 0x1p-25, 65520);
  return to_type == TYPE_DOUBLE || are_finite_and_nonzero(to, count) ||
         are_in_range(wide, count, 0x1p-150, 0x1.FFFFFFp127);
}

#endif
