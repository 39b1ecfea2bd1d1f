/* Files that every process of a run shares with the command that started it, and that outlast a crash. */
#ifndef CLBUF_LAYER_SUPPORT_SHARED_FILE_H
#define CLBUF_LAYER_SUPPORT_SHARED_FILE_H

#include "base/base.h"

/* Opens or makes a file in $CLBUF_DIRECTORY, for reading and writing. Returns -1 on failure, or without a directory. */
int shared_file_open(const char *name, int more_flags);

/* Maps a part of such a file permanently. New bytes are zero. On failure, returns nullptr and sets errno. */
void *shared_file_map(const char *name, uint64_t offset, size_t size);

#endif
