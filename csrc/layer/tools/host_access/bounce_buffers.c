#include "layer/tools/host_access/bounce_buffers.h"

#include <sys/mman.h>

#include "layer/diagnostics/findings.h"
#include "layer/tools/host_access/guards.h"
#include "memory/bulk.h"

/* Closed bounce buffers are kept, both to detect a late access and to be reused without page faults. */
constexpr int MAX_BOUNCE_BUFFERS = 1024;
constexpr int MAX_CLOSED_COUNT = 128;
constexpr int REDZONE_PATTERN = 0xA5;
constexpr size_t MAX_CLOSED_BYTES = 1024 * MIB;
constexpr size_t HUGE_PAGE_SIZE = 2 * MIB;

struct BounceBuffer {
  enum { BOUNCE_FREE, BOUNCE_OPEN, BOUNCE_CLOSED } state;
  char *block; /* One more page follows its `size` bytes, and is never accessible. */
  size_t size;
  char *data, *driver_pointer;
  Extent rows;
  bool writes;
  Label label;
  AccessOrigin unmap;
  uint64_t closed_at;
  size_t references;
  bool is_filled, has_driver_writes, is_abandoned, is_overrun;
};

static BounceBuffer bounce_buffers[MAX_BOUNCE_BUFFERS];
static size_t bounce_buffer_count;
static uint64_t close_count;

Range bounce_buffer_get_pages(const BounceBuffer *bounce_buffer) {
  return (Range){(uintptr_t)bounce_buffer->block, (uintptr_t)bounce_buffer->block + bounce_buffer->size};
}

static bool is_idle(const BounceBuffer *bounce_buffer) {
  return bounce_buffer->state == BOUNCE_CLOSED && !bounce_buffer->references;
}

void copy_rows(char *destination, const char *source, const Extent *rows) {
  for (size_t row = 0, count = extent_count_rows(rows); row < count; row++) {
    Range bytes = extent_get_row(rows, row);
    bulk_copy(destination + bytes.start, source + bytes.start, bytes.end - bytes.start);
  }
}

static void evict_closed_buffers(void) {
  for (;;) {
    BounceBuffer *oldest = nullptr;
    size_t count = 0, bytes = 0;
    for (BounceBuffer *bounce_buffer = bounce_buffers; bounce_buffer < bounce_buffers + bounce_buffer_count;
         bounce_buffer++) {
      if (!is_idle(bounce_buffer)) continue;
      count++;
      bytes += bounce_buffer->size;
      if (!oldest || bounce_buffer->closed_at < oldest->closed_at) oldest = bounce_buffer;
    }
    if (count <= 1 || (count <= MAX_CLOSED_COUNT && bytes <= MAX_CLOSED_BYTES)) return;
    munmap(oldest->block, oldest->size + get_page_size());
    oldest->state = BOUNCE_FREE;
  }
}

