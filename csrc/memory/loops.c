#include "memory/loops.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "memory/compare_loops.h"
#include "memory/field_loops.h"
#include "memory/statistics_loops.h"

#ifndef LEVEL
#define LEVEL baseline
#define IS_BASELINE
#endif
#define JOIN(a, b) a##b
#define LOOPS_FOR_LEVEL(level) JOIN(loops_, level)

constexpr size_t LINE = 64;
constexpr size_t PAGE = 4096;
constexpr size_t PAGES = 4;
constexpr size_t PARTIAL_SUMS = 32;

static void stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  for (int i = 0; i < 2; i++) _mm256_stream_si256((__m256i *)to + i, _mm256_loadu_si256((const __m256i *)from + i));
#elif defined(__SSE2__)
  for (int i = 0; i < 4; i++) _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
#else
  memcpy(to, from, LINE);
#endif
}

static bool prefers_interleaved_pages(void) {
#ifdef __x86_64__
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

static void stream_bytes(char *to, const char *from, size_t size) {
  size_t done = min_size(-(uintptr_t)to % LINE, size);
  if (done) memcpy(to, from, done);
  /* Prefetchers stop at the end of a page, so reading several at once keeps more lines in flight.
   * That is 25% faster on Intel's servers, and 12% slower on AMD's. */
  for (; prefers_interleaved_pages() && size - done >= PAGES * PAGE; done += PAGES * PAGE)
    for (size_t line = done; line < done + PAGE; line += 2 * LINE)
      for (size_t position = line; position < line + PAGES * PAGE; position += PAGE) {
        stream_line(to + position, from + position);
        stream_line(to + position + LINE, from + position + LINE);
      }
  for (; size - done >= LINE; done += LINE) stream_line(to + done, from + done);
  if (done < size) memcpy(to + done, from + done, size - done);
}

static void fence_stores(void) {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

static void fill_with_word(char *to, uint64_t word, size_t size) {
  typedef UNALIGNED(uint64_t) Word;
  char bytes[2 * sizeof word];
  memcpy(bytes, &word, sizeof word);
  memcpy(bytes + sizeof word, &word, sizeof word);
  /* The words start at a cache line, since a store that crosses one costs double. */
  size_t head = min_size(-(uintptr_t)to % LINE, size), words = (size - head) / sizeof word;
  for (size_t position = 0; position < head; position++) to[position] = bytes[position % sizeof word];
  memcpy(&word, bytes + head % sizeof word, sizeof word);
  for (size_t i = 0; i < words; i++) ((Word *)(to + head))[i] = word;
  for (size_t position = head + words * sizeof word; position < size; position++)
    to[position] = bytes[position % sizeof word];
}

static size_t find_mismatch(const char *a, const char *b, size_t size) {
  typedef UNALIGNED(uint64_t) Word;
  constexpr size_t STEP = 1024;
  size_t position = 0;
  for (; size - position >= STEP; position += STEP) {
    uint64_t difference = 0;
    for (size_t i = 0; i < STEP / sizeof(Word); i++)
      difference |= ((const Word *)(a + position))[i] ^ ((const Word *)(b + position))[i];
    if (difference) break;
  }
  if (size - position < STEP && memcmp(a + position, b + position, size - position) == 0) return size;
  while (position < size && a[position] == b[position]) position++;
  return position;
}

/* Narrow types add up in 32 bits, which quarters the work, for as long as that cannot overflow. */
#define SUM_INTEGERS(tag, name, c_type, ...)                                                                           \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    for (size_t position = 0; position < count; position += 32768) {                                                   \
      typeof(__builtin_choose_expr(sizeof(c_type) < 4, 0, 0ULL)) part = 0;                                             \
      size_t end = min_size(position + 32768, count);                                                                  \
      for (size_t i = position; i < end; i++) part += ((const Element *)data)[i];                                      \
      total.integer += (uint64_t)part;                                                                                 \
    }                                                                                                                  \
    break;                                                                                                             \
  }

/* A fixed number of partial sums gives the same rounding at every level of instructions. */
#define DEFINE_REAL_SUM(tag, name, c_type, from_double, to_double)                                                     \
  [[gnu::always_inline]] static inline double sum_##name(const char *data, size_t stride, size_t count) {              \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    c_type buffer[PARTIAL_SUMS];                                                                                       \
    double partial[PARTIAL_SUMS] = {}, total = 0;                                                                      \
    size_t position = 0;                                                                                               \
    for (; count - position >= PARTIAL_SUMS; position += PARTIAL_SUMS) {                                               \
      const Element *elements = read_fields(buffer, data + position * stride, sizeof(c_type), stride, PARTIAL_SUMS);   \
      for (size_t i = 0; i < PARTIAL_SUMS; i++) partial[i] += to_double(elements[i]);                                  \
    }                                                                                                                  \
    for (size_t i = 0; i < PARTIAL_SUMS; i++) total += partial[i];                                                     \
    for (; position < count; position++) total += to_double(*(const Element *)(data + position * stride));             \
    return total;                                                                                                      \
  }
FLOAT_TYPES(DEFINE_REAL_SUM)

#define SUM_REALS(tag, name, c_type, ...)                                                                              \
  case TYPE_##tag:                                                                                                     \
    total.real = sum_##name(data, sizeof(c_type), count);                                                              \
    break;

