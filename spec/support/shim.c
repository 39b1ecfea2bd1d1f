/* Sits between a program and the real driver, to inject the fault that CLBUF_SHIM names:
 *
 *   drop_byte   a write leaves out its last byte       slow       writes lose a fifth of their rate
 *   old         the driver is OpenCL 1.1               discrete   the device has dedicated memory
 *   disorder    an event ends before it starts         no_clock   its counters are zero
 *   mute        the first device fails a query         immutable  the device has cl_ext_immutable_memory_objects
 *   full        a launch fails beside over 4 buffers   cramped    the machine has 100 MiB of memory free
 *   unhurried   a poll finds each command running
 *   kernel_fault  once a kernel named `overrun` is launched, every wait, command, build and new context gives the code
 *                 in CLBUF_SHIM_CODE, as on a GPU
 *   count       nothing, until `require "shim"` asks for one call to fail (also with discrete)
 *
 * Built with REAL_LOADER, it replaces the loader instead, and has only the functions of OpenCL 1.1.
 *
 * Every OpenCL argument is an integer or a pointer, so one wrapper serves all the calls. It only has to know which
 * argument is a bit field, because that one takes two words on a 32-bit machine. */
#include <dlfcn.h>
#include <lauxlib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uintptr_t Word;
typedef uint64_t Bits;
static constexpr int MAX_ARGUMENT_COUNT = 14;

/* A bit field is always the second, third or fourth argument. */
#define PARAMETERS(B, C, D)                                                                                            \
  Word a, B b, C c, D d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, Word m, Word n
#define NO_BITS Word, Word, Word
#define BITS_2ND Bits, Word, Word
#define BITS_3RD Word, Bits, Word
#define BITS_4TH Word, Word, Bits
#define FORWARD(name, w, ...)                                                                                          \
  ((Word (*)(PARAMETERS(__VA_ARGS__)))find_real(name))(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],     \
                                                       w[10], w[11], w[12], w[13])

enum { ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, RUNNING = 1, BIT_6 = 1 << 6, MAX_BUFFERS_WHEN_FULL = 4 };
enum {
  PLATFORM_VERSION = 0x0901,
  GLOBAL_MEM_SIZE = 0x101F,
  DEVICE_EXTENSIONS = 0x1030,
  HOST_UNIFIED_MEMORY = 0x1035,
  MEM_FLAGS = 0x1101,
  KERNEL_FUNCTION_NAME = 0x1190,
  EXECUTION_STATUS = 0x11D3,
  PROFILING_END = 0x1283,
};
static const char IMMUTABLE_EXTENSION[] = " cl_ext_immutable_memory_objects";

typedef struct {
  const char *name;
  Word (*forward)(const Bits *arguments);
  int version;
  int status_position; /* the 1-based errcode_ret argument of a call that returns an object; -1 for none */
  int event_position;
  int live_delta; /* objects and mappings created, minus those released */
} Call;

static atomic_long call_count, failing_call_index = -1, live_count, buffer_count;
static _Atomic Word first_device, immutable_buffer;
static const char *_Atomic failed_call_name;

static bool is_mode(const char *name) {
  const char *mode = getenv("CLBUF_SHIM");
  return mode && strcmp(mode, name) == 0;
}

static bool is_call(const Call *call, const char *name) { return strcmp(call->name, name) == 0; }

static double get_seconds() {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *find_real(const char *name) {
#ifdef REAL_LOADER
  return dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL), name);
#else
  return dlsym(RTLD_NEXT, name);
#endif
}

static Word forward_call(const char *name, const Bits w[MAX_ARGUMENT_COUNT]) { return FORWARD(name, w, NO_BITS); }

/* The build's large-file option gives this function and the module's calls the same longer name. */
FILE *fopen(const char *path, const char *mode) {
  static char meminfo[] = "MemAvailable: 102400 kB\n";
  if (is_mode("cramped") && strcmp(path, "/proc/meminfo") == 0) return fmemopen(meminfo, strlen(meminfo), "r");
  return ((FILE * (*)(const char *, const char *)) dlsym(RTLD_NEXT, "fopen64"))(path, mode);
}

