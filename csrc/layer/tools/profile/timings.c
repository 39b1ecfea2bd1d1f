#include "layer/tools/profile/timings.h"

/* A queue's timings are collected after this many commands, in case the program never waits. */
constexpr size_t COLLECTION_INTERVAL = 32;

/* This is set while some queue may have timings. */
static atomic_bool has_pending_timings;

/* Reused for later commands, since malloc and free are slow at this rate. Hold the lock. */
static Timing *free_list;

/* The parent process counts the pending commands. */
void timings_reset_after_fork(void) {
  for (ProfiledQueue *queue = get_first_profiled_queue(); queue; queue = queue->next) queue->oldest = nullptr;
}

static bool read_times(cl_event event, uint64_t times[3]) {
  static const cl_profiling_info NAMES[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                            CL_PROFILING_COMMAND_END};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (driver.clGetEventProfilingInfo(event, NAMES[i], sizeof *times, &times[i], nullptr)) return false;
  return times[1] && times[1] <= times[2];
}

/* A device's times leave out the driver's work on the host, such as its copy of pageable memory. So whatever part of
 * the call was no wait for earlier work counts as moving, if that is the longer. */
static bool count_timing(const Timing *timing) {
  uint64_t times[3];
  if (!read_times(timing->event, times)) return false;
  uint64_t delay = timing->follows_work && times[0] && times[0] < times[1] ? times[1] - times[0] : 0;
  /* A call that returned before its command began did not wait for it. The two clocks may drift slightly. */
  if (delay > timing->in_call + timing->in_call / 128) delay = 0;
  uint64_t waiting = delay < timing->in_call ? delay : timing->in_call, running = times[2] - times[1];
  uint64_t moving = running > timing->in_call - waiting ? running : timing->in_call - waiting;
  /* The call that launches a kernel may also compile it. */
  if (timing->counters->action == ACTION_LAUNCH) moving = running;
  add_to_counter(&timing->counters->moving, timing->sample_weight * moving);
  if (waiting) add_to_counter(&timing->counters->waiting, timing->sample_weight * waiting);
  add_to_counter(&timing->counters->timed, timing->sample_weight);
  if (!timing->entry) return true;
  timing->entry->queued = times[0];
  timing->entry->started = times[1];
  timing->entry->ended = times[2];
  return true;
}

static bool is_finished(cl_event event) { return query_execution_status(event) <= CL_COMPLETE; }

/* Detaches the list, so that the driver is queried without the lock, and then prepends the incomplete timings. */
static void collect_queue_timings(ProfiledQueue *queue) {
  layer_lock();
  Timing *first = queue->oldest, *last = queue->newest, *rest = first, *last_complete = nullptr;
  queue->oldest = nullptr;
  layer_unlock();
  if (!first) return;
  for (; rest && is_finished(rest->event); last_complete = rest, rest = rest->next) {
    count_timing(rest);
    driver.clReleaseEvent(rest->event);
  }
  layer_lock();
  if (last_complete) {
    last_complete->next = free_list;
    free_list = first;
  }
  if (rest) {
    last->next = queue->oldest;
    if (!queue->oldest) queue->newest = last;
    queue->oldest = rest;
    has_pending_timings = true;
  }
  layer_unlock();
}

void timing_add(ProfiledQueue *queue, const Timing *timing, bool may_be_complete) {
  if (may_be_complete && is_finished(timing->event) && count_timing(timing))
    return (void)driver.clReleaseEvent(timing->event);
  layer_lock();
  Timing *kept = free_list ? free_list : malloc(sizeof *kept);
  if (!kept) {
    layer_unlock();
    return (void)driver.clReleaseEvent(timing->event);
  }
  if (free_list) free_list = free_list->next;
  *kept = *timing;
  *(queue->oldest ? &queue->newest->next : &queue->oldest) = kept;
  queue->newest = kept;
  if (!has_pending_timings) has_pending_timings = true;
  bool is_due = ++queue->added % COLLECTION_INTERVAL == 0;
  layer_unlock();
  if (is_due) collect_queue_timings(queue);
}

void timings_collect(void) {
  if (!has_pending_timings) return;
  has_pending_timings = false;
  for (ProfiledQueue *queue = get_first_profiled_queue(); queue; queue = queue->next) collect_queue_timings(queue);
}
