/* Workarounds for the allocation of buffers, and for sub-buffers. */
#include "module/workarounds/workarounds.h"

#include <sys/mman.h>

constexpr size_t MIN_CHECKED_SIZE = 4 * MIB;

typedef struct {
  IntervalNode range;
  cl_mem_flags flags;
  cl_mem handle;
} CachedSubBuffer;

static cl_mem find_cached_sub_buffer(const Buffer *parent, Range range, cl_mem_flags flags) {
  /* The tree is sorted by start, so the search begins at the first node with this start. */
  const IntervalNode from = {.range = range};
  for (const IntervalNode *node = &from;
       (node = interval_tree_find_next(&parent->cached_sub_buffers, (Range){range.start, range.start + 1}, node));) {
    const CachedSubBuffer *cached = (const CachedSubBuffer *)node;
    if (node->range.end == range.end && cached->flags == flags) return cached->handle;
  }
  return nullptr;
}

static void cache_sub_buffer(Buffer *parent, Range range, cl_mem_flags flags, cl_mem handle) {
  CachedSubBuffer *cached = malloc(sizeof *cached);
  require_memory(cached);
  cached->flags = flags;
  cached->handle = handle;
  interval_tree_insert(&parent->cached_sub_buffers, &cached->range, range);
}

[[nodiscard]] static cl_mem get_cached_sub_buffer(Buffer *parent, cl_buffer_region range, cl_mem_flags flags,
                                                  SourceLocation location, cl_int *status) {
  Range bytes = {range.origin, range.origin + range.size};
  context_record_workaround(parent->object.context, WORKAROUND_SUB_BUFFER_KEPT, location);
  cl_mem handle = find_cached_sub_buffer(parent, bytes, flags);
  *status = CL_SUCCESS;
  if (handle) return handle;
  handle = sub_buffer_create_handle(parent, range, flags, status);
  if (*status == CL_SUCCESS) cache_sub_buffer(parent, bytes, flags, handle);
  return handle;
}

static void release_cached_sub_buffers(Buffer *buffer) {
  for (CachedSubBuffer *cached; (cached = (CachedSubBuffer *)buffer->cached_sub_buffers.root); free(cached)) {
    interval_tree_remove(&buffer->cached_sub_buffers, &cached->range);
    driver.clReleaseMemObject(cached->handle);
  }
}

static bool should_use_root(Command *command, bool is_rectangle_copy) {
  return (is_rectangle_copy && command_apply_workaround(command, WORKAROUND_RECTANGLE_ON_PARENTS)) ||
         command_apply_workaround(command, WORKAROUND_PARENT_FOR_SUB_BUFFER);
}

static bool can_allocate(size_t size) {
  size_t padded_size = multiply_add(1, size, MIB);
  void *block = mmap(nullptr, padded_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block != MAP_FAILED) munmap(block, padded_size);
  return block != MAP_FAILED;
}

/* Fails the command if the first use of `root` would abort the driver for lack of memory. */
static void validate_allocation(Command *command, Buffer *root) {
  /* Validation rejects a buffer of another context. */
  if (root->object.context != command->context) return;
  root->is_memory_checked = root->memory.size < MIN_CHECKED_SIZE ||
                            command->context->common.type != CL_DEVICE_TYPE_CPU || can_allocate(root->memory.size);
  if (root->is_memory_checked) return;
  context_record_workaround(command->context, WORKAROUND_ALLOCATION_CHECKED, command->call.origin.location);
  if (command->has_collected)
    raise_cl_error(command->L, CL_MEM_OBJECT_ALLOCATION_FAILURE,
                   FORMAT("there is no memory for %s", format_label(&root->memory.label).text),
                   get_status_hint(CL_MEM_OBJECT_ALLOCATION_FAILURE));
  command->is_out_of_memory = true;
}

void install_buffer_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_ALLOCATION_CHECKED))
    context->command_hooks->validate_allocation = validate_allocation;
  if (context_needs_workaround(context, WORKAROUND_RECTANGLE_ON_PARENTS) ||
      context_needs_workaround(context, WORKAROUND_PARENT_FOR_SUB_BUFFER))
    context->command_hooks->should_use_root = should_use_root;
  if (context_needs_workaround(context, WORKAROUND_SUB_BUFFER_KEPT)) {
    context->hooks.get_cached_sub_buffer = get_cached_sub_buffer;
    context->hooks.release_cached_sub_buffers = release_cached_sub_buffers;
  }
}
