/* `clbuf record`: stores a program's calls and data, for the exporters in lua/clbuf/replay. */
#include "layer/tool.h"
#include "layer/tools/record/commands.h"
#include "layer/tools/record/host.h"
#include "layer/tools/record/journal.h"
#include "layer/tools/record/kernels.h"
#include "layer/tools/record/memories.h"

static void write_synchronization(const char *kind, const char *key, const size_t *values, size_t count,
                                  SourceLocation location) {
  if (!journal_is_open()) return;
  host_complete_reads();
  entry_begin(kind, location);
  entry_add_numbers(key, values, count);
  entry_end();
  host_complete_writes();
}

static void record_synchronization(const Synchronization *observed) {
  if (observed->kind == SYNCHRONIZED_BY_EVENTS)
    write_synchronization("wait", "events", (const size_t *)observed->events, observed->event_count,
                          observed->location);
  else if (observed->kind == SYNCHRONIZED_BY_FINISH && observed->queue)
    write_synchronization("finish", "queues", &(size_t){(size_t)observed->queue->number}, 1, observed->location);
  else if (observed->kind == SYNCHRONIZED_BY_DESTRUCTOR)
    write_synchronization("destruction", "memories", &(size_t){(uintptr_t)observed->memory->memory}, 1,
                          observed->location);
}

static void record_flush(cl_command_queue queue, SourceLocation location) {
  layer_lock();
  const QueueRecord *record = find_queue_record(queue);
  if (record && journal_is_open()) {
    entry_begin("flush", location);
    entry_add_number("queue", record->number);
    entry_end();
  }
  layer_unlock();
}

static void record_user_event(const char *kind, cl_event event, cl_int execution, SourceLocation location) {
  layer_lock();
  if (event && journal_is_open()) {
    entry_begin(kind, location);
    entry_add_handle("event", event);
    entry_add_number("has_failed", execution < 0);
    entry_end();
  }
  layer_unlock();
}

static uint64_t read_limit(const char *variable) {
  const char *text = getenv(variable);
  return text ? strtoull(text, nullptr, 10) : 0;
}

static bool read_limits(void) {
  record_limits = (RecordLimits){read_limit("CLBUF_FRAMES"), read_limit("CLBUF_COMMANDS"), read_limit("CLBUF_LIMIT")};
  return true;
}

static void record_before_call(Request *request) {
  if (request->function == FUNCTION_clFlush)
    record_flush(GET_ARGUMENTS(request, clFlush)->command_queue, get_call_location());
  /* A release flushes the queue, and a replay keeps its queues to the end. */
  if (request->function == FUNCTION_clReleaseCommandQueue)
    record_flush(GET_ARGUMENTS(request, clReleaseCommandQueue)->command_queue, get_call_location());
  if (request->function != FUNCTION_clSetUserEventStatus) return;
  /* Another thread may observe the completion of a dependent command before the driver returns. */
  const Arguments_clSetUserEventStatus *arguments = request->arguments;
  if (arguments->execution_status <= CL_COMPLETE)
    record_user_event("set", arguments->event, arguments->execution_status, get_call_location());
}

static void record_after_call(Request *request) {
  if (request->status != CL_SUCCESS) return;
  switch (request->function) {
  case FUNCTION_clCreateUserEvent:
    return record_user_event("user_event", request->result, CL_SUBMITTED, get_call_location());
  case FUNCTION_clCreateSampler:
  case FUNCTION_clCreateSamplerWithProperties:
    return record_sampler(request->result, get_call_location());
  case FUNCTION_clCloneKernel:
    return record_clone(request->result, GET_ARGUMENTS(request, clCloneKernel)->source_kernel);
  case FUNCTION_clSetKernelArg: {
    const Arguments_clSetKernelArg *arguments = request->arguments;
    return record_argument(arguments->kernel, arguments->arg_index, arguments->arg_size, arguments->arg_value);
  }
  case FUNCTION_clSetKernelArgSVMPointer: {
    const Arguments_clSetKernelArgSVMPointer *arguments = request->arguments;
    return record_argument(arguments->kernel, arguments->arg_index, sizeof(void *),
                           (const void *)&arguments->arg_value);
  }
  default:
    return;
  }
}

static void keep_timestamp(Command *command) { command->needs_finish = true; }

static void record_creation(MemoryCreation *creation, MemoryRecord *record) {
  if (record) record_memory(record, creation->host);
}

Tool record_tool = {
    .name = "record",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_ACCESSES | NEEDS_ALL_HEADERS,
    .start = read_limits,
    .before_call = record_before_call,
    .after_call = record_after_call,
    .hooks =
        {
            .command_recorded = keep_timestamp,
            .before_command = record_command,
            .after_command = record_outcome,
            .creation_finished = record_creation,
            .memory_ended = record_memory_end,
            .host_synchronized = record_synchronization,
        },
};
