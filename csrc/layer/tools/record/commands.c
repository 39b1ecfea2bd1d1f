#include "layer/tools/record/commands.h"

#include "driver/workarounds.h"
#include "layer/tool.h"
#include "layer/tools/record/host.h"
#include "layer/tools/record/journal.h"
#include "layer/tools/record/kernels.h"
#include "layer/tools/record/usages.h"

constexpr int MAX_COMMANDS = 20000;

static bool is_replayable(const Command *command) { return command->is_recorded && !command->is_opaque; }

/* A frame ends at the first launch after results have come back. */
static bool is_past_limit(const Command *command) {
  static uint64_t commands, frames;
  if (command->call.operation == OPERATION_LAUNCH && (host_consume_results() || !frames)) frames++;
  uint64_t max_frames = record_limits.frames, max_commands = record_limits.commands;
  commands++;
  if ((max_frames && frames > max_frames) || (max_commands && commands > max_commands)) {
    journal_truncate();
  } else if (commands > MAX_COMMANDS) {
    journal_abort(
        command->call.origin.location,
        format_string("it passes the limit of %d commands; keep less with --frames or --commands", MAX_COMMANDS).text);
  }
  return !journal_is_open();
}

static void describe_queue(const Command *command) {
  static VECTOR(uint64_t) described;
  const QueueRecord *queue = get_queue_record(&command->call);
  for (size_t i = described.count; i-- > 0;)
    if (described.items[i] == queue->number) return;
  if (!VECTOR_PUSH(described, queue->number)) return journal_abort_out_of_memory();
  cl_command_queue_properties properties = 0;
  driver.clGetCommandQueueInfo(command->handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr);
  entry_begin("queue", (SourceLocation){});
  entry_add_number("queue", queue->number);
  entry_add_number("out_of_order", queue->state.order.out_of_order);
  entry_add_number("profiling", (properties & CL_QUEUE_PROFILING_ENABLE) != 0);
  entry_add_handle("device", queue->state.device->id);
  entry_add_text("device_name", queue->state.device->name);
  entry_end();
}

/* Two of clbuf's own workarounds give the driver a parent where the script gave a sub-buffer. */
static bool may_stand_for_sub_buffer(const Call *call, const Memory *memory) {
  const Device *device = call->queue->device;
  bool is_copy = call->operation == OPERATION_TRANSFER && !call->from.on_host && !call->to.on_host;
  return program_is_clbuf_script() && memory->root == memory && !memory->image &&
         (device_needs_workaround(device, WORKAROUND_PARENT_FOR_SUB_BUFFER) ||
          (is_copy && device_needs_workaround(device, WORKAROUND_RECTANGLE_ON_PARENTS)));
}

static void entry_add_operand(const Call *call, const char *side, const Operand *operand) {
  const Memory *memory = operand->memory_region.memory;
  const Layout *layout = &operand->layout;
  if (operand->on_host || memory->kind == MEMORY_SVM) {
    entry_add_number(format_string("%s_address", side).text, (uintptr_t)memory->host + operand->memory_region.start);
    entry_add_number(format_string("%s_span", side).text, operand->bytes.bounds.end);
    entry_add_number(format_string("%s_on_host", side).text, operand->on_host);
  } else {
    entry_add_handle(side, memory);
    if (may_stand_for_sub_buffer(call, memory))
      entry_add_numbers(format_string("%s_bounds", side).text,
                        (size_t[]){operand->bytes.bounds.start, operand->bytes.bounds.end}, 2);
  }
  entry_add_numbers(format_string("%s_origin", side).text, layout->origin, 3);
  entry_add_numbers(format_string("%s_pitches", side).text, (size_t[]){layout->row_pitch, layout->slice_pitch}, 2);
}

static void entry_add_transfer(const Command *command) {
  const Call *call = &command->call;
  if (call->operation == OPERATION_TRANSFER) entry_add_operand(call, "from", &call->from);
  entry_add_operand(call, "to", &call->to);
  if (call->is_rectangle) entry_add_numbers("region", call->region, 3);
  else entry_add_number("size", call->region[0]);
  if (call->operation == OPERATION_MAP) {
    entry_add_text("flags", format_flags(call->flags, FLAGS_MAP).text);
    entry_add_handle("target", call->to.memory_region.memory);
  }
  if (call->operation != OPERATION_FILL || !command->pattern) return;
  const ImageShape *image = call->to.memory_region.memory->image;
  size_t colour_size = image && image->format.image_channel_order == CL_DEPTH ? sizeof(cl_float) : sizeof(cl_float4);
  entry_add_bytes("pattern", command->pattern, call->is_rectangle ? colour_size : call->pattern_size);
}

