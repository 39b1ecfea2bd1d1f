/* Reports host arrays that are shorter than the transfer or the creation that uses them. */
#include <dlfcn.h>
#include <unistd.h>

#include "layer/tools/lifetimes/checks.h"

constexpr size_t CACHE_SIZE = 256;

static void *(*find_poisoned_byte)(void *start, size_t size);
static size_t page_size;

void find_address_sanitizer(void) {
  find_poisoned_byte = (typeof(find_poisoned_byte))dlsym(RTLD_DEFAULT, "__asan_region_is_poisoned");
  page_size = (size_t)sysconf(_SC_PAGESIZE);
}

/* The cache saves the system call for an array that is used again. A stale entry can only suppress a finding. */
static bool are_pages_mapped(Range bytes) {
  static Range cache[CACHE_SIZE];
  Range pages = {bytes.start & ~(page_size - 1), ((bytes.end - 1) | (page_size - 1))};
  Range *entry = &cache[((uint64_t)pages.start * 0x9E3779B97F4A7C15U >> 40) % CACHE_SIZE];
  if (range_contains(*entry, pages)) return true;
  if (!addresses_exist(pages)) return false;
  *entry = pages;
  return true;
}

/* Returns a description of the invalid part of `bytes`, or nullptr. */
static const char *find_invalid_bytes(Range bytes) {
  if (!are_pages_mapped(bytes)) return "an unmapped page";
  if (find_poisoned_byte && find_poisoned_byte((void *)bytes.start, bytes.end - bytes.start))
    return "bytes that AddressSanitizer has poisoned";
  return nullptr;
}

[[gnu::cold, gnu::noinline]] static void report_invalid_rows(const Extent *bytes, const AccessOrigin *origin,
                                                             const char *verb) {
  const char *description = nullptr;
  for (size_t row = 0, row_count = extent_count_rows(bytes); !description && row < row_count; row++)
    description = find_invalid_bytes(extent_get_row(bytes, row));
  if (!description) return;
  StringBuffer detail = format_string("out of bounds: the range of %zu bytes includes %s",
                                      bytes->bounds.end - bytes->bounds.start, description);
  /* The array of a command that a user event blocks may become valid before the command starts. */
  report_access_hazard(HAZARD_OUT_OF_RANGE, !any_user_event_is_unset(), *origin, verb, &process_memory.label,
                       detail.text, (AccessOrigin){});
}

static void check_operand(const Call *call, const Operand *operand, const char *verb) {
  if (!operand->on_host || operand->memory_region.memory != &process_memory) return;
  Extent bytes = operand_get_allocation_extent(operand);
  if (find_invalid_bytes(bytes.bounds)) report_invalid_rows(&bytes, &call->origin, verb);
}

void check_transfer_array(Command *command) {
  const Call *call = &command->call;
  if (call->operation != OPERATION_TRANSFER || !call->bytes || command->has_reported_error) return;
  check_operand(call, &call->from, "reads");
  check_operand(call, &call->to, "writes");
}

void check_creation_array(MemoryCreation *creation) {
  if (creation->has_host_finding || find_memory_region(creation->host, 1).memory != &process_memory) return;
  Extent bytes = {
      .bounds = {(uintptr_t)creation->host, multiply_add(1, (uintptr_t)creation->host, creation->host_size)}};
  if (find_invalid_bytes(bytes.bounds)) report_invalid_rows(&bytes, &creation->origin, "uses");
}
