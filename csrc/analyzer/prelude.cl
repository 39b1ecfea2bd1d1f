/* The run-time support of instrumented kernels. It follows kernel_abi.h and precedes the rewritten source.
 *
 * A check is one comparison with a limit that the compiler hoists, once inlining has made its other arguments constant.
 * A call handles everything else: faults, shadows and flags. That keeps the code small, and vectorizable by Intel. */

#define CLBUF_INLINE inline __attribute__((always_inline))

/* The type of an expression's value, without address space or qualifiers. NVIDIA can reject variadic macros. */
#define CLBUF_VALUE_TYPE(expression) __typeof__(((void)0, (expression)))

/* The address of a global or local pointer can differ from that of the equivalent generic pointer. */
#if CLBUF_HAS_GENERIC_SITE && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space))
#define CLBUF_ADDRESS(pointer) ((ulong)(size_t)(const volatile void *)(pointer))
#define CLBUF_HAS_GENERIC_SPACE true
#else
#define CLBUF_ADDRESS(pointer) ((ulong)(size_t)(pointer))
#define CLBUF_HAS_GENERIC_SPACE false
#endif
#define CLBUF_CONSTANT_ADDRESS(pointer) ((ulong)(size_t)(pointer))

/* After a uniform loop, PoCL 7's get_global_id can be one group too high. PoCL has only uniform groups. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define CLBUF_GLOBAL_ID(i) (get_global_offset(i) + get_group_id(i) * get_local_size(i) + get_local_id(i))
#else
#define CLBUF_GLOBAL_ID(i) get_global_id(i)
#endif

/* barriers.h explains this. An empty asm statement would crash the compiler of PoCL 6. */
#ifdef POCL_DEVICE_ADDRESS_BITS
__attribute__((noinline, optnone)) void clbuf_join_paths(void) {}
#define CLBUF_JOIN clbuf_join_paths()
#else
#define CLBUF_JOIN
#endif
#ifdef __SPIR__ /* Intel defines the macros of its extensions only from OpenCL C 1.2 on. */
#define CLBUF_FENCE mem_fence(CLK_LOCAL_MEM_FENCE)
#else
#define CLBUF_FENCE
#endif

/* The flags of an access. The first two are those of AccessBits. */
enum {
  CLBUF_READ = 1,
  CLBUF_WRITE = 2,
  CLBUF_NEEDS_ALL_WORDS = 4, /* It is an uninitialized read if any word is unwritten. */
  CLBUF_NEEDS_ANY_WORD = 8,  /* It is one if all words are. */
  CLBUF_HAS_PADDING = 16,    /* It writes a 3-vector, whose fourth component counts as written too. */
  CLBUF_IS_MISALIGNED = 32,
  CLBUF_FOLLOWS_FAULT = 64, /* It may be a mere consequence of a suppressed access, so it is not reported. */
};

enum { CLBUF_UNKNOWN_OBJECT = CLBUF_NO_OBJECT - 1, CLBUF_UNCHECKED_OBJECT = CLBUF_NO_OBJECT - 2 };

typedef struct {
  ulong pointer, pointer_offset, readable_size, writable_size, shadow_offset;
  __global uchar *shadow;
  uint index;
  uint space; /* An AddressSpace. */
} ClbufObject;

typedef struct {
  __global ClbufLog *log;
  ulong accesses[2];  /* Bit i stands for byte i of ClbufLog.accesses. */
  uint fault_count;   /* This is 0 until an access is suppressed, and then counts the iterations of loops. */
  ClbufObject result; /* The object of the pointer that a function has returned. */
#if CLBUF_TABLE_SIZE
  bool has_foreign_pointers;
  ClbufObject table[CLBUF_TABLE_SIZE];
#endif
} ClbufState;

CLBUF_INLINE ClbufObject clbuf_make_object(uint index, uint space, ulong pointer, ulong size) {
  ClbufObject object = {pointer, 0, size, size, 0, 0, index, space};
  return object;
}

