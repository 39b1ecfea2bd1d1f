/* The benchmark's rows in plain C, and the baseline for element access: a userdata without checks. Each timer takes
 * a size and a count, and returns seconds per operation. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <lauxlib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "threads.h"

static cl_context context;
static cl_command_queue queue;
static cl_device_id device;
static cl_program program;
static cl_kernel kernel;
static cl_mem small, large, copy_target, image, staging;
static cl_event last_event, completed_event;
static char *host_source, *host_target, *pinned;
static size_t allocated_size;

static int open_device(lua_State *L) {
  cl_platform_id platform;
  const char *source = luaL_checkstring(L, 1);
  if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
    return luaL_error(L, "no device");
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr);
  kernel = clCreateKernel(program, "idle", nullptr);
  small = clCreateBuffer(context, 0, PAGE_BYTES, nullptr, nullptr);
  clEnqueueWriteBuffer(queue, small, CL_TRUE, 0, 1, "", 0, nullptr, &completed_event);
  return 0;
}

static cl_mem new_image(size_t width, size_t height) {
  cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
  return clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, nullptr, nullptr);
}

static char *map_pinned(size_t size, cl_mem *buffer) {
  *buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, nullptr, nullptr);
  return clEnqueueMapBuffer(queue, *buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr, nullptr);
}

static void release_pinned(cl_mem buffer, char *data) {
  clEnqueueUnmapMemObject(queue, buffer, data, 0, nullptr, nullptr);
  clFinish(queue);
  clReleaseMemObject(buffer);
}

static void allocate_memory(size_t size) {
  if (size == allocated_size) return;
  if (allocated_size) {
    release_pinned(staging, pinned);
    clReleaseMemObject(large);
    clReleaseMemObject(copy_target);
    if (image) clReleaseMemObject(image);
  }
  free(host_source);
  free(host_target);
  allocated_size = size;
  host_source = memset(aligned_alloc(PAGE_BYTES, size + PAGE_BYTES - size % PAGE_BYTES), 1, size);
  host_target = memset(aligned_alloc(PAGE_BYTES, size + PAGE_BYTES - size % PAGE_BYTES), 1, size);
  large = clCreateBuffer(context, 0, size, nullptr, nullptr);
  /* Drivers allocate these two lazily, when a row first uses them. */
  copy_target = clCreateBuffer(context, 0, size, nullptr, nullptr);
  image = new_image(PAGE_BYTES / 4, size / PAGE_BYTES);
  pinned = memset(map_pinned(size, &staging), 1, size);
  clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, size, pinned, 0, nullptr, nullptr);
}

static void fill_partition(Partition *partition) { memset(host_target + partition->offset, 1, partition->size); }
static void copy_partition(Partition *partition) {
  memcpy(host_target + partition->offset, host_source + partition->offset, partition->size);
}
static void compare_partition(Partition *partition) {
  partition->result = memcmp(host_target + partition->offset, host_source + partition->offset, partition->size) != 0;
}

static void sum_partition(Partition *partition) {
  constexpr size_t LANES = 32;
  const float *values = (const float *)(host_source + partition->offset);
  double lanes[LANES] = {};
  for (size_t i = 0; i + LANES <= partition->size / sizeof *values; i += LANES)
    for (size_t lane = 0; lane < LANES; lane++) lanes[lane] += values[i + lane];
  for (size_t lane = 0; lane < LANES; lane++) partition->result += lanes[lane];
}

static void query_timestamps() {
  cl_ulong time;
  for (cl_uint i = 0; i < 4; i++)
    clGetEventProfilingInfo(completed_event, CL_PROFILING_COMMAND_QUEUED + i, sizeof time, &time, nullptr);
}

static void write_non_blocking() {
  cl_event event;
  clEnqueueWriteBuffer(queue, small, CL_FALSE, 0, 64, host_source, 0, nullptr, &event);
  clReleaseEvent(event);
}

static void map_and_unmap() {
  cl_event events[2];
  void *mapped =
      clEnqueueMapBuffer(queue, small, CL_TRUE, CL_MAP_WRITE, 0, PAGE_BYTES, 0, nullptr, &events[0], nullptr);
  clEnqueueUnmapMemObject(queue, small, mapped, 0, nullptr, &events[1]);
  clReleaseEvent(events[0]);
  clReleaseEvent(events[1]);
}

static void launch_kernel(cl_int n) {
  cl_event event;
  size_t items = 1;
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &small);
  clSetKernelArg(kernel, 1, sizeof n, &n);
  clSetKernelArg(kernel, 2, sizeof(cl_float), &(cl_float){2});
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, &event);
  clReleaseEvent(event);
}

static void wait_for_last_event() {
  clWaitForEvents(1, &last_event);
  clReleaseEvent(last_event);
}

