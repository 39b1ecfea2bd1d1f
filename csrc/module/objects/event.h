/* The event of a command. While the command is in flight, its event retains every object that the driver may use. */
#ifndef CLBUF_OBJECTS_EVENT_H
#define CLBUF_OBJECTS_EVENT_H

#include "module/objects/queue.h"

/* The times of a threaded transfer, in seconds since its marker was enqueued. */
typedef struct {
  bool are_set;
  double call_time, start_time, ended;
} HostTimes;

typedef struct Event {
  Object object;
  cl_event handle;
  cl_event first_handle;       /* The first command's event, if the call needed several commands. */
  cl_command_queue side_queue; /* Set if the command was enqueued on a side queue. */
  VectorTimestamp timestamp;
  const char *operation_name;
  size_t bytes;
  uint64_t serial;
  struct TraceEntry *trace_entry;
  Queue *queue;  /* This is set while the command is in flight. */
  ListNode link; /* In queue->in_flight, or in context->pending_user_events. */
  ListNode since_fence;
  uint64_t line_hash, arguments_hash; /* launch_history.c sets these three. */
  double launch_time;
  struct Waiter *waiter; /* The thread that an interrupted wait left in the driver. */
  bool profiled, failed, is_user, is_launch, is_instrumented, is_predicted_short, awaited;
  bool is_timed_by_first_handle; /* The commands around that one were only a workaround. */
  cl_command_type type;          /* If this is not 0, it replaces the type of the driver's event. */
  HostTimes host_times;
  size_t retained_count;
  Object *retained[];
} Event;

extern const ObjectVtable EVENT_VTABLE;
void event_destroy(Object *object);

/* The driver's event for the command that the script asked for, without those that a workaround has put behind it. */
static inline cl_event event_get_primary_handle(const Event *event) {
  return event->is_timed_by_first_handle && event->first_handle ? event->first_handle : event->handle;
}

/* Returns a pending user event that blocks the command, or nullptr. */
static inline Event *event_find_pending_user_event(const Event *event) {
  return timestamp_find_pending_user_event(&event->timestamp);
}

/* Iterates over the commands in flight, starting and ending with nullptr. None may be retired meanwhile. */
Event *find_next_event_in_flight(Registry *registry, const Event *after);

/* The same, for the commands that retain `object`. */
Event *find_next_event_retaining(const Object *object, const Event *after);

/* These query the driver, and synchronize nothing with the host. `execution` is negative for a failed command. */
[[nodiscard]] cl_int event_query_status(const Event *event, cl_int *execution);
bool event_is_finished(const Event *event);
const char *event_get_status_name(const Event *event);
const char *get_execution_status_name(cl_int execution);

[[nodiscard]] cl_int event_read_times(const Event *event, cl_ulong times[4]);

/* Whether the start and the end are present and in order. */
bool is_valid_interval(const cl_ulong times[4]);

/* Reads the four times, and returns whether they give an interval. */
[[nodiscard]] bool event_read_interval(const Event *event, cl_ulong times[4]);

/* in_flight.c defines the rest. */

/* Puts the command in flight, where it retains its objects and `queue` until event_retire. */
void event_mark_in_flight(Event *event, Queue *queue, Fence fence);
void event_retire(Event *event);
void event_mark_host_synchronized(Event *event);

/* Waits for `queue`, which must have no pending user event, and marks its commands as synchronized with the host. */
[[nodiscard]] cl_int queue_finish(Queue *queue);

/* These retire finished commands, which may destroy a queue. They synchronize nothing with the host. */
void queue_drain(Queue *queue);
void poll_queues(Registry *registry);
void retire_synchronized_events(Registry *registry);

/* Bounds the number of commands in flight, so that a script that never waits runs in constant memory. */
void queue_throttle(Queue *queue);

/* These wait for every command that no user event blocks, without synchronizing it with the host. context_drain leaves
 * long commands in flight if a signal is stopping the script. */
void context_drain(Context *context);
void context_drain_uninterruptibly(Context *context);

#endif
