#include "layer/tools/record/contents.h"

#include "layer/support/table.h"
#include "layer/tools/record/journal.h"

typedef struct {
  Range range;
  Epoch last_write;
} Contents;

static Table by_allocation;

void contents_add(const AllocationState *allocation, Range range, const Epoch *command) {
  Contents *contents = table_get(&by_allocation, allocation);
  if (!contents) {
    contents = malloc(sizeof *contents);
    if (!contents || !table_put(&by_allocation, allocation, contents)) {
      free(contents);
      return journal_abort_out_of_memory();
    }
    *contents = (Contents){.range = range};
  }
  contents->range = (Range){min_size(contents->range.start, range.start), max_size(contents->range.end, range.end)};
  if (!command) return;
  timeline_ref(command->timeline);
  if (contents->last_write.timeline) timeline_unref(contents->last_write.timeline);
  contents->last_write = *command;
}

void contents_end(const AllocationState *allocation) {
  Contents *contents = table_get(&by_allocation, allocation);
  if (contents && contents->last_write.timeline) timeline_unref(contents->last_write.timeline);
  table_remove(&by_allocation, allocation);
  free(contents);
}

Range contents_get_range(const AllocationState *allocation) {
  const Contents *contents = table_get(&by_allocation, allocation);
  return contents ? contents->range : (Range){0, 0};
}

bool contents_may_change(const AllocationState *allocation) {
  const Contents *contents = table_get(&by_allocation, allocation);
  return contents && contents->last_write.timeline && !is_host_synchronized(contents->last_write);
}
