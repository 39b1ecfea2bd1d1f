#include "layer/tools/host_access/transfers.h"

#include "layer/diagnostics/findings.h"
#include "layer/objects/memories.h"
#include "layer/tools/host_access/guards.h"
#include "layer/tools/host_access/pending_commands.h"
#include "layer/tools/host_access/traps.h"

constexpr size_t MAX_PENDING_TRANSFERS = 256;

typedef struct {
  Extent addresses;
  AccessOrigin origin;
  Epoch epoch;
  bool is_destination;
  char saved_bytes[];
} PendingTransfer;

static PendingTransfer *pending_transfers[MAX_PENDING_TRANSFERS];
static size_t pending_transfer_count;

/* Each row has two edges, which may be empty: the bytes before its whole pages, and those after them. */
static size_t count_edges(const Extent *addresses) { return 2 * extent_count_rows(addresses); }

static Range get_edge(const Extent *addresses, size_t index) {
  Range row = extent_get_row(addresses, index / 2), pages = get_whole_pages(row);
  size_t head_end = min_size(row.end, pages.start);
  return index % 2 ? (Range){max_size(head_end, pages.end), row.end} : (Range){row.start, head_end};
}

static void remove_transfer(size_t index) {
  PendingTransfer *transfer = pending_transfers[index];
  pending_transfers[index] = pending_transfers[--pending_transfer_count];
  guards_remove_owned(transfer);
  timeline_unref(transfer->epoch.timeline);
  free(transfer);
}

void transfers_add(const Extent *addresses, bool is_destination, const AccessOrigin *origin, Epoch epoch) {
  size_t size = 0, edge_count = count_edges(addresses);
  for (size_t i = 0; i < edge_count; i++) size += get_edge(addresses, i).end - get_edge(addresses, i).start;
  PendingTransfer *transfer =
      pending_transfer_count < MAX_PENDING_TRANSFERS ? malloc(sizeof *transfer + size) : nullptr;
  if (!transfer)
    return record_unchecked("The host memory of some transfers, since over 256 were pending at once. "
                            "Wait for transfers more often.");
  *transfer = (PendingTransfer){*addresses, *origin, {timeline_ref(epoch.timeline), epoch.number}, is_destination};
  char *saved = transfer->saved_bytes;
  for (size_t i = 0; i < edge_count; i++) {
    Range edge = get_edge(addresses, i);
    saved = mempcpy(saved, (const void *)edge.start, edge.end - edge.start);
  }
  pending_transfers[pending_transfer_count++] = transfer;
  if (size && is_destination)
    record_unchecked("Early loads from the destination of a non-blocking read, where it shares a page with other data. "
                     "Align the array to pages, and make it fill them.");
  if (is_on_own_stack(addresses->bounds.start)) install_signal_stack();
  guard_add(transfer, addresses, is_destination ? GUARD_ALL : GUARD_WRITES);
}

static bool has_changed(const PendingTransfer *transfer) {
  /* Memory that the program has freed too soon may be unmapped. */
  if (!addresses_exist(transfer->addresses.bounds) && !transfer->addresses.width) return true;
  const char *saved = transfer->saved_bytes;
  for (size_t i = 0, edge_count = count_edges(&transfer->addresses); i < edge_count; i++) {
    Range edge = get_edge(&transfer->addresses, i);
    size_t size = edge.end - edge.start;
    if (size &&
        ((transfer->addresses.width && !addresses_exist(edge)) || memcmp((const void *)edge.start, saved, size) != 0))
      return true;
    saved += size;
  }
  return false;
}

static void end_transfer(size_t index, SourceLocation location) {
  const PendingTransfer *transfer = pending_transfers[index];
  if (has_changed(transfer)) {
    report_access_hazard(HAZARD_TRANSFER_PENDING, true, (AccessOrigin){"program", location, nullptr},
                         "has written or freed", &process_memory.label,
                         "at some point before this call, while a command that was not known to be complete used it",
                         transfer->origin);
    /* The array's function may have returned, and the copy would then overwrite the frames of this call. */
    if (transfer->is_destination && is_on_own_stack(transfer->addresses.bounds.start))
      cancel_pending_copies(&transfer->addresses);
  }
  remove_transfer(index);
}

void transfers_end_synchronized(SourceLocation location) {
  for (size_t i = pending_transfer_count; i-- > 0;)
    if (is_host_synchronized(pending_transfers[i]->epoch)) end_transfer(i, location);
}

void transfers_end_conflicting(const Extent *addresses, bool is_store, SourceLocation location) {
  for (size_t i = pending_transfer_count; i-- > 0;)
    if ((is_store || pending_transfers[i]->is_destination) &&
        extents_overlap(&pending_transfers[i]->addresses, addresses))
      end_transfer(i, location);
}

void transfers_remove_within(Range addresses) {
  for (size_t i = pending_transfer_count; i-- > 0;)
    if (extent_overlaps_range(&pending_transfers[i]->addresses, addresses)) remove_transfer(i);
}

void transfers_report_at_exit(void) {
  for (size_t i = 0; i < pending_transfer_count; i++)
    if (pending_transfers[i]->is_destination)
      report_access_hazard(HAZARD_TRANSFER_PENDING, false, pending_transfers[i]->origin, "writes",
                           &process_memory.label, "and the program ends without ever having waited for it",
                           (AccessOrigin){});
}