/* Drivers give the same address each time, and a program that relies on that must go on working. */
static BounceBuffer *acquire_bounce_buffer(const char *driver_pointer, size_t size) {
  BounceBuffer *unused = bounce_buffer_count < MAX_BOUNCE_BUFFERS ? &bounce_buffers[bounce_buffer_count] : nullptr;
  for (BounceBuffer *bounce_buffer = bounce_buffers; bounce_buffer < bounce_buffers + bounce_buffer_count;
       bounce_buffer++) {
    if (is_idle(bounce_buffer) && bounce_buffer->driver_pointer == driver_pointer && bounce_buffer->size == size)
      return bounce_buffer;
    if (bounce_buffer->state == BOUNCE_FREE) unused = bounce_buffer;
  }
  char *block =
      unused ? mmap(nullptr, size + get_page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
  if (block == MAP_FAILED) return nullptr;
  if (size >= HUGE_PAGE_SIZE) madvise(block, size, MADV_HUGEPAGE);
  bounce_buffer_count += unused == &bounce_buffers[bounce_buffer_count];
  *unused = (BounceBuffer){.state = BOUNCE_CLOSED, .block = block, .size = size};
  return unused;
}

static Range get_redzone(const BounceBuffer *bounce_buffer) {
  return (Range){(uintptr_t)bounce_buffer->data + bounce_buffer->rows.bounds.end,
                 bounce_buffer_get_pages(bounce_buffer).end};
}

char *bounce_buffer_open(MappingRecord *mapping) {
  /* The pointer keeps its offset within a page, and so its alignment. */
  size_t page = get_page_size(), offset = (uintptr_t)mapping->driver_pointer % page;
  BounceBuffer *bounce_buffer =
      acquire_bounce_buffer(mapping->driver_pointer, (offset + mapping->rows.bounds.end + page - 1) / page * page);
  if (!bounce_buffer || mprotect(bounce_buffer->block, bounce_buffer->size, PROT_READ | PROT_WRITE) != 0) {
    record_unchecked("The host's accesses to some mappings, since over 1,024 were open or memory ran out. "
                     "Unmap sooner.");
    return mapping->driver_pointer;
  }
  *bounce_buffer = (BounceBuffer){BOUNCE_OPEN,
                                  bounce_buffer->block,
                                  bounce_buffer->size,
                                  bounce_buffer->block + offset,
                                  mapping->driver_pointer,
                                  mapping->rows,
                                  mapping->state.range.writes,
                                  .label = {"mapping", nullptr, mapping->state.range.location}};
  Range redzone = get_redzone(bounce_buffer);
  memset((void *)redzone.start, REDZONE_PATTERN, redzone.end - redzone.start);
  if (!is_host_synchronized(mapping->state.range.ready))
    guard_add(bounce_buffer, &(Extent){.bounds = bounce_buffer_get_pages(bounce_buffer)}, GUARD_ALL);
  mapping->slots[host_access_tool.slot] = bounce_buffer;
  return bounce_buffer->data;
}

static void report_overrun(const BounceBuffer *bounce_buffer, AccessOrigin subject, const char *verb,
                           const char *detail) {
  report_access_hazard(HAZARD_OUT_OF_RANGE, true, subject, verb, &bounce_buffer->label, detail,
                       (AccessOrigin){.location = bounce_buffer->label.location});
}

void bounce_buffer_fill(BounceBuffer *bounce_buffer) {
  guards_remove_owned(bounce_buffer);
  copy_rows(bounce_buffer->data, bounce_buffer->driver_pointer, &bounce_buffer->rows);
  bounce_buffer->is_filled = true;
  if (!bounce_buffer->writes && !bounce_buffer->has_driver_writes && bounce_buffer->state == BOUNCE_OPEN)
    guard_add(bounce_buffer, &(Extent){.bounds = bounce_buffer_get_pages(bounce_buffer)}, GUARD_WRITES);
}

void bounce_buffer_write_back(const BounceBuffer *bounce_buffer) {
  if (bounce_buffer->writes && bounce_buffer->is_filled)
    copy_rows(bounce_buffer->driver_pointer, bounce_buffer->data, &bounce_buffer->rows);
}

void bounce_buffer_copy_to_driver(const BounceBuffer *bounce_buffer, const Extent *addresses) {
  /* Adding the negated address subtracts it, by unsigned wraparound. */
  Extent rows = offset_extent(*addresses, 0 - (uintptr_t)bounce_buffer->data);
  if (bounce_buffer->is_filled && range_contains(bounce_buffer->rows.bounds, rows.bounds))
    copy_rows(bounce_buffer->driver_pointer, bounce_buffer->data, &rows);
}

char *bounce_buffer_get_driver_pointer(const BounceBuffer *bounce_buffer, const char *program_pointer) {
  return bounce_buffer->driver_pointer + (program_pointer - bounce_buffer->data);
}

void bounce_buffer_allow_writes(BounceBuffer *bounce_buffer) {
  bounce_buffer->has_driver_writes = true;
  guards_remove_owned(bounce_buffer);
}

void bounce_buffer_ref(BounceBuffer *bounce_buffer) { bounce_buffer->references++; }

void bounce_buffer_unref(BounceBuffer *bounce_buffer) {
  bounce_buffer->references--;
  if (!is_idle(bounce_buffer)) return;
  if (!bounce_buffer->is_abandoned) mprotect(bounce_buffer->block, bounce_buffer->size + get_page_size(), PROT_NONE);
  evict_closed_buffers();
}

static void mark_closed(BounceBuffer *bounce_buffer) {
  guards_remove_conflicting(bounce_buffer_get_pages(bounce_buffer), true);
  bounce_buffer->state = BOUNCE_CLOSED;
  bounce_buffer->closed_at = ++close_count;
}

void bounce_buffer_close(BounceBuffer *bounce_buffer, AccessOrigin unmap) {
  mark_closed(bounce_buffer);
  bounce_buffer->unmap = unmap;
  Range redzone = get_redzone(bounce_buffer);
  while (redzone.start < redzone.end && *(const unsigned char *)redzone.start == REDZONE_PATTERN) redzone.start++;
  if (redzone.start < redzone.end && !bounce_buffer->is_overrun)
    report_overrun(bounce_buffer, (AccessOrigin){"program", unmap.location, nullptr}, "has written",
                   "past its end, at some point before this call");
}

void bounce_buffer_abandon(BounceBuffer *bounce_buffer) {
  mark_closed(bounce_buffer);
  bounce_buffer->is_abandoned = true;
  evict_closed_buffers();
}

static BounceBuffer *find_by_invalid_address(uintptr_t address) {
  for (BounceBuffer *bounce_buffer = bounce_buffers; bounce_buffer < bounce_buffers + bounce_buffer_count;
       bounce_buffer++) {
    Range pages = bounce_buffer_get_pages(bounce_buffer);
    if (bounce_buffer->state == BOUNCE_OPEN || bounce_buffer->is_abandoned)
      pages.start = get_redzone(bounce_buffer).start;
    if (bounce_buffer->state != BOUNCE_FREE && address >= pages.start && address < pages.end + get_page_size())
      return bounce_buffer;
  }
  return nullptr;
}

bool is_invalid_bounce_address(uintptr_t address) { return find_by_invalid_address(address) != nullptr; }

void report_bounce_access(uintptr_t address, AccessOrigin subject, const char *verb) {
  BounceBuffer *bounce_buffer = find_by_invalid_address(address);
  if (bounce_buffer->state == BOUNCE_OPEN || bounce_buffer->is_abandoned) {
    report_overrun(bounce_buffer, subject, verb, "past its end");
    bounce_buffer->is_overrun = true;
    mprotect(bounce_buffer->block + bounce_buffer->size, get_page_size(), PROT_READ | PROT_WRITE);
    return;
  }
  /* An unmap that a user event blocks holds a reference, and may start only after this access. */
  bool is_certain = !bounce_buffer->references || !any_user_event_is_unset();
  report_access_hazard(HAZARD_USE_AFTER_UNMAP, is_certain, subject, verb, &bounce_buffer->label,
                       "after it was unmapped", bounce_buffer->unmap);
  mprotect(bounce_buffer->block, bounce_buffer->size + get_page_size(), PROT_READ | PROT_WRITE);
}
