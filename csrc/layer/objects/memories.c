#include "layer/objects/memories.h"

#include <errno.h>
#include <sys/mman.h>

#include "layer/diagnostics/finding_table.h"
#include "layer/support/table.h"
#include "transfer/registration.h"

static AllocationState process_allocation;
Memory process_memory = {.kind = MEMORY_HOST,
                         .root = &process_memory,
                         .allocation = &process_allocation,
                         .size = SIZE_MAX,
                         .label = {.kind = "host memory"}};

static Table handles;
static IntervalTree svm_blocks, mappings;

static Range make_address_range(const void *address, size_t size) {
  return (Range){(uintptr_t)address, multiply_add(1, (uintptr_t)address, max_size(size, 1))};
}

MemoryRecord *find_memory_record(cl_mem handle) { return table_get(&handles, handle); }

MemoryRecord *find_svm_record(const void *address) {
  IntervalNode *node = interval_tree_find_next(&svm_blocks, make_address_range(address, 1), nullptr);
  return node ? CONTAINER_OF(node, MemoryRecord, address) : nullptr;
}

static void destroy_record(RefCounted *counted) {
  MemoryRecord *record = (MemoryRecord *)counted, *parent = record->parent;
  allocation_state_free(record->handle ? &record->own_allocation : &record->svm.allocation);
  for (size_t i = 0; i < record->last_uses.count; i++) timestamp_free(&record->last_uses.items[i]);
  free(record->last_uses.items);
  timestamp_free(&record->enqueued_free);
  free(record);
  if (parent) ref_counted_unref(&parent->ref_counted);
}

static MemoryRecord *new_record(cl_mem handle, MemoryRecord *parent) {
  MemoryRecord *record = allocate_zeroed(sizeof *record);
  if (!record || (handle && !table_put(&handles, handle, record))) {
    free(record);
    record_unchecked("Some buffers, for lack of memory.");
    return nullptr;
  }
  record->ref_counted = (RefCounted){1, destroy_record};
  record->memory = handle ? &record->own_memory : &record->svm.memory;
  record->handle = handle;
  record->is_referenced = true;
  record->parent = parent;
  list_init(&record->mappings);
  if (parent) {
    parent->ref_counted.references++;
    parent->child_count++;
  }
  return record;
}

MemoryRecord *memory_record_add(cl_mem handle, cl_context context, size_t size, cl_mem_flags flags, void *host,
                                Label label) {
  bool uses_host_pointer = host && (flags & CL_MEM_USE_HOST_PTR);
  MemoryRecord *svm = uses_host_pointer ? find_svm_record(host) : nullptr, *record = new_record(handle, svm);
  if (!record) return nullptr;
  memory_init(record->memory, MEMORY_BUFFER, context, &record->own_allocation, size, label);
  record->memory->flags = flags;
  const Memory *beneath = svm ? svm->memory : &process_memory;
  if (uses_host_pointer)
    memory_attach_host_range(record->memory, &record->cached_range, beneath,
                             (uintptr_t)host - (uintptr_t)beneath->host);
  return record;
}

MemoryRecord *memory_record_add_child(cl_mem handle, MemoryRecord *parent, cl_buffer_region range, cl_mem_flags flags,
                                      Label label) {
  MemoryRecord *record = new_record(handle, parent);
  if (record) memory_init_child(record->memory, parent->memory, range, flags, label);
  return record;
}

MemoryRecord *svm_record_add(void *address, cl_context context, size_t size, cl_svm_mem_flags flags,
                             SourceLocation location) {
  MemoryRecord *record = new_record(nullptr, nullptr);
  if (!record) return nullptr;
  svm_state_init(&record->svm, context, address, size, flags, location);
  interval_tree_insert(&svm_blocks, &record->address, make_address_range(address, size));
  return record;
}

static void end_if_unused(MemoryRecord *record, void (*on_end)(MemoryRecord *record)) {
  if (is_memory_alive(record)) return;
  on_end(record);
  FOR_EACH (MappingRecord, mapping, &record->mappings, link) mapping_record_free(mapping);
  if (record->handle) table_remove(&handles, record->handle);
  if (record->handle && record->memory->cached_range == &record->cached_range)
    allocation_remove_cached_range(record->memory->allocation, &record->cached_range);
  if (record->parent) {
    record->parent->child_count--;
    end_if_unused(record->parent, on_end);
  }
  ref_counted_unref(&record->ref_counted);
}

void memory_record_release(MemoryRecord *record, SourceLocation location, void (*on_end)(MemoryRecord *record)) {
  if (!record->is_referenced) return;
  record->is_referenced = false;
  record->released = location;
  if (!record->handle) interval_tree_remove(&svm_blocks, &record->address);
  end_if_unused(record, on_end);
}

void mapping_record_insert(MappingRecord *mapping, char *pointer) {
  size_t size = mapping->rows.bounds.end;
  mapping_state_set_pointer(&mapping->state, pointer, size);
  list_append(&mapping->record->mappings, &mapping->link);
  interval_tree_insert(&mappings, &mapping->address, make_address_range(pointer, size));
}

void mapping_record_free(MappingRecord *mapping) {
  mapping_state_close(&mapping->state);
  if (mapping->link.next) {
    list_remove(&mapping->link);
    interval_tree_remove(&mappings, &mapping->address);
  }
  free(mapping);
}

