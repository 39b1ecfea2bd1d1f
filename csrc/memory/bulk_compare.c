/* The bulk operations that only read: reductions and comparisons. */
#include <math.h>

#include "memory/job.h"

/* A job that keeps a result for each chunk processes this many in one batch. */
constexpr size_t MAX_BATCH_CHUNKS = 1024;

/* Returns `size` bytes from `offset` as one segment of float or double fields, or an empty segment if they are not. */
static Segment find_float_fields(Type type, const StridedArray *array, size_t offset, size_t size) {
  size_t element = get_type_size(type);
  if (!array->rank || array->element_size != element || (type != TYPE_FLOAT && type != TYPE_DOUBLE)) return (Segment){};
  Segment segment = get_segment(array, offset / element, size / element);
  return segment.count * element == size ? segment : (Segment){};
}

/* `size` is at most BULK_CHUNK_SIZE, here and in find_range_extremum. */
static Scalar sum_range(Type type, const StridedArray *array, size_t offset, size_t size) {
  Segment fields = find_float_fields(type, array, offset, size);
  if (fields.count) return (Scalar){.real = get_loops()->sum_fields(type, fields.data, fields.stride, fields.count)};
  alignas(64) char buffer[BULK_CHUNK_SIZE];
  return get_loops()->sum_elements(type, read_elements(array, offset, size, buffer), size / get_type_size(type));
}

static void sum_chunk(Job *job, size_t offset, size_t size) {
  job->sums[offset / BULK_CHUNK_SIZE] = sum_range(job->type, job->source, job->source_offset + offset, size);
}

static Scalar sum_array(Type type, const StridedArray *array) {
  size_t size = array->count * array->element_size;
  if (!size) return (Scalar){};
  if (size <= BULK_CHUNK_SIZE) return sum_range(type, array, 0, size);
  /* The chunks' sums are added in order, so that rounding does not depend on which thread summed which. */
  Scalar sums[MAX_BATCH_CHUNKS], total = {};
  for (size_t done = 0, part; done < size; done += part) {
    part = min_size(size - done, MAX_BATCH_CHUNKS * BULK_CHUNK_SIZE);

    run_job(&(Job){
        .process_chunk = sum_chunk, .size = part, .source = array, .source_offset = done, .type = type, .sums = sums});
    for (size_t i = 0; i * BULK_CHUNK_SIZE < part; i++) {
      if (type_is_float(type)) total.real += sums[i].real;
      else total.integer += sums[i].integer;
    }
  }
  return total;
}

/* Which of two NaNs an addition propagates depends on the operand order, which the compiler chooses for each loop. */
Scalar bulk_sum(Type type, const StridedArray *array) {
  Scalar total = sum_array(type, array);
  return type_is_float(type) && isnan(total.real) ? (Scalar){.real = NAN} : total;
}

static void find_range_extremum(Type type, const StridedArray *array, size_t offset, size_t size, bool is_maximum,
                                char *result) {
  Segment fields = find_float_fields(type, array, offset, size);
  if (fields.count &&
      get_loops()->find_field_extremum(type, fields.data, fields.stride, fields.count, is_maximum, result))
    return;
  alignas(64) char buffer[BULK_CHUNK_SIZE];
  get_loops()->find_extremum(type, read_elements(array, offset, size, buffer), size / get_type_size(type), is_maximum,
                             result);
}

static void find_chunk_extremum(Job *job, size_t offset, size_t size) {
  find_range_extremum(job->type, job->source, job->source_offset + offset, size, job->is_maximum,
                      job->extrema + offset / BULK_CHUNK_SIZE * get_type_size(job->type));
}

void bulk_find_extremum(Type type, const StridedArray *array, bool is_maximum, char *result) {
  /* The running extremum precedes that of each chunk. */
  char found[(1 + MAX_BATCH_CHUNKS) * sizeof(Scalar)];
  size_t element = get_type_size(type), size = array->count * array->element_size;
  if (size <= BULK_CHUNK_SIZE) {
    find_range_extremum(type, array, 0, size, is_maximum, result);
    return;
  }
  pack_elements(result, array, 0, element);
  for (size_t done = 0, part; done < size; done += part) {
    part = min_size(size - done, MAX_BATCH_CHUNKS * BULK_CHUNK_SIZE);
    memcpy(found, result, element);

    run_job(&(Job){.process_chunk = find_chunk_extremum,
                   .size = part,
                   .source = array,
                   .source_offset = done,
                   .type = type,
                   .extrema = found + element,
                   .is_maximum = is_maximum});
    get_loops()->find_extremum(type, found, 1 + (part + BULK_CHUNK_SIZE - 1) / BULK_CHUNK_SIZE, is_maximum, result);
  }
}

static void compare_chunk(Job *job, size_t offset, size_t size) {
  if (offset >= job->first_difference) return;
  size_t position = get_loops()->find_mismatch(job->source->base + offset, job->other->base + offset, size);
  if (position < size) record_difference(job, offset + position);
}

