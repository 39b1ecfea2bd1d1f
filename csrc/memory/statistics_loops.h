/* The loops that summarize a block of values. Only loops.c includes this. Callers first convert other types to double,
 * so that there are few loops to compile. */
#ifndef CLBUF_MEMORY_STATISTICS_LOOPS_H
#define CLBUF_MEMORY_STATISTICS_LOOPS_H

#include "memory/compare_loops.h"

#ifdef __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define DEFINE_SPECIAL_VALUE_COUNT(real, width)                                                                        \
  static ValueCounts count_special_##real##s(const char *data, size_t count) {                                         \
    typedef UNALIGNED(real) Element;                                                                                   \
    const Element *values = (const Element *)data;                                                                     \
    uint##width##_t nan_count = 0, infinity_count = 0, zero_count = 0;                                                 \
    for (size_t i = 0; i < count; i++) {                                                                               \
      nan_count += isnan(values[i]) != 0;                                                                              \
      infinity_count += MAGNITUDE(values[i]) == INFINITY;                                                              \
      zero_count += values[i] == 0;                                                                                    \
    }                                                                                                                  \
    return (ValueCounts){nan_count, infinity_count, zero_count};                                                       \
  }
DEFINE_SPECIAL_VALUE_COUNT(float, 32)
DEFINE_SPECIAL_VALUE_COUNT(double, 64)

static ValueCounts count_special_values(Type type, const char *data, size_t count) {
  return (type == TYPE_FLOAT ? count_special_floats : count_special_doubles)(data, count);
}

/* Counting each bin's index in a pass of its own vectorizes, whereas incrementing a bin for each value does not. */
static void add_to_histogram(uint64_t *histogram, const double *values, size_t count, double low, double scale) {
  typedef uint8_t Bytes __attribute__((vector_size(VECTOR_BYTES)));
  typedef uint64_t Words __attribute__((vector_size(VECTOR_BYTES)));
  Bytes vectors[MAX_CONVERTED_ELEMENTS / VECTOR_BYTES + 1];
  uint8_t *bins = (uint8_t *)vectors;
  for (size_t i = 0; i < count; i++) {
    int32_t bin = (int32_t)((values[i] - low) * scale);
    bins[i] = (uint8_t)(bin < HISTOGRAM_BIN_COUNT ? bin : HISTOGRAM_BIN_COUNT - 1);
  }
  memset(bins + count, HISTOGRAM_BIN_COUNT, VECTOR_BYTES);
  for (uint8_t first_bin = 0; first_bin < HISTOGRAM_BIN_COUNT; first_bin += 4) {
    Bytes counts[4] = {};
    for (size_t i = 0; i * VECTOR_BYTES < count; i++)
      for (int k = 0; k < 4; k++) counts[k] -= (Bytes)(vectors[i] == (uint8_t)(first_bin + k));
    for (int k = 0; k < 4; k++) {
      /* Each byte of `sums` counts at most an eighth of the values. The multiplication adds four 16-bit fields. */
      uint64_t sums = 0;
      for (size_t i = 0; i < VECTOR_BYTES / sizeof sums; i++) sums += ((Words)counts[k])[i];
      sums = (sums & 0x00FF00FF00FF00FFU) + (sums >> 8 & 0x00FF00FF00FF00FFU);
      histogram[first_bin + k] += sums * 0x0001000100010001U >> 48;
    }
  }
}

#define SELECT_LARGER(a, b) ((a) ^ (((a) ^ (b)) & (typeof(a))((b) > (a))))

/* Magnitudes are ordered as their bits are, with NaN above infinity. The last vector is padded with zeros. */
#define DEFINE_ERROR_MEASUREMENT(real, width)                                                                          \
  static Errors measure_errors_##real(const char *a, const char *b, size_t count) {                                    \
    typedef real Numbers __attribute__((vector_size(VECTOR_BYTES)));                                                   \
    typedef int##width##_t Bits __attribute__((vector_size(VECTOR_BYTES)));                                            \
    Bits max_absolute = {}, max_relative = {};                                                                         \
    char tails[2][VECTOR_BYTES] = {};                                                                                  \
    size_t size = count * sizeof(real), whole_size = size / VECTOR_BYTES * VECTOR_BYTES;                               \
    memcpy(tails[0], a + whole_size, size - whole_size);                                                               \
    memcpy(tails[1], b + whole_size, size - whole_size);                                                               \
    for (size_t position = 0; position < size; position += VECTOR_BYTES) {                                             \
      Numbers x, y;                                                                                                    \
      memcpy(&x, position < whole_size ? a + position : tails[0], sizeof x);                                           \
      memcpy(&y, position < whole_size ? b + position : tails[1], sizeof y);                                           \
      Bits mask = (Bits)((x != y) & ((x == x) | (y == y))) & INT##width##_MAX;                                         \
      Bits absolute = (Bits)(x - y) & mask, relative = (Bits)((x - y) / y) & mask & (Bits)(y != 0);                    \
      max_absolute = SELECT_LARGER(max_absolute, absolute);                                                            \
      max_relative = SELECT_LARGER(max_relative, relative);                                                            \
    }                                                                                                                  \
    Bits maxima = {};                                                                                                  \
    for (size_t i = 0; i < VECTOR_BYTES / sizeof(real); i++) {                                                         \
      maxima[0] = max_absolute[i] > maxima[0] ? max_absolute[i] : maxima[0];                                           \
      maxima[1] = max_relative[i] > maxima[1] ? max_relative[i] : maxima[1];                                           \
    }                                                                                                                  \
    real absolute = ((Numbers)maxima)[0], relative = ((Numbers)maxima)[1];                                             \
    return (Errors){isnan(absolute) ? INFINITY : absolute, isnan(relative) ? INFINITY : relative};                     \
  }
DEFINE_ERROR_MEASUREMENT(float, 32)
DEFINE_ERROR_MEASUREMENT(double, 64)

static Errors measure_errors(Type type, const char *a, const char *b, size_t count) {
  return (type == TYPE_FLOAT ? measure_errors_float : measure_errors_double)(a, b, count);
}

#endif
