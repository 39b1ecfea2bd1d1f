#include "layer/tools/host_access/commands.h"

#include "driver/workarounds.h"
#include "layer/tools/host_access/guards.h"
#include "layer/tools/host_access/monitor.h"
#include "layer/tools/host_access/redirection.h"
#include "layer/tools/host_access/snapshots.h"
#include "layer/tools/host_access/transfers.h"

static CommandState *get_state(const Command *command) { return get_command_state(&host_access_tool, command); }

/* Returns nullptr unless the tool has work to do for `command`. */
static CommandState *get_active_state(const Command *command) {
  return command->call.queue && get_state(command)->is_active ? get_state(command) : nullptr;
}

static CommandState *activate_state(const Command *command) {
  CommandState *state = get_state(command);
  if (!state->is_active) *state = (CommandState){.is_active = true};
  return state;
}

static const Operand *get_operand(const Call *call, bool is_destination) {
  return is_destination ? &call->to : &call->from;
}

static char *get_pointer(const Operand *operand) {
  return (char *)((uintptr_t)operand->memory_region.memory->host + operand->memory_region.start);
}

static Extent get_addresses(const Operand *operand) {
  return offset_extent(operand->bytes, (uintptr_t)get_pointer(operand));
}

static BounceBuffer *find_bounce_buffer(const Operand *operand) {
  const Memory *memory = operand->memory_region.memory;
  return memory->kind == MEMORY_MAPPING ? get_bounce_buffer(CONTAINER_OF(memory, MappingRecord, state.memory))
                                        : nullptr;
}

/* Whether a non-blocking command may be guarded. The program may use its memory until it has set a user event. */
[[nodiscard]] static bool prepare_pending_guard(void) {
  if (!any_user_event_is_unset()) return monitor_prepare_guard();
  record_unchecked("The host memory of non-blocking commands that were enqueued while a user event was unset. "
                   "Set user events before enqueueing.");
  return false;
}

/* Whether the driver may access the bytes of `usage` for another command, in a way that a guard would forbid. */
static bool is_used_by_driver(const ResourceUsage *usage) {
  const AllocationState *allocation = usage->allocation;
  return interval_tree_find_next(&allocation->cached_ranges, usage->access.bytes.bounds, nullptr) ||
         access_log_find_conflict(&allocation->commands, &(HappensBeforeSet){}, &usage->access, MATCH_BYTES) ||
         (usage->through && usage_is_write(usage) && !usage->through->writes);
}

static bool is_guardable(const ResourceUsageList *usages, const Extent *addresses, bool is_destination) {
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++)
    if (usage->kind == USAGE_HOST_SIDE && usage_is_write(usage) == is_destination)
      return !is_used_by_driver(usage) && addresses_exist(addresses->bounds);
  return false;
}

static void prepare_host_side(Command *command, bool is_destination, const ResourceUsageList *usages) {
  const Call *call = &command->call;
  const Operand *operand = get_operand(call, is_destination);
  BounceBuffer *bounce_buffer = operand->on_host ? find_bounce_buffer(operand) : nullptr;
  /* The driver's own pages are never guarded. */
  if (!operand->on_host || (!bounce_buffer && operand->memory_region.memory != &process_memory)) return;
  CommandState *state = activate_state(command);
  Extent addresses = get_addresses(operand);
  if (is_invalid_bounce_address(addresses.bounds.start))
    report_bounce_access(addresses.bounds.start, call->origin, is_destination ? "writes" : "reads");
  transfers_end_conflicting(&addresses, is_destination, call->origin.location);
  if (bounce_buffer && is_destination) bounce_buffer_allow_writes(bounce_buffer);
  else if (bounce_buffer) guards_remove_conflicting(addresses.bounds, false);
  bool has_pending_copy = copy_barrier_add_copies(&state->barrier, &addresses);
  /* NVIDIA's driver may read a pageable source during the call, ahead of the command that fills it. A bounce buffer is
   * pageable, so such a transfer reads the driver's own mapping, as it would without the layer. */
  if (bounce_buffer && !is_destination && has_pending_writer(bounce_buffer) &&
      copy_barrier_add_source(&state->barrier, bounce_buffer, &addresses))
    state->driver_source = bounce_buffer_get_driver_pointer(bounce_buffer, get_pointer(operand));
  if (call->blocking) return;

  bool may_guard = prepare_pending_guard();
  bool is_guarded = may_guard && !has_pending_copy && is_guardable(usages, &addresses, is_destination);
  PendingCommand *pending = nullptr;
  if (is_guarded && is_destination) {
    /* A driver that ignores the pitches would fill other bytes of the staging block than are delivered. */
    bool has_pitch = operand->bytes.width || operand->bytes.bounds.start;
    if (!has_pitch || !device_needs_workaround(call->queue->device, WORKAROUND_HOST_RECTANGLE_BY_ROWS))
      pending = pending_command_new(get_pointer(operand), &operand->bytes, true);
    is_guarded = pending;
  }
  if (may_guard && !is_guarded)
    record_unchecked("The host memory of some non-blocking transfers, since other pending commands or a buffer used it "
                     "too, or since reads of over 512 MiB were pending. Wait between such transfers.");
  if (bounce_buffer && !pending) pending = pending_command_new(get_pointer(operand), &operand->bytes, false);
  if (pending) {
    pending->is_writer = is_destination;
    pending->bounce_buffer = bounce_buffer;
    if (bounce_buffer) bounce_buffer_ref(bounce_buffer);
    command_request_event(command);
  }
  state->pending[is_destination] = pending;
  state->is_guarded[is_destination] = is_guarded;
}

