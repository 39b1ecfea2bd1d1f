/* `clbuf accelerate`: executes a program's large reads and writes with the multithreaded transfer strategies.
 *
 * A blocking transfer is staged within the program's call: a marker replaces it in the queue and takes its wait list,
 * and the bytes are copied once that marker is complete. After any failure the driver gets the original call, so error
 * codes are the driver's.
 *
 * It never pins the program's own pages, since the driver would transfer stale bytes once they were replaced, and Linux
 * has no complete notification of that. userfaultfd reports neither MADV_GUARD_INSTALL nor shmat with SHM_REMAP, and it
 * makes the program's own mremap or UFFDIO_REGISTER of a monitored range fail. */
#include "layer/tools/accelerate/accelerate.h"

#include "layer/support/layout.h"
#include "layer/support/shared_file.h"
#include "layer/tools/accelerate/queues.h"
#include "layer/tools/accelerate/staged_events.h"
#include "model/call_transfer.h"

typedef enum {
  STAGED_WRITE,
  STAGED_READ,
  LEFT_SMALL,
  LEFT_PINNED,
  LEFT_NO_FASTER,
  LEFT_BEFORE_PINNING,
  LEFT_NOT_BLOCKING,
  LEFT_USER_EVENT,
  LEFT_OUT_OF_ORDER,
  LEFT_CONTENDED,
  LEFT_TO_DRIVER,
  OUTCOME_COUNT
} Outcome;

static const char *const OUTCOME_DESCRIPTIONS[OUTCOME_COUNT] = {
    [STAGED_WRITE] = "write",
    [STAGED_READ] = "read",
    [LEFT_SMALL] = "small",
    [LEFT_PINNED] = "of pinned or mapped memory",
    [LEFT_NO_FASTER] = "that this device does no faster",
    [LEFT_BEFORE_PINNING] = "before pinning could pay",
    [LEFT_NOT_BLOCKING] = "that must not block",
    [LEFT_USER_EVENT] = "behind a user event",
    [LEFT_OUT_OF_ORDER] = "in an out-of-order queue",
    [LEFT_CONTENDED] = "while another thread used the queue",
    [LEFT_TO_DRIVER] = "for the driver to judge",
};

typedef struct {
  _Atomic uint64_t calls, bytes;
  bool is_staged;
  char description[47];
} OutcomeTotal;

static OutcomeTotal *totals;

/* Pinning a ring costs about as much time as staging saves on this many bytes, so staging starts only after them. */
constexpr size_t BYTES_BEFORE_PINNING = 2 * RING_BYTES;

static bool may_map(const Call *call, const Memory *memory) {
  /* A mapping excludes other queues from the whole buffer, which is known to be harmless only on a CPU. */
  if (call->queue->device->type != CL_DEVICE_TYPE_CPU) return false;
  layer_lock();
  const IntervalTree *mappings = memory->allocation->mappings;
  bool is_free = !call_is_in_place(call) && !get_memory_record(memory)->has_unknown_mapping &&
                 !interval_tree_find_next(&mappings[false], memory_get_range(memory->root), nullptr) &&
                 !interval_tree_find_next(&mappings[true], memory_get_range(memory->root), nullptr);
  layer_unlock();
  return is_free;
}

static bool is_pinned_or_mapped(const Operand *host_side, const Device *device) {
  layer_lock();
  bool is_registered = is_operand_registered(host_side, device);
  layer_unlock();
  return is_registered || host_side->memory_region.memory != &process_memory;
}

static bool reaches_pinning_threshold(AcceleratedContext *context, size_t bytes) {
  if (context->bytes_unstaged < BYTES_BEFORE_PINNING) context->bytes_unstaged += bytes;
  return context->bytes_unstaged >= BYTES_BEFORE_PINNING;
}

static bool is_behind_user_event(const Command *command) {
  layer_lock();
  VectorTimestamp all = queue_order_get_timestamp(&command->call.queue->order);
  bool is_behind = any_user_event_is_unset() && timestamp_find_pending_user_event(&all);
  layer_unlock();
  return is_behind;
}

[[nodiscard]] static bool run_on_side_queue(TransferStrategy strategy, Transfer transfer, AcceleratedQueue *queue) {
  /* Two mappings at once could overlap, and there are threads for only one. */
  static atomic_bool is_mapping;
  if (!queue->side_queue)
    queue->side_queue = driver.clCreateCommandQueue(queue->context->handle, transfer.device->id, 0, nullptr);
  if (!queue->side_queue || (strategy == STRATEGY_MAPPING && atomic_exchange(&is_mapping, true))) return false;
  transfer.queue = queue->side_queue;
  cl_int status = run_transfer_strategy(strategy, &transfer, &queue->context->staging, queue->context->handle);
  if (strategy == STRATEGY_MAPPING) is_mapping = false;
  return status == CL_SUCCESS;
}

