#include "memory/statistics.h"

#include <math.h>

#include "memory/job.h"

/* One pass finds the range, and a second one the mean and the histogram. Each chunk has its own result. */
typedef struct {
  Job job;
  Statistics *results;
  const Statistics *total;
  double prescale, low, bin_scale; /* A value's bin is (value * prescale - low) * bin_scale. */
} StatisticsJob;

typedef struct {
  alignas(64) char buffer[BLOCK_BYTES];
  double values[MAX_CONVERTED_ELEMENTS]; /* widen_block sets these from `scalars`. */
  const char *scalars;                   /* The values in the array's type. */
  size_t count;
} Block;

static void read_block(Block *block, Type type, const StridedArray *array, size_t offset, size_t end) {
  size_t size = get_type_size(type);
  block->count = min_size((end - offset) / size, MAX_CONVERTED_ELEMENTS);
  block->scalars = read_elements(array, offset, block->count * size, block->buffer);
}

static void widen_block(Block *block, Type type) {
  get_loops()->convert_elements(TYPE_DOUBLE, (char *)block->values, type, block->scalars, block->count);
}

void read_as_doubles(double *to, Type type, const StridedArray *array, size_t first, size_t count) {
  alignas(64) char buffer[BLOCK_BYTES];
  size_t size = get_type_size(type);
  get_loops()->convert_elements(TYPE_DOUBLE, (char *)to, type, read_elements(array, first * size, count * size, buffer),
                                count);
}

static ValueCounts count_block_special_values(Block *block, Type type) {
  if (type == TYPE_FLOAT || type == TYPE_DOUBLE)
    return get_loops()->count_special_values(type, block->scalars, block->count);
  widen_block(block, type);
  return get_loops()->count_special_values(TYPE_DOUBLE, (char *)block->values, block->count);
}

/* Leaves the finite values in both `values` and `scalars`. */
static void remove_nonfinite_values(Block *block, Type type) {
  widen_block(block, type);
  size_t finite_count = 0;
  for (size_t i = 0; i < block->count; i++) {
    double value = block->values[finite_count] = block->values[i];
    finite_count += fabs(value) < INFINITY;
  }
  block->count = finite_count;
  block->scalars = block->buffer;
  get_loops()->convert_elements(type, block->buffer, TYPE_DOUBLE, (char *)block->values, finite_count);
}

static void merge_counts_and_extrema(Statistics *total, const Statistics *part, Type type) {
  size_t size = get_type_size(type);
  for (size_t i = 0; i < 2 && part->finite_count; i++) {
    char pair[2 * sizeof(Scalar)];
    memcpy(pair, part->extrema[i], sizeof(Scalar));
    memcpy(pair + size, total->extrema[i], sizeof(Scalar));
    get_loops()->find_extremum(type, pair, total->finite_count ? 2 : 1, i, total->extrema[i]);
  }
  total->finite_count += part->finite_count;
  total->counts.nan_count += part->counts.nan_count;
  total->counts.infinity_count += part->counts.infinity_count;
  total->counts.zero_count += part->counts.zero_count;
}

static void measure_chunk_range(Job *job, size_t offset, size_t size) {
  Statistics result = {}, part = {};
  Block block;
  for (size_t position = offset; position < offset + size;
       position += MAX_CONVERTED_ELEMENTS * get_type_size(job->type)) {
    read_block(&block, job->type, job->source, position, offset + size);
    part.counts = count_block_special_values(&block, job->type);
    if (part.counts.nan_count || part.counts.infinity_count) remove_nonfinite_values(&block, job->type);
    part.finite_count = block.count;
    for (size_t i = 0; i < 2 && block.count; i++)
      get_loops()->find_extremum(job->type, block.scalars, block.count, i, part.extrema[i]);
    merge_counts_and_extrema(&result, &part, job->type);
  }
  ((StatisticsJob *)job)->results[offset / job->chunk_size] = result;
}

static uint64_t load_integer(Type type, const char *scalar) {
  return get_loops()->sum_elements(type, scalar, 1).integer;
}

/* A chunk's `mean` is its sum, times the prescale. */
static void measure_chunk_distribution(Job *job, size_t offset, size_t size) {
  const StatisticsJob *settings = (StatisticsJob *)job;
  Statistics *result = &settings->results[offset / job->chunk_size];
  Block block;
  for (size_t position = offset; position < offset + size;
       position += MAX_CONVERTED_ELEMENTS * get_type_size(job->type)) {
    read_block(&block, job->type, job->source, position, offset + size);
    if (result->counts.nan_count || result->counts.infinity_count) remove_nonfinite_values(&block, job->type);
    else widen_block(&block, job->type);
    if (settings->prescale != 1)
      for (size_t i = 0; i < block.count; i++) block.values[i] *= settings->prescale;
    result->mean += get_loops()->sum_elements(TYPE_DOUBLE, (char *)block.values, block.count).real;
    if (is_64_bit_integer(job->type)) {
      /* The minimum is subtracted in integers, because adjacent large integers round to the same double. */
      typedef UNALIGNED(uint64_t) Word;
      uint64_t minimum = load_integer(job->type, settings->total->extrema[0]);
      for (size_t i = 0; i < block.count; i++) block.values[i] = (double)(((const Word *)block.scalars)[i] - minimum);
    }
    get_loops()->add_to_histogram(result->histogram, block.values, block.count, settings->low, settings->bin_scale);
  }
}

