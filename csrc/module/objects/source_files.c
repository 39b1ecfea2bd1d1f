#include "module/objects/source_files.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "model/source_text.h"
#include "module/objects/object.h"

uint64_t hash_source_file(const char *path) {
  struct stat status;
  /* Reading a pipe would consume it. */
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_SOURCE_SIZE) return 0;
  FILE *file = fopen(path, "rbe");
  if (!file) return 0;
  uint64_t hash = 1;
  for (int byte; (byte = getc_unlocked(file)) != EOF;) hash = mix_hash(hash, (uint64_t)byte);
  fclose(file);
  return hash | 1;
}

/* Symbolic links stay unresolved, since a link may be redirected to another version of the source. */
static char *make_absolute_path(const char *path) {
  char *directory = *path == '/' ? nullptr : getcwd(nullptr, 0), *result;
  require_memory(asprintf(&result, "%s%s%s", directory ? directory : "", directory ? "/" : "", path) >= 0);
  free(directory);
  return result;
}

/* `name` may lead through /proc/self/fd, so it is resolved while that descriptor is open. */
static void add_header(SourceFiles *sources, const char *name, size_t length) {
  char *copy = strndup(name, length);
  require_memory(copy);
  char *path = realpath(copy, nullptr);
  free(copy);
  bool is_new = path;
  for (size_t i = 0; is_new && i < sources->files.count; i++) is_new = strcmp(sources->files.items[i].path, path) != 0;
  if (is_new) require_memory(VECTOR_PUSH(sources->files, (SourceFile){path, hash_source_file(path)}));
  else free(path);
}

void source_files_init(SourceFiles *sources, const SourceOrigin *origin, const char *options, const char *snapshot) {
  static constexpr char HEADER_START[] = "\n#line 1 \"";
  if (!origin->hash) return;
  sources->name = strdup(origin->name);
  sources->options = strdup(options);
  /* No readable file has the hash 0, so the program then counts as changed. */
  SourceFile source = {make_absolute_path(origin->path), snapshot ? origin->hash : 0};
  require_memory(sources->name && sources->options && VECTOR_PUSH(sources->files, source));
  for (const char *name = snapshot; name && (name = strstr(name, HEADER_START));) {
    name += strlen(HEADER_START);
    add_header(sources, name, strcspn(name, "\""));
  }
}

void source_files_free(SourceFiles *sources) {
  for (size_t i = 0; i < sources->files.count; i++) free(sources->files.items[i].path);
  free(sources->files.items);
  free(sources->name);
  free(sources->options);
}

const char *find_changed_source_file(const SourceFiles *sources) {
  for (size_t i = 0; i < sources->files.count; i++) {
    const SourceFile *file = &sources->files.items[i];
    if (hash_source_file(file->path) != file->hash) return i == 0 ? sources->name : file->path;
  }
  return nullptr;
}
