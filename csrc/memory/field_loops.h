/* The loops over one field of an array of structs. Only loops.c includes this. */
#ifndef CLBUF_MEMORY_FIELD_LOOPS_H
#define CLBUF_MEMORY_FIELD_LOOPS_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "memory/loops.h"

/* Each caller passes constants, so that the compiler makes a loop for just that layout. */
[[gnu::always_inline]] static inline void copy_strided(char *restrict to, size_t to_stride, const char *restrict from,
                                                       size_t from_stride, size_t size, size_t count) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* One store for several fields lets this loop run as fast as the cache delivers the structs. */
[[gnu::always_inline]] static inline void gather_words(char *to, const char *from, size_t stride, size_t count) {
  typedef UNALIGNED(uint32_t) Word;
  size_t position = 0;
#define LOAD_WORD(i) (*(const Word *)(from + (position + (i)) * stride))
#ifdef __AVX2__
  /* A broadcast from memory needs only a load unit, and a blend is cheaper than an insertion. */
#define BLEND_PAIR(i) _mm256_blend_epi32(_mm256_set1_epi32(LOAD_WORD(i)), _mm256_set1_epi32(LOAD_WORD((i) + 1)), 0xAA)
#define BLEND_QUAD(i) _mm256_blend_epi32(BLEND_PAIR(i), BLEND_PAIR((i) + 2), 0xCC)
  for (; count - position >= 8; position += 8)
    _mm256_storeu_si256((__m256i *)(to + position * sizeof(Word)),
                        _mm256_blend_epi32(BLEND_QUAD(0), BLEND_QUAD(4), 0xF0));
#else
  typedef uint32_t Words __attribute__((vector_size(4 * sizeof(Word))));
  for (; count - position >= 4; position += 4) {
    Words words = {LOAD_WORD(0), LOAD_WORD(1), LOAD_WORD(2), LOAD_WORD(3)};
    memcpy(to + position * sizeof(Word), &words, sizeof words);
  }
#endif
  copy_strided(to + position * sizeof(Word), sizeof(Word), from + position * stride, stride, sizeof(Word),
               count - position);
}

/* Returns `count` fields in place if `stride` is their `size`, and otherwise gathers them into `buffer`. A reduction
 * calls this for a few vectors at a time, so that its arithmetic overlaps with the next loads. */
[[gnu::always_inline]] static inline const void *read_fields(void *buffer, const char *from, size_t size, size_t stride,
                                                             size_t count) {
  if (stride == size) return from;
  if (size == 4) gather_words(buffer, from, stride, count);
  else copy_strided(buffer, size, from, stride, size, count);
  return buffer;
}

/* Structs of two to four equal fields, such as pixels and points, are read as whole vectors and then shuffled. */
[[gnu::always_inline]] static inline void gather_sized(char *to, const char *from, size_t size, size_t stride,
                                                       size_t count) {
  if (stride == 2 * size) copy_strided(to, size, from, 2 * size, size, count);
  else if (stride == 3 * size) copy_strided(to, size, from, 3 * size, size, count);
  else if (stride == 4 * size) copy_strided(to, size, from, 4 * size, size, count);
  else if (size == 4) gather_words(to, from, stride, count);
  else copy_strided(to, size, from, stride, size, count);
}

static void gather_fields(char *to, const char *from, size_t size, size_t stride, size_t count) {
  if (size == 1) gather_sized(to, from, 1, stride, count);
  else if (size == 2) gather_sized(to, from, 2, stride, count);
  else if (size == 4) gather_sized(to, from, 4, stride, count);
  else if (size == 8) gather_sized(to, from, 8, stride, count);
  else copy_strided(to, size, from, stride, size, count);
}

static void scatter_fields(char *to, const char *from, size_t size, size_t stride, size_t count) {
  if (size == 1) copy_strided(to, stride, from, 1, 1, count);
  else if (size == 2) copy_strided(to, stride, from, 2, 2, count);
  else if (size == 4) copy_strided(to, stride, from, 4, 4, count);
  else if (size == 8) copy_strided(to, stride, from, 8, 8, count);
  else copy_strided(to, stride, from, size, size, count);
}

#endif
