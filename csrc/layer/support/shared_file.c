#include "layer/support/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int shared_file_open(const char *name, int more_flags) {
  const char *directory = getenv("CLBUF_DIRECTORY");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", directory ? directory : "", name);
  return directory ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | more_flags, 0600) : -1;
}

void *shared_file_map(const char *name, uint64_t offset, size_t size) {
  /* Growing a file past `ulimit -f` would send SIGXFSZ to the program. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && offset + size > limit.rlim_cur) {
    errno = EFBIG;
    return nullptr;
  }
  int file = shared_file_open(name, 0);
  if (file < 0) return nullptr;
  /* Allocating the blocks now prevents a SIGBUS at a later store, if the disk is full. */
  do errno = posix_fallocate(file, (off_t)offset, (off_t)size);
  while (errno == EINTR);
  void *memory = errno ? MAP_FAILED : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
  close(file);
  return memory == MAP_FAILED ? nullptr : memory;
}
