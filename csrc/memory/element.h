/* The scalar types, and conversions for the 16-bit floating-point formats. */
#ifndef CLBUF_MEMORY_ELEMENT_H
#define CLBUF_MEMORY_ELEMENT_H

#include "base/base.h"

/* X(tag, OpenCL name, C type, minimum, maximum). A ulong is the bit pattern of a Lua integer. */
#define INTEGER_TYPES(X)                                                                                               \
  X(CHAR, char, int8_t, INT8_MIN, INT8_MAX)                                                                            \
  X(UCHAR, uchar, uint8_t, 0, UINT8_MAX)                                                                               \
  X(SHORT, short, int16_t, INT16_MIN, INT16_MAX)                                                                       \
  X(USHORT, ushort, uint16_t, 0, UINT16_MAX)                                                                           \
  X(INT, int, int32_t, INT32_MIN, INT32_MAX)                                                                           \
  X(UINT, uint, uint32_t, 0, UINT32_MAX)                                                                               \
  X(LONG, long, int64_t, INT64_MIN, INT64_MAX)                                                                         \
  X(ULONG, ulong, uint64_t, INT64_MIN, INT64_MAX)

/* X(tag, OpenCL name, C type, from double, to double). */
#define OPENCL_FLOAT_TYPES(X)                                                                                          \
  X(HALF, half, uint16_t, half_from_double, half_to_float)                                                             \
  X(FLOAT, float, float, (float), (double))                                                                            \
  X(DOUBLE, double, double, (double), (double))
#define FLOAT_TYPES(X) OPENCL_FLOAT_TYPES(X) X(BFLOAT16, bfloat16, uint16_t, bfloat16_from_double, bfloat16_to_float)

#define AS_TAG(tag, ...) TYPE_##tag,
typedef enum { INTEGER_TYPES(AS_TAG) FLOAT_TYPES(AS_TAG) } Type;

/* The types below this count are those of OpenCL C. */
constexpr Type TYPE_COUNT = TYPE_BFLOAT16;

static inline bool type_is_float(Type type) { return type >= TYPE_HALF; }

/* A double holds every value of the other types exactly. */
static inline bool is_64_bit_integer(Type type) { return type == TYPE_LONG || type == TYPE_ULONG; }

static inline size_t get_type_size(Type type) {
#define AS_SIZE(tag, name, c_type, ...) sizeof(c_type),
  static const unsigned char SIZES[] = {INTEGER_TYPES(AS_SIZE) FLOAT_TYPES(AS_SIZE)};
  return SIZES[type];
}

static inline const char *get_type_name(Type type) {
#define AS_NAME(tag, name, ...) #name,
  static const char *const NAMES[] = {INTEGER_TYPES(AS_NAME) FLOAT_TYPES(AS_NAME)};
  return NAMES[type];
}

/* An element's value in the widest type of its kind. */
typedef union {
  uint64_t integer;
  double real;
} Scalar;

/* A value is close to an expected one if the difference is at most `absolute` plus `relative` times the expected
 * magnitude, or if at most `ulps` steps between neighbouring floating-point numbers lead from one to the other. */
typedef struct {
  double absolute, relative;
  uint64_t ulps;
} Tolerance;

/* The largest errors among pairs of values. `relative` leaves out expected values of 0. A NaN or an infinity that
 * differs from its counterpart has an infinite error. */
typedef struct {
  double absolute, relative;
} Errors;

/* Views may start at any byte. */
#define UNALIGNED(c_type) __attribute__((aligned(1), may_alias)) c_type

/* The conversions are free of branches, so that loops over them vectorize. */
static inline float half_to_float(uint16_t half) {
  union {
    uint32_t bits;
    float value;
  } normal, subnormal;
  uint32_t magnitude = half & 0x7FFFU;
  normal.bits = (magnitude << 13) + (magnitude >= 0x7C00 ? 224U << 23 : 112U << 23);
  subnormal.value = (float)(int32_t)magnitude * 0x1p-24F;
  uint32_t is_subnormal = -(uint32_t)(magnitude < 0x400);
  normal.bits = (subnormal.bits & is_subnormal) | (normal.bits & ~is_subnormal) | (uint32_t)(half & 0x8000U) << 16;
  return normal.value;
}

static inline float bfloat16_to_float(uint16_t bits) {
  union {
    uint32_t bits;
    float value;
  } result = {(uint32_t)bits << 16};
  return result.value;
}

/* Rounds once, to the nearest even. `subnormal_shift` is the power of two whose ulp is the smallest subnormal. */
#define DEFINE_ROUNDING_TO_16_BITS(real, width, source_fraction_width, source_bias)                                    \
  [[gnu::always_inline]] static inline uint16_t round_##real##_to_16_bits(real value, int fraction_width,              \
                                                                          int exponent_bias, real subnormal_shift) {   \
    typedef int##width##_t Bits;                                                                                       \
    union {                                                                                                            \
      real value;                                                                                                      \
      uint##width##_t bits;                                                                                            \
    } input = {value}, magnitude = {.bits = input.bits & INT##width##_MAX},                                            \
      subnormal = {magnitude.value + subnormal_shift};                                                                 \
    Bits bits = (Bits)magnitude.bits, infinity = (2 * exponent_bias + 1) << fraction_width;                            \
    Bits exponent_unit = (Bits)1 << (source_fraction_width),                                                           \
         bias_difference = ((source_bias) - exponent_bias) * exponent_unit;                                            \
    int dropped_width = (source_fraction_width) - fraction_width;                                                      \
    Bits rounding = ((Bits)1 << (dropped_width - 1)) - 1 + ((bits >> dropped_width) & 1);                              \
    Bits normal = (bits - bias_difference + rounding) >> dropped_width;                                                \
    Bits is_subnormal = -(Bits)(bits < bias_difference + exponent_unit);                                               \
    Bits result =                                                                                                      \
        ((Bits)(subnormal.bits & 0x7FF) & is_subnormal) | ((normal < infinity ? normal : infinity) & ~is_subnormal);   \
    result |= bits > (2 * (source_bias) + 1) * exponent_unit ? 1 << (fraction_width - 1) : 0;                          \
    return (uint16_t)((uint##width##_t)result | (input.bits >> ((width) - 16) & 0x8000));                              \
  }
DEFINE_ROUNDING_TO_16_BITS(float, 32, 23, 127)
DEFINE_ROUNDING_TO_16_BITS(double, 64, 52, 1023)

static inline uint16_t half_from_float(float value) { return round_float_to_16_bits(value, 10, 15, 0x1p-1F); }
static inline uint16_t half_from_double(double value) { return round_double_to_16_bits(value, 10, 15, 0x1p28); }
static inline uint16_t bfloat16_from_double(double value) { return round_double_to_16_bits(value, 7, 127, 0x1p-81); }

#endif
