#include "module/objects/host_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory/available_memory.h"
#include "memory/bulk.h"
#include "module/objects/queue.h"
#include "module/objects/registered_range.h"

constexpr size_t MIN_MAPPED_SIZE = 64 * KIB;

/* The kernel takes longer to zero new pages than to copy a file into them, and malloc reuses no block of 32 MiB or
 * more. So the last such block of a file is kept for the next one. The kernel may reclaim its pages at any time. */
constexpr size_t MIN_CACHED_BLOCK_SIZE = 32 * MIB;
constexpr size_t MAX_CACHED_BLOCK_SIZE = sizeof(void *) < 8 ? 0 : 1024 * MIB;
static HostBlock *_Atomic cached_file_block;

static void replace_cached_block(HostBlock *block) {
  HostBlock *previous = atomic_exchange(&cached_file_block, block);
  if (previous) host_block_free(*previous);
  free(previous);
}

static void free_file_block(HostBlock block) {
  bool is_cacheable = block.mapped_size && block.mapped_size <= MAX_CACHED_BLOCK_SIZE &&
                      madvise(block.start, block.mapped_size, MADV_FREE) == 0;
  HostBlock *copy = is_cacheable ? malloc(sizeof *copy) : nullptr;
  if (!copy) return host_block_free(block);
  *copy = block;
  replace_cached_block(copy);
}

