/* Operations on whole ranges of host memory: vectorized, and threaded when large. */
#ifndef CLBUF_MEMORY_BULK_H
#define CLBUF_MEMORY_BULK_H

#include "memory/element.h"
#include "memory/strided.h"

/* Work is divided into chunks, with one more thread for each BULK_BYTES_PER_WORKER. */
constexpr size_t BULK_CHUNK_SIZE = 256 * KIB;
constexpr size_t BULK_BYTES_PER_WORKER = MIB;

/* A result of this size would not stay in the cache, so stores bypass it. */
constexpr size_t MIN_STREAMING_SIZE = 24 * MIB;

/* `to` and `from` may overlap. */
void bulk_copy(char *to, const char *from, size_t size);

/* Copies the first `size` bytes of the elements. The two may overlap, and this returns false if there is then no memory
 * for a temporary copy. */
[[nodiscard]] bool bulk_copy_array(const StridedArray *to, const StridedArray *from, size_t size);

/* Faults in private pages for zeroed memory, which stays zeroed. */
void bulk_touch_pages(char *data, size_t size);

/* `element` holds the bytes of one element. */
void bulk_fill(Type type, char *data, size_t count, const void *element);
void bulk_fill_array(const StridedArray *array, const void *element);

/* From here on, an element of an array may hold several scalars of `type`, and counts and indices are of scalars. */

/* Integers wrap around. */
void bulk_fill_sequence(Type type, const StridedArray *array, Scalar first, Scalar step);

/* Integers get random bits, with `set_bits` set in every byte. Floating-point values are in [0, 1). */
void bulk_fill_random(Type type, const StridedArray *array, uint64_t seed, uint8_t set_bits);

/* The result does not depend on the thread count or the strides. */
Scalar bulk_sum(Type type, const StridedArray *array);

/* The offset of the first differing byte, or `size`. */
size_t bulk_find_mismatch(const char *a, const char *b, size_t size);
size_t bulk_mismatch_arrays(const StridedArray *a, const StridedArray *b, size_t size);

/* Stores the minimum or maximum of one or more elements in `result`, or NaN if there is one. */
void bulk_find_extremum(Type type, const StridedArray *array, bool is_maximum, char *result);

/* The index of the first element that is not close to the expected one, or `count`. Expected values of another type
 * are rounded to `type` if that is a floating-point one and they neither overflow nor underflow to zero, and are
 * otherwise compared as doubles. */
size_t bulk_find_outside_tolerance(Type type, const StridedArray *array, Type expected_type,
                                   const StridedArray *expected, size_t count, const Tolerance *tolerance);

constexpr size_t MAX_LISTED_MISMATCHES = 10;

typedef struct {
  size_t mismatch_count;
  Errors max_errors;
  size_t first_indices[MAX_LISTED_MISMATCHES];
} ComparisonSummary;

/* Summarizes all `count` elements by the same rule. */
ComparisonSummary bulk_compare(Type type, const StridedArray *array, Type expected_type, const StridedArray *expected,
                               size_t count, const Tolerance *tolerance);

/* Converts every scalar of `from`. Returns the index of the first that is outside the range of an integer `to_type`, or
 * SIZE_MAX. The arrays must not overlap. */
[[nodiscard]] size_t bulk_convert(Type to_type, const StridedArray *to, Type from_type, const StridedArray *from);

/* Reverses the byte order of every scalar. */
void bulk_swap_bytes(Type type, const StridedArray *array);

/* Reads the first `size` bytes of a regular file. Returns 0, ENODATA if the file is shorter, or another errno. */
[[nodiscard]] int bulk_read_file(int file, char *data, size_t size);

#endif