static void compare_strided_chunk(Job *job, size_t offset, size_t size) {
  alignas(64) char buffers[2][BLOCK_BYTES];
  for (size_t end = offset + size; offset < end && offset < job->first_difference; offset += BLOCK_BYTES) {
    size_t part = min_size(BLOCK_BYTES, end - offset);
    size_t position = get_loops()->find_mismatch(read_elements(job->source, offset, part, buffers[0]),
                                                 read_elements(job->other, offset, part, buffers[1]), part);
    if (position < part) record_difference(job, offset + position);
  }
}

size_t bulk_find_mismatch(const char *a, const char *b, size_t size) {
  StridedArray arrays[] = {make_contiguous_array(a, 1, size), make_contiguous_array(b, 1, size)};
  return bulk_mismatch_arrays(&arrays[0], &arrays[1], size);
}

size_t bulk_mismatch_arrays(const StridedArray *a, const StridedArray *b, size_t size) {
  Job job = {.process_chunk = a->rank || b->rank ? compare_strided_chunk : compare_chunk,
             .size = size,
             .source = a,
             .other = b,
             .first_difference = size};
  run_job(&job);
  return job.first_difference;
}

/* Returns the elements as doubles, which they may be already. */
static const char *widen_elements(double *buffer, Type type, const char *data, size_t count) {
  if (type == TYPE_DOUBLE) return data;
  get_loops()->convert_elements(TYPE_DOUBLE, (char *)buffer, type, data, count);
  return (const char *)buffer;
}

/* The scan functions return the index of the first element that is not close to the expected one, or `count`. If the
 * job is counting, they return the number of elements that are close. For one element, the two are the same. */
static size_t scan_same_type(const Job *job, Type type, const char *actual, const char *expected, size_t count,
                             const Tolerance *tolerance) {
  const Loops *loops = get_loops();
  return (job->is_counting ? loops->count_within_tolerance : loops->find_outside_tolerance)(type, actual, expected,
                                                                                            count, tolerance);
}

static size_t scan_as_doubles(const Job *job, const char *actual, const char *expected, size_t count) {
  alignas(64) double buffers[2][MAX_CONVERTED_ELEMENTS];
  Tolerance tolerance = {job->tolerance->absolute, job->tolerance->relative, 0};
  return scan_same_type(job, TYPE_DOUBLE, widen_elements(buffers[0], job->type, actual, count),
                        widen_elements(buffers[1], job->other_type, expected, count), count, &tolerance);
}

/* Compares one element with an expected value that rounds to infinity or to zero in the element's type. */
static bool is_close_to_unrepresentable(const Job *job, const char *actual, const char *expected, const char *rounded) {
  if (scan_as_doubles(job, actual, expected, 1) == 1) return true;
  /* Zero is within one ulp of a value that underflows, but infinity is close to no finite value. */
  bool is_underflow = get_loops()->sum_elements(job->type, rounded, 1).real == 0;
  Tolerance tolerance = {.ulps = job->tolerance->ulps};
  return is_underflow && tolerance.ulps &&
         get_loops()->find_outside_tolerance(job->type, actual, rounded, 1, &tolerance) == 1;
}

/* `count` is at most MAX_CONVERTED_ELEMENTS. */
static size_t scan_after_conversion(const Job *job, const char *actual, const char *expected, size_t count) {
  if (!type_is_float(job->type)) return scan_as_doubles(job, actual, expected, count);
  alignas(64) char rounded[BLOCK_BYTES];
  if (get_loops()->round_elements(job->type, rounded, job->other_type, expected, count))
    return scan_same_type(job, job->type, actual, rounded, count, job->tolerance);
  if (count == 1) return is_close_to_unrepresentable(job, actual, expected, rounded);
  size_t close_count = 0;
  for (size_t i = 0; i < count && (job->is_counting || close_count == i); i++)
    close_count += scan_after_conversion(job, actual + i * get_type_size(job->type),
                                         expected + i * get_type_size(job->other_type), 1);
  return close_count;
}

static size_t scan_values(const Job *job, const char *actual, const char *expected, size_t count) {
  if (job->other_type != job->type) return scan_after_conversion(job, actual, expected, count);
  return scan_same_type(job, job->type, actual, expected, count, job->tolerance);
}

static void compare_chunk_values(Job *job, size_t offset, size_t size) {
  alignas(64) char buffers[2][BLOCK_BYTES];
  bool is_mixed = job->other_type != job->type, is_buffered = is_mixed || job->source->rank || job->other->rank;
  size_t element = get_type_size(job->type), other_element = get_type_size(job->other_type),
         end = (offset + size) / element;
  for (size_t position = offset / element, count; position < end && position * element < job->first_difference;
       position += count) {
    count = is_buffered ? min_size(end - position, MAX_CONVERTED_ELEMENTS) : end - position;
    const char *actual = read_elements(job->source, position * element, count * element, buffers[0]);
    const char *expected = read_elements(job->other, position * other_element, count * other_element, buffers[1]);
    size_t mismatch_index = scan_values(job, actual, expected, count);
    if (mismatch_index < count) record_difference(job, (position + mismatch_index) * element);
  }
}

