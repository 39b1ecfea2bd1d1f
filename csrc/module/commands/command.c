#include "module/commands/command.h"

#include "model/command_type.h"
#include "module/binding/collector.h"
#include "module/binding/hazards.h"
#include "module/binding/kernel_findings.h"
#include "module/binding/tracing.h"
#include "module/binding/waiting.h"
#include "module/commands/buffer_contents.h"
#include "module/objects/interruptible_wait.h"
#include "module/objects/user_event.h"

/* Every command runs the functions that are marked flatten. Inlining their callees makes it 6% cheaper. The callees
 * that are marked cold and noinline run only for a hazard, and are not inlined. */

void command_init(Command *command, lua_State *L, Queue *queue, Operation operation, const char *operation_name) {
  Runtime *runtime = CONTAINER_OF(queue->object.registry, Runtime, registry);
  CommandLists *lists = &runtime->lists;
  queue_throttle(queue);
  zero_memory(command, sizeof *command);
  command->has_collected = true;
  command->L = L;
  command->lists = lists;
  command->queue = queue;
  command->context = queue->object.context;
  command->hooks = command->context->command_hooks;
  command->handle = queue->handle;
  command->call.operation = operation;
  command->call.origin = (AccessOrigin){operation_name, find_script_location(runtime, L), nullptr};
  command->call.queue = &queue->state;
  lists->arguments.count = lists->retained.count = lists->waits.count = lists->wait_timestamps.count = 0;
  lists->wait_handles.count = lists->pointers.count = 0;
}

int command_run(lua_State *L, Operation operation, const char *operation_name, CommandHandler *handler) {
  Runtime *runtime = get_runtime(L);
  trace_flush_if_full(runtime, L);
  Handle *result = handle_push_in(runtime, L, CLASS_EVENT, sizeof *result, 0);
  int top = lua_gettop(L);
  Command command;
  for (bool has_collected = false, has_reported = false;; has_collected = true) {
    command_init(&command, L, check_object(L, 1, CLASS_QUEUE), operation, operation_name);
    check_no_kernel_fault(L, command.queue);
    command.result = result;
    command.has_collected = has_collected;
    command.has_reported = has_reported;
    bool is_done = handler(&command);
    lua_settop(L, top);
    if (is_done) break;
    has_reported = command.has_reported;
    if (command.is_out_of_memory) collect_after_allocation_failure(L);
    else collect_garbage(L);
  }
  check_driver_status(L, command.wait_status, command.call.origin.operation_name);
  if (command.call.blocking)
    report_kernel_findings(L, command.context,
                           command.call.mapping ? CONTAINER_OF(command.call.mapping, Mapping, state) : nullptr);
  return 1;
}

void command_add_wait(Command *command, Event *event) {
  lua_State *L = command->L;
  RAISE_IF_INVALID(L, check_same_context(command->context, event->object.context,
                                         &(Label){"event", nullptr, event->object.location}, &error));
  /* Drivers hang on a wait for a failed event, or run the command regardless. */
  if (event->failed) raise_failed_event(L, event);
  CALL_HOOK(validate_wait, command, event);
  CommandLists *lists = command->lists;
  require_memory(VECTOR_PUSH(lists->waits, event) && VECTOR_PUSH(lists->wait_timestamps, &event->timestamp) &&
                 VECTOR_PUSH(lists->wait_handles, event->handle));
}

static void read_wait(Command *command, int index) {
  if (!handle_test(command->L, index, CLASS_EVENT))
    raise_argument_error(command->L, CL_INVALID_EVENT_WAIT_LIST, index, "the option wait", "wait = {event, ...}");
  command_add_wait(command, check_object(command->L, index, CLASS_EVENT));
}

void command_read_waits(Command *command, int index) {
  lua_State *L = command->L;
  int type = lua_type(L, index);
  if (type != LUA_TTABLE) {
    if (type != LUA_TNIL) read_wait(command, index);
    return;
  }
  size_t count = check_list(L, index, "the wait list", CL_INVALID_EVENT_WAIT_LIST);
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i);
    read_wait(command, -1);
    lua_pop(L, 1);
  }
}

