/* A layer between the program and clbuf's, whose frame is on the stack of each fill. */
#include "../support/layer_beneath.h"

static cl_int forward_fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint event_count, const cl_event *events, cl_event *event) {
  return next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, event_count, events, event);
}

static void replace_entries(cl_icd_dispatch *table) { table->clEnqueueFillBuffer = forward_fill; }
