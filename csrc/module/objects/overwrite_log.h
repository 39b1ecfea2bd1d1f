/* Records which vectors, arrays and structs of some memory a script has assigned whole.
 *
 * `v[i]` of such a type is a reference, so `v[1], v[2] = v[2], v[1]` reads one of its values after overwriting it. With
 * this log an exchange gives the right result, and any other use of an overwritten value is detected. */
#ifndef CLBUF_OBJECTS_OVERWRITE_LOG_H
#define CLBUF_OBJECTS_OVERWRITE_LOG_H

#include "base/vector.h"
#include "model/memory.h"

/* For each part of one size, the log's clock at its last assignment. Disjoint parts differ in offset / part_size. */
typedef struct {
  size_t part_size;
  uint64_t *times;
} OverwriteTable;

/* The latest assignment of a reference. */
typedef struct {
  const char *target, *source;
  size_t size, capacity;
  uint64_t time, previous_time;
  char *previous_value;
} LastCopy;

/* A zeroed log is valid. */
typedef struct {
  uint64_t clock; /* The number of references that have been made. A reference's time is its own number. */
  VECTOR(OverwriteTable) tables;
  LastCopy last_copy;
} OverwriteLog;

/* Call this before the `size` bytes at `target` are assigned. `source` is the address of the assigned reference, or
 * nullptr for any other value. Returns false if allocation fails. */
[[nodiscard]] bool record_overwrite(OverwriteLog *log, const Memory *memory, const char *target, size_t size,
                                    const char *source);

/* Whether the `size` bytes at `data` were assigned whole after the reference with this `time` was made. */
bool is_overwritten_since(const OverwriteLog *log, const Memory *memory, const char *data, size_t size, uint64_t time);

/* If copying `source` to `target` completes an exchange that the last copy began, returns the value that `source` had
 * before that copy. Otherwise returns nullptr. */
const char *find_exchanged_value(const OverwriteLog *log, const char *target, const char *source, size_t size,
                                 uint64_t source_time);

void overwrite_log_free(OverwriteLog *log);

#endif
