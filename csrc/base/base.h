/* Macros and arithmetic helpers that all of clbuf uses. */
#ifndef CLBUF_BASE_BASE_H
#define CLBUF_BASE_BASE_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr size_t KIB = 1 << 10;
constexpr size_t MIB = 1 << 20;
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define EXPORTED __attribute__((visibility("default")))

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }

static inline size_t get_page_size(void) { return (size_t)getpagesize(); }
static inline uintptr_t align_down_to_page(uintptr_t address) { return address - address % get_page_size(); }

/* Whether `size` bytes from `offset` lie within `limit`. The sum is never formed, so it cannot overflow. */
static inline bool is_within_bounds(size_t offset, size_t size, size_t limit) {
  return offset <= limit && size <= limit - offset;
}

/* Returns a * b + c, or SIZE_MAX if that overflows, so that a later check of bounds fails. */
static inline size_t multiply_add(size_t a, size_t b, size_t c) {
  size_t result;
  return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ? SIZE_MAX : result;
}

/* Zeroes a block. For a constant size, a compiler would emit a string instruction that is slower than memset, or merge
 * this and a malloc into calloc. The empty asm statement prevents both. */
static inline void *zero_memory(void *block, size_t size) {
  __asm__("" : "+r"(block), "+r"(size));
  return memset(block, 0, size);
}

/* Returns nullptr if allocation fails. Faster than calloc, which bypasses glibc's per-thread cache. */
[[nodiscard]] static inline void *allocate_zeroed(size_t size) {
  void *block = malloc(size);
  return block ? zero_memory(block, size) : nullptr;
}

#endif
