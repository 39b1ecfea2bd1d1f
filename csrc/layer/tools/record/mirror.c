#include "layer/tools/record/mirror.h"

#include "layer/support/table.h"

constexpr size_t MIRROR_PAGE_SIZE = 4096;

typedef struct {
  char bytes[MIRROR_PAGE_SIZE];
  bool is_known[MIRROR_PAGE_SIZE];
} Page;

static Table pages;

static const void *get_table_key(size_t address) { return (const void *)(address / MIRROR_PAGE_SIZE + 1); }
static size_t get_page_remainder(size_t address, Range range) {
  return min_size(MIRROR_PAGE_SIZE - address % MIRROR_PAGE_SIZE, range.end - address);
}

static Page *add_page(size_t address) {
  Page *page = calloc(1, sizeof *page);
  if (page && table_put(&pages, get_table_key(address), page)) return page;
  free(page);
  return nullptr;
}

bool mirror_set(Range range, const char *bytes) {
  for (size_t at = range.start; at < range.end; at += get_page_remainder(at, range)) {
    Page *page = table_get(&pages, get_table_key(at));
    if (!page && !(page = add_page(at))) return false;
    memcpy(page->bytes + at % MIRROR_PAGE_SIZE, bytes + (at - range.start), get_page_remainder(at, range));
    memset(page->is_known + at % MIRROR_PAGE_SIZE, true, get_page_remainder(at, range));
  }
  return true;
}

void mirror_invalidate(Range range) {
  for (size_t at = range.start; at < range.end; at += get_page_remainder(at, range)) {
    Page *page = table_get(&pages, get_table_key(at));
    if (page) memset(page->is_known + at % MIRROR_PAGE_SIZE, false, get_page_remainder(at, range));
    if (!page || memchr(page->is_known, true, MIRROR_PAGE_SIZE)) continue;
    table_remove(&pages, get_table_key(at));
    free(page);
  }
}

static bool byte_differs(const Page *page, size_t address, bool unknown_differs) {
  if (!page || !page->is_known[address % MIRROR_PAGE_SIZE]) return unknown_differs;
  return page->bytes[address % MIRROR_PAGE_SIZE] != *(const char *)address;
}

static bool is_known_equal(const Page *page, size_t address, size_t size, bool unknown_differs) {
  if (!page) return !unknown_differs;
  return !memchr(page->is_known + address % MIRROR_PAGE_SIZE, false, size) &&
         memcmp(page->bytes + address % MIRROR_PAGE_SIZE, (const void *)address, size) == 0;
}

Range mirror_find_difference(Range range, bool unknown_differs) {
  Range found = {0, 0};
  for (size_t at = range.start; at < range.end; at += get_page_remainder(at, range)) {
    const Page *page = table_get(&pages, get_table_key(at));
    size_t first = at, end = at + get_page_remainder(at, range);
    if (is_known_equal(page, at, end - at, unknown_differs)) continue;
    while (first < end && !byte_differs(page, first, unknown_differs)) first++;
    while (first < end && !byte_differs(page, end - 1, unknown_differs)) end--;
    if (first < end) found = (Range){found.end ? found.start : first, end};
  }
  return found;
}