#define CLBUF_NULL clbuf_make_object(CLBUF_NO_OBJECT, 0, 0, 0)
#define CLBUF_UNKNOWN clbuf_make_object(CLBUF_UNKNOWN_OBJECT, 0, 0, 0)
#define CLBUF_UNCHECKED clbuf_make_object(CLBUF_UNCHECKED_OBJECT, 0, 0, 0)

CLBUF_INLINE ClbufObject clbuf_make_parameter(uint index, uint space, ulong pointer, ulong4 bounds,
                                              __global uchar *shadow) {
  ClbufObject object = {pointer, bounds.x, bounds.y, bounds.z, bounds.w, space == 'l' ? 0 : shadow, index, space};
  return object;
}

CLBUF_INLINE bool clbuf_is_forbidden(ulong readable_size, ulong writable_size, uint flags) {
  return ((flags & CLBUF_READ) && !readable_size) || ((flags & CLBUF_WRITE) && !writable_size);
}

#if CLBUF_TABLE_SIZE
/* Returns the object that contains the bytes. If there is none, it returns the nearest one, or an unchecked one where
 * the address may be valid. */
CLBUF_INLINE ClbufObject clbuf_find_object(__private ClbufState *state, uint space, ulong address, ulong size,
                                           uint flags) {
  ClbufObject nearest = CLBUF_NULL;
  /* A distance of 0 to 2 means that the address is inside. */
  ulong min_distance = space == 'g' && address < 4096 ? 0 : ~0ul;
#pragma unroll
  for (int i = 0; i < CLBUF_TABLE_SIZE; i++) {
    ClbufObject object = state->table[i];
    ulong offset = address - object.pointer + object.pointer_offset;
    ulong object_size = object.readable_size | object.writable_size;
    ulong distance = offset >= object_size ? 3 + ((long)offset < 0 ? -offset : offset - object_size)
                     : size > object_size - offset
                         ? 2
                         : clbuf_is_forbidden(object.readable_size, object.writable_size, flags);
    bool is_candidate = space == 'a' ? CLBUF_HAS_GENERIC_SPACE && object.space != 'c' : object.space == space;
    if (object_size && is_candidate && distance < min_distance) {
      nearest = object;
      min_distance = distance;
    }
  }
  return min_distance > 2 && (state->has_foreign_pointers || space == 'a') ? CLBUF_UNCHECKED : nearest;
}
#endif

/* Marks the words that an access writes, and returns whether it is an uninitialized read. */
CLBUF_INLINE bool clbuf_update_shadow(__global uchar *shadow, ulong start, ulong size, uint flags) {
  uchar all_words = 1, any_word = 0;
  ulong index = start / CLBUF_SHADOW_GRANULE;
#pragma unroll 1
  do {
    if (flags & CLBUF_READ) all_words &= shadow[index], any_word |= shadow[index];
    if (flags & CLBUF_WRITE) shadow[index] = 1;
  } while (++index * CLBUF_SHADOW_GRANULE < start + size);
  return flags & CLBUF_NEEDS_ALL_WORDS ? !all_words : flags & CLBUF_NEEDS_ANY_WORD ? !any_word : false;
}

/* Each kind of fault has its own records, except that those of suppressed accesses are shared. */
CLBUF_INLINE uint clbuf_select_record(uint kind, uint site) {
  if (kind == CLBUF_FAULT_UNINITIALIZED)
    return CLBUF_CERTAIN_FAULT_COUNT + site % (CLBUF_FAULT_COUNT - CLBUF_CERTAIN_FAULT_COUNT);
  return kind == CLBUF_FAULT_AGAINST_FLAGS ? CLBUF_CERTAIN_FAULT_COUNT - 1 : site % (CLBUF_CERTAIN_FAULT_COUNT - 1);
}

