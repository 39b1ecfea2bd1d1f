/* The bulk operations that write. */
#include <errno.h>

#include "memory/job.h"

static void store_bytes(const Job *job, size_t offset, const char *from, size_t size) {
  if (job->target) unpack_elements(job->target, offset, from, size);
  else if (job->size >= MIN_STREAMING_SIZE) get_loops()->stream(job->to + offset, from, size);
  else memcpy(job->to + offset, from, size);
}

static void copy_chunk(Job *job, size_t offset, size_t size) { store_bytes(job, offset, job->from + offset, size); }

void bulk_copy(char *to, const char *from, size_t size) {
  uintptr_t distance = to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
  if (distance < size || size < 2 * BULK_BYTES_PER_WORKER) memmove(to, from, size);
  else run_job(&(Job){.process_chunk = copy_chunk, .writes = true, .size = size, .to = to, .from = from});
}

static void copy_array_chunk(Job *job, size_t offset, size_t size) {
  alignas(64) char buffer[BULK_CHUNK_SIZE];
  if (job->target) store_bytes(job, offset, read_elements(job->source, offset, size, buffer), size);
  else pack_elements(job->to + offset, job->source, offset, size);
}

bool bulk_copy_array(const StridedArray *to, const StridedArray *from, size_t size) {
  if (!size || (!to->rank && !from->rank)) {
    bulk_copy(to->base, from->base, size);
    return true;
  }
  if (ranges_overlap(get_array_bounds(to), get_array_bounds(from))) {
    StridedArray copy = make_contiguous_array(malloc(size), 1, size);
    bool is_copied = copy.base && bulk_copy_array(&copy, from, size) && bulk_copy_array(to, &copy, size);
    free(copy.base);
    return is_copied;
  }
  Job job = {.process_chunk = copy_array_chunk, .size = size, .source = from};
  set_destination(&job, to);
  run_job(&job);
  return true;
}

static void touch_chunk(Job *job, size_t offset, size_t size) {
  prefault_pages(job->to + offset, size);
  /* Linux before 5.14 lacks MADV_POPULATE_WRITE. */
  volatile char *chunk = job->to + offset;
  for (size_t position = 0, page = get_page_size(); position < size; position += page) chunk[position] = 0;
  chunk[size - 1] = 0;
}

/* Each 2 MiB of addresses has one page table, so threads with smaller chunks would contend for its lock. */
void bulk_touch_pages(char *data, size_t size) {
  run_job(&(Job){.process_chunk = touch_chunk, .size = size, .chunk_size = 2 * MIB, .to = data});
}

/* Blocks are stored from one cache line boundary to the next, wherever the view starts: the end of
 * each block is carried over to the next. A line streamed in two parts is many times slower. */
static void generate_chunk(Job *job, size_t offset, size_t size) {
  constexpr size_t LINE = 64;
  alignas(LINE) char buffer[LINE + BLOCK_BYTES];
  char *block = buffer + LINE;
  size_t misalignment = (uintptr_t)job->to % LINE, carried_size = 0, end = offset + size;
  if (job->generator == GENERATE_CONSTANT) get_loops()->fill_with_word(block, job->first.integer, BLOCK_BYTES);
  for (; offset < end; offset += BLOCK_BYTES) {
    if (job->generator == GENERATE_SEQUENCE)
      get_loops()->generate_sequence(job->type, block, offset / BLOCK_BYTES, job->first, job->step);
    if (job->generator == GENERATE_RANDOM)
      get_loops()->generate_random(job->type, block, offset / BLOCK_BYTES, job->first.integer, job->set_bits);
    bool last = end - offset <= BLOCK_BYTES;
    store_bytes(job, offset - carried_size, block - carried_size,
                carried_size + (last ? end - offset : BLOCK_BYTES - misalignment));
    if (!last) memcpy(buffer, buffer + BLOCK_BYTES, LINE);
    carried_size = misalignment;
  }
}

static Job make_generator_job(Type type, const StridedArray *array) {
  Job job = {.process_chunk = generate_chunk, .size = array->count * array->element_size, .type = type};
  set_destination(&job, array);
  return job;
}

static void fill_chunk(Job *job, size_t offset, size_t size) {
  get_loops()->fill_with_word(job->to + offset, job->first.integer, size);
}

void bulk_fill(Type type, char *data, size_t count, const void *element) {
  StridedArray array = make_contiguous_array(data, get_type_size(type), count);
  bulk_fill_array(&array, element);
}

static void repeat_pattern_in_chunk(Job *job, size_t offset, size_t size) {
  for (size_t end = offset + size, part; offset < end; offset += part) {
    size_t phase = offset % job->pattern_size;
    part = min_size(job->pattern_size - phase, end - offset);
    store_bytes(job, offset, job->from + phase, part);
  }
}