static void entry_add_launch(const Command *command) {
  /* clEnqueueTask has no range. */
  static const WorkRange TASK = {.dimensions = 1, .global = {1}, .group = {1}, .has_group = true};
  const WorkRange *range = command->call.range ? command->call.range : &TASK;
  entry_add_handle("kernel", command->kernel);
  entry_add_handle("signature", command->call.kernel);
  entry_add_numbers("global", range->global, range->dimensions);
  if (range->has_group) entry_add_numbers("group", range->group, range->dimensions);
  if (range->has_offset) entry_add_numbers("offset", range->offset, range->dimensions);
  entry_add_memory_arguments(command->kernel, command->call.origin.location);
}

static void entry_add_migration(const Call *call) {
  entry_add_text("flags", format_flags(call->flags, FLAGS_MIGRATE).text);
  for (size_t i = 0; i < call->argument_count; i++)
    entry_add_handle(format_string("memory_%zu", i).text, call->arguments[i].memory_region.memory);
}

static void write_command(const Command *command) {
  static const char *const OPERATIONS[] = {"transfer", "fill",   "map",    "unmap",
                                           "migrate",  "launch", "marker", "barrier"};
  const Call *call = &command->call;
  entry_begin("command", call->origin.location);
  entry_add_handle("call", command);
  entry_add_text("what", call->origin.operation_name);
  if (!is_replayable(command)) return entry_end();
  entry_add_text("operation", OPERATIONS[call->operation]);
  entry_add_number("queue", get_queue_record(call)->number);
  entry_add_number("blocking", call->blocking);
  entry_add_numbers("waits", (const size_t *)command->waits, command->wait_count);
  if (call->mapping) entry_add_handle("mapping", call->mapping);
  if (call->operation == OPERATION_LAUNCH) entry_add_launch(command);
  if (call->operation == OPERATION_MIGRATE) entry_add_migration(call);
  if (call->operation == OPERATION_TRANSFER || call->operation == OPERATION_FILL || call->operation == OPERATION_MAP)
    entry_add_transfer(command);
  entry_end();
}

void record_command(Command *command) {
  const Call *call = &command->call;
  layer_lock();
  bool is_included = journal_is_open() && !is_past_limit(command);
  layer_unlock();
  if (!is_included) return;
  if (is_replayable(command) && call->kernel) record_kernel(command->kernel, call->kernel, call->origin.location);
  layer_lock();
  if (journal_is_open() && is_replayable(command)) {
    describe_queue(command);
    capture_for_call(call);
  }
  if (journal_is_open()) write_command(command);
  layer_unlock();
}

static void write_outcome(const Command *command, cl_int status) {
  const MappingRecord *mapping = (const MappingRecord *)command->call.mapping;
  entry_begin("outcome", (SourceLocation){});
  entry_add_handle("call", command);
  if (status) entry_add_text("error", get_status_name(status));
  if (!status && command->event) entry_add_handle("event", *command->event);
  if (!status && mapping) {
    entry_add_handle("address", mapping->driver_pointer);
    entry_add_number("span", mapping->rows.bounds.end);
    if (mapping->rows.width)
      entry_add_numbers("pitches", (size_t[]){mapping->rows.row_pitch, mapping->rows.slice_pitch}, 2);
  }
  entry_end();
}

void record_outcome(Command *command) {
  cl_int status = command->status;
  layer_lock();
  if (journal_is_open()) {
    bool has_begun = status == CL_SUCCESS && is_replayable(command), has_ended = has_begun && command->call.blocking;
    if (has_begun) begin_call_usages(&command->call, command->timestamp.epoch);
    if (has_ended) timestamp_mark_host_synchronized(&command->timestamp);
    if (has_ended) host_complete_reads();
    write_outcome(command, status);
    if (has_ended) host_complete_writes();
  }
  layer_unlock();
}
