/* Summaries of the scalars of an array. An element of an array may hold several scalars. */
#ifndef CLBUF_MEMORY_STATISTICS_H
#define CLBUF_MEMORY_STATISTICS_H

#include "memory/loops.h"
#include "memory/strided.h"

/* The fields after `finite_count` describe the finite values, and are 0 if there are none. */
typedef struct {
  ValueCounts counts;
  size_t finite_count;
  char extrema[2][sizeof(Scalar)]; /* The minimum and the maximum, in the array's type. */
  double mean;
  Scalar bin_width; /* This is an integer for an integer type. The first bin starts at the minimum. */
  uint64_t histogram[HISTOGRAM_BIN_COUNT];
} Statistics;

/* The result does not depend on the thread count or the strides. */
Statistics compute_statistics(Type type, const StridedArray *array);

/* Converts `count` scalars from index `first` to doubles. `count` is at most MAX_CONVERTED_ELEMENTS. */
void read_as_doubles(double *to, Type type, const StridedArray *array, size_t first, size_t count);

#endif