static void prepare_map(Command *command) {
  const Memory *target = command->call.to.memory_region.memory;
  if (target->allocation->sharing) {
    record_unchecked("The host's own loads and stores in SVM. To have them checked, use a buffer and a map.");
  } else if (target->host) {
    /* OpenCL guarantees that the map of a use_host_ptr buffer returns the program's own pointer. */
    if (!command->call.blocking)
      record_unchecked("Early accesses to non-blocking maps of CL_MEM_USE_HOST_PTR buffers. "
                       "To have them checked, use CL_MEM_ALLOC_HOST_PTR.");
  } else if (command->call.blocking) {
    activate_state(command)->is_guarded[true] = monitor_prepare_guard();
  } else if (prepare_pending_guard()) {
    CommandState *state = activate_state(command);
    state->pending[true] = pending_command_new(nullptr, &(Extent){}, false);
    state->is_guarded[true] = state->pending[true];
    command_request_event(command);
  }
}

/* Whether the layer cannot tell which host memory `command` accesses. */
static bool has_unknown_accesses(const Command *command) {
  Operation operation = command->call.operation;
  return operation != OPERATION_MARKER && operation != OPERATION_BARRIER && !command->has_reported_error &&
         (command->is_opaque || !monitor_is_enabled());
}

void prepare_host_memory(Command *command) {
  const Call *call = &command->call;
  ResourceUsageList *usages = &command->storage->hazard_check.usages;
  get_state(command)->is_active = false;
  bool has_host_side = call->operation == OPERATION_TRANSFER && call->bytes && (call->from.on_host || call->to.on_host);
  bool has_snapshots = process_memory.allocation->cached_ranges.root;
  detect_queue_race(command->handle);
  if (has_snapshots || (has_host_side && !call->blocking)) {
    queue_call_begin(&activate_state(command)->queue_call, command->handle, false);
    command->needs_finish = true;
  }
  if (has_unknown_accesses(command)) {
    transfers_remove_within(FULL_RANGE);
    if (get_next_pending_command(nullptr))
      copy_barrier_add_copies(&activate_state(command)->barrier, &(Extent){.bounds = FULL_RANGE});
  }
  if (command->is_opaque) return;
  if ((has_snapshots || (has_host_side && !call->blocking)) && !call_list_usages(call, usages)) usages->count = 0;
  if (has_snapshots) snapshots_find_edits(usages);
  for (int is_destination = 0; has_host_side && is_destination < 2; is_destination++)
    prepare_host_side(command, is_destination, usages);
  if (call->operation == OPERATION_MAP) prepare_map(command);
}

static void close_mapping(const Command *command, BounceBuffer *bounce_buffer) {
  const Call *call = &command->call;
  transfers_end_conflicting(&(Extent){.bounds = bounce_buffer_get_pages(bounce_buffer)}, true, call->origin.location);
  bounce_buffer_ref(bounce_buffer);
  bounce_buffer_close(bounce_buffer, call->origin);
  copy_barrier_add_write_back(&activate_state(command)->barrier, bounce_buffer,
                              timestamp_find_pending_user_event(&command->timestamp));
  bounce_buffer_unref(bounce_buffer);
}

/* A blocking write may return before even its predecessors are complete, as on Intel's runtime. The model counts them
 * as complete, so their copies and comparisons must be able to run. */
static bool needs_full_wait(const Command *command) {
  const Call *call = &command->call;
  return call->blocking && call->operation == OPERATION_TRANSFER && call->from.on_host &&
         (get_next_pending_command(nullptr) || process_memory.allocation->cached_ranges.root) &&
         !timestamp_find_pending_user_event(&command->timestamp);
}