static Outcome stage_transfer(Command *command, TransferStrategy strategy, const Transfer *transfer,
                              size_t call_number) {
  AcceleratedQueue *queue = get_accelerated_queue(&command->call);
  cl_event start_marker;
  if (driver.clEnqueueMarkerWithWaitList(command->handle, command->wait_count, command->waits, &start_marker))
    return LEFT_TO_DRIVER;
  Outcome outcome = LEFT_TO_DRIVER;
  if (driver.clWaitForEvents(1, &start_marker) == CL_SUCCESS && query_execution_status(start_marker) == CL_COMPLETE) {
    if (queue_pause(queue, call_number)) {
      command->is_replaced = run_on_side_queue(strategy, *transfer, queue) &&
                             (!command->event || create_staged_event(command, start_marker, call_number));
      queue_resume(queue);
    } else {
      outcome = LEFT_CONTENDED;
    }
  }
  driver.clReleaseEvent(start_marker);
  if (!command->is_replaced) return outcome;
  if (command->event) driver.clWaitForEvents(1, command->event);
  return transfer->to_device ? STAGED_WRITE : STAGED_READ;
}

static Outcome try_staging(Command *command, const Operand *host_side, const Memory *device_side, size_t call_number) {
  const Call *call = &command->call;
  AcceleratedQueue *queue = get_accelerated_queue(call);
  if (call->bytes < MIN_THREADED_TRANSFER_SIZE) return LEFT_SMALL;
  if (command->has_reported_error) return LEFT_TO_DRIVER;
  if (is_pinned_or_mapped(host_side, call->queue->device)) return LEFT_PINNED;
  Transfer transfer = call_get_transfer(call, command->handle, get_memory_record(device_side)->handle, 0,
                                        (char *)host_side->memory_region.start);
  /* Only the driver may transfer between a use_host_ptr buffer and its own host memory. */
  TransferStrategy strategy = select_transfer_strategy(&transfer, !call_is_in_place(call), may_map(call, device_side));
  /* PoCL's basic device hangs at the user event that holds other threads' commands back in a paused queue. */
  if (strategy == STRATEGY_DIRECT || (transfer.device->driver_kinds & DRIVER_POCL_BASIC)) return LEFT_NO_FASTER;
  if (!queue) return LEFT_OUT_OF_ORDER;
  if (is_behind_user_event(command)) return LEFT_USER_EVENT;
  /* Staging waits for the driver, whose threads may be in a callback that needs a lock of the caller's. */
  if (this_thread.is_in_callback || !call->blocking) return LEFT_NOT_BLOCKING;
  if (!call_number) return LEFT_CONTENDED;
  if (strategy == STRATEGY_STAGING_RING && !reaches_pinning_threshold(queue->context, call->bytes))
    return LEFT_BEFORE_PINNING;
  return stage_transfer(command, strategy, &transfer, call_number);
}

static void begin_accelerated_command(Command *command) {
  const Call *call = &command->call;
  AcceleratedQueue *queue = get_accelerated_queue(call);
  size_t call_number = queue ? queue_begin_call(queue, command->handle) : 0;
  if (!call->queue || call->operation != OPERATION_TRANSFER || call->from.on_host == call->to.on_host) return;
  const Memory *device_side = (call->from.on_host ? call->to : call->from).memory_region.memory;
  if (device_side->kind != MEMORY_BUFFER) return;
  Outcome outcome = try_staging(command, call->from.on_host ? &call->from : &call->to, device_side, call_number);
  totals[outcome].calls++;
  totals[outcome].bytes += call->bytes;
}

static void end_accelerated_command(Command *command) {
  AcceleratedQueue *queue = get_accelerated_queue(&command->call);
  if (queue) queue_end_call(queue);
}

static void attach_object_state(ObjectRecord *object) {
  if (object->kind != OBJECT_CONTEXT && object->kind != OBJECT_QUEUE) return;
  layer_lock();
  if (object->kind == OBJECT_CONTEXT) object->slots[accelerate_tool.slot] = accelerated_context_ref(object->handle);
  else object->slots[accelerate_tool.slot] = new_accelerated_queue(object->handle);
  layer_unlock();
}

static void free_object_state(ObjectRecord *object) {
  void *state = object->slots[accelerate_tool.slot];
  if (object->kind == OBJECT_CONTEXT && state) accelerated_context_unref(object->handle);
  else if (object->kind == OBJECT_QUEUE) free_accelerated_queue(state);
  else free(state);
}

[[nodiscard]] static bool open_totals(void) {
  static const LayoutField FIELDS[] = {INTEGER_FIELD(OutcomeTotal, calls),
                                       INTEGER_FIELD(OutcomeTotal, bytes),
                                       INTEGER_FIELD(OutcomeTotal, is_staged),
                                       TEXT_FIELD(OutcomeTotal, description),
                                       {}};
  if (!publish_layout("outcome_total", sizeof *totals, FIELDS)) return false;
  totals = shared_file_map("staged", 0, OUTCOME_COUNT * sizeof *totals);
  for (size_t i = 0; totals && i < OUTCOME_COUNT; i++) {
    totals[i].is_staged = i <= STAGED_READ;
    strncpy(totals[i].description, OUTCOME_DESCRIPTIONS[i], sizeof totals[i].description - 1);
  }
  return totals != nullptr;
}

Tool accelerate_tool = {
    .name = "accelerate",
    .command_state_size = sizeof(StagedEvent *),
    .start = open_totals,
    .hooks =
        {
            .object_created = attach_object_state,
            .object_destroyed = free_object_state,
            .before_command = begin_accelerated_command,
            .after_command = end_accelerated_command,
            .command_finished = attach_staged_event,
        },
    .overrides = &STAGED_EVENT_OVERRIDES,
};
