/* The hidden parameters and the log of an instrumented kernel. This file is both C and OpenCL C.
 *
 * An instrumented kernel keeps its name and its parameters, and gains these after them:
 *
 *   __global ClbufLog *logs, uint log_index    The launch writes logs[log_index], which must be all zero before it.
 *
 * and then, for each of its `parameter` records in order:
 *
 *   ulong4 bounds                              A ClbufBounds.
 *   __global uchar *shadow                     Null, unless reads of unwritten words are to be reported.
 *
 * A shadow has one byte for each CLBUF_SHADOW_GRANULE bytes of memory. A kernel sets it to 1 when it writes any of
 * those bytes, and never clears it. The shadow of a local parameter is ignored. */
#ifndef CLBUF_ANALYZER_KERNEL_ABI_H
#define CLBUF_ANALYZER_KERNEL_ABI_H

#ifdef CLBUF_DEVICE_CODE
typedef uint clbuf_uint32;
typedef ulong clbuf_uint64;
typedef long clbuf_int64;
#else
#include <stdint.h>
typedef uint32_t clbuf_uint32;
typedef uint64_t clbuf_uint64;
typedef int64_t clbuf_int64;
#endif

enum {
  CLBUF_SHADOW_GRANULE = 4,
  CLBUF_MAX_POINTER_COUNT = 64, /* A kernel with more pointer parameters is unchecked. */
  CLBUF_CERTAIN_FAULT_COUNT = 4,
  CLBUF_FAULT_COUNT = 6,
};

/* An object is the memory that a pointer may access: a buffer, a sub-buffer, an SVM allocation or an array.
 * A null pointer has all zeros. For memory of unknown extent, `pointer_offset` is 2^62 and the sizes are 2^63. */
typedef struct {
  clbuf_uint64 pointer_offset; /* The bytes of the object before the argument. Only an SVM pointer has any. */
  clbuf_uint64 readable_size;  /* The size of the whole object, or 0 if its flags forbid reads. */
  clbuf_uint64 writable_size;  /* Likewise for writes. */
  clbuf_uint64 shadow_offset;  /* Byte i of the object has shadow[(shadow_offset + i) / CLBUF_SHADOW_GRANULE]. */
} ClbufBounds;

typedef enum {
  CLBUF_FAULT_NONE,
  CLBUF_FAULT_OUT_OF_RANGE,
  CLBUF_FAULT_MISALIGNED,
  CLBUF_FAULT_AGAINST_FLAGS,
  CLBUF_FAULT_UNINITIALIZED,
  /* `offset` has x and `object_size` the width in the low half, and y and the height in the high one. `object` is the
   * depth. The number of layers is the size of the last dimension, and a dimension that the image lacks has size 0. */
  CLBUF_FAULT_OUTSIDE_IMAGE,
} ClbufFaultKind;

/* An object index below CLBUF_FIRST_ARRAY counts the kernel's `parameter` records. From there it counts the response's
 * `array` records. CLBUF_NO_OBJECT is that of a null pointer, for which the offset is the address. */
enum { CLBUF_FIRST_ARRAY = CLBUF_MAX_POINTER_COUNT, CLBUF_NO_OBJECT = 0xfff };

typedef struct {
  clbuf_uint32 kind; /* A ClbufFaultKind. */
  clbuf_uint32 site; /* The index of a `site` record. */
  clbuf_uint32 object;
  clbuf_uint32 image_z;
  clbuf_int64 offset; /* In bytes, from the start of the object. */
  clbuf_uint64 object_size;
  clbuf_uint64 global_id[3];
} ClbufFault;

typedef struct {
  /* A work-item reports nothing after an access that is out of range or misaligned, and so not performed. Any record
   * may be unused. Those from CLBUF_CERTAIN_FAULT_COUNT are for uninitialized reads. */
  ClbufFault faults[CLBUF_FAULT_COUNT];
  /* Nonzero if the launch read, or wrote, through the parameter. An access can be missing only if another was not
   * performed, or the kernel is KERNEL_PARTLY_CHECKED. */
  struct {
    unsigned char was_read, was_written;
  } accesses[CLBUF_MAX_POINTER_COUNT];
  /* The device's summary of `accesses`. It can lack bits, since work-items update it without atomics. */
  clbuf_uint64 reported_accesses[2];
  unsigned char reserved[32];
} ClbufLog;

#endif
