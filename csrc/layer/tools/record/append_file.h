/* A file in $CLBUF_DIRECTORY that only grows. It is written through a mapping, so it holds no descriptor that the
 * program could close or reuse, and a crash loses nothing. Zero bytes may follow its contents. */
#ifndef CLBUF_LAYER_RECORD_APPEND_FILE_H
#define CLBUF_LAYER_RECORD_APPEND_FILE_H

#include "base/base.h"

typedef struct {
  const char *name;
  uint64_t size;
  char *chunk; /* The mapping of the chunk that contains the last byte, or nullptr. */
} AppendFile;

/* These set errno on failure. The first fails with EEXIST if another process has created the file. */
[[nodiscard]] bool append_file_create(const AppendFile *file);
[[nodiscard]] bool append_file_write(AppendFile *file, const char *bytes, size_t size);

/* Returns whether the `size` bytes at `offset` equal `bytes`. It returns false if they cannot be read. */
bool append_file_matches(const AppendFile *file, uint64_t offset, const char *bytes, size_t size);

#endif
