#include "layer/intercept/second_loader.h"

typedef void(CL_CALLBACK *ContextCallback)(const char *, const void *, size_t, void *);

static cl_icd_dispatch first_loader, second_loader, second_entry_points;
static const cl_icd_dispatch *first_entry_points;
static _Thread_local bool is_from_second_loader;

// clang-format off
#define PLATFORM_CALLS(X) \
  X(cl_int, clGetPlatformIDs, (cl_uint capacity, cl_platform_id *platforms, cl_uint *count), \
    (capacity, platforms, count)) \
  X(cl_context, clCreateContext, (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices, \
    ContextCallback callback, void *data, cl_int *status), (properties, count, devices, callback, data, status)) \
  X(cl_context, clCreateContextFromType, (const cl_context_properties *properties, cl_device_type type, \
    ContextCallback callback, void *data, cl_int *status), (properties, type, callback, data, status))

#define DEFINE_WRAPPERS(Result, name, parameters, arguments) \
  static Result CL_API_CALL route_##name parameters { \
    return (is_from_second_loader ? second_loader.name : first_loader.name) arguments; \
  } \
  static Result CL_API_CALL enter_second_##name parameters { \
    is_from_second_loader = true; \
    Result result = first_entry_points->name arguments; \
    is_from_second_loader = false; \
    return result; \
  }
#define INSTALL_ROUTE(Result, name, ...) first_loader.name = table->name; table->name = route_##name;
#define INSTALL_ENTRY(Result, name, ...) second_loader.name = next->name; second_entry_points.name = enter_second_##name;
// clang-format on

PLATFORM_CALLS(DEFINE_WRAPPERS)

void route_platform_calls(cl_icd_dispatch *table) { PLATFORM_CALLS(INSTALL_ROUTE) }

const cl_icd_dispatch *attach_second_loader(const cl_icd_dispatch *entry_points, const cl_icd_dispatch *next) {
  /* A third loader shares the platforms of the second. */
  if (first_entry_points) return &second_entry_points;
  first_entry_points = entry_points;
  second_entry_points = *entry_points;
  PLATFORM_CALLS(INSTALL_ENTRY)
  return &second_entry_points;
}
