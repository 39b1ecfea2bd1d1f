/* Maps byte ranges to their last writer, so that a message can cite its source location. */
#ifndef CLBUF_TRACKER_LAST_WRITER_MAP_H
#define CLBUF_TRACKER_LAST_WRITER_MAP_H

#include "tracker/access_origin.h"
#include "tracker/interval_tree.h"

/* A zeroed map is empty. A possible write overlays earlier entries, which apply again if it is proved a read. */
typedef struct {
  IntervalTree intervals;
} LastWriterMap;

/* If allocation fails, these two leave some bytes without an entry and return false. */
[[nodiscard]] bool last_writer_map_add(LastWriterMap *map, const Extent *bytes, const AccessOrigin *origin);
[[nodiscard]] bool last_writer_map_remove(LastWriterMap *map, const Extent *bytes);

/* Returns a writer of `bytes`, preferring a certain one, or nullptr. */
const AccessOrigin *last_writer_map_find(const LastWriterMap *map, const Extent *bytes);

/* Whether every byte of `range` has an entry. */
bool last_writer_map_covers(const LastWriterMap *map, Range range);

void last_writer_map_free(LastWriterMap *map);

#endif
