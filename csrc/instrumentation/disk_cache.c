#include "instrumentation/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/vector.h"

/* An entry is this header, the key and the value. The hashes only name files and detect corruption. */
typedef struct {
  uint64_t key_size, value_size, value_hash;
} EntryHeader;

constexpr size_t MAX_ENTRY_SIZE = MAX_CACHE_SIZE / 4;

static uint64_t hash_bytes(Bytes bytes) {
  uint64_t hash = mix_hash(0, bytes.size);
  for (size_t offset = 0; offset < bytes.size; offset += sizeof hash) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes.data + offset, min_size(sizeof word, bytes.size - offset));
    hash = mix_hash(hash, word);
  }
  return hash;
}

/* The XDG specification has a relative path ignored. */
[[nodiscard]] static bool format_entry_path(char path[PATH_MAX], const char *kind, Bytes key) {
  const char *cache_home = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  bool has_cache_home = cache_home && *cache_home == '/';
  if (!has_cache_home && (!home || *home != '/')) return false;
  return snprintf(path, PATH_MAX, "%s%s/clbuf/kernels/%s-%016" PRIx64, has_cache_home ? cache_home : home,
                  has_cache_home ? "" : "/.cache", kind, hash_bytes(key)) < PATH_MAX;
}

/* An entry may be machine code, so one that another user owns is not trusted. */
[[nodiscard]] static char *read_entry(int descriptor, Bytes key, size_t *value_size) {
  struct stat status;
  EntryHeader header;
  if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
      read(descriptor, &header, sizeof header) != sizeof header || header.key_size != key.size ||
      header.value_size > MAX_ENTRY_SIZE)
    return nullptr;
  *value_size = (size_t)header.value_size;
  size_t size = key.size + *value_size;
  char *bytes = malloc(size + 1);
  if (!bytes || read(descriptor, bytes, size) != (ssize_t)size || memcmp(bytes, key.data, key.size) != 0 ||
      hash_bytes((Bytes){bytes + key.size, *value_size}) != header.value_hash) {
    free(bytes);
    return nullptr;
  }
  memmove(bytes, bytes + key.size, *value_size);
  bytes[*value_size] = '\0';
  return bytes;
}

char *disk_cache_load(const char *kind, Bytes key, size_t *size) {
  char path[PATH_MAX];
  int descriptor = format_entry_path(path, kind, key) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) return nullptr;
  char *value = read_entry(descriptor, key, size ? size : &(size_t){});
  if (value) futimens(descriptor, nullptr);
  close(descriptor);
  return value;
}

typedef struct {
  struct timespec last_use;
  uint64_t size;
  char name[NAME_MAX + 1];
} EntryFile;

static int compare_last_uses(const void *a, const void *b) {
  struct timespec x = ((const EntryFile *)a)->last_use, y = ((const EntryFile *)b)->last_use;
  return x.tv_sec != y.tv_sec ? (x.tv_sec > y.tv_sec) - (x.tv_sec < y.tv_sec) : (int)(x.tv_nsec - y.tv_nsec);
}

/* This also removes the temporary files of processes that were killed, once they are the oldest. */
static void evict_entries(const char *directory_path) {
  constexpr uint64_t MIN_FILE_SIZE = 16 * KIB; /* This bounds the number of files, and so the cost of this scan. */
  DIR *directory = opendir(directory_path);
  if (!directory) return;
  int descriptor = dirfd(directory);
  VECTOR(EntryFile) files = {};
  uint64_t total_size = 0;
  for (const struct dirent *entry; descriptor >= 0 && VECTOR_RESERVE(files) && (entry = readdir(directory));) {
    struct stat status;
    if (fstatat(descriptor, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode)) continue;
    EntryFile *file = &files.items[files.count++];
    file->last_use = status.st_mtim;
    file->size = (uint64_t)status.st_size > MIN_FILE_SIZE ? (uint64_t)status.st_size : MIN_FILE_SIZE;
    snprintf(file->name, sizeof file->name, "%s", entry->d_name);
    total_size += file->size;
  }
  if (total_size > MAX_CACHE_SIZE) qsort(files.items, files.count, sizeof *files.items, compare_last_uses);
  for (size_t i = 0; i < files.count && total_size > MAX_CACHE_SIZE; i++) {
    unlinkat(descriptor, files.items[i].name, 0);
    total_size -= files.items[i].size;
  }
  free(files.items);
  closedir(directory);
}

static void create_parent_directories(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, S_IRWXU);
  }
}

[[nodiscard]] static bool write_bytes(int descriptor, Bytes bytes) {
  return write(descriptor, bytes.data, bytes.size) == (ssize_t)bytes.size;
}

/* A write past the process's limit would raise SIGXFSZ. */
static bool is_storable(Bytes key, Bytes value) {
  struct rlimit limit;
  return is_within_bounds(key.size, value.size, MAX_ENTRY_SIZE) && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
         sizeof(EntryHeader) + key.size + value.size <= limit.rlim_cur;
}

void disk_cache_store(const char *kind, Bytes key, Bytes value) {
  char path[PATH_MAX], temporary_path[PATH_MAX + sizeof ".XXXXXX"];
  if (!is_storable(key, value) || !format_entry_path(path, kind, key)) return;
  create_parent_directories(path);
  snprintf(temporary_path, sizeof temporary_path, "%s.XXXXXX", path);
  int descriptor = mkostemp(temporary_path, O_CLOEXEC);
  if (descriptor < 0) return;
  EntryHeader header = {key.size, value.size, hash_bytes(value)};
  bool is_written = write_bytes(descriptor, (Bytes){&header, sizeof header}) && write_bytes(descriptor, key) &&
                    write_bytes(descriptor, value);
  if (close(descriptor) < 0 || !is_written || rename(temporary_path, path) < 0) unlink(temporary_path);
  *strrchr(path, '/') = '\0';
  evict_entries(path);
}
