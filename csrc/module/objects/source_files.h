/* The files from which a program was built, for rebuilding it and for detecting that it is out of date. */
#ifndef CLBUF_OBJECTS_SOURCE_FILES_H
#define CLBUF_OBJECTS_SOURCE_FILES_H

#include <stdint.h>

#include "base/vector.h"

typedef struct {
  char *path; /* This is absolute, since the working directory may change. */
  uint64_t hash;
} SourceFile;

/* Everything is zero for a program that was not built from a regular file. */
typedef struct {
  char *name, *options;     /* The arguments of ctx:program_file. */
  VECTOR(SourceFile) files; /* The source, and then its headers. */
} SourceFiles;

/* Returns a hash of the file's contents, or 0 unless it is a readable regular file. */
uint64_t hash_source_file(const char *path);

/* The source of one build. `hash` is from before `path` was read, so that a write during the build is a change. */
typedef struct {
  const char *path, *name;
  uint64_t hash;
} SourceOrigin;

/* Records `origin`, and the headers that the #line directives of `snapshot` name. `snapshot` is nullptr if a header
 * changed during the build. */
void source_files_init(SourceFiles *sources, const SourceOrigin *origin, const char *options, const char *snapshot);
void source_files_free(SourceFiles *sources);

/* Returns the path of the first file whose contents differ from those at the build, or nullptr. */
const char *find_changed_source_file(const SourceFiles *sources);

#endif