static void choose_bins(StatisticsJob *settings, Statistics *total) {
  Type type = settings->job.type;
  double range[2], width;
  for (size_t i = 0; i < 2; i++)
    get_loops()->convert_elements(TYPE_DOUBLE, (char *)&range[i], type, total->extrema[i], 1);
  /* The prescale keeps the sum, the range and its reciprocal finite. */
  double magnitude = fmax(fabs(range[0]), fabs(range[1]));
  settings->prescale = magnitude > 0x1p900 ? 0x1p-100 : magnitude && magnitude < 0x1p-900 ? 0x1p100 : 1;
  settings->low = is_64_bit_integer(type) ? 0 : range[0] * settings->prescale;
  if (type_is_float(type)) {
    width = (range[1] * settings->prescale - settings->low) / HISTOGRAM_BIN_COUNT;
    total->bin_width.real = width / settings->prescale;
  } else {
    uint64_t distance = load_integer(type, total->extrema[1]) - load_integer(type, total->extrema[0]);
    total->bin_width.integer = distance / HISTOGRAM_BIN_COUNT + 1;
    width = (double)total->bin_width.integer;
  }
  /* Rounding the scale up keeps a value on the lower edge of a bin in that bin. */
  settings->bin_scale = width > 0 ? (1 + 0x1p-51) / width : 0;
}

typedef struct {
  Job job;
  atomic_size_t counts[UINT8_MAX + 1];
} ByteCountJob;

static void count_chunk_bytes(Job *job, size_t offset, size_t size) {
  /* With several tables, the increments for equal neighbours do not wait for each other. */
  uint32_t tables[4][UINT8_MAX + 1] = {};
  alignas(64) char buffer[BLOCK_BYTES];
  for (size_t end = offset + size, count; offset < end; offset += count) {
    count = min_size(end - offset, sizeof buffer);
    const uint8_t *bytes = (const uint8_t *)read_elements(job->source, offset, count, buffer);
    size_t i = 0;
    for (; count - i >= 4; i += 4)
#pragma GCC unroll 4
      for (size_t k = 0; k < 4; k++) tables[k][bytes[i + k]]++;
    for (; i < count; i++) tables[0][bytes[i]]++;
  }
  for (size_t byte = 0; byte <= UINT8_MAX; byte++)
    ((ByteCountJob *)job)->counts[byte] += tables[0][byte] + tables[1][byte] + tables[2][byte] + tables[3][byte];
}

/* For an 8-bit type, everything follows from one pass that counts each value. The array is not empty. */
static Statistics compute_byte_statistics(Type type, const StridedArray *array) {
  ByteCountJob job = {
      .job = {.process_chunk = count_chunk_bytes, .size = array->count * array->element_size, .source = array}};
  run_job(&job.job);
  int low = type == TYPE_CHAR ? INT8_MIN : 0, high = low + UINT8_MAX;
  while (!job.counts[(uint8_t)low]) low++;
  while (!job.counts[(uint8_t)high]) high--;
  int bin_width = (high - low) / HISTOGRAM_BIN_COUNT + 1;
  Statistics total = {.counts.zero_count = job.counts[0],
                      .finite_count = job.job.size,
                      .extrema = {{(char)low}, {(char)high}},
                      .bin_width.integer = (uint64_t)bin_width};
  for (int value = low; value <= high; value++) {
    size_t count = job.counts[(uint8_t)value];
    total.mean += (double)count * value;
    total.histogram[(value - low) / bin_width] += count;
  }
  total.mean /= (double)total.finite_count;
  return total;
}

static Statistics compute_in_two_passes(Type type, const StridedArray *array) {
  Statistics results[MAX_RESULT_CHUNKS], total = {};
  size_t size = array->count * array->element_size, chunk_size = get_result_chunk_size(size);
  StatisticsJob job = {
      {.process_chunk = measure_chunk_range, .size = size, .chunk_size = chunk_size, .source = array, .type = type},
      .results = results,
      .total = &total};
  run_job(&job.job);
  for (size_t i = 0; i * chunk_size < size; i++) merge_counts_and_extrema(&total, &results[i], type);
  if (!total.finite_count) return total;
  choose_bins(&job, &total);
  job.job.process_chunk = measure_chunk_distribution;
  run_job(&job.job);
  for (size_t i = 0; i * chunk_size < size; i++) {
    total.mean += results[i].mean;
    for (size_t bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++) total.histogram[bin] += results[i].histogram[bin];
  }
  total.mean = total.mean / (double)total.finite_count / job.prescale;
  return total;
}

Statistics compute_statistics(Type type, const StridedArray *array) {
  constexpr size_t MAX_PACKED_SIZE = 16 * MIB;
  size_t size = array->count * array->element_size;
  if (!size) return (Statistics){};
  if (get_type_size(type) == 1) return compute_byte_statistics(type, array);
  /* A packed copy saves gathering strided elements twice. */
  StridedArray packed = make_contiguous_array(array->rank && size <= MAX_PACKED_SIZE ? malloc(size) : nullptr, 1, size);
  Statistics total =
      compute_in_two_passes(type, packed.base && bulk_copy_array(&packed, array, size) ? &packed : array);
  free(packed.base);
  return total;
}