static double sum_fields(Type type, const char *data, size_t stride, size_t count) {
  return type == TYPE_FLOAT ? sum_float(data, stride, count) : sum_double(data, stride, count);
}

static Scalar sum_elements(Type type, const char *data, size_t count) {
  Scalar total = {};
  switch (type) {
    INTEGER_TYPES(SUM_INTEGERS)
    FLOAT_TYPES(SUM_REALS)
  }
  return total;
}

#define IOTA_INTEGERS(tag, name, c_type, ...)                                                                          \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    c_type value = (c_type)(first.integer + start * step.integer);                                                     \
    for (size_t i = 0; i < BLOCK_BYTES / sizeof(Element); i++) {                                                       \
      ((Element *)block)[i] = value;                                                                                   \
      value = (c_type)((uint64_t)value + step.integer);                                                                \
    }                                                                                                                  \
    break;                                                                                                             \
  }

#define IOTA_REALS(tag, name, c_type, from_double, ...)                                                                \
  case TYPE_##tag: {                                                                                                   \
    typedef UNALIGNED(c_type) Element;                                                                                 \
    for (int i = 0; i < (int)(BLOCK_BYTES / sizeof(Element)); i++)                                                     \
      ((Element *)block)[i] = from_double(first.real + ((double)start + i) * step.real);                               \
    break;                                                                                                             \
  }

static void generate_sequence(Type type, char *block, size_t index, Scalar first, Scalar step) {
  size_t start = index * (BLOCK_BYTES / get_type_size(type));
  switch (type) {
    INTEGER_TYPES(IOTA_INTEGERS)
    FLOAT_TYPES(IOTA_REALS)
  }
}

static uint64_t mix_bits(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9U;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EBU;
  return value ^ (value >> 31);
}

/* Turns random bits into numbers from 0 up to 1, in place. */
static void convert_bits_to_fractions(Type type, char *block) {
  typedef UNALIGNED(uint16_t) Short;
  typedef UNALIGNED(uint32_t) Word;
  typedef UNALIGNED(uint64_t) Long;
  typedef UNALIGNED(float) Float;
  typedef UNALIGNED(double) Double;
  if (type == TYPE_HALF) {
    for (size_t i = 0; i < BLOCK_BYTES / 2; i++) {
      /* Multiples of 2^-11 are exact in half precision, so moving the float's fields is enough. */
      union {
        float value;
        uint32_t bits;
      } fraction = {(float)(((Short *)block)[i] >> 5) * 0x1p-11F};
      ((Short *)block)[i] = (uint16_t)(fraction.bits ? (fraction.bits >> 13) - (112U << 10) : 0);
    }
  } else if (type == TYPE_BFLOAT16) {
    for (size_t i = 0; i < BLOCK_BYTES / 2; i++)
      ((Short *)block)[i] = bfloat16_from_double((((Short *)block)[i] >> 8) * 0x1p-8);
  } else if (type == TYPE_FLOAT) {
    for (size_t i = 0; i < BLOCK_BYTES / 4; i++)
      ((Float *)block)[i] = (float)(int32_t)(((Word *)block)[i] >> 8) * 0x1p-24F;
  } else {
    for (size_t i = 0; i < BLOCK_BYTES / 8; i++)
      ((Double *)block)[i] = (Scalar){.integer = ((Long *)block)[i] >> 12 | 1023ULL << 52}.real - 1;
  }
}

/* Each word is a hash of its position, so threads agree on the sequence without synchronization. */
static void generate_random(Type type, char *block, size_t index, uint64_t seed, uint8_t set_bits) {
  typedef UNALIGNED(uint32_t) Word;
  uint64_t key = mix_bits(mix_bits(seed) + (index + 1) * 0x9E3779B97F4A7C15U);
  uint32_t counter = (uint32_t)key, salt = (uint32_t)(key >> 32), mask = set_bits * 0x01010101U;
  for (size_t i = 0; i < BLOCK_BYTES / sizeof(Word); i++, counter += 0x9E3779B9U) {
    uint32_t word = (counter ^ (counter >> 16)) * 0x7FEB352DU;
    word = (word ^ (word >> 15) ^ salt) * 0x846CA68BU;
    ((Word *)block)[i] = (word ^ (word >> 16)) | mask;
  }
  if (type_is_float(type)) convert_bits_to_fractions(type, block);
}

const Loops LOOPS_FOR_LEVEL(LEVEL) = {stream_bytes,    fence_stores,         fill_with_word,
                                      find_mismatch,   sum_elements,         generate_sequence,
                                      generate_random, find_extremum,        find_outside_tolerance,
                                      round_elements,  convert_elements,     swap_bytes,
                                      gather_fields,   scatter_fields,       count_within_tolerance,
                                      measure_errors,  count_special_values, add_to_histogram,
                                      sum_fields,      find_field_extremum};

#ifdef IS_BASELINE
const Loops *get_loops(void) {
#ifdef __x86_64__
  extern const Loops loops_avx2, loops_avx512;
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return &loops_avx512;
  if (__builtin_cpu_supports("avx2")) return &loops_avx2;
#endif
  return &loops_baseline;
}
#endif