static void check_host_rows(const Command *command) {
  const Call *call = &command->call;
  const Extent *bytes = call->from.on_host ? &call->from.bytes : &call->to.bytes;
  for (size_t i = 0, row_count = extent_count_rows(bytes); i < row_count; i++)
    check_no_padding(command->L, command->strided_view, extent_get_row(bytes, i),
                     "transfer a rectangle with the view's pitch, one :row(y), or a contiguous copy");
}

void command_validate(Command *command) {
  Call *call = &command->call;
  call->waits = command->lists->wait_timestamps.items;
  call->wait_count = command->lists->wait_timestamps.count;
  call->arguments = command->lists->arguments.items;
  call->argument_count = command->lists->arguments.count;
  RAISE_IF_INVALID(command->L, call_validate(call, &error));
  if (command->strided_view) check_host_rows(command);
  ValidationError error;
  if (call_check_permissions(call, &error)) return;
  if (!command->has_reported) report_validation_error(command->L, command->context, &error);
  command->is_suppressed = true;
}

[[gnu::flatten]] void command_detect_hazards(Command *command) {
  HazardCheck *hazard_check = &command->lists->hazard_check;
  command_validate(command);
  if (command->queue->failed_count)
    raise_cl_error(command->L, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                   "the queue has a failed command that still waits for another user event",
                   "set that user event first");
  do {
    RAISE_IF_INVALID(command->L, detect_hazards(hazard_check, &command->call, &error));
    if (hazard_check->pending_probe) run_pending_probe(command->queue->object.registry, hazard_check->pending_probe);
  } while (hazard_check->pending_probe);
  if (command->call.blocking)
    raise_if_deadlocked(command->L, happens_before_set_find_pending_user_event(&hazard_check->predecessors),
                        command->call.origin.operation_name);
}

void command_select_queue(Command *command) {
  /* OpenCL lets a queue wait for another's event only if that other has been flushed. */
  for (size_t i = 0; i < command->lists->waits.count; i++) {
    Queue *other = command->lists->waits.items[i]->queue;
    if (other && other != command->queue) check_driver_status(command->L, queue_flush(other), "flush");
  }
  if (command->queue->state.order.out_of_order) CALL_HOOK(route_out_of_order, command);
  if (command->lists->wait_handles.count > 1) CALL_HOOK(reduce_wait_list, command);
  command->start_time = trace_get_time(command->queue->object.registry);
}

/* Nothing can interrupt the driver's blocking call, so the wait for the commands that it follows comes first. */
static void wait_for_dependencies(const Command *command) {
  const char *name = command->call.origin.operation_name;
  Queue *queue = command->queue;
  for (size_t i = 0; i < command->lists->waits.count; i++)
    wait_for_event_interruptibly(command->L, command->lists->waits.items[i], name);
  if (!queue->state.order.out_of_order) wait_for_queue_interruptibly(command->L, queue, name);
  else if (queue->barrier) wait_for_event_interruptibly(command->L, queue->barrier, name);
}

bool command_prepare(Command *command) {
  if (command->is_out_of_memory) return false;
  command_detect_hazards(command);
  const HazardCheck *hazard_check = &command->lists->hazard_check;
  for (size_t i = 0; i < hazard_check->reports.count; i++)
    if (hazard_check->reports.items[i].depends_on_cached_range && !command->has_collected && !command->is_suppressed)
      return false;
  for (size_t i = 0; i < hazard_check->reports.count; i++) {
    if (!command->has_reported) report_hazard(command->L, command->context, &hazard_check->reports.items[i]);
    command->is_suppressed = true;
  }
  command->has_reported = true;
  command_select_queue(command);
  if (command->call.blocking && may_wait_long(command->queue)) wait_for_dependencies(command);
  return true;
}