/* Fills in a record for the fault and returns it, or returns null if an earlier fault has taken that record. */
CLBUF_INLINE __global ClbufFault *clbuf_record_fault(__global ClbufLog *log, uint kind, uint site, uint object,
                                                     ulong offset, ulong object_size, ulong x, ulong y, ulong z) {
  __global ClbufFault *fault = log->faults + clbuf_select_record(kind, site);
  if (fault->kind || atomic_cmpxchg(&fault->kind, 0, kind)) return 0;
  fault->site = site;
  fault->object = object;
  fault->offset = offset;
  fault->object_size = object_size;
  fault->global_id[0] = x;
  fault->global_id[1] = y;
  fault->global_id[2] = z;
  return fault;
}

/* PoCL inlines every function that calls get_global_id, so the caller passes `x`, `y` and `z`. */
__attribute__((noinline)) bool clbuf_check_in_full(uint flags, ulong offset, ulong size, ulong readable_size,
                                                   ulong writable_size, __global uchar *shadow, ulong shadow_offset,
                                                   __global ClbufLog *log, uint site, uint object, ulong x, ulong y,
                                                   ulong z) {
  ulong object_size = readable_size | writable_size;
  bool is_in_range = offset < object_size && size <= object_size - offset;
  bool is_valid = is_in_range && !(flags & CLBUF_IS_MISALIGNED);
  uint kind = is_in_range ? CLBUF_FAULT_MISALIGNED : CLBUF_FAULT_OUT_OF_RANGE;
  if (is_valid) {
    if ((flags & CLBUF_HAS_PADDING) && offset + size / 3 * 4 <= object_size) size = size / 3 * 4;
    bool is_uninitialized = shadow && size && clbuf_update_shadow(shadow, shadow_offset + offset, size, flags);
    if (clbuf_is_forbidden(readable_size, writable_size, flags)) kind = CLBUF_FAULT_AGAINST_FLAGS;
    else if (is_uninitialized) kind = CLBUF_FAULT_UNINITIALIZED;
    else return true;
  }
  if (!(flags & CLBUF_FOLLOWS_FAULT)) clbuf_record_fault(log, kind, site, object, offset, object_size, x, y, z);
  return is_valid;
}

/* Returns the number of offsets at which `size` bytes fit in the object, or 0 if `obstacle` is from 1 to 2^63. A
 * compiler would turn a comparison into a second branch, and Oclgrind cannot run a saturating subtraction. */
CLBUF_INLINE ulong clbuf_get_limit(ClbufObject object, ulong size, uint flags, ulong obstacle) {
  ulong allowed_size =
      (flags & CLBUF_READ ? object.readable_size : ~0ul) & (flags & CLBUF_WRITE ? object.writable_size : ~0ul);
  ulong limit = (allowed_size - (size - 1)) | -obstacle;
  return limit & ~(ulong)((long)limit >> 63);
}

/* Returns whether the access is to be performed. One that only violates the flags is, as it is without checks. */
CLBUF_INLINE bool clbuf_check(__private ClbufState *state, uint site, ClbufObject object, ulong address, ulong size,
                              ulong alignment, uint flags) {
  if (object.index == CLBUF_UNCHECKED_OBJECT) return true;
  /* The compiler reduces this difference to the subscript, and then knows its low bits. */
  ulong distance = address - object.pointer, offset = distance + object.pointer_offset;
  /* Any other use of a private address would keep its array out of registers. */
  ulong misalignment = object.space == 'p' ? 0 : (object.pointer + distance) & (alignment - 1);
  ulong bits = (ulong)(flags & (CLBUF_READ | CLBUF_WRITE)) << object.index % 32 * 2;
  state->accesses[0] |= object.index / 32 == 0 ? bits : 0;
  state->accesses[1] |= object.index / 32 == 1 ? bits : 0;
  if (__builtin_expect(offset < clbuf_get_limit(object, size, flags, misalignment | (ulong)(size_t)object.shadow >> 1),
                       1))
    return true;
  /* The first write of an output buffer is common enough to avoid the call. */
  if (flags == CLBUF_WRITE && size == alignment && size <= 16 && object.shadow &&
      offset < clbuf_get_limit(object, size, flags, misalignment)) {
    __global uchar *word = object.shadow + (object.shadow_offset + offset) / CLBUF_SHADOW_GRANULE;
#pragma unroll
    for (uint i = 0; i * CLBUF_SHADOW_GRANULE < size; i++) word[i] = 1;
    return true;
  }

  flags |= (misalignment ? CLBUF_IS_MISALIGNED : 0) | (state->fault_count ? CLBUF_FOLLOWS_FAULT : 0);
  bool is_valid = clbuf_check_in_full(flags, offset, size, object.readable_size, object.writable_size, object.shadow,
                                      object.shadow_offset, state->log, site, object.index, CLBUF_GLOBAL_ID(0),
                                      CLBUF_GLOBAL_ID(1), CLBUF_GLOBAL_ID(2));
  state->fault_count |= !is_valid;
  return is_valid;
}

