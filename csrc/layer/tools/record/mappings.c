#include "layer/tools/record/mappings.h"

#include "layer/tools/record/host.h"
#include "layer/tools/record/journal.h"

/* An unmap names only a pointer. Where several maps have returned the same one, it does not say which has ended, so the
 * bytes of them all stay until the last has. */
typedef struct {
  const Memory *target;
  Extent addresses;
} MappedBytes;

static VECTOR(const MappingRecord *) mappings;
static VECTOR(MappedBytes) mapped;

const MappingRecord *get_open_mapping(size_t index) { return index < mappings.count ? mappings.items[index] : nullptr; }

void mappings_open(const MappingRecord *mapping) {
  MappedBytes bytes = {mapping->state.target, get_addresses(mapping)};
  if (!VECTOR_PUSH(mappings, mapping)) return journal_abort_out_of_memory();
  for (const MappedBytes *other = mapped.items; other < mapped.items + mapped.count; other++)
    if (other->target == bytes.target && extents_equal(&other->addresses, &bytes.addresses)) return;
  if (!VECTOR_PUSH(mapped, bytes)) journal_abort_out_of_memory();
}

/* Read maps may overlap, and bytes stay for as long as any has them. Those before `first` have none of these. */
static void release_mapped_bytes(Range range, const Memory *target, size_t first) {
  for (size_t i = first; i < mapped.count && range.start < range.end; i++) {
    const Extent *other = &mapped.items[i].addresses;
    for (size_t row = 0; extent_overlaps_range(other, range) && row < extent_count_rows(other); row++) {
      Range shared = intersect_ranges(range, extent_get_row(other, row));
      if (shared.start >= shared.end) continue;
      release_mapped_bytes((Range){range.start, shared.start}, target, i + 1);
      range.start = shared.end;
    }
  }
  if (range.start >= range.end) return;
  if (is_on_host(target)) host_hide(range, nullptr);
  else host_invalidate(range, true);
}

static void release_mapped_pointer(const Memory *target, const char *pointer) {
  for (size_t i = mapped.count; i-- > 0;) {
    Extent bytes = mapped.items[i].addresses;
    if (mapped.items[i].target != target || bytes.bounds.start != (uintptr_t)pointer) continue;
    mapped.items[i] = mapped.items[--mapped.count];
    for (size_t row = 0; row < extent_count_rows(&bytes); row++)
      release_mapped_bytes(extent_get_row(&bytes, row), target, 0);
  }
}

void mappings_close(const MappingRecord *mapping) {
  size_t kept = 0;
  bool is_last = true;
  for (size_t i = 0; i < mappings.count; i++) {
    const MappingRecord *other = mappings.items[i];
    if (other != mapping) mappings.items[kept++] = other;
    if (other->state.target != mapping->state.target || other->driver_pointer != mapping->driver_pointer) continue;
    is_last &= other == mapping;
    host_hide(get_addresses(other).bounds, other);
  }
  mappings.count = kept;
  if (is_last) release_mapped_pointer(mapping->state.target, mapping->driver_pointer);
}

void mappings_close_all(const Memory *target) {
  for (size_t i = mappings.count; i-- > 0;)
    if (mappings.items[i]->state.target == target) mappings_close(mappings.items[i]);
}