static void alter_query_result(const Call *call, const Bits *w) {
  void *result = (void *)(Word)w[3];
  size_t *size = (size_t *)(Word)w[4];
  uint32_t parameter_name = (uint32_t)w[1];
  if (is_call(call, "clGetDeviceInfo") && parameter_name == DEVICE_EXTENSIONS && is_mode("immutable")) {
    if (size) *size += strlen(IMMUTABLE_EXTENSION);
    if (result) strncat(result, IMMUTABLE_EXTENSION, w[2] - strlen(result) - 1);
  }
  if (!result) return;
  if (is_call(call, "clGetPlatformInfo") && parameter_name == PLATFORM_VERSION && is_mode("old"))
    memcpy((char *)result + strlen("OpenCL "), "1.1", 3); // NOLINT(*not-null-terminated*)
  if (is_call(call, "clGetDeviceInfo") && parameter_name == HOST_UNIFIED_MEMORY && is_mode("discrete"))
    *(uint32_t *)result = 0;
  if (is_call(call, "clGetMemObjectInfo") && parameter_name == MEM_FLAGS && w[0] == immutable_buffer)
    *(Bits *)result |= BIT_6;
  if (is_call(call, "clGetEventProfilingInfo") && is_mode("no_clock")) *(uint64_t *)result = 0;
  if (is_call(call, "clGetEventProfilingInfo") && parameter_name == PROFILING_END && is_mode("disorder"))
    *(uint64_t *)result -= 1000000000;
}

static void delay_write(const Bits *w, double start_time) {
  if (w[8]) forward_call("clWaitForEvents", (Bits[MAX_ARGUMENT_COUNT]){1, w[8]});
  for (double deadline = get_seconds() + (get_seconds() - start_time) / 4; get_seconds() < deadline;) {
  }
}

/* The real driver finishes the launch first, so that it is idle when the process exits. */
static int32_t get_kernel_fault_code(const Call *call, const Bits *w) {
  static _Atomic Word faulting_queue;
  if (faulting_queue) {
    bool is_affected = strstr(call->name, "Enqueue") || is_call(call, "clWaitForEvents") || is_call(call, "clFinish") ||
                       is_call(call, "clCreateBuffer") || is_call(call, "clCreateKernel") ||
                       is_call(call, "clCreateContext") || is_call(call, "clBuildProgram");
    if (is_affected) forward_call("clFinish", (Bits[MAX_ARGUMENT_COUNT]){faulting_queue});
    return is_affected ? (int32_t)strtol(getenv("CLBUF_SHIM_CODE") ?: "-9999", nullptr, 10) : 0;
  }
  if (!is_call(call, "clEnqueueNDRangeKernel")) return 0;
  char name[64] = "";
  forward_call("clGetKernelInfo", (Bits[MAX_ARGUMENT_COUNT]){w[1], KERNEL_FUNCTION_NAME, sizeof name, (Word)name});
  if (strcmp(name, "overrun") != 0) return 0;
  faulting_queue = (Word)w[0];
  forward_call("clRetainCommandQueue", (Bits[MAX_ARGUMENT_COUNT]){faulting_queue});
  return 0;
}

/* Returns the error code that the mode injects into `call`, or 0. */
static int32_t get_injected_status(const Call *call, const Bits *w) {
  if (is_mode("kernel_fault")) return get_kernel_fault_code(call, w);
  if (is_call(call, "clEnqueueNDRangeKernel") && is_mode("full") && buffer_count > MAX_BUFFERS_WHEN_FULL)
    return ALLOCATION_FAILURE;
  if (!is_call(call, "clGetDeviceInfo") || !is_mode("mute")) return 0;
  if (!first_device) first_device = (Word)w[0];
  return w[0] == first_device && (uint32_t)w[1] == GLOBAL_MEM_SIZE ? OUT_OF_RESOURCES : 0;
}