/* Returns a mapping of `size` bytes that is not zeroed, or nullptr. */
[[nodiscard]] static char *map_file_block(size_t size) {
  HostBlock *cached = atomic_exchange(&cached_file_block, nullptr);
  char *start = cached ? mremap(cached->start, cached->mapped_size, size, MREMAP_MAYMOVE) : MAP_FAILED;
  if (cached && start == MAP_FAILED) host_block_free(*cached);
  free(cached);
  if (start == MAP_FAILED) start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

static void close_host_memory(Object *object) {
  HostMemory *host = (HostMemory *)object;
  if (host->registered_block) close_registered_ranges(host);
}

static void destroy_host_memory(Object *object) {
  HostMemory *host = (HostMemory *)object;
  allocation_state_free(&host->allocation);
  overwrite_log_free(&host->backing.overwrites);
  if (host->backing.kind == BACKING_PINNED) pinned_memory_free(&host->pinned, object->context->service_queue);
  else if (host->registered_block) destroy_registered_ranges(host);
  else if (host->backing.kind == BACKING_FILE) free_file_block(host->block);
  else host_block_free(host->block);
}

static HostMemory *wrap_host_memory(Registry *registry, Context *context, BackingKind kind, char *data, size_t size,
                                    SourceLocation location) {
  static const ObjectVtable VTABLE = {.close = close_host_memory, .destroy = destroy_host_memory, .owns_context = true};
  static const char *const LABELS[] = {"host memory", "file contents", "pinned memory"};
  HostMemory *host = object_new(sizeof *host, &VTABLE, registry, context, location);
  host->backing.kind = kind;
  host->backing.memory = &host->memory;
  memory_init(&host->memory, MEMORY_HOST, nullptr, &host->allocation, size, (Label){LABELS[kind], nullptr, location});
  host->block.start = host->memory.host = data;
  object_set_external_size(&host->backing.object, size);
  return host;
}

Backing *host_memory_copy(Registry *registry, const char *bytes, size_t size, SourceLocation location) {
  char *copy = malloc(size);
  if (!copy) return nullptr;
  bulk_copy(copy, bytes, size);
  return &wrap_host_memory(registry, nullptr, BACKING_HOST, copy, size, location)->backing;
}

[[nodiscard]] static Backing *allocate_backing(Registry *registry, BackingKind kind, size_t size,
                                               AllocationOptions options, SourceLocation location) {
  size_t padding = options.offset + options.alignment + (options.huge_pages ? HUGE_PAGE_SIZE : 0), mapped_size = 0;
  if (!is_within_bounds(size, padding, SIZE_MAX)) return nullptr;
  bool is_small = size + padding < MIN_MAPPED_SIZE;
  /* Linux overcommits: an allocation can succeed, and its first write invoke the OOM killer. */
  if (!is_small &&
      (options.untouched ? size / get_page_size() > (size_t)sysconf(_SC_PHYS_PAGES) : !is_memory_available(size)))
    return nullptr;
  char *block = nullptr;
  if (kind == BACKING_FILE && size + padding >= MIN_CACHED_BLOCK_SIZE) {
    mapped_size = size + padding + -(size + padding) % HUGE_PAGE_SIZE;
    block = map_file_block(mapped_size);
    if (!block) return nullptr;
  } else if (options.is_overwritten) {
    /* The heap may have pages ready from an earlier result, and huge pages make new ones several times cheaper. */
    block = malloc(size + padding);
    if (!block) return nullptr;
    if (size >= 2 * HUGE_PAGE_SIZE)
      madvise(block + -(uintptr_t)block % get_page_size(), size + padding - get_page_size(), MADV_HUGEPAGE);
  } else if (is_small) {
    if (posix_memalign((void **)&block, max_size(options.alignment, sizeof block), size + options.offset))
      return nullptr;
    memset(block, 0, size + options.offset);
  } else {
    mapped_size = size + padding;
    block = mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return nullptr;
    if (options.huge_pages) madvise(block, mapped_size, MADV_HUGEPAGE);
  }
  char *data = block + -(uintptr_t)block % options.alignment + options.offset;
  /* Unwritten pages all map to the zero page, which stays in the cache and makes a transfer look faster. */
  if (mapped_size && !options.untouched && !options.is_overwritten) bulk_touch_pages(data, size);
  HostMemory *host = wrap_host_memory(registry, nullptr, kind, data, size, location);
  host->block = (HostBlock){block, mapped_size};
  return &host->backing;
}

Backing *host_memory_new(Registry *registry, size_t size, AllocationOptions options, SourceLocation location) {
  return allocate_backing(registry, BACKING_HOST, size, options, location);
}

Backing *host_memory_pin(Context *context, size_t size, SourceLocation location, cl_int *status) {
  PinnedMemory pinned;
  *status = is_memory_available(size) ? context_create_service_queue(context) : CL_OUT_OF_HOST_MEMORY;
  if (*status == CL_SUCCESS) *status = pinned_memory_create(&pinned, context->handle, context->service_queue, size);
  if (*status != CL_SUCCESS) return nullptr;
  HostMemory *host = wrap_host_memory(context->object.registry, context, BACKING_PINNED, pinned.data, size, location);
  host->pinned = pinned;
  bulk_fill(TYPE_UCHAR, pinned.data, size, "");
  return &host->backing;
}

/* Returns the cause of a failure, or null. `before` is the file's status before the read. */
[[nodiscard]] static const char *read_whole_file(int file, char *data, const struct stat *before) {
  int error_number = bulk_read_file(file, data, (size_t)before->st_size);
  if (error_number) return error_number == ENODATA ? "it ended before its reported size" : strerror(error_number);
  struct stat after;
  if (fstat(file, &after) != 0) return strerror(errno);
  bool is_unchanged = after.st_size == before->st_size && after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
                      after.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
  return is_unchanged ? nullptr : "it was modified during the read";
}

[[nodiscard]] static const char *validate_file(int file, size_t element_size, struct stat *status) {
  if (file < 0 || fstat(file, status) != 0) return strerror(errno);
  if (!S_ISREG(status->st_mode)) return "it is not a regular file";
  if (status->st_size == 0) return "it is empty";
  if ((uint64_t)status->st_size > PTRDIFF_MAX) return "it is larger than this machine's address space";
  if ((size_t)status->st_size % element_size)
    return "it does not hold a whole number of elements (read it as uchar, and use :as)";
  return nullptr;
}

FileContents read_file_contents(Registry *registry, const char *path, size_t element_size, SourceLocation location) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status = {};
  FileContents contents = {.error = validate_file(file, element_size, &status)};
  contents.size = (uint64_t)status.st_size;
  size_t alignment = contents.size >= 2 * HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : get_page_size();
  if (file >= 0 && !contents.error)
    contents.backing = allocate_backing(registry, BACKING_FILE, (size_t)contents.size,
                                        (AllocationOptions){.alignment = alignment, .is_overwritten = true}, location);
  if (contents.backing) contents.error = read_whole_file(file, contents.backing->memory->host, &status);
  if (contents.backing && contents.error) {
    object_unref(&contents.backing->object);
    contents.backing = nullptr;
  }
  if (file >= 0) close(file);
  return contents;
}
