#include "layer/intercept/commands.h"

#include <pthread.h>

#include "layer/objects/released_handles.h"

/* A callback may enqueue from within another call, so a thread may have several of these in use. */
static _Thread_local CommandStorage *free_storage_list __attribute__((tls_model("initial-exec")));
static pthread_key_t storage_key;

static void free_thread_storage(void *) {
  for (CommandStorage *storage; (storage = free_storage_list); free(storage)) {
    free_storage_list = storage->next;
    hazard_check_free(&storage->hazard_check);
    free(storage->waits.items);
    free(storage->arguments.items);
  }
}

[[gnu::constructor]] static void prepare_for_threads(void) { pthread_key_create(&storage_key, free_thread_storage); }

static CommandStorage *acquire_storage(void) {
  CommandStorage *storage = free_storage_list;
  if (storage) free_storage_list = storage->next;
  else if ((storage = allocate_zeroed(sizeof *storage + active_tools.command_state_size)))
    pthread_setspecific(storage_key, storage);
  if (storage) storage->waits.count = storage->arguments.count = 0;
  return storage;
}

static void report_out_of_memory(void) { mark_order_unknown("Some commands, for lack of memory."); }

void command_begin(Command *command, Operation operation, const char *operation_name, cl_command_queue queue,
                   EVENT_PARAMETERS) {
  zero_memory(command, sizeof *command);
  command->handle = queue;
  command->wait_count = wait_count;
  command->waits = waits;
  command->event = event;
  command->storage = acquire_storage();
  command->call.operation = operation;
  command->call.origin.operation_name = operation_name;
  command->call.origin.location = get_call_location();
  finding_table_count_command();
  this_thread.call_depth++;
  layer_lock();
  QueueRecord *record = find_queue_record(queue);
  if (record && command->storage) command->call.queue = &record->state;
  else if (record) report_out_of_memory();
  else if (queue && !find_released_handle(OBJECT_QUEUE, queue))
    mark_order_unknown("Commands on a queue that an extension has made.");
}

void command_set_buffer_operand(Command *command, Operand *operand, cl_mem buffer) {
  MemoryRecord *record = find_memory_record(buffer);
  if (record) operand->memory_region = get_whole_region(record->memory);
  else command->is_opaque = true;
}

static bool is_mapped(const MemoryRegion *memory_region, size_t size, bool needs_writing) {
  for (Range rest = {memory_region->start, memory_region->start + min_size(max_size(size, 1), memory_region->size)};
       rest.start < rest.end;) {
    const IntervalTree *mappings = memory_region->memory->allocation->mappings;
    const IntervalNode *node = interval_tree_find_next(&mappings[true], (Range){rest.start, rest.start + 1}, nullptr);
    if (!node && !needs_writing)
      node = interval_tree_find_next(&mappings[false], (Range){rest.start, rest.start + 1}, nullptr);
    if (!node) return false;
    rest.start = node->range.end;
  }
  return true;
}

/* Except for clEnqueueSVMMemcpy, fine-grained SVM is ordinary host memory to the queues of other contexts. */
static bool is_foreign_host_memory(const Call *call, const Memory *svm) {
  return svm->allocation->sharing >= SHARING_FINE && call->queue && call->queue->context != svm->context &&
         this_thread.request->function != FUNCTION_clEnqueueSVMMemcpy;
}

static void select_svm_side(Operand *operand, size_t size, bool is_source) {
  static AllocationState untracked_allocation;
  static Memory unwatched = {
      .kind = MEMORY_HOST, .root = &unwatched, .allocation = &untracked_allocation, .size = SIZE_MAX};
  operand->on_host = is_mapped(&operand->memory_region, size, !is_source);
  /* Under a read map the host and the device may both read, and the address does not say which of them is meant. */
  size_t address = (uintptr_t)operand->memory_region.memory->host + operand->memory_region.start;
  if (operand->on_host && !is_mapped(&operand->memory_region, size, true))
    operand->memory_region = (MemoryRegion){&unwatched, address, operand->memory_region.size};
}