void command_chain_next(Command *command) {
  if (command->previous) driver.clReleaseEvent(command->previous);
  command->previous = command->first_handle ? command->event : nullptr;
  if (!command->first_handle) command->first_handle = command->event;
  command->lists->wait_handles.count = 0;
  require_memory(VECTOR_PUSH(command->lists->wait_handles, command->event));
}

bool command_check_status(Command *command, cl_int status) {
  if (command->previous) driver.clReleaseEvent(command->previous);
  if (status == CL_SUCCESS) {
    CALL_HOOK(after_enqueue, command);
    return true;
  }
  if (command->first_handle) driver.clReleaseEvent(command->first_handle);
  /* A call that fails midway may have started to use the host's memory. */
  if ((command->call.blocking || command->first_handle) && !queue_find_pending_user_event(command->queue))
    driver.clFinish(command->handle);
  if (command->copy) object_unref(&command->copy->object);
  /* Most drivers allocate a buffer only when a command first uses it. */
  command->is_out_of_memory = is_out_of_memory(status) && !command->has_collected;
  if (!command->is_out_of_memory) raise_driver_error(command->L, status, command->call.origin.operation_name);
  return false;
}

static Event *new_event(const Command *command) {
  Queue *queue = command->queue;
  Registry *registry = queue->object.registry;
  Event *event = object_new(sizeof *event + command->lists->retained.count * sizeof(Object *), &EVENT_VTABLE, registry,
                            command->context, command->call.origin.location);
  event->handle = command->event;
  event->first_handle = command->first_handle;
  event->is_timed_by_first_handle = command->is_timed_by_first_handle;
  if (command->host_times.are_set) event->host_times = command->host_times;
  if (command->first_handle || command->host_times.are_set) event->type = get_command_type(&command->call);
  event->side_queue = command->handle != queue->handle ? command->handle : nullptr;
  event->operation_name = command->call.origin.operation_name;
  event->is_launch = command->call.operation == OPERATION_LAUNCH;
  event->bytes = command->call.bytes;
  event->profiled = queue->profiling;
  event->serial = queue->last_serial = ++registry->last_serial;
  if (registry->queues_by_last_use.previous != &queue->by_last_use) {
    list_remove(&queue->by_last_use);
    list_append(&registry->queues_by_last_use, &queue->by_last_use);
  }
  return event;
}

[[gnu::flatten]] void command_record(Command *command) {
  CommandLists *lists = command->lists;
  Registry *registry = command->queue->object.registry;
  Event *event = command->recorded = new_event(command);
  for (size_t i = 0; i < lists->waits.count; i++) event_record_waiter(lists->waits.items[i]);
  /* OpenCL lets a blocking write return before the data has arrived, and clbuf promises that it has. */
  if (command->call.blocking) command->wait_status = driver.clWaitForEvents(1, &event->handle);
  bool is_complete = command->call.blocking && command->wait_status == CL_SUCCESS;
  if (!hazard_check_record(&lists->hazard_check, &command->call, is_complete, &event->timestamp))
    command->wait_status = CL_OUT_OF_HOST_MEMORY;
  registry->generation++;
  if (command->context->checks.setting == CHECKS_ON) record_buffer_contents(command);
  if (!is_complete) {
    for (; event->retained_count < lists->retained.count; event->retained_count++)
      event->retained[event->retained_count] = lists->retained.items[event->retained_count];
    event_mark_in_flight(event, command->queue, lists->hazard_check.predecessors.fence);
  }
  if (event->side_queue) CALL_HOOK(record_side_queue_command, command, event);
  hazard_check_reset(&lists->hazard_check);
  if (command->copy) object_unref(&command->copy->object);
  if (registry->trace) trace_add_command(event, command->queue, command->start_time, command->call.blocking);
  if (command->result) command->result->object = &event->object;
  if (is_complete) retire_synchronized_events(registry);
}