void track_recorded_command(Command *command) {
  if (needs_full_wait(command)) {
    activate_state(command)->awaits_completion = true;
    command_request_event(command);
  }
  if (process_memory.allocation->cached_ranges.root) {
    if (!command->is_opaque) snapshots_add_command(command, &command->storage->hazard_check.usages);
    else if (command->call.operation == OPERATION_LAUNCH) snapshots_add_command(command, nullptr);
  }
  if (command->call.operation == OPERATION_UNMAP && !command->is_opaque && get_bounce_buffer(command->mapping))
    close_mapping(command, get_bounce_buffer(command->mapping));
}

static void extend_wait_list(Command *command, CommandState *state) {
  state->barrier_event = copy_barrier_submit(state->barrier, command);
  state->extended_waits = state->barrier_event ? malloc((command->wait_count + 1) * sizeof(cl_event)) : nullptr;
  if (!state->extended_waits) return;
  for (size_t i = 0; i < command->wait_count; i++) state->extended_waits[i] = command->waits[i];
  state->extended_waits[command->wait_count++] = state->barrier_event;
  state->program_waits = command->waits;
  command->waits = state->extended_waits;
}

/* A command on an unknown queue has no state, so the copies that it may need run as soon as they can. */
static void hasten_pending_copies(void) {
  CopyBarrier *barrier = nullptr;
  layer_lock();
  if (!monitor_is_enabled()) copy_barrier_add_copies(&barrier, &(Extent){.bounds = FULL_RANGE});
  layer_unlock();
  if (barrier) (void)copy_barrier_submit(barrier, nullptr);
}

void redirect_driver_call(Command *command) {
  if (!command->call.queue) return hasten_pending_copies();
  CommandState *state = get_active_state(command);
  if (!state) return;
  if (state->barrier) extend_wait_list(command, state);
  redirect_next_transfer(state->driver_source, state->pending[true] ? state->pending[true]->staging : nullptr);
}

void restore_driver_call(Command *command) {
  CommandState *state = get_active_state(command);
  if (!state) return;
  redirect_next_transfer(nullptr, nullptr);
  if (state->extended_waits) {
    command->waits = state->program_waits;
    command->wait_count--;
    free((void *)state->extended_waits);
  }
  if (state->awaits_completion && command->status == CL_SUCCESS) driver.clWaitForEvents(1, command->event);
  if (state->barrier_event) driver.clReleaseEvent(state->barrier_event);
  for (size_t i = 0; i < COUNT_OF(state->pending) && command->status == CL_SUCCESS; i++) {
    if (!state->pending[i]) continue;
    driver.clRetainEvent(*command->event);
    state->pending[i]->event = *command->event;
    state->pending[i]->queue = command->handle;
  }
  release_retired_events();
}

void guard_host_memory(Command *command) {
  CommandState *state = get_active_state(command);
  bool is_pending = command->status == CL_SUCCESS && command->is_recorded;
  if (state && state->queue_call.queue) queue_call_end(&state->queue_call);
  if (!state || (is_pending && command->call.operation == OPERATION_MAP)) return;
  Epoch epoch = command->timestamp.epoch;
  for (int is_destination = 0; is_destination < 2; is_destination++) {
    PendingCommand *pending = state->pending[is_destination];
    if (pending && is_pending) {
      pending_command_submit(pending, epoch);
    } else if (pending && command->status != CL_SUCCESS) {
      if (pending->bounce_buffer) bounce_buffer_unref(pending->bounce_buffer);
      pending_command_unref(pending);
    }
    if (!is_pending || !state->is_guarded[is_destination] || !monitor_is_enabled() || is_host_synchronized(epoch))
      continue;
    Extent addresses = get_addresses(get_operand(&command->call, is_destination));
    transfers_add(&addresses, is_destination, &command->call.origin, epoch);
  }
}

void guard_mapping(Command *command, MappingRecord *mapping, char **program_pointer) {
  const CommandState *state = get_active_state(command);
  if (!state || !state->is_guarded[true]) return;
  PendingCommand *fill = state->pending[true];
  if (monitor_is_enabled()) *program_pointer = bounce_buffer_open(mapping);
  BounceBuffer *bounce_buffer = get_bounce_buffer(mapping);
  if (bounce_buffer && fill) {
    bounce_buffer_ref(bounce_buffer);
    fill->bounce_buffer = bounce_buffer;
    fill->pointer = *program_pointer;
    fill->rows = mapping->rows;
    fill->copy = COPY_FROM_MAPPING;
    fill->is_writer = true;
    pending_command_submit(fill, mapping->state.range.ready);
  } else if (bounce_buffer) {
    bounce_buffer_fill(bounce_buffer);
  } else if (fill) {
    pending_command_unref(fill);
  }
}