/* Fills with an element that does not divide a word. Small ones are first repeated in a block. */
[[gnu::noinline]] static void fill_with_pattern(Job *job, const char *element, size_t size) {
  alignas(64) char block[4 * BLOCK_BYTES];
  size_t block_size = min_size(sizeof block, job->size) / size * size;
  if (block_size) memcpy(block, element, size);
  for (size_t filled = size; filled < block_size; filled *= 2)
    memcpy(block + filled, block, min_size(filled, block_size - filled));
  job->process_chunk = repeat_pattern_in_chunk;
  job->from = block_size ? block : element;
  job->pattern_size = max_size(block_size, size);
  run_job(job);
}

void bulk_fill_array(const StridedArray *array, const void *element) {
  size_t size = array->element_size;
  Scalar word;
  bool divides_word = size <= sizeof word && !(size & (size - 1));
  for (size_t i = 0; i < sizeof word; i++) ((char *)&word)[i] = ((const char *)element)[i & (size - 1)];
  if (divides_word && !array->rank && array->count * size <= BULK_CHUNK_SIZE) {
    get_loops()->fill_with_word(array->base, word.integer, array->count * size);
    return;
  }
  Job job = make_generator_job(TYPE_UCHAR, array);
  job.first = word;
  if (job.size < MIN_STREAMING_SIZE && !job.target) job.process_chunk = fill_chunk;
  if (divides_word) run_job(&job);
  else fill_with_pattern(&job, element, size);
}

void bulk_fill_sequence(Type type, const StridedArray *array, Scalar first, Scalar step) {
  Job job = make_generator_job(type, array);
  job.generator = GENERATE_SEQUENCE;
  job.first = first;
  job.step = step;
  run_job(&job);
}

void bulk_fill_random(Type type, const StridedArray *array, uint64_t seed, uint8_t set_bits) {
  Job job = make_generator_job(type, array);
  job.generator = GENERATE_RANDOM;
  job.first.integer = seed;
  job.set_bits = set_bits;
  run_job(&job);
}

static void convert_chunk(Job *job, size_t offset, size_t size) {
  constexpr size_t BLOCK_COUNT = 2048;
  alignas(64) char buffers[2][BLOCK_COUNT * sizeof(Scalar)];
  size_t to_size = get_type_size(job->type), from_size = get_type_size(job->other_type);
  for (size_t index = offset / to_size, end = (offset + size) / to_size; index < end; index += BLOCK_COUNT) {
    size_t count = min_size(end - index, BLOCK_COUNT);
    const char *from = read_elements(job->source, index * from_size, count * from_size, buffers[0]);
    char *to = job->target ? buffers[1] : job->to + index * to_size;
    if (!get_loops()->convert_elements(job->type, to, job->other_type, from, count)) {
      for (; get_loops()->convert_elements(job->type, to, job->other_type, from, 1); from += from_size) index++;
      record_difference(job, index);
      return;
    }
    if (job->target) unpack_elements(job->target, index * to_size, to, count * to_size);
  }
}

size_t bulk_convert(Type to_type, const StridedArray *to, Type from_type, const StridedArray *from) {
  Job job = {.process_chunk = convert_chunk,
             .size = to->count * to->element_size,
             .source = from,
             .type = to_type,
             .other_type = from_type,
             .first_difference = SIZE_MAX};
  set_destination(&job, to);
  run_job(&job);
  return job.first_difference;
}

static void swap_chunk_bytes(Job *job, size_t offset, size_t size) {
  alignas(64) char buffer[BULK_CHUNK_SIZE];
  char *data = (char *)read_elements(job->source, offset, size, buffer);
  get_loops()->swap_bytes(data, get_type_size(job->type), size / get_type_size(job->type));
  if (data == buffer) unpack_elements(job->source, offset, data, size);
}

void bulk_swap_bytes(Type type, const StridedArray *array) {
  run_job(&(Job){
      .process_chunk = swap_chunk_bytes, .size = array->count * array->element_size, .source = array, .type = type});
}

static void read_file_chunk(Job *job, size_t offset, size_t size) {
  for (size_t end = offset + size; offset < end && !job->error_number;) {
    ssize_t count = pread(job->file, job->to + offset, end - offset, (off_t)offset);
    if (count > 0) offset += (size_t)count;
    else if (count == 0 || errno != EINTR) job->error_number = count ? errno : ENODATA;
  }
}

/* A chunk is one huge page, so that no two threads fault on the same one. */
int bulk_read_file(int file, char *data, size_t size) {
  Job job = {
      .process_chunk = read_file_chunk, .writes = true, .size = size, .chunk_size = 2 * MIB, .to = data, .file = file};
  run_job(&job);
  return job.error_number;
}