void command_set_address_operand(Command *command, Operand *operand, const void *address, size_t size) {
  operand->memory_region = find_memory_region(address, size);
  operand->on_host = true;
  const Memory *memory = operand->memory_region.memory;
  if (memory->kind == MEMORY_SVM && !is_foreign_host_memory(&command->call, memory))
    select_svm_side(operand, size, operand == &command->call.from);
  ValidationError error;
  if (!address &&
      !set_validation_error(&error, CL_INVALID_VALUE, "its pointer is NULL", "pass the memory that it is to use"))
    command_report_violation(command, &error);
}

void command_add_argument(Command *command, MemoryRegion memory_region, Parameter *parameter) {
  if (!command->storage || !VECTOR_PUSH(command->storage->arguments, (Argument){memory_region, parameter}))
    command->is_opaque = true;
}

void command_report_violation(Command *command, const ValidationError *error) {
  if (!command->has_reported_error) RUN_HOOKS(rule_violated, &command->call.origin, error);
  command->has_reported_error = command->is_opaque = true;
}

static void decode_wait_list(Command *command) {
  CommandStorage *storage = command->storage;
  ValidationError error;
  storage->waits.count = 0;
  if (!command->wait_count != !command->waits) {
    set_validation_error(&error, CL_INVALID_EVENT_WAIT_LIST, "its wait list and its count disagree",
                         "pass NULL and 0, or neither");
    command_report_violation(command, &error);
  }
  for (size_t i = 0; command->waits && i < command->wait_count; i++) {
    const EventRecord *event = find_event_record(command->waits[i]);
    if (!event && command->waits[i] && !find_released_handle(OBJECT_EVENT, command->waits[i]))
      mark_order_unknown("Commands that wait for an event that an extension has made.");
    if (event && !VECTOR_PUSH(storage->waits, &event->timestamp)) report_out_of_memory();
  }
  command->call.waits = storage->waits.items;
  command->call.wait_count = storage->waits.count;
}

/* A call that is not understood still has its place in the queue, as a command that touches nothing. */
static void reduce_to_order(Call *call) {
  if (call->operation == OPERATION_MARKER || call->operation == OPERATION_BARRIER) return;
  call->operation = OPERATION_LAUNCH;
  call->argument_count = 0;
}

static void validate_command(Command *command) {
  Call *call = &command->call;
  call->arguments = command->storage->arguments.items;
  call->argument_count = command->storage->arguments.count;
  ValidationError error;
  if (!command->is_opaque && !call_validate(call, &error)) command_report_violation(command, &error);
  if (command->is_opaque) return reduce_to_order(call);
  if (!call_check_permissions(call, &error)) {
    RUN_HOOKS(rule_violated, &call->origin, &error);
    command->has_reported_error = true;
  }
  /* Not every edit is seen, so a write in place is taken as the program's word that the host has the newest bytes. */
  if (call->operation == OPERATION_TRANSFER && call->from.on_host && call_is_in_place(call)) {
    Extent bytes = operand_get_allocation_extent(&call->to);
    if (!last_writer_map_remove(&call->to.memory_region.memory->cached_range->stale, &bytes)) report_out_of_memory();
  }
}

/* A destructor callback frees the program to reuse the host memory of the buffer's commands, so the last are kept. */
static void record_last_use(MemoryRecord *record, const VectorTimestamp *timestamp) {
  enum { MAX_LAST_USES = 16 };
  for (VectorTimestamp *last = record->last_uses.items; last < record->last_uses.items + record->last_uses.count;
       last++) {
    bool is_reusable = is_host_synchronized(last->epoch) || last == record->last_uses.items + MAX_LAST_USES - 1;
    if (last->epoch.timeline != timestamp->epoch.timeline && !is_reusable) continue;
    timestamp_free(last);
    *last = timestamp_copy(timestamp);
    return;
  }
  if (VECTOR_RESERVE(record->last_uses)) record->last_uses.items[record->last_uses.count++] = timestamp_copy(timestamp);
  else report_out_of_memory();
}