/* Checks one side of an asynchronous copy. Every work-item checks its ends, so that all agree on the result. They share
 * the elements between those, which matter only to the shadow. */
CLBUF_INLINE bool clbuf_check_copy(__private ClbufState *state, uint site, ClbufObject object, ulong address,
                                   ulong size, uint flags, ulong count, ulong stride, ulong item, ulong item_count) {
  if (!count) return true;
  ulong max_index = 1ul << 48, last = count - 1;
  last = mul_hi(last, stride) || last * stride > max_index ? max_index : last * stride;
  if (!clbuf_check(state, site, object, address, size, size, flags) ||
      !clbuf_check(state, site, object, address + last * size, size, size, flags))
    return false;
  for (ulong i = item; object.shadow && i < count; i += item_count)
    clbuf_check(state, site, object, address + i * stride * size, size, size, flags);
  return true;
}

__attribute__((noinline)) void clbuf_record_pixel_fault(__global ClbufLog *log, uint fault_count, uint site,
                                                        uint pixel_x, uint pixel_y, uint pixel_z, uint width,
                                                        uint height, uint depth, ulong x, ulong y, ulong z) {
  if (fault_count) return;
  __global ClbufFault *fault = clbuf_record_fault(log, CLBUF_FAULT_OUTSIDE_IMAGE, site, depth,
                                                  (ulong)pixel_y << 32 | pixel_x, (ulong)height << 32 | width, x, y, z);
  if (fault) fault->image_z = pixel_z;
}

/* Returns whether the pixel is in the image. The size and the coordinate are 0 for a dimension that it lacks. */
CLBUF_INLINE bool clbuf_check_pixel(__private ClbufState *state, uint site, int4 pixel, uint width, uint height,
                                    uint depth) {
  uint x = pixel.x, y = pixel.y, z = pixel.z;
  if (__builtin_expect((x < width) & (y < height + !height) & (z < depth + !depth), 1)) return true;
  clbuf_record_pixel_fault(state->log, state->fault_count, site, x, y, z, width, height, depth, CLBUF_GLOBAL_ID(0),
                           CLBUF_GLOBAL_ID(1), CLBUF_GLOBAL_ID(2));
  state->fault_count |= 1;
  return false;
}

/* A suppressed load yields 0, which may keep a loop from ending. */
CLBUF_INLINE bool clbuf_should_leave_loop(__private ClbufState *state) {
  return state->fault_count && ++state->fault_count > 4096;
}

__attribute__((noinline)) void clbuf_add_accesses(__global ClbufLog *log, int word, ulong bits) {
  log->reported_accesses[word] |= bits;
  for (int i = 64 * word; bits; i++, bits >>= 1)
    if (bits & 1) ((__global uchar *)log->accesses)[i] = 1;
}

/* Few work-items have anything to add, once the first ones have ended. The bits include suppressed accesses. */
CLBUF_INLINE void clbuf_report_accesses(__private ClbufState *state, int word) {
  ulong new_bits = state->accesses[word] & ~state->log->reported_accesses[word];
  if (__builtin_expect(new_bits != 0, 0) && !state->fault_count) clbuf_add_accesses(state->log, word, new_bits);
}
