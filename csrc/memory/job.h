/* Runs a function over the chunks of a byte range, on several threads if the range is large. */
#ifndef CLBUF_MEMORY_JOB_H
#define CLBUF_MEMORY_JOB_H

#include <stdatomic.h>

#include "memory/bulk.h"
#include "memory/loops.h"

typedef struct Job Job;
typedef void ChunkFunction(Job *job, size_t offset, size_t size);

struct Job {
  ChunkFunction *process_chunk;
  size_t size, chunk_size; /* A chunk size of 0 means BULK_CHUNK_SIZE. */
  char *to;
  const char *from;
  const StridedArray *source, *other;
  const StridedArray *target; /* This replaces `to` for a destination that is not contiguous. */
  Type type;
  enum { GENERATE_CONSTANT, GENERATE_SEQUENCE, GENERATE_RANDOM } generator;
  Scalar first, step;
  uint8_t set_bits;
  bool writes, needs_prefault;
  Scalar *sums;
  char *extrema;
  bool is_maximum;
  Type other_type;
  const Tolerance *tolerance;
  bool is_counting;
  size_t source_offset, pattern_size;
  int file;
  atomic_int error_number;
  atomic_size_t first_difference;
};

void run_job(Job *job);

/* A job that keeps a result for each chunk on the stack may have this many chunks. */
constexpr size_t MAX_RESULT_CHUNKS = 128;

static inline size_t get_result_chunk_size(size_t size) {
  return (size / (MAX_RESULT_CHUNKS * BULK_CHUNK_SIZE) + 1) * BULK_CHUNK_SIZE;
}

/* Makes `array` the job's destination. */
void set_destination(Job *job, const StridedArray *array);

/* Lowers the job's `first_difference` to `offset`. */
void record_difference(Job *job, size_t offset);

void prefault_pages(char *data, size_t size);

#endif
