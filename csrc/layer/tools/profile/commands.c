#include "layer/tools/profile/commands.h"

#include "base/clock.h"
#include "layer/tools/profile/actions.h"
#include "layer/tools/profile/stalls.h"
#include "layer/tools/profile/timings.h"

/* An event costs as much as a small command, so after a call site's first commands, small ones are sampled. The
 * interval is prime, so that it does not alias with the program's loops. */
constexpr uint64_t UNSAMPLED_CALL_COUNT = 64;
constexpr uint64_t SAMPLING_INTERVAL = 31;
constexpr size_t MIN_UNSAMPLED_SIZE = 64 * KIB;
constexpr size_t TINY_TRANSFER_SIZE = 16 * KIB;

typedef struct {
  Action previous_tiny_action; /* This is what the last command did, if it was a tiny transfer. */
  Stall stall;
} Thread;

static _Thread_local Thread profiled_thread __attribute__((tls_model("initial-exec")));

static unsigned get_sample_weight(const CallSiteCounters *counters, size_t bytes) {
  uint64_t calls = counters->calls;
  /* A kernel's duration depends on its arguments, so no launch can represent another. */
  if (counters->action == ACTION_LAUNCH) return 1;
  if (bytes >= MIN_UNSAMPLED_SIZE || calls < UNSAMPLED_CALL_COUNT || is_tracing()) return 1;
  return (calls - UNSAMPLED_CALL_COUNT) % SAMPLING_INTERVAL == SAMPLING_INTERVAL - 1 ? SAMPLING_INTERVAL : 0;
}

/* The time that it takes to look a line up is not the program's own work, and so could hide no wait. */
static CallSiteCounters *find_counters(const CallSiteKey *key) {
  CallSiteCounters *counters = find_cached_counters(key);
  if (counters) return counters;
  uint64_t start_time = get_monotonic_nanoseconds();
  counters = get_counters(key);
  profiled_thread.stall.since += get_monotonic_nanoseconds() - start_time;
  return counters;
}

void begin_profiled_command(Command *command) {
  Thread *thread = &profiled_thread;
  const Call *call = &command->call;
  if (!get_profiled_queue(call)) return;
  OpenCall *open = get_command_state(&profile_tool, command);
  open->timing = (Timing){};
  CallSiteKey key;
  describe_call(call, &key);
  bool is_tiny = (key.action == ACTION_WRITE || key.action == ACTION_READ) && key.size < TINY_TRANSFER_SIZE;
  bool repeats = is_tiny && thread->previous_tiny_action == key.action;
  thread->previous_tiny_action = is_tiny ? key.action : ACTION_OTHER;
  CallSiteCounters *counters = key.action != ACTION_OTHER || is_tracing() ? find_counters(&key) : nullptr;
  if (counters) {
    if (repeats) add_to_counter(&counters->repeats, 1);
    open->bytes = key.size;
    open->timing.counters = counters;
    open->timing.sample_weight = get_sample_weight(counters, key.size);
    open->timing.follows_work = command->follows_work;
    if (open->timing.sample_weight && !command->event) command->event = &open->timing.event;
  }
  if (counters || thread->stall.unhidden) open->call_time = get_monotonic_nanoseconds();
  stall_count_until(&thread->stall, open->call_time);
  if (!call->blocking) thread->stall.unhidden = 0;
}

static void count_command(const Command *command, OpenCall *open, Stall *stall) {
  uint64_t return_time = get_monotonic_nanoseconds();
  ProfiledQueue *queue = get_profiled_queue(&command->call);
  Timing *timing = &open->timing;
  bool blocks = command->call.blocking;
  timing->in_call = return_time - open->call_time;
  count_call(timing->counters, open->bytes, timing->in_call);
  if (blocks && timing->follows_work) stall_begin(stall, timing->counters, open->call_time, return_time);
  stall->since = return_time;
  if (is_tracing())
    timing->entry = trace_add(timing->counters, &(TraceEntry){.queue = queue->number,
                                                              .blocking = blocks,
                                                              .in_order = !command->call.queue->order.out_of_order,
                                                              .bytes = open->bytes,
                                                              .call_time = open->call_time,
                                                              .return_time = return_time});
  if (timing->sample_weight && command->event != &timing->event && driver.clRetainEvent(*command->event) == CL_SUCCESS)
    timing->event = *command->event;
  if (timing->event) timing_add(queue, timing, blocks);
  if (blocks) timings_collect();
}

void end_profiled_command(Command *command) {
  OpenCall *open = get_profiled_queue(&command->call) ? get_command_state(&profile_tool, command) : nullptr;
  if (!open) return;
  if (open->timing.counters && command->status == CL_SUCCESS) count_command(command, open, &profiled_thread.stall);
  if (command->event == &open->timing.event) command->event = nullptr;
}

typedef struct {
  CallSiteCounters *counters;
  cl_command_queue queue;
  bool had_work;
  uint64_t call_time;
} Wait;

static bool queue_has_work(cl_command_queue handle) {
  layer_lock();
  const QueueRecord *queue = find_queue_record(handle);
  bool has_work = queue && !is_host_synchronized(queue_order_get_timestamp(&queue->state.order).epoch);
  layer_unlock();
  return has_work;
}

static cl_command_queue get_awaited_queue(const Request *request) {
  if (request->function == FUNCTION_clFinish) return GET_ARGUMENTS(request, clFinish)->command_queue;
  const Arguments_clWaitForEvents *arguments = request->arguments;
  if (!arguments->num_events || !arguments->event_list) return nullptr;
  layer_lock();
  const EventRecord *last = find_event_record(arguments->event_list[arguments->num_events - 1]);
  cl_command_queue queue = last ? last->queue : nullptr;
  layer_unlock();
  return queue;
}

static_assert(sizeof(Wait) <= sizeof *((Request *)0)->tool_states);

void begin_wait(Request *request) {
  cl_command_queue queue = get_awaited_queue(request);
  CallSiteKey key = {
      .location = get_call_location(), .name = get_function_name(request->function), .action = ACTION_WAIT};
  Wait wait = {find_counters(&key), queue, queue_has_work(queue), 0};
  wait.call_time = get_monotonic_nanoseconds();
  stall_count_until(&profiled_thread.stall, wait.call_time);
  memcpy(request->tool_states[profile_tool.slot], &wait, sizeof wait);
}

void end_wait(const Request *request) {
  uint64_t return_time = profiled_thread.stall.since = get_monotonic_nanoseconds();
  Wait wait;
  memcpy(&wait, request->tool_states[profile_tool.slot], sizeof wait);
  timings_collect();
  if (!wait.counters || request->status != CL_SUCCESS) return;
  count_call(wait.counters, 0, return_time - wait.call_time);
  if (wait.had_work && !queue_has_work(wait.queue))
    stall_begin(&profiled_thread.stall, wait.counters, wait.call_time, return_time);
  trace_add(wait.counters, &(TraceEntry){.call_time = wait.call_time, .return_time = return_time});
}
