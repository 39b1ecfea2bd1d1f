/* The points at which a workaround changes an object's behaviour. A null hook leaves the plain path. */
#ifndef CLBUF_OBJECTS_HOOKS_H
#define CLBUF_OBJECTS_HOOKS_H

#include "base/source_location.h"
#include "driver/opencl.h"

struct Buffer;
struct Event;
struct Mapping;
struct Program;
struct Queue;

typedef struct {
  /* Replaces sub_buffer_create_handle. `parent` owns the result, until release_cached_sub_buffers. */
  cl_mem (*get_cached_sub_buffer)(struct Buffer *parent, cl_buffer_region range, cl_mem_flags flags,
                                  SourceLocation location, cl_int *status);
  void (*release_cached_sub_buffers)(struct Buffer *parent);
  bool (*should_defer_flush)(struct Queue *queue);
  /* Starts a flushed command whose status the script polls. */
  cl_int (*start_polled_command)(const struct Event *event);
  /* Follows a build with argument info that returned CL_BUILD_PROGRAM_FAILURE. */
  cl_int (*retry_build)(const struct Program *program);
  /* Follows an unmap that returned CL_INVALID_VALUE. */
  cl_int (*retry_unmap)(const struct Mapping *mapping, cl_command_queue queue, cl_uint wait_count,
                        const cl_event *waits, cl_event *event);
} ObjectHooks;

#endif
