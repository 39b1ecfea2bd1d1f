#include "instrumentation/log_pool.h"

#include "instrumentation/log_decoding.h"
#include "instrumentation/shadow.h"

constexpr size_t SLOTS_PER_PAGE = 128;
constexpr size_t MAX_IDLE_PAGE_COUNT = 4;

struct LogPage {
  ListNode link, open_link;
  KernelChecker *checker;
  DeviceBlock block;
  uint64_t queue_id;
  /* The launches from `first_pending` up to `next_slot` are pending, except for those that are nullptr. */
  size_t first_pending, next_slot, pending_count;
  bool is_unordered; /* A launch may be synchronized before one in an earlier slot. */
  CheckedLaunch *launches[SLOTS_PER_PAGE];
};

typedef VECTOR(CheckedLaunch *) LaunchBatch;

void checked_launch_submit(CheckedLaunch *launch, Epoch epoch) {
  launch->epoch = ref_epoch(epoch);
  LogPage *page = launch->page;
  if (!page) return;
  /* Threads that share a queue may take their slots in another order than their epochs. */
  const CheckedLaunch *previous = launch->slot ? page->launches[launch->slot - 1] : nullptr;
  page->is_unordered |=
      epoch.timeline->queue || page->next_slot > launch->slot + 1 ||
      (previous && (previous->epoch.timeline != epoch.timeline || previous->epoch.number > epoch.number));
}

bool checked_launch_is_collected(const CheckedLaunch *launch) { return !launch->page; }

static bool is_launch_synchronized(const CheckedLaunch *launch) {
  return launch->epoch.timeline && is_host_synchronized(launch->epoch);
}

void release_log_slot(CheckedLaunch *launch) {
  LogPage *page = launch->page;
  page->launches[launch->slot] = nullptr;
  while (page->first_pending < page->next_slot && !page->launches[page->first_pending]) page->first_pending++;
  page->checker->pending_launch_count--;
  if (--page->pending_count == 0 && page->next_slot == SLOTS_PER_PAGE)
    list_append(&page->checker->open_pages, &page->open_link);
  launch->page = nullptr;
  checked_launch_unref(launch);
}

/* Locked. Adds the page's enqueued launches, or only the synchronized ones. */
static void add_to_batch(LaunchBatch *batch, const LogPage *page, bool needs_synchronization) {
  for (size_t slot = page->first_pending; slot < page->next_slot; slot++) {
    CheckedLaunch *launch = page->launches[slot];
    if (!launch || !launch->event || launch->is_being_read) continue;
    if (!needs_synchronization || is_launch_synchronized(launch)) launch->is_being_read = VECTOR_PUSH(*batch, launch);
    else if (!page->is_unordered && launch->epoch.timeline) break;
  }
}

/* Locked. A loop that repeats a fault without synchronizing keeps one launch. */
static void add_faulted_launch(KernelChecker *checker, CheckedLaunch *launch) {
  ListNode *successor = &checker->faulted_launches;
  FOR_EACH (CheckedLaunch, other, &checker->faulted_launches, link) {
    if (have_same_faults(other, launch) && other->serial < launch->serial &&
        (is_launch_synchronized(other) || !is_launch_synchronized(launch)))
      return;
    if (other->serial > launch->serial && successor == &checker->faulted_launches) successor = &other->link;
  }
  checked_launch_ref(launch);
  list_append(successor, &launch->link);
}

/* `log` is nullptr if it could not be read. */
static void finish_launch(KernelChecker *checker, CheckedLaunch *launch, const ClbufLog *log, bool has_succeeded) {
  driver.clReleaseEvent(launch->event);
  model_lock();
  if (log) decode_log(launch, log, has_succeeded);
  for (size_t i = 0; i < launch->kernel->pointer_count; i++) {
    if (!launch->pointers[i].initialization || !launch->pointers[i].has_written) continue;
    model_unlock();
    count_shadow_writer(launch->pointers[i].initialization);
    model_lock();
  }
  unref_shadows(launch);
  if (launch->faults) add_faulted_launch(checker, launch);
  release_log_slot(launch);
  model_unlock();
}

/* Finishes those of `launches`, which are in ascending slots of one page, that have ended. Even a synchronized launch
 * may not have, since a blocking write can return before the commands that it follows. */
static void read_page(KernelChecker *checker, CheckedLaunch *const *launches, size_t count) {
  cl_int statuses[SLOTS_PER_PAGE];
  size_t first = launches[0]->slot, end = first;
  for (size_t i = 0; i < count; i++) {
    if (driver.clGetEventInfo(launches[i]->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(cl_int), &statuses[i],
                              nullptr))
      statuses[i] = CL_INVALID_EVENT;
    if (statuses[i] <= CL_COMPLETE) end = launches[i]->slot + 1;
  }
  const DeviceBlock *block = &launches[0]->page->block;
  Range bytes = {first * sizeof(ClbufLog), end * sizeof(ClbufLog)};
  ClbufLog *copy = block->host || end == first ? nullptr : malloc(bytes.end - bytes.start);
  const ClbufLog *logs = block->host                                     ? (const ClbufLog *)block->host + first
                         : copy && device_block_read(block, bytes, copy) ? copy
                                                                         : nullptr;
  for (size_t i = 0; i < count; i++) {
    if (statuses[i] <= CL_COMPLETE) {
      finish_launch(checker, launches[i], logs ? &logs[launches[i]->slot - first] : nullptr,
                    statuses[i] == CL_COMPLETE);
      continue;
    }
    model_lock();
    launches[i]->is_being_read = false;
    model_unlock();
  }
  free(copy);
}