static Word call_driver(const Call *call, Bits *w) {
  if (is_call(call, "clEnqueueWriteBuffer") && is_mode("drop_byte") && w[4] > 1) w[4]--;
  if (is_call(call, "clCreateBuffer") && is_mode("immutable") && (w[1] & BIT_6)) {
    w[1] -= BIT_6;
    immutable_buffer = call->forward(w);
    return immutable_buffer;
  }
  if (is_call(call, "clGetEventInfo") && (uint32_t)w[1] == EXECUTION_STATUS && is_mode("unhurried")) {
    *(int32_t *)(Word)w[3] = RUNNING;
    return 0;
  }
  /* PoCL has only the later forms of these two. */
  if (is_call(call, "clEnqueueWaitForEvents"))
    return forward_call("clEnqueueBarrierWithWaitList", (Bits[MAX_ARGUMENT_COUNT]){w[0], w[1], w[2]});
  if (is_call(call, "clEnqueueBarrier"))
    return forward_call("clEnqueueBarrierWithWaitList", (Bits[MAX_ARGUMENT_COUNT]){w[0]});
  return call->forward(w);
}

static Word intercept_call(const Call *call, Bits *w) {
  if (call->version > 110 && is_mode("old")) abort();
  bool should_fail = call_count++ == failing_call_index,
       is_release = strstr(call->name, "Release") || is_call(call, "clSVMFree");
  if (should_fail) failed_call_name = call->name;
  int32_t code = should_fail ? OUT_OF_RESOURCES : get_injected_status(call, w);
  if (code && !is_release) {
    if (call->status_position > 0 && w[call->status_position - 1])
      *(int32_t *)(Word)w[call->status_position - 1] = code;
    return call->status_position ? 0 : (Word)code;
  }
  double start_time = get_seconds();
  Word result = call_driver(call, w);
  if (is_release || (call->status_position ? result != 0 : (int32_t)result == 0)) {
    live_count += call->live_delta + (call->event_position && w[call->event_position - 1]);
    buffer_count += is_call(call, "clCreateBuffer") - is_call(call, "clReleaseMemObject");
    if (is_call(call, "clEnqueueWriteBuffer") && is_mode("slow")) delay_write(w, start_time);
    alter_query_result(call, w);
  }
  return code ? (Word)code : result;
}

#define SINCE_100
#define SINCE_110
#ifdef REAL_LOADER
#define SINCE_120 [[gnu::visibility("hidden")]]
#else
#define SINCE_120
#endif
#define SINCE_200 SINCE_120

