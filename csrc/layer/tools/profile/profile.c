/* `clbuf profile`: counts and times a program's transfers, waits and buffer creations by source line. */
#include "layer/tools/profile/profile.h"

#include "base/clock.h"
#include "layer/objects/devices.h"
#include "layer/tools/profile/actions.h"
#include "layer/tools/profile/commands.h"
#include "layer/tools/profile/timings.h"

static CallSiteCounters *get_buffer_counters(SourceLocation location, const Device *device, cl_mem_flags flags,
                                             size_t size) {
  HostKind host = get_host_kind(flags, flags & CL_MEM_COPY_HOST_PTR ? HOST_PAGEABLE : HOST_NONE);
  return get_counters(&(CallSiteKey){location, "clCreateBuffer", device, ACTION_CREATE, host, size});
}

static void count_creation(cl_mem buffer, uint64_t call_time) {
  uint64_t return_time = get_monotonic_nanoseconds();
  layer_lock();
  MemoryRecord *record = find_memory_record(buffer);
  layer_unlock();
  if (!record) return;
  const Memory *memory = record->memory;
  CallSiteCounters *counters = record->slots[profile_tool.slot] = get_buffer_counters(
      memory->label.location, query_context_devices((cl_context)memory->context, nullptr), memory->flags, memory->size);
  if (!counters) return;
  count_call(counters, memory->size, return_time - call_time);
  for (uint64_t released = counters->released; released;)
    if (atomic_compare_exchange_weak(&counters->released, &released, released - 1)) {
      add_to_counter(&counters->repeats, 1);
      break;
    }
}

static void count_buffer_release(MemoryRecord *record) {
  CallSiteCounters *counters = record->slots[profile_tool.slot];
  if (counters) add_to_counter(&counters->released, 1);
}

static bool is_wait(const Request *request) {
  return request->function == FUNCTION_clFinish || request->function == FUNCTION_clWaitForEvents;
}

static void begin_call(Request *request) {
  if (is_wait(request)) return begin_wait(request);
  /* A program that polls its events, or uses callbacks, may never wait. */
  if (request->function == FUNCTION_clReleaseCommandQueue) return timings_collect();
  /* The location is cached now, so that its cost is not counted. */
  get_call_location();
  request->tool_states[profile_tool.slot][0] = get_monotonic_nanoseconds();
}

static void end_call(Request *request) {
  if (is_wait(request)) end_wait(request);
  else if (request->result) count_creation(request->result, request->tool_states[profile_tool.slot][0]);
}

static void reset_after_fork(void) {
  counters_reset_after_fork();
  timings_reset_after_fork();
}

Tool profile_tool = {
    .name = "profile",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_PREDECESSORS,
    .command_state_size = sizeof(OpenCall),
    .start = counters_open,
    .before_call = begin_call,
    .after_call = end_call,
    .observed_functions = FUNCTION_LIST(FUNCTION_clFinish, FUNCTION_clWaitForEvents, FUNCTION_clReleaseCommandQueue,
                                        FUNCTION_clCreateBuffer, FUNCTION_clCreateBufferWithProperties),
    .hooks =
        {
            .object_created = attach_profiled_queue,
            .before_command = begin_profiled_command,
            .after_command = end_profiled_command,
            .memory_ended = count_buffer_release,
            .after_fork = reset_after_fork,
        },
    .overrides = &PROFILING_OVERRIDES,
};