size_t bulk_find_outside_tolerance(Type type, const StridedArray *array, Type expected_type,
                                   const StridedArray *expected, size_t count, const Tolerance *tolerance) {
  size_t size = count * get_type_size(type);
  Job job = {.process_chunk = compare_chunk_values,
             .size = size,
             .source = array,
             .type = type,
             .other = expected,
             .other_type = expected_type,
             .tolerance = tolerance,
             .first_difference = size};
  run_job(&job);
  return job.first_difference / get_type_size(type);
}

/* The distance is computed in integers, because adjacent large integers round to the same double. */
static Errors measure_64_bit_errors(bool is_signed, const char *actual, const char *expected, size_t count) {
  typedef UNALIGNED(uint64_t) Word;
  Errors errors = {};
  uint64_t bias = (uint64_t)is_signed << 63;
  for (size_t i = 0; i < count; i++) {
    uint64_t x = ((const Word *)actual)[i] ^ bias, y = ((const Word *)expected)[i] ^ bias;
    double distance = (double)(x > y ? x - y : y - x), magnitude = (double)(y > bias ? y - bias : bias - y);
    if (distance > errors.absolute) errors.absolute = distance;
    if (y != bias && distance / magnitude > errors.relative) errors.relative = distance / magnitude;
  }
  return errors;
}

static Errors measure_block_errors(const Job *job, const char *actual, const char *expected, size_t count) {
  if (is_64_bit_integer(job->type)) return measure_64_bit_errors(job->type == TYPE_LONG, actual, expected, count);
  if (job->type == TYPE_FLOAT && job->other_type == TYPE_FLOAT) {
    Errors errors = get_loops()->measure_errors(TYPE_FLOAT, actual, expected, count);
    /* An error that overflows a float may fit a double. */
    if (isfinite(errors.absolute + errors.relative)) return errors;
  }
  alignas(64) double buffers[2][MAX_CONVERTED_ELEMENTS];
  return get_loops()->measure_errors(TYPE_DOUBLE, widen_elements(buffers[0], job->type, actual, count),
                                     widen_elements(buffers[1], job->other_type, expected, count), count);
}

static void merge_errors(Errors *total, Errors part) {
  if (part.absolute > total->absolute) total->absolute = part.absolute;
  if (part.relative > total->relative) total->relative = part.relative;
}

typedef struct {
  Job job;
  ComparisonSummary *results; /* Each chunk has one. */
} ComparisonJob;

static void summarize_chunk(Job *job, size_t offset, size_t size) {
  alignas(64) char buffers[2][BLOCK_BYTES];
  ComparisonSummary result = {};
  Job counting_job = {
      .type = job->type, .other_type = job->other_type, .tolerance = job->tolerance, .is_counting = true};
  size_t element = get_type_size(job->type), other_element = get_type_size(job->other_type);
  for (size_t position = offset / element, end = (offset + size) / element, count; position < end; position += count) {
    count = min_size(end - position, MAX_CONVERTED_ELEMENTS);
    const char *actual = read_elements(job->source, position * element, count * element, buffers[0]);
    const char *expected = read_elements(job->other, position * other_element, count * other_element, buffers[1]);
    if (job->type == job->other_type && memcmp(actual, expected, count * element) == 0) continue;
    merge_errors(&result.max_errors, measure_block_errors(job, actual, expected, count));
    size_t mismatch_count = count - scan_values(&counting_job, actual, expected, count),
           listed_count = result.mismatch_count;
    result.mismatch_count += mismatch_count;
    /* A search tests all that it is given before it looks for the first mismatch, so it gets short ranges. */
    for (size_t index = 0; listed_count < min_size(result.mismatch_count, MAX_LISTED_MISMATCHES) && index < count;) {
      size_t length = min_size(count - index, 32);
      size_t close_count = scan_values(job, actual + index * element, expected + index * other_element, length);
      index += close_count;
      if (close_count < length) result.first_indices[listed_count++] = position + index++;
    }
  }
  ((ComparisonJob *)job)->results[offset / job->chunk_size] = result;
}

ComparisonSummary bulk_compare(Type type, const StridedArray *array, Type expected_type, const StridedArray *expected,
                               size_t count, const Tolerance *tolerance) {
  ComparisonSummary results[MAX_RESULT_CHUNKS], total = {};
  size_t size = count * get_type_size(type), chunk_size = get_result_chunk_size(size);
  ComparisonJob job = {{.process_chunk = summarize_chunk,
                        .size = size,
                        .chunk_size = chunk_size,
                        .source = array,
                        .type = type,
                        .other = expected,
                        .other_type = expected_type,
                        .tolerance = tolerance},
                       results};
  run_job(&job.job);
  for (size_t chunk = 0; chunk * chunk_size < size; chunk++) {
    for (size_t i = 0; i < results[chunk].mismatch_count && total.mismatch_count + i < MAX_LISTED_MISMATCHES; i++)
      total.first_indices[total.mismatch_count + i] = results[chunk].first_indices[i];
    total.mismatch_count += results[chunk].mismatch_count;
    merge_errors(&total.max_errors, results[chunk].max_errors);
  }
  return total;
}
