/* The loops that convert between scalar types. Only loops.c includes this. */
#ifndef CLBUF_MEMORY_CONVERT_LOOPS_H
#define CLBUF_MEMORY_CONVERT_LOOPS_H

#include "memory/loops.h"

/* Whether `value`, truncated toward zero, is in the range of the integer type. The bounds of a floating-point value are
 * powers of two, which are exact; `low - 1` may round to `low`. */
#define IS_IN_RANGE(c_type, value, low)                                                                                \
  (_Generic(value, float: true, double: true, default: false)                                                          \
       ? (value < (typeof(value))(1ULL << (8 * sizeof(c_type) - 1)) * (low ? 1.0F : 2.0F)) &                           \
             ((value > (typeof(value))low - 1.0F) | (value == (typeof(value))low))                                     \
       : ((typeof(value))(c_type)value == value) & (((c_type)value > 0) == (value > 0)))

/* Checking and converting in one loop would need a branch, which does not vectorize. */
#define CONVERT_TO_INTEGER(tag, name, c_type, minimum, ...)                                                            \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Target;                                                                                  \
    const int64_t low = TYPE_##tag == TYPE_ULONG ? 0 : minimum;                                                        \
    Mask mask = (Mask) - 1;                                                                                            \
    for (size_t i = 0; i < count; i++) {                                                                               \
      typeof(load(0)) value = load(source[i]);                                                                         \
      mask &= IS_IN_RANGE(c_type, value, low) ? (Mask) - 1 : 0;                                                        \
    }                                                                                                                  \
    if (!mask) return false;                                                                                           \
    for (size_t i = 0; i < count; i++) ((Target *)to)[i] = (c_type)load(source[i]);                                    \
    break;                                                                                                             \
  }

/* A vector holds twice as many floats as doubles, so a float is not widened on its way to half precision. */
#define CONVERT_TO_FLOAT(tag, name, c_type, from_double, ...)                                                          \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Target;                                                                                  \
    if (TYPE_##tag == TYPE_HALF && _Generic(load(0), float: true, default: false))                                     \
      for (size_t i = 0; i < count; i++) ((Target *)to)[i] = half_from_float((float)load(source[i]));                  \
    else                                                                                                               \
      for (size_t i = 0; i < count; i++) ((Target *)to)[i] = from_double(load(source[i]));                             \
    break;                                                                                                             \
  }

#define DEFINE_CONVERSION(name, c_type, mask_type, decode)                                                             \
  static inline typeof(decode((c_type)0)) load_##name(c_type bits) { return decode(bits); }                            \
  static bool convert_from_##name(Type to_type, char *restrict to, const char *restrict from, size_t count) {          \
    typedef UNALIGNED(c_type) Source;                                                                                  \
    typedef mask_type Mask;                                                                                            \
    typeof(load_##name) *const load = load_##name;                                                                     \
    const Source *source = (const Source *)from;                                                                       \
    switch (to_type) {                                                                                                 \
      INTEGER_TYPES(CONVERT_TO_INTEGER)                                                                                \
      FLOAT_TYPES(CONVERT_TO_FLOAT)                                                                                    \
    }                                                                                                                  \
    return true;                                                                                                       \
  }

/* The lists of types cannot be expanded within themselves, so the source types are written out. */
DEFINE_CONVERSION(char, int8_t, uint8_t, (int8_t))
DEFINE_CONVERSION(uchar, uint8_t, uint8_t, (uint8_t))
DEFINE_CONVERSION(short, int16_t, uint16_t, (int16_t))
DEFINE_CONVERSION(ushort, uint16_t, uint16_t, (uint16_t))
DEFINE_CONVERSION(int, int32_t, uint32_t, (int32_t))
DEFINE_CONVERSION(uint, uint32_t, uint32_t, (uint32_t))
DEFINE_CONVERSION(long, int64_t, uint64_t, (int64_t))
DEFINE_CONVERSION(ulong, uint64_t, uint64_t, (uint64_t))
DEFINE_CONVERSION(half, uint16_t, uint32_t, half_to_float)
DEFINE_CONVERSION(float, float, uint32_t, (float))
DEFINE_CONVERSION(double, double, uint64_t, (double))
DEFINE_CONVERSION(bfloat16, uint16_t, uint32_t, bfloat16_to_float)

static bool convert_elements(Type to_type, char *to, Type from_type, const char *from, size_t count) {
#define AS_CONVERSION(tag, name, ...) convert_from_##name,
  static typeof(convert_from_int) *const BY_TYPE[] = {INTEGER_TYPES(AS_CONVERSION) FLOAT_TYPES(AS_CONVERSION)};
  return BY_TYPE[from_type](to_type, to, from, count);
}

#define SWAP_BYTES(width)                                                                                              \
  if (size * 8 == (width)) {                                                                                           \
    typedef UNALIGNED(uint##width##_t) Element;                                                                        \
    for (size_t i = 0; i < count; i++) ((Element *)data)[i] = __builtin_bswap##width(((Element *)data)[i]);            \
  }

static void swap_bytes(char *data, size_t size, size_t count) {
  SWAP_BYTES(16)
  SWAP_BYTES(32)
  SWAP_BYTES(64)
}

#endif
