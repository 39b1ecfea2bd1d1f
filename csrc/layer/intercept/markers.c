/* Markers, barriers, and the other commands of which only the order counts. */
#include "layer/intercept/commands.h"

static cl_int CL_API_CALL enqueue_marker(cl_command_queue queue, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_MARKER, "clEnqueueMarkerWithWaitList");
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueMarkerWithWaitList(queue, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL enqueue_barrier(cl_command_queue queue, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_BARRIER, "clEnqueueBarrierWithWaitList");
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueBarrierWithWaitList(queue, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL enqueue_legacy_marker(cl_command_queue queue, cl_event *event) {
  Command command;
  command_begin(&command, OPERATION_MARKER, "clEnqueueMarker", queue, 0, nullptr, event);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueMarker(queue, event));
}

static cl_int CL_API_CALL enqueue_legacy_barrier(cl_command_queue queue) {
  Command command;
  command_begin(&command, OPERATION_BARRIER, "clEnqueueBarrier", queue, 0, nullptr, nullptr);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueBarrier(queue));
}

static cl_int CL_API_CALL enqueue_legacy_wait(cl_command_queue queue, cl_uint wait_count, const cl_event *waits) {
  Command command;
  command_begin(&command, OPERATION_BARRIER, "clEnqueueWaitForEvents", queue, wait_count, waits, nullptr);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueWaitForEvents(queue, wait_count, waits));
}

#define PREPARE_OPAQUE_COMMAND(command, operation_name)                                                                \
  BEGIN_COMMAND(command, OPERATION_LAUNCH, operation_name);                                                            \
  (command)->is_opaque = true;                                                                                         \
  command_prepare(command)

static cl_int CL_API_CALL migrate_svm(cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes,
                                      cl_mem_migration_flags flags, EVENT_PARAMETERS) {
  Command command;
  PREPARE_OPAQUE_COMMAND(&command, "clEnqueueSVMMigrateMem");
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags, EVENT_ARGUMENTS(command)));
}

#define SHARED_OBJECT_COMMAND(function, name)                                                                          \
  static cl_int CL_API_CALL function(cl_command_queue queue, cl_uint count, const cl_mem *objects, EVENT_PARAMETERS) { \
    Command command;                                                                                                   \
    record_unchecked("Buffers and images that are shared with OpenGL or EGL.");                                        \
    PREPARE_OPAQUE_COMMAND(&command, #name);                                                                           \
    return FORWARD_COMMAND(&command, downstream.name(queue, count, objects, EVENT_ARGUMENTS(command)));                \
  }

SHARED_OBJECT_COMMAND(acquire_gl, clEnqueueAcquireGLObjects)
SHARED_OBJECT_COMMAND(release_gl, clEnqueueReleaseGLObjects)
SHARED_OBJECT_COMMAND(acquire_egl, clEnqueueAcquireEGLObjectsKHR)
SHARED_OBJECT_COMMAND(release_egl, clEnqueueReleaseEGLObjectsKHR)

void intercept_markers(cl_icd_dispatch *table) {
  table->clEnqueueMarkerWithWaitList = enqueue_marker;
  table->clEnqueueBarrierWithWaitList = enqueue_barrier;
  table->clEnqueueMarker = enqueue_legacy_marker;
  table->clEnqueueBarrier = enqueue_legacy_barrier;
  table->clEnqueueWaitForEvents = enqueue_legacy_wait;
  table->clEnqueueSVMMigrateMem = migrate_svm;
  table->clEnqueueAcquireGLObjects = acquire_gl;
  table->clEnqueueReleaseGLObjects = release_gl;
  table->clEnqueueAcquireEGLObjectsKHR = acquire_egl;
  table->clEnqueueReleaseEGLObjectsKHR = release_egl;
}
