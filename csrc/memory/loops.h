/* The inner loops over memory. loops.c is compiled once for each level of vector instructions. */
#ifndef CLBUF_MEMORY_LOOPS_H
#define CLBUF_MEMORY_LOOPS_H

#include "memory/element.h"

/* Generated values pass through a block of this size, which stays in the first-level cache. */
constexpr size_t BLOCK_BYTES = 4096;
constexpr size_t MAX_CONVERTED_ELEMENTS = BLOCK_BYTES / sizeof(double);

constexpr int HISTOGRAM_BIN_COUNT = 16;

typedef struct {
  uint64_t nan_count, infinity_count, zero_count;
} ValueCounts;

typedef struct {
  /* Stores that bypass the cache. Call `fence` before another thread or the device reads them. */
  void (*stream)(char *to, const char *from, size_t size);
  void (*fence)(void);
  /* Fills `size` bytes with copies of `word`. */
  void (*fill_with_word)(char *to, uint64_t word, size_t size);
  /* The offset of the first differing byte, or `size`. */
  size_t (*find_mismatch)(const char *a, const char *b, size_t size);
  Scalar (*sum_elements)(Type type, const char *data, size_t count);
  /* These two fill the `index`th block of an infinite sequence. */
  void (*generate_sequence)(Type type, char *block, size_t index, Scalar first, Scalar step);
  void (*generate_random)(Type type, char *block, size_t index, uint64_t seed, uint8_t set_bits);
  /* Stores the minimum or maximum of one or more elements in `result`, or NaN if there is one. */
  void (*find_extremum)(Type type, const char *data, size_t count, bool is_maximum, char *result);
  /* The index of the first element of `a` that is not close to that of `b`, or `count`. */
  size_t (*find_outside_tolerance)(Type type, const char *a, const char *b, size_t count, const Tolerance *tolerance);
  /* Rounds up to MAX_CONVERTED_ELEMENTS elements to a floating-point type. Returns false if a finite value overflows to
   * infinity, or a nonzero one underflows to zero. */
  bool (*round_elements)(Type to_type, char *to, Type from_type, const char *from, size_t count);
  /* Converts as a cast in C does. Returns false, and stores nothing, if a value is outside an integer type's range. */
  bool (*convert_elements)(Type to_type, char *to, Type from_type, const char *from, size_t count);
  /* Reverses the byte order of `count` scalars of `size` bytes each. */
  void (*swap_bytes)(char *data, size_t size, size_t count);
  /* These copy fields of `size` bytes, which lie `stride` apart at the source of one and the target of the other. */
  void (*gather_fields)(char *to, const char *from, size_t size, size_t stride, size_t count);
  void (*scatter_fields)(char *to, const char *from, size_t size, size_t stride, size_t count);
  /* The number of elements of `a` that are close to those of `b`, by the rule of find_outside_tolerance. */
  size_t (*count_within_tolerance)(Type type, const char *a, const char *b, size_t count, const Tolerance *tolerance);
  /* `type` is float or double, and `b` holds the expected values. */
  Errors (*measure_errors)(Type type, const char *a, const char *b, size_t count);
  /* `type` is float or double, and `count` is at most MAX_CONVERTED_ELEMENTS. */
  ValueCounts (*count_special_values)(Type type, const char *data, size_t count);
  /* Counts up to MAX_CONVERTED_ELEMENTS finite values, none below `low`, each in bin (value - low) * scale. */
  void (*add_to_histogram)(uint64_t *histogram, const double *values, size_t count, double low, double scale);
  /* These reduce floats or doubles that lie `stride` apart, with the results of sum_elements and find_extremum. The
   * second returns false if there may be a NaN, and `result` is then invalid. */
  double (*sum_fields)(Type type, const char *data, size_t stride, size_t count);
  bool (*find_field_extremum)(Type type, const char *data, size_t stride, size_t count, bool is_maximum, char *result);
} Loops;

/* Returns the fastest implementation that this processor supports. */
const Loops *get_loops(void);

#endif