/* Locked, but it unlocks to call the driver. Frees `batch`. */
static void read_batch(KernelChecker *checker, LaunchBatch *batch) {
  if (!batch->items) return;
  model_unlock();
  for (size_t start = 0, end = 0; start < batch->count; start = end) {
    while (end < batch->count && batch->items[end]->page == batch->items[start]->page) end++;
    read_page(checker, batch->items + start, end - start);
  }
  free((void *)batch->items);
  model_lock();
}

/* Locked, but it unlocks to call the driver. Pages take turns, so one that a user event blocks holds up no other. Since
 * two are read for each that is added, the pool stops growing once half of its launches are complete. */
static void reclaim_pages(KernelChecker *checker) {
  LaunchBatch batch = {};
  for (int i = 0; i < 2; i++) {
    LogPage *page = CONTAINER_OF(checker->pages.next, LogPage, link);
    add_to_batch(&batch, page, false);
    list_remove(&page->link);
    list_append(&checker->pages, &page->link);
  }
  read_batch(checker, &batch);
}

/* Locked. Prefers the page that the queue is filling. */
static LogPage *find_open_page(const KernelChecker *checker, const DeviceChannel *channel, uint64_t queue_id) {
  LogPage *idle_page = nullptr;
  FOR_EACH (LogPage, page, &checker->open_pages, open_link) {
    if (page->block.channel != channel) continue;
    if (page->queue_id == queue_id && page->next_slot < SLOTS_PER_PAGE) return page;
    if (!idle_page && !page->pending_count) idle_page = page;
  }
  return idle_page;
}

/* Locked. */
static void remove_page(LogPage *page) {
  list_remove(&page->open_link);
  list_remove(&page->link);
  page->checker->page_count--;
}

static void free_page(LogPage *page) {
  device_block_release(&page->block);
  free(page);
}

/* Locked, but it unlocks to call the driver. `page` is a full page to clear, or nullptr to create one. */
[[nodiscard]] static LogPage *add_empty_page(KernelChecker *checker, const DeviceChannel *channel, LogPage *page) {
  constexpr size_t PAGE_BYTES = SLOTS_PER_PAGE * sizeof(ClbufLog);
  if (page) remove_page(page);
  model_unlock();
  bool is_empty =
      page ? device_block_fill(&page->block, (Range){0, PAGE_BYTES}, 0)
           : (page = allocate_zeroed(sizeof *page)) && device_block_create(&page->block, channel, PAGE_BYTES);
  if (page && !is_empty) free_page(page);
  model_lock();
  if (!is_empty) return nullptr;
  page->checker = checker;
  page->first_pending = page->next_slot = 0;
  list_append(&checker->pages, &page->link);
  list_append(&checker->open_pages, &page->open_link);
  checker->page_count++;
  return page;
}

cl_mem acquire_log_slot(KernelChecker *checker, const DeviceChannel *channel, CheckedLaunch *launch) {
  model_lock();
  LogPage *page = find_open_page(checker, channel, launch->queue_id);
  if (!page && checker->page_count >= MAX_IDLE_PAGE_COUNT) {
    reclaim_pages(checker);
    page = find_open_page(checker, channel, launch->queue_id);
  }
  if (!page || page->next_slot >= SLOTS_PER_PAGE) page = add_empty_page(checker, channel, page);
  if (page) {
    if (!page->pending_count++) page->is_unordered = false;
    page->queue_id = launch->queue_id;
    page->launches[page->next_slot] = launch;
    launch->page = page;
    launch->slot = (cl_uint)page->next_slot++;
    launch->serial = ++checker->last_serial;
    checked_launch_ref(launch);
    checker->pending_launch_count++;
    if (page->next_slot == SLOTS_PER_PAGE) list_remove(&page->open_link);
  }
  model_unlock();
  return page ? page->block.handle : nullptr;
}

/* Locked. Removes the idle pages beyond the first few. */
static void remove_idle_pages(KernelChecker *checker, ListNode *removed) {
  size_t idle_count = 0;
  FOR_EACH (LogPage, page, &checker->open_pages, open_link) {
    if (page->pending_count || ++idle_count <= MAX_IDLE_PAGE_COUNT) continue;
    remove_page(page);
    list_append(removed, &page->link);
  }
}

void collect_launch_findings(KernelChecker *checker, CollectionScope scope, KernelFindingList *findings) {
  LaunchBatch batch = {};
  ListNode removed_pages;
  list_init(&removed_pages);
  model_lock();
  FOR_EACH (LogPage, page, &checker->pages, link) add_to_batch(&batch, page, scope == COLLECT_SYNCHRONIZED);
  read_batch(checker, &batch);
  FOR_EACH (CheckedLaunch, launch, &checker->faulted_launches, link) {
    if (scope == COLLECT_SYNCHRONIZED && !is_launch_synchronized(launch)) continue;
    if (!append_findings(launch, findings)) break;
    list_remove(&launch->link);
    checked_launch_unref(launch);
  }
  remove_idle_pages(checker, &removed_pages);
  model_unlock();
  FOR_EACH (LogPage, page, &removed_pages, link) free_page(page);
}

void free_log_pool(KernelChecker *checker) {
  FOR_EACH (LogPage, page, &checker->pages, link)
    while (page->pending_count) finish_launch(checker, page->launches[page->first_pending], nullptr, false);
  FOR_EACH (LogPage, page, &checker->pages, link) free_page(page);
  model_lock();
  FOR_EACH (CheckedLaunch, launch, &checker->faulted_launches, link) checked_launch_unref(launch);
  model_unlock();
}
