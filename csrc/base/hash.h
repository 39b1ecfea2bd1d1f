/* A fast hash, which is not cryptographic. */
#ifndef CLBUF_BASE_HASH_H
#define CLBUF_BASE_HASH_H

#include <stdint.h>

static inline uint64_t mix_hash(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ hash >> 32;
}

#endif