static void record_last_uses(const Command *command) {
  const ResourceUsageList *usages = &command->storage->hazard_check.usages;
  for (const ResourceUsage *usage = usages->items; usage < usages->items + usages->count; usage++) {
    const Memory *memory = CONTAINER_OF(usage->label, Memory, label);
    if (memory->kind == MEMORY_BUFFER) record_last_use(get_memory_record(memory->root), &command->timestamp);
  }
}

static bool has_pending_predecessor(const Call *call) {
  bool follows = !is_host_synchronized(queue_order_get_timestamp(&call->queue->order).epoch);
  for (size_t i = 0; !follows && i < call->wait_count; i++) follows = !is_host_synchronized(call->waits[i]->epoch);
  return follows;
}

[[nodiscard]] static bool record_accesses(Command *command) {
  HazardCheck *hazard_check = &command->storage->hazard_check;
  ValidationError error;
  for (bool must_repeat = true; must_repeat;) {
    must_repeat = false;
    if (!detect_hazards(hazard_check, &command->call, &error)) return false;
    RUN_HOOKS(hazards_detected, command, &must_repeat);
    if (must_repeat) decode_wait_list(command);
  }
  if (!hazard_check_record(hazard_check, &command->call, false, &command->timestamp)) report_out_of_memory();
  record_last_uses(command);
  return true;
}

static void record_command(Command *command) {
  HazardCheck *hazard_check = &command->storage->hazard_check;
  RUN_HOOKS(command_decoded, command);
  decode_wait_list(command);
  validate_command(command);
  RUN_HOOKS(command_validated, command);
  if (active_tools.needs & NEEDS_PREDECESSORS) command->follows_work = has_pending_predecessor(&command->call);
  command->is_recorded = active_tools.needs & NEEDS_ACCESSES
                             ? record_accesses(command)
                             : hazard_check_record_order(hazard_check, &command->call, &command->timestamp);
  if (command->is_recorded) RUN_HOOKS(command_recorded, command);
  else report_out_of_memory();
  hazard_check_reset(hazard_check);
}

void command_prepare(Command *command) {
  if (command->call.queue) record_command(command);
  if (command->event || command->call.blocking) command->needs_finish = true;
  if (!command->needs_finish) timestamp_free(&command->timestamp);
  layer_unlock();
  RUN_HOOKS(before_command, command);
}

/* Returns with the lock held. */
static void record_outcome(Command *command) {
  const Call *call = &command->call;
  bool is_accepted = command->status == CL_SUCCESS;
  if (command->own_event) driver.clReleaseEvent(command->own_event);
  if (!is_accepted && !command->has_reported_error) RUN_HOOKS(driver_rejected, &call->origin, command->status);
  layer_lock();
  if (command->is_recorded && !is_accepted) hazard_check_roll_back(&command->storage->hazard_check, call);
  if (command->is_recorded && is_accepted && call->blocking) {
    timestamp_mark_host_synchronized(&command->timestamp);
    RUN_HOOKS(host_synchronized, &(Synchronization){SYNCHRONIZED_BY_COMMAND, .location = call->origin.location});
  }
  if (is_accepted && command->event && command->event != &command->own_event)
    command->event_object = add_object(OBJECT_EVENT, *command->event, call->origin.location);
  if (command->is_recorded && command->event_object)
    event_record_add(command->event_object, command->handle, timestamp_copy(&command->timestamp));
  RUN_HOOKS(command_finished, command);
  timestamp_free(&command->timestamp);
}

void command_record_outcome(Command *command, cl_int status) {
  command->status = status;
  RUN_HOOKS(after_command, command);
  record_outcome(command);
}

static void release_storage(Command *command) {
  this_thread.call_depth--;
  if (!command->storage) return;
  command->storage->next = free_storage_list;
  free_storage_list = command->storage;
}

void command_finish(Command *command) {
  layer_unlock();
  if (command->event_object) RUN_HOOKS(object_created, command->event_object);
  release_storage(command);
}

cl_int command_end(Command *command, cl_int status) {
  if (status != CL_SUCCESS || command->needs_finish) {
    command_record_outcome(command, status);
    command_finish(command);
  } else {
    RUN_HOOKS(after_command, command);
    release_storage(command);
  }
  return status;
}
