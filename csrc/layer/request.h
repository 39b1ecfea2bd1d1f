/* One OpenCL call, exactly as the program made it. */
#ifndef CLBUF_LAYER_REQUEST_H
#define CLBUF_LAYER_REQUEST_H

#include "layer/diagnostics/locations.h"
#include "layer/objects/objects.h"
#include "layer/signatures.h"
#include "layer/support/thread.h"

#define DECLARE_FUNCTION(kind, Result, name, ...) FUNCTION_##name,
typedef enum { FUNCTION_NONE, ALL_SIGNATURES(DECLARE_FUNCTION) FUNCTION_COUNT } Function;

#define DECLARE_MEMBER(function, Type, name) Type name;
#define DECLARE_ARGUMENTS(kind, Result, name, ...)                                                                     \
  typedef struct {                                                                                                     \
    FOR_EACH_PARAMETER(DECLARE_MEMBER, name, __VA_ARGS__)                                                              \
  } Arguments_##name;
ALL_SIGNATURES(DECLARE_ARGUMENTS)

typedef struct Request {
  Function function;
  const void *arguments;
  void *return_address;
  SourceLocation location;            /* The cache of get_call_location. */
  cl_int status;                      /* Set for `after_call`. */
  void *result;                       /* The returned handle or pointer, set for `after_call`. */
  uint64_t tool_states[MAX_TOOLS][4]; /* Uninitialized storage from `before_call` to `after_call`, by Tool.slot. */
} Request;

/* As in GET_ARGUMENTS(request, clSetKernelArg)->arg_size. */
#define GET_ARGUMENTS(request, name) ((const Arguments_##name *)(request)->arguments)

const char *get_function_name(Function function);

/* Returns the location of the call in progress on this thread, as an opaque value. Do not hold the lock. */
static inline SourceLocation get_call_location(void) {
  Request *request = this_thread.request;
  if (!request->location.file) request->location = capture_location(request->return_address);
  return request->location;
}

/* Zero-initialize this. After each successful step, the first three members describe one handle. */
typedef struct {
  ObjectKind kind;
  const void *handle;
  const char *parameter_name;
  size_t parameter_index, element_index;
} HandleIterator;

/* Advances to the next non-null handle among the arguments, including the elements of lists such as a wait list. */
[[nodiscard]] bool request_next_handle(const Request *request, HandleIterator *iterator);

// clang-format off
#define GET_OBJECT_KIND(value) _Generic(value, \
  cl_context: OBJECT_CONTEXT, cl_command_queue: OBJECT_QUEUE, cl_mem: OBJECT_MEMORY, cl_sampler: OBJECT_SAMPLER, \
  cl_program: OBJECT_PROGRAM, cl_kernel: OBJECT_KERNEL, cl_event: OBJECT_EVENT, default: OBJECT_NONE)
// clang-format on

#endif