static MappingRecord *find_next_mapping(const MemoryRecord *record, const void *pointer, MappingRecord *after) {
  for (IntervalNode *node = after ? &after->address : nullptr;
       (node = interval_tree_find_next(&mappings, make_address_range(pointer, 1), node));) {
    MappingRecord *mapping = CONTAINER_OF(node, MappingRecord, address);
    bool can_unmap = mapping->state.is_open || mapping->is_unmap_rejected;
    if (mapping->record == record && mapping->state.memory.host == pointer && can_unmap) return mapping;
  }
  return nullptr;
}

MappingRecord *mapping_record_find(const MemoryRecord *record, const void *pointer) {
  MappingRecord *oldest = find_next_mapping(record, pointer, nullptr);
  for (MappingRecord *mapping = oldest; mapping; mapping = find_next_mapping(record, pointer, mapping))
    if (mapping->is_unmap_rejected) return mapping;
  return oldest;
}

static bool is_complete(const MappingRecord *mapping) { return is_host_synchronized(mapping->state.range.ready); }

/* If two mappings for reading overlap, a transfer from there may be meant for either, so neither unmap can be checked.
 * This holds even where their pointers differ. */
static void mark_ambiguous_mappings(MappingRecord *closing) {
  for (IntervalNode *node = nullptr; (node = interval_tree_find_next(&mappings, closing->address.range, node));) {
    MappingRecord *other = CONTAINER_OF(node, MappingRecord, address);
    bool both_read = !closing->state.range.writes && !other->state.range.writes;
    if (other != closing && other->state.is_open && both_read &&
        extents_overlap(&other->state.range.bytes, &closing->state.range.bytes))
      closing->is_ambiguous = other->is_ambiguous = true;
  }
}

MappingRecord *select_mapping_to_close(MappingRecord *oldest) {
  mark_ambiguous_mappings(oldest);
  MappingRecord *longest = oldest, *shortest = oldest, *pending = oldest;
  for (MappingRecord *other = oldest; (other = find_next_mapping(oldest->record, oldest->state.memory.host, other));) {
    oldest->is_ambiguous = other->is_ambiguous = true;
    if (other->state.memory.size > longest->state.memory.size) longest = other;
    if (other->state.memory.size < shortest->state.memory.size) shortest = other;
    if (!is_complete(other)) pending = other;
  }
  Epoch ready = pending->state.range.ready;
  pending->state.range.ready = longest->state.range.ready;
  longest->state.range.ready = ready;
  longest->state.range.bytes = shortest->state.range.bytes;
  return longest;
}

/* Finds an open mapping that contains the range, preferring a complete one. Those of use_host_ptr memory are left
 * to the tracker. */
static MappingRecord *find_containing_mapping(const void *address, size_t size) {
  Range requested = make_address_range(address, size);
  MappingRecord *found = nullptr;
  for (IntervalNode *node = nullptr; mappings.root && (node = interval_tree_find_next(&mappings, requested, node));) {
    MappingRecord *mapping = CONTAINER_OF(node, MappingRecord, address);
    if (!mapping->state.is_open || mapping->state.target->host || !range_contains(node->range, requested)) continue;
    if (is_complete(mapping)) return mapping;
    if (!found) found = mapping;
  }
  return found;
}

MemoryRegion find_memory_region(const void *address, size_t size) {
  MappingRecord *mapping = find_containing_mapping(address, size);
  MemoryRecord *svm = mapping || !svm_blocks.root ? nullptr : find_svm_record(address);
  Memory *memory = mapping ? &mapping->state.memory : svm ? svm->memory : &process_memory;
  size_t start = (uintptr_t)address - (uintptr_t)memory->host;
  return (MemoryRegion){memory, start, memory->size - start};
}

/* The driver does not pin a buffer that shares a page with an older one. */
static bool shares_page_with_older_range(const IntervalNode *node) {
  Range pages = {align_down_to_page(node->range.start), align_down_to_page(node->range.end - 1) + get_page_size()};
  for (IntervalNode *other = nullptr;
       (other = interval_tree_find_next(&process_allocation.cached_ranges, pages, other));)
    if (other->serial < node->serial) return true;
  return false;
}

bool is_operand_registered(const Operand *host_operand, const Device *device) {
  if (host_operand->memory_region.memory != &process_memory || !is_registration_effective(device)) return false;
  Range addresses = operand_get_allocation_extent(host_operand).bounds;
  for (IntervalNode *node = nullptr;
       (node = interval_tree_find_next(&process_allocation.cached_ranges, addresses, node));)
    if (range_contains(node->range, addresses) && !shares_page_with_older_range(node)) return true;
  return false;
}

/* This uses mincore, since Valgrind takes msync for a read of the bytes. */
bool addresses_exist(Range addresses) {
  constexpr size_t PAGES_PER_QUERY = 4096;
  static unsigned char residency[PAGES_PER_QUERY];
  int saved_errno = errno;
  bool is_mapped = true;
  for (size_t start = align_down_to_page(addresses.start), size; is_mapped && start < addresses.end; start += size) {
    size = min_size(addresses.end - start, PAGES_PER_QUERY * get_page_size());
    is_mapped = mincore((void *)start, size, residency) == 0 || errno != ENOMEM;
  }
  errno = saved_errno;
  return is_mapped;
}
