/* Each work-item processes 16 bytes. The range may be rounded up. */

/* An embedded device may have no 64-bit integers, and then it has no buffer that needs them either. */
#if defined(__EMBEDDED_PROFILE__) && !defined(cles_khr_int64)
#define BYTE_COUNT uint
#else
#define BYTE_COUNT ulong
#endif

kernel void copy(global const uint4 *from, global uint4 *to, BYTE_COUNT bytes) {
  size_t i = get_global_id(0);
  if (i < bytes / 16) to[i] = from[i];
  else if (i == bytes / 16)
    for (size_t j = i * 16; j < bytes; j++) ((global uchar *)to)[j] = ((global const uchar *)from)[j];
}

/* `from` and `to` may be the same buffer. */
kernel void add(global const uint4 *from, global uint4 *to, BYTE_COUNT bytes, uint amount) {
  size_t i = get_global_id(0);
  if (i < bytes / 16) to[i] = from[i] + amount;
}
