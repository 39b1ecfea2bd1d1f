/* Finds and reads the file that an #include directive names, in the search order of the drivers' compilers. */
#ifndef CLBUF_MODEL_HEADER_SEARCH_H
#define CLBUF_MODEL_HEADER_SEARCH_H

#include <limits.h>
#include <sys/stat.h>

#include "driver/device.h"
#include "model/source_text.h"

typedef struct {
  char path[PATH_MAX];
  struct stat status;
  size_t next_index; /* The index in the search path at which an #include_next in this file starts. */
} HeaderLocation;

static inline bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* `name` includes its quotes or angle brackets. `includer` is nullptr in the program's own source. */
[[nodiscard]] bool find_header(const Device *device, const char *options, const HeaderLocation *includer, Token name,
                               bool is_include_next, HeaderLocation *location);

/* Returns a regular file's text without a byte order mark or NUL bytes, or nullptr. The caller frees it. */
[[nodiscard]] char *read_header(const HeaderLocation *location);

#endif