#define WRAP(name, version, status_position, event_position, live, ...)                                                \
  static Word forward_##name(const Bits *w) { return FORWARD(#name, w, __VA_ARGS__); }                                 \
  SINCE_##version Word name(PARAMETERS(__VA_ARGS__)) {                                                                 \
    static const Call CALL = {#name, forward_##name, version, status_position, event_position, live};                  \
    return intercept_call(&CALL, (Bits[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n});                                  \
  }
#define QUERY(name, version) WRAP(name, version, 0, 0, 0, NO_BITS)
#define CREATE(name, version, status_position, types) WRAP(name, version, status_position, 0, 1, types)
#define RELEASE(name, version) WRAP(name, version, 0, 0, -1, NO_BITS)
#define ENQUEUE(name, version, event_position) WRAP(name, version, 0, event_position, 0, NO_BITS)

// NOLINTBEGIN(misc-use-internal-linkage): the dynamic linker and Lua load these symbols.
QUERY(clGetPlatformIDs, 100)
QUERY(clGetPlatformInfo, 100)
WRAP(clGetDeviceIDs, 100, 0, 0, 0, BITS_2ND)
QUERY(clGetDeviceInfo, 100)
QUERY(clGetContextInfo, 100)
QUERY(clGetCommandQueueInfo, 100)
QUERY(clGetMemObjectInfo, 100)
QUERY(clGetImageInfo, 100)
QUERY(clGetSamplerInfo, 100)
QUERY(clGetProgramInfo, 100)
QUERY(clGetProgramBuildInfo, 100)
QUERY(clGetKernelInfo, 100)
QUERY(clGetKernelWorkGroupInfo, 100)
QUERY(clGetKernelArgInfo, 120)
QUERY(clGetEventInfo, 100)
QUERY(clGetEventProfilingInfo, 100)
QUERY(clBuildProgram, 100)
QUERY(clSetKernelArg, 100)
QUERY(clSetKernelArgSVMPointer, 200)
QUERY(clSetKernelExecInfo, 200)
QUERY(clSetUserEventStatus, 110)
QUERY(clSetMemObjectDestructorCallback, 110)
QUERY(clWaitForEvents, 100)
QUERY(clFlush, 100)
QUERY(clFinish, 100)
QUERY(clEnqueueWaitForEvents, 100)
QUERY(clEnqueueBarrier, 100)
CREATE(clCreateContext, 100, 6, NO_BITS)
CREATE(clCreateCommandQueue, 100, 4, BITS_3RD)
CREATE(clCreateBuffer, 100, 5, BITS_2ND)
CREATE(clCreateSubBuffer, 110, 5, BITS_2ND)
CREATE(clCreateProgramWithSource, 100, 5, NO_BITS)
CREATE(clCreateKernel, 100, 3, NO_BITS)
CREATE(clCreateUserEvent, 110, 2, NO_BITS)
CREATE(clSVMAlloc, 200, -1, BITS_2ND)
WRAP(clRetainCommandQueue, 100, 0, 0, 1, NO_BITS)
RELEASE(clReleaseContext, 100)
RELEASE(clReleaseCommandQueue, 100)
RELEASE(clReleaseMemObject, 100)
RELEASE(clReleaseProgram, 100)
RELEASE(clReleaseKernel, 100)
RELEASE(clReleaseEvent, 100)
RELEASE(clSVMFree, 200)
ENQUEUE(clEnqueueReadBuffer, 100, 9)
ENQUEUE(clEnqueueWriteBuffer, 100, 9)
ENQUEUE(clEnqueueCopyBuffer, 100, 9)
ENQUEUE(clEnqueueFillBuffer, 120, 9)
ENQUEUE(clEnqueueReadBufferRect, 110, 14)
ENQUEUE(clEnqueueWriteBufferRect, 110, 14)
ENQUEUE(clEnqueueCopyBufferRect, 110, 13)
WRAP(clEnqueueMigrateMemObjects, 120, 0, 7, 0, BITS_4TH)
ENQUEUE(clEnqueueNDRangeKernel, 100, 9)
ENQUEUE(clEnqueueMarker, 100, 2)
ENQUEUE(clEnqueueMarkerWithWaitList, 120, 4)
ENQUEUE(clEnqueueBarrierWithWaitList, 120, 4)
ENQUEUE(clEnqueueSVMMemcpy, 200, 8)
ENQUEUE(clEnqueueSVMMemFill, 200, 8)
WRAP(clEnqueueMapBuffer, 100, 10, 9, 1, BITS_4TH)
WRAP(clEnqueueUnmapMemObject, 100, 0, 6, -1, NO_BITS)
WRAP(clEnqueueSVMMap, 200, 0, 8, 1, BITS_3RD)
WRAP(clEnqueueSVMUnmap, 200, 0, 5, -1, NO_BITS)
WRAP(clGetSupportedImageFormats, 100, 0, 0, 0, BITS_2ND)
CREATE(clCreateImage, 120, 6, BITS_2ND)
CREATE(clCreateImage2D, 100, 8, BITS_2ND)
CREATE(clCreateImage3D, 100, 10, BITS_2ND)
CREATE(clCreateSampler, 100, 5, NO_BITS)
RELEASE(clReleaseSampler, 100)
ENQUEUE(clEnqueueReadImage, 100, 11)
ENQUEUE(clEnqueueWriteImage, 100, 11)
ENQUEUE(clEnqueueCopyImage, 100, 9)
ENQUEUE(clEnqueueCopyImageToBuffer, 100, 9)
ENQUEUE(clEnqueueCopyBufferToImage, 100, 9)
ENQUEUE(clEnqueueFillImage, 120, 8)
WRAP(clEnqueueMapImage, 100, 12, 11, 1, BITS_4TH)

/* shim.fail_at(n) makes the nth call from now fail, and returns the name of the call that last failed. */
static int set_failing_call(lua_State *L) {
  lua_pushstring(L, failed_call_name);
  failed_call_name = nullptr;
  failing_call_index = lua_isinteger(L, 1) ? call_count + lua_tointeger(L, 1) - 1 : -1;
  return 1;
}

static int get_live_count(lua_State *L) {
  lua_pushinteger(L, live_count);
  return 1;
}

int luaopen_shim(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {{"fail_at", set_failing_call}, {"live", get_live_count}, {}};
  luaL_newlib(L, FUNCTIONS);
  return 1;
}
// NOLINTEND(misc-use-internal-linkage)
