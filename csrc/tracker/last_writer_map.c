#include "tracker/last_writer_map.h"

typedef struct {
  IntervalNode node;
  AccessOrigin origin;
} Entry;

static Entry *find_next_entry(const LastWriterMap *map, Range range, const Entry *after) {
  return (Entry *)interval_tree_find_next(&map->intervals, range, after ? &after->node : nullptr);
}

[[nodiscard]] static bool insert_entry(LastWriterMap *map, Range range, const AccessOrigin *origin) {
  if (range.start >= range.end) return true;
  Entry *entry = malloc(sizeof *entry);
  if (!entry) return false;
  entry->origin = *origin;
  origin_ref(origin);
  interval_tree_insert(&map->intervals, &entry->node, range);
  return true;
}

static void remove_entry(LastWriterMap *map, Entry *entry) {
  interval_tree_remove(&map->intervals, &entry->node);
  origin_unref(&entry->origin);
  free(entry);
}

/* Removes `range` from every entry, or only from those of `parameter` if that is not nullptr. */
[[nodiscard]] static bool clear_range(LastWriterMap *map, Range range, const KernelPointer *parameter) {
  bool succeeded = true;
  for (Entry *entry = find_next_entry(map, range, nullptr), *next; entry; entry = next) {
    next = find_next_entry(map, range, entry);
    if (parameter && entry->origin.may_write != parameter) continue;
    succeeded &= insert_entry(map, (Range){entry->node.range.start, range.start}, &entry->origin);
    succeeded &= insert_entry(map, (Range){range.end, entry->node.range.end}, &entry->origin);
    remove_entry(map, entry);
  }
  return succeeded;
}

static bool origins_equal(const AccessOrigin *a, const AccessOrigin *b) {
  return a->operation_name == b->operation_name && locations_equal(a->location, b->location) &&
         a->may_write == b->may_write;
}

[[nodiscard]] static bool add_row(LastWriterMap *map, Range range, const AccessOrigin *origin) {
  /* The search includes adjacent entries, so that sequential writes coalesce into one. */
  Range search_range = {range.start - (range.start > 0), range.end + 1}, merged = range;
  for (const Entry *entry = nullptr; (entry = find_next_entry(map, search_range, entry));) {
    if (!origins_equal(&entry->origin, origin)) continue;
    if (range_contains(entry->node.range, range)) return true;
    merged = (Range){min_size(merged.start, entry->node.range.start), max_size(merged.end, entry->node.range.end)};
  }
  bool succeeded = clear_range(map, merged, origin->may_write);
  return insert_entry(map, merged, origin) && succeeded;
}

bool last_writer_map_add(LastWriterMap *map, const Extent *bytes, const AccessOrigin *origin) {
  bool succeeded = true;
  for (size_t row = 0, rows = extent_count_rows(bytes); row < rows; row++)
    succeeded &= add_row(map, extent_get_row(bytes, row), origin);
  return succeeded;
}

bool last_writer_map_remove(LastWriterMap *map, const Extent *bytes) {
  bool succeeded = true;
  for (size_t row = 0, rows = extent_count_rows(bytes); map->intervals.root && row < rows; row++)
    succeeded &= clear_range(map, extent_get_row(bytes, row), nullptr);
  return succeeded;
}

const AccessOrigin *last_writer_map_find(const LastWriterMap *map, const Extent *bytes) {
  const AccessOrigin *found = nullptr;
  for (const Entry *entry = nullptr; (entry = find_next_entry(map, bytes->bounds, entry));) {
    if (origin_is_read_only(&entry->origin) || !extent_overlaps_range(bytes, entry->node.range)) continue;
    if (!entry->origin.may_write) return &entry->origin;
    if (!found) found = &entry->origin;
  }
  return found;
}

bool last_writer_map_covers(const LastWriterMap *map, Range range) {
  for (const Entry *entry; range.start < range.end; range.start = entry->node.range.end)
    if (!(entry = find_next_entry(map, (Range){range.start, range.start + 1}, nullptr))) return false;
  return true;
}

void last_writer_map_free(LastWriterMap *map) {
  while (map->intervals.root) remove_entry(map, (Entry *)map->intervals.root);
}
