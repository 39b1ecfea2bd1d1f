#include "module/objects/registered_range.h"

/* This can outlive its backing, since a context defers the destruction of a range while it waits for a user event. */
typedef struct RegisteredBlock {
  size_t ref_count; /* The backing has one reference, and so has each range until it is unpinned. */
  IntervalTree ranges;
  HostBlock memory;
} RegisteredBlock;

static void unref_block(RegisteredBlock *block) {
  if (--block->ref_count) return;
  host_block_free(block->memory);
  free(block);
}

Range round_out_to_pages(Range addresses) {
  return (Range){align_down_to_page(addresses.start), align_down_to_page(addresses.end - 1) + get_page_size()};
}

RegisteredRange *find_next_registered_range(const Backing *backing, Range addresses, const RegisteredRange *after) {
  const RegisteredBlock *block =
      is_ordinary_memory(backing) ? ((const HostMemory *)backing)->registered_block : nullptr;
  if (!block) return nullptr;
  IntervalNode *node = interval_tree_find_next(&block->ranges, addresses, after ? &after->addresses : nullptr);
  return node ? CONTAINER_OF(node, RegisteredRange, addresses) : nullptr;
}

bool is_range_pinned(const Backing *backing, Range addresses, const Device *device) {
  for (const RegisteredRange *range = nullptr; (range = find_next_registered_range(backing, addresses, range));) {
    if (range->registration.buffer && range->object.context->common.platform == device->platform &&
        range_contains(range->addresses.range, addresses))
      return true;
  }
  return false;
}

/* Memory that the driver does not unpin is never freed, since a new block at its address would transfer stale bytes. */
static void destroy_range(Object *object) {
  RegisteredRange *range = (RegisteredRange *)object;
  if (host_registration_free(&range->registration)) unref_block(range->block);
}

cl_int registered_range_create(Context *context, Backing *backing, Range addresses, SourceLocation location) {
  static const ObjectVtable VTABLE = {.destroy = destroy_range, .owns_context = true};
  HostRegistration registration = {};
  if (is_registration_effective(&context->common)) {
    cl_int status = host_registration_create(&registration, context->handle, (void *)addresses.start,
                                             addresses.end - addresses.start);
    if (status != CL_SUCCESS) return status;
  }
  HostMemory *host = (HostMemory *)backing;
  if (!host->registered_block) {
    host->registered_block = allocate_zeroed(sizeof(RegisteredBlock));
    require_memory(host->registered_block);
    host->registered_block->ref_count = 1;
  }
  RegisteredRange *range = object_new(sizeof *range, &VTABLE, context->object.registry, context, location);
  range->registration = registration;
  range->block = host->registered_block;
  range->block->ref_count++;
  interval_tree_insert(&range->block->ranges, &range->addresses, addresses);
  object_retain(&range->object);
  return CL_SUCCESS;
}

static void release_range(RegisteredRange *range) {
  interval_tree_remove(&range->block->ranges, &range->addresses);
  object_release(&range->object);
}

void registered_range_remove(RegisteredRange *range) {
  object_unref(&range->object);
  release_range(range);
}

void close_registered_ranges(HostMemory *host) {
  for (RegisteredRange *range = nullptr; (range = find_next_registered_range(&host->backing, FULL_RANGE, range));)
    object_unref(&range->object);
}

void destroy_registered_ranges(HostMemory *host) {
  for (RegisteredRange *range; (range = find_next_registered_range(&host->backing, FULL_RANGE, nullptr));)
    release_range(range);
  host->registered_block->memory = host->block;
  unref_block(host->registered_block);
}
