#include "layer/tools/record/append_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "layer/support/shared_file.h"

/* This is a multiple of every page size. */
constexpr size_t CHUNK_SIZE = 256 * KIB;

bool append_file_create(const AppendFile *file) {
  int descriptor = shared_file_open(file->name, O_EXCL);
  if (descriptor >= 0) close(descriptor);
  return descriptor >= 0;
}

bool append_file_write(AppendFile *file, const char *bytes, size_t size) {
  while (size) {
    size_t chunk_offset = file->size % CHUNK_SIZE, length = min_size(size, CHUNK_SIZE - chunk_offset);
    if (!chunk_offset) {
      char *chunk = shared_file_map(file->name, file->size, CHUNK_SIZE);
      if (!chunk) return false;
      if (file->chunk) munmap(file->chunk, CHUNK_SIZE);
      file->chunk = chunk;
    }
    memcpy(file->chunk + chunk_offset, bytes, length);
    file->size += length;
    bytes += length;
    size -= length;
  }
  return true;
}

bool append_file_matches(const AppendFile *file, uint64_t offset, const char *bytes, size_t size) {
  bool is_equal = size <= file->size - offset;
  while (is_equal && size) {
    size_t chunk_offset = offset % CHUNK_SIZE, length = min_size(size, CHUNK_SIZE - chunk_offset);
    bool is_last_chunk = offset / CHUNK_SIZE == (file->size - 1) / CHUNK_SIZE;
    char *chunk = is_last_chunk ? file->chunk : shared_file_map(file->name, offset - chunk_offset, CHUNK_SIZE);
    is_equal = chunk && memcmp(chunk + chunk_offset, bytes, length) == 0;
    if (chunk && !is_last_chunk) munmap(chunk, CHUNK_SIZE);
    offset += length;
    bytes += length;
    size -= length;
  }
  return is_equal;
}
