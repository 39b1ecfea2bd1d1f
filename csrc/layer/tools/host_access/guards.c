#include "layer/tools/host_access/guards.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "layer/diagnostics/findings.h"

/* Each guard can add two memory areas to the process, which may have about 65,000. */
constexpr size_t MAX_GUARDS = 2048;

typedef struct {
  const void *owner;
  Range pages;
  GuardKind kind;
} Guard;

/* The signal handler reads this, so it is not on the heap, which may itself be guarded after a premature free. */
static Guard guards[MAX_GUARDS];
static size_t guard_count;

static void protect_pages(Range pages, GuardKind kind) {
  static const int PROTECTIONS[] = {
      [GUARD_NONE] = PROT_READ | PROT_WRITE, [GUARD_WRITES] = PROT_READ, [GUARD_ALL] = PROT_NONE};
  mprotect((void *)pages.start, pages.end - pages.start, PROTECTIONS[kind]);
}

/* Gives `pages` the protection of their remaining guards, the strictest last. */
static void apply_protection(Range pages) {
  GuardKind base_kind = GUARD_NONE;
  for (const Guard *guard = guards; guard < guards + guard_count; guard++)
    if (guard->kind > base_kind && range_contains(guard->pages, pages)) base_kind = guard->kind;
  protect_pages(pages, base_kind);
  for (GuardKind kind = base_kind + 1; kind <= GUARD_ALL; kind++)
    for (const Guard *guard = guards; guard < guards + guard_count; guard++)
      if (guard->kind == kind && ranges_overlap(guard->pages, pages))
        protect_pages(intersect_ranges(guard->pages, pages), kind);
}

/* The system call atomically adds 0 to the page's first word, and fails if that is read-only. */
bool is_page_writable(uintptr_t address) {
  static int unused_futex;
  return is_address_guarded(address) ||
         syscall(SYS_futex, &unused_futex, FUTEX_WAKE_OP_PRIVATE, 0, 0, align_down_to_page(address),
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

void guard_add(const void *owner, const Extent *addresses, GuardKind kind) {
  for (size_t row = 0, row_count = extent_count_rows(addresses); row < row_count; row++) {
    Range pages = get_whole_pages(extent_get_row(addresses, row));
    /* Removing a guard makes its pages writable, so constant data gets none. */
    if (pages.start >= pages.end || !is_page_writable(pages.start) || !is_page_writable(pages.end - 1)) continue;
    if (guard_count == MAX_GUARDS)
      return record_unchecked("The host's accesses to some arrays or rows, since over 2,048 were guarded at once. "
                              "Wait for transfers more often.");
    guards[guard_count++] = (Guard){owner, pages, kind};
    apply_protection(pages);
  }
}

static void remove_guard(size_t index) {
  Range pages = guards[index].pages;
  guards[index] = guards[--guard_count];
  apply_protection(pages);
}

void guards_remove_owned(const void *owner) {
  for (size_t i = guard_count; i-- > 0;)
    if (guards[i].owner == owner) remove_guard(i);
}

void guards_remove_conflicting(Range addresses, bool is_store) {
  for (size_t i = guard_count; i-- > 0;)
    if ((is_store || guards[i].kind == GUARD_ALL) && ranges_overlap(guards[i].pages, addresses)) remove_guard(i);
}

bool is_address_guarded(uintptr_t address) {
  for (const Guard *guard = guards; guard < guards + guard_count; guard++)
    if (guard->pages.start <= address && address < guard->pages.end) return true;
  return false;
}

bool has_guards(void) { return guard_count > 0; }
