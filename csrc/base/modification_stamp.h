/* Lets one process check that a file has not been rebuilt since another process used it. */
#ifndef CLBUF_BASE_MODIFICATION_STAMP_H
#define CLBUF_BASE_MODIFICATION_STAMP_H

#include <stdint.h>
#include <sys/stat.h>

static inline uint32_t get_modification_stamp(const struct stat *status) {
  return (uint32_t)status->st_mtim.tv_sec * 1000000007U + (uint32_t)status->st_mtim.tv_nsec + (uint32_t)status->st_size;
}

#endif
