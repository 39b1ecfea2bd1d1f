/* The functions that the program calls. Each builds a Request, runs its observers, and calls the decoder. */
#include "layer/intercept/decoders.h"

static cl_icd_dispatch decoders;

static void notify_observers(Request *request, bool has_returned) {
  for (unsigned slots = active_tools.observers[request->function]; slots; slots &= slots - 1) {
    const Tool *tool = active_tools.by_slot[__builtin_ctz(slots)];
    void (*observer)(Request *) = has_returned ? tool->after_call : tool->before_call;
    if (observer) observer(request);
  }
}

/* Returns the request that this one is nested in, or nullptr. */
static inline Request *begin_request(Request *request, Function function, const void *arguments, void *return_address) {
  Request *outer = this_thread.request;
  request->function = function;
  request->arguments = arguments;
  request->return_address = return_address;
  request->location = (SourceLocation){};
  this_thread.request = request;
  if (active_tools.observers[function]) notify_observers(request, false);
  return outer;
}

static inline void end_request(Request *request, Request *outer, cl_int status, void *result) {
  if (active_tools.observers[request->function]) {
    request->status = status;
    request->result = result;
    notify_observers(request, true);
  }
  this_thread.request = outer;
}

// clang-format off
#define FINISH_STATUS(Result, call) \
  cl_int status = call; \
  end_request(&request, outer, status, nullptr); \
  return status;
#define FINISH_POINTER(Result, call) \
  cl_int status = CL_SUCCESS; \
  if (!errcode_ret) errcode_ret = &status; \
  Result result = call; \
  if (GET_OBJECT_KIND(result) != OBJECT_NONE && result) register_object(GET_OBJECT_KIND(result), result); \
  end_request(&request, outer, *errcode_ret, result); \
  return result;
#define FINISH_ADDRESS(Result, call) \
  void *result = call; \
  end_request(&request, outer, CL_SUCCESS, result); \
  return result;
#define FINISH_VOID(Result, call) \
  call; \
  end_request(&request, outer, CL_SUCCESS, nullptr);

#define AS_PARAMETER(function, Type, name) , Type name
#define AS_ARGUMENT(function, Type, name) , name
#define DROP_FIRST(first, ...) __VA_ARGS__
#define JOIN_ITEMS(...) DROP_FIRST(__VA_ARGS__)
#define LIST_OF(format, ...) JOIN_ITEMS(0 FOR_EACH_PARAMETER(format, 0, __VA_ARGS__))

#define DEFINE_ENTRY_POINT(decoder, kind, Result, name, ...) \
  static Result CL_API_CALL enter_##name(LIST_OF(AS_PARAMETER, __VA_ARGS__)) { \
    const Arguments_##name arguments = {LIST_OF(AS_ARGUMENT, __VA_ARGS__)}; \
    Request request; \
    Request *outer = begin_request(&request, FUNCTION_##name, &arguments, __builtin_return_address(0)); \
    FINISH_##kind(Result, decoder(LIST_OF(AS_ARGUMENT, __VA_ARGS__))) \
  }
#define DEFINE_DISPATCH_ENTRY_POINT(kind, Result, name, ...) \
  DEFINE_ENTRY_POINT(decoders.name, kind, Result, name, __VA_ARGS__)
#define DEFINE_NV_ENTRY_POINT(...) DEFINE_ENTRY_POINT(create_buffer_nv, __VA_ARGS__)
// clang-format on

DISPATCH_SIGNATURES(DEFINE_DISPATCH_ENTRY_POINT)
CREATE_BUFFER_NV_SIGNATURE(DEFINE_NV_ENTRY_POINT)

void *intercept_create_buffer_nv(void *real) {
  driver_create_buffer_nv = (CreateBufferNv *)real;
  return (void *)enter_clCreateBufferNV;
}

void install_entry_points(cl_icd_dispatch *table) {
  decoders = downstream;
  intercept_references(&decoders);
  intercept_memories(&decoders);
  intercept_releases(&decoders);
  intercept_queues(&decoders);
  intercept_events(&decoders);
  intercept_transfers(&decoders);
  intercept_maps(&decoders);
  intercept_launches(&decoders);
  intercept_markers(&decoders);
  intercept_extensions(&decoders);
  intercept_kernels(&decoders);
  if (active_tools.needs & NEEDS_KERNELS) intercept_programs(&decoders);
  *table = driver;
#define INSTALL_ENTRY_POINT(kind, Result, name, ...)                                                                   \
  if (driver.name) table->name = enter_##name;
  DISPATCH_SIGNATURES(INSTALL_ENTRY_POINT)
}