static const size_t ORIGIN[3];
#define LAST_EVENT 0, nullptr, &last_event
#define RUN_AND_WAIT(command) ((command), wait_for_last_event())
#define HALF_ROWS ORIGIN, ORIGIN, (size_t[]){PAGE_BYTES / 2, size / PAGE_BYTES, 1}, PAGE_BYTES, 0, PAGE_BYTES, 0
#define WHOLE_IMAGE ORIGIN, (size_t[]){PAGE_BYTES / 4, size / PAGE_BYTES, 1}

static void map_image(size_t size) {
  size_t pitch;
  void *mapped =
      clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, WHOLE_IMAGE, &pitch, nullptr, 0, nullptr, nullptr, nullptr);
  RUN_AND_WAIT(clEnqueueUnmapMemObject(queue, image, mapped, LAST_EVENT));
}

static void read_new(size_t size) {
  char *block = malloc(size);
  RUN_AND_WAIT(clEnqueueReadBuffer(queue, large, CL_TRUE, 0, size, block, LAST_EVENT));
  free(block);
}

/* clbuf's pinned memory starts zeroed. */
static void pin_zeros(size_t size) {
  cl_mem buffer;
  char *data = memset(map_pinned(size, &buffer), 0, size);
  release_pinned(buffer, data);
}

static void complete_user_event() {
  cl_event event = clCreateUserEvent(context, nullptr);
  clSetUserEventStatus(event, CL_COMPLETE);
  clReleaseEvent(event);
}

#define OTHER_CALLS(X)                                                                                                 \
  X(copy, RUN_AND_WAIT(clEnqueueCopyBuffer(queue, large, copy_target, 0, 0, size, LAST_EVENT)))                        \
  X(fill_buffer, RUN_AND_WAIT(clEnqueueFillBuffer(queue, large, "abcd", 4, 0, size, LAST_EVENT)))                      \
  X(migrate, RUN_AND_WAIT(clEnqueueMigrateMemObjects(queue, 1, &large, 0, LAST_EVENT)))                                \
  X(write_rect, RUN_AND_WAIT(clEnqueueWriteBufferRect(queue, large, CL_TRUE, HALF_ROWS, host_source, LAST_EVENT)))     \
  X(read_rect, RUN_AND_WAIT(clEnqueueReadBufferRect(queue, large, CL_TRUE, HALF_ROWS, host_target, LAST_EVENT)))       \
  X(copy_rect, RUN_AND_WAIT(clEnqueueCopyBufferRect(queue, large, copy_target, HALF_ROWS, LAST_EVENT)))                \
  X(write_image, RUN_AND_WAIT(clEnqueueWriteImage(queue, image, CL_TRUE, WHOLE_IMAGE, 0, 0, host_source, LAST_EVENT))) \
  X(read_image, RUN_AND_WAIT(clEnqueueReadImage(queue, image, CL_TRUE, WHOLE_IMAGE, 0, 0, host_target, LAST_EVENT)))   \
  X(copy_to_image, RUN_AND_WAIT(clEnqueueCopyBufferToImage(queue, large, image, 0, WHOLE_IMAGE, LAST_EVENT)))          \
  X(fill_image, RUN_AND_WAIT(clEnqueueFillImage(queue, image, (cl_uint[]){1, 1, 1, 1}, WHOLE_IMAGE, LAST_EVENT)))      \
  X(map_image, map_image(size))                                                                                        \
  X(read_new, read_new(size))                                                                                          \
  X(pinned, pin_zeros(size))                                                                                           \
  X(buffer_copy, clReleaseMemObject(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, host_source, nullptr)))        \
  X(image, clReleaseMemObject(new_image(32, 32)))                                                                      \
  X(sampler,                                                                                                           \
    clReleaseSampler(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, nullptr)))        \
  X(sub, clReleaseMemObject(                                                                                           \
             clCreateSubBuffer(small, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, nullptr)))          \
  X(queue, clReleaseCommandQueue(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr)))           \
  X(kernel, clReleaseKernel(clCreateKernel(program, "idle", nullptr)))                                                 \
  X(user_event, complete_user_event())                                                                                 \
  X(marker, RUN_AND_WAIT(clEnqueueMarkerWithWaitList(queue, LAST_EVENT)))                                              \
  X(barrier, RUN_AND_WAIT(clEnqueueBarrierWithWaitList(queue, LAST_EVENT)))                                            \
  X(finish, clFinish(queue))                                                                                           \
  X(flush, clFlush(queue))                                                                                             \
  X(status, clGetEventInfo(completed_event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(cl_int), &(cl_int){0}, nullptr)) \
  X(info, clGetMemObjectInfo(small, CL_MEM_SIZE, sizeof(size_t), &(size_t){0}, nullptr))

