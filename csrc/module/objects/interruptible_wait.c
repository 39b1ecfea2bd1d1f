#include "module/objects/interruptible_wait.h"

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"

/* A wait has two phases. The first copies the driver's own method, so that it adds no latency: PoCL sleeps until it is
 * notified, and a GPU's driver spins. In the second a thread makes the driver's call, which is right for any driver. */
constexpr double FIRST_PHASE_SECONDS = 0.05;
constexpr long STOP_POLL_NANOSECONDS = 20'000'000;

typedef struct Waiter {
  pthread_t thread;
  cl_event handle;
  cl_int status;
} Waiter;

/* A callback may outlive its wait, so all share one semaphore, and a wait tolerates spurious posts. Only the Lua state
 * that handles signals gets here. */
static sem_t completion;

[[gnu::constructor]] static void init_completion(void) { sem_init(&completion, 0, 0); }

static void CL_CALLBACK post_completion(cl_event, cl_int, void *) { sem_post(&completion); }

static struct timespec get_poll_deadline(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec += STOP_POLL_NANOSECONDS;
  deadline.tv_sec += deadline.tv_nsec / 1'000'000'000;
  deadline.tv_nsec %= 1'000'000'000;
  return deadline;
}

static bool sleeps_until_notified(const Device *device) { return device->driver_kinds & DRIVER_POCL; }

/* Where the first phase costs nothing, there is no reason to rely on a prediction. */
static bool needs_interruptible_wait(const Queue *queue) {
  const Registry *registry = queue->object.registry;
  return may_wait_long(queue) ||
         (registry->stop_state && registry->launches.pending_count && sleeps_until_notified(queue->state.device));
}

/* Returns whether the event ended within the first phase. */
[[nodiscard]] static bool poll_until_finished(const Event *event) {
  if (event_is_finished(event)) return true;
  const Device *device = event->queue->state.device;
  bool sleeps = sleeps_until_notified(device);
  /* Other CPU drivers run work-groups on the thread that waits, so they need that thread at once. */
  if (!sleeps && device->type == CL_DEVICE_TYPE_CPU) return false;
  if (sleeps && driver.clSetEventCallback(event->handle, CL_COMPLETE, post_completion, nullptr) != CL_SUCCESS)
    return false;
  double end = get_monotonic_seconds() + FIRST_PHASE_SECONDS;
  do {
    if (sleeps) {
      struct timespec deadline = get_poll_deadline();
      sem_timedwait(&completion, &deadline);
    }
    if (event_is_finished(event)) return true;
  } while (get_monotonic_seconds() < end);
  return false;
}

static void *run_waiter(void *argument) {
  Waiter *waiter = argument;
  waiter->status = driver.clWaitForEvents(1, &waiter->handle);
  return nullptr;
}

[[nodiscard]] static bool start_waiter(Event *event) {
  Waiter *waiter = allocate_zeroed(sizeof *waiter);
  require_memory(waiter);
  waiter->handle = event->handle;
  if (pthread_create(&waiter->thread, nullptr, run_waiter, waiter) == 0) event->waiter = waiter;
  else free(waiter);
  return event->waiter;
}

[[nodiscard]] static cl_int free_waiter(Event *event) {
  cl_int status = event->waiter->status;
  free(event->waiter);
  event->waiter = nullptr;
  return status;
}

cl_int event_join_waiter(Event *event) {
  pthread_join(event->waiter->thread, nullptr);
  return free_waiter(event);
}

cl_int event_wait_interruptibly(Event *event, StopState threshold) {
  Queue *queue = event->queue;
  if (!queue || !needs_interruptible_wait(queue) || event->failed || event_find_pending_user_event(event))
    return CL_SUCCESS;
  /* Oclgrind runs commands only within the calling thread's own flush or wait. */
  if (queue->state.device->driver_kinds & DRIVER_OCLGRIND) return CL_SUCCESS;
  cl_int status = event->side_queue ? driver.clFlush(event->side_queue) : queue_flush(queue);
  if (status != CL_SUCCESS) return status;
  /* Without a thread, the driver's blocking call still gives the right result. */
  if (!event->waiter && (poll_until_finished(event) || !start_waiter(event))) return CL_SUCCESS;
  for (;;) {
    struct timespec deadline = get_poll_deadline();
    if (pthread_timedjoin_np(event->waiter->thread, nullptr, &deadline) == 0) return free_waiter(event);
    if (*queue->object.registry->stop_state >= (sig_atomic_t)threshold) return WAIT_INTERRUPTED;
  }
}

cl_int queue_wait_interruptibly(Queue *queue, StopState threshold) {
  if (!needs_interruptible_wait(queue)) return CL_SUCCESS;
  for (ListNode *link = queue->in_flight.previous; link != &queue->in_flight; link = link->previous) {
    Event *event = CONTAINER_OF(link, Event, link);
    if (event->failed || event_find_pending_user_event(event)) continue;
    cl_int status = event_wait_interruptibly(event, threshold);
    if (status != CL_SUCCESS || !queue->state.order.out_of_order) return status;
  }
  return CL_SUCCESS;
}

static bool is_stop_requested(const void *context) {
  const Registry *registry = context;
  return registry->stop_state && *registry->stop_state == STOP_REQUESTED;
}

Cancellation get_cancellation(const Registry *registry) { return (Cancellation){is_stop_requested, registry}; }