#define ROWS(X)                                                                                                        \
  OTHER_CALLS(X)                                                                                                       \
  X(fill, run_parallel(fill_partition, size))                                                                          \
  X(set, run_parallel(copy_partition, size))                                                                           \
  X(mismatch, run_parallel(compare_partition, size))                                                                   \
  X(sum, run_parallel(sum_partition, size))                                                                            \
  X(create, clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, PAGE_BYTES, nullptr, nullptr)))              \
  X(timestamps, query_timestamps())                                                                                    \
  X(write_later, write_non_blocking())                                                                                 \
  X(map, map_and_unmap())                                                                                              \
  X(launch, launch_kernel((cl_int)i))                                                                                  \
  X(write, clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, size, host_source, 0, nullptr, nullptr))                     \
  X(read, clEnqueueReadBuffer(queue, large, CL_TRUE, 0, size, host_target, 0, nullptr, nullptr))                       \
  X(pinned_write, clEnqueueWriteBuffer(queue, large, CL_TRUE, 0, size, pinned, 0, nullptr, nullptr))                   \
  X(pinned_read, clEnqueueReadBuffer(queue, large, CL_TRUE, 0, size, pinned, 0, nullptr, nullptr))

#define DEFINE_TIMER(name, operation)                                                                                  \
  static int time_##name(lua_State *L) {                                                                               \
    size_t size = (size_t)luaL_checkinteger(L, 1);                                                                     \
    lua_Integer count = luaL_checkinteger(L, 2);                                                                       \
    allocate_memory(size);                                                                                             \
    double start_time = get_seconds();                                                                                 \
    for (lua_Integer i = 0; i < count; i++) (operation);                                                               \
    clFinish(queue);                                                                                                   \
    lua_pushnumber(L, (get_seconds() - start_time) / (double)count);                                                   \
    return 1;                                                                                                          \
  }
ROWS(DEFINE_TIMER)

static int sleep_seconds(lua_State *L) {
  usleep((useconds_t)(1e6 * luaL_checknumber(L, 1)));
  return 0;
}

/* Restricts the affinity of this thread and its future children to `count` processors, or restores it without
 * `count`. Returns whether any processor is excluded. */
static int set_processor_count(lua_State *L) {
  static cpu_set_t all;
  if (!CPU_COUNT(&all)) sched_getaffinity(0, sizeof all, &all);
  cpu_set_t selected = all;
  for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&selected) > luaL_optinteger(L, 1, CPU_SETSIZE); cpu--)
    CPU_CLR(cpu, &selected);
  lua_pushboolean(L, sched_setaffinity(0, sizeof selected, &selected) == 0 && !CPU_EQUAL(&selected, &all));
  return 1;
}

static int get_unchecked(lua_State *L) {
  lua_pushnumber(L, ((float *)lua_touserdata(L, 1))[lua_tointeger(L, 2) - 1]);
  return 1;
}

static int set_unchecked(lua_State *L) {
  ((float *)lua_touserdata(L, 1))[lua_tointeger(L, 2) - 1] = (float)lua_tonumber(L, 3);
  return 0;
}

static int new_unchecked(lua_State *L) {
  static const luaL_Reg METAMETHODS[] = {{"__index", get_unchecked}, {"__newindex", set_unchecked}, {}};
  size_t size = (size_t)luaL_checkinteger(L, 1) * sizeof(float);
  memset(lua_newuserdatauv(L, size, 0), 0, size);
  luaL_newlib(L, METAMETHODS);
  lua_setmetatable(L, -2);
  return 1;
}

/* The minimal binding of a buffer: a userdata with a finalizer, and two calls. */
static int release_unchecked(lua_State *L) {
  cl_mem *buffer = lua_touserdata(L, 1);
  if (*buffer) clReleaseMemObject(*buffer);
  *buffer = nullptr;
  return 0;
}

static int create_unchecked(lua_State *L) {
  *(cl_mem *)lua_newuserdatauv(L, sizeof(cl_mem), 0) = clCreateBuffer(context, 0, PAGE_BYTES, nullptr, nullptr);
  lua_pushvalue(L, 1);
  lua_setmetatable(L, -2);
  return 1;
}

int luaopen_plain(lua_State *L) { // NOLINT(misc-use-internal-linkage): Lua loads this symbol.
#define TIMER_ENTRY(name, operation) {#name, time_##name},
  static const luaL_Reg FUNCTIONS[] = {ROWS(TIMER_ENTRY){"open_device", open_device},
                                       {"sleep", sleep_seconds},
                                       {"set_processor_count", set_processor_count},
                                       {"new_unchecked", new_unchecked},
                                       {"create_unchecked", create_unchecked},
                                       {"release_unchecked", release_unchecked},
                                       {}};
  luaL_newlib(L, FUNCTIONS);
  return 1;
}
