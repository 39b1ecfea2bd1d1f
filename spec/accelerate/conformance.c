/* Holds large transfers to OpenCL's promises. Each case passes without `clbuf accelerate` too. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "../layer/setup.h"

enum { SIZE = 16 << 20, WORDS = SIZE / sizeof(cl_uint), SIDE = 2048 };

static cl_uint *source, *back;
static cl_mem buffer;

#define WRITE(on, blocks, ...) clEnqueueWriteBuffer(on, buffer, blocks, 0, SIZE, source, __VA_ARGS__)
#define READ(on, blocks, ...) clEnqueueReadBuffer(on, buffer, blocks, 0, SIZE, back, __VA_ARGS__)

static void expect_back(cl_uint added) {
  for (size_t i = 0; i < WORDS; i++) EXPECT(back[i] == source[i] + added);
  memset(back, 0, SIZE);
}

static void bump_all(cl_command_queue on, cl_event *event) {
  MUST(clEnqueueNDRangeKernel(on, with_buffers(bump, buffer, NULL), 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, event));
}

/* Staging begins only once a program has moved enough to pay for pinning, so each case starts by moving that. */
static void begin(void) {
  static cl_uint blocks[2][WORDS];
  source = blocks[0];
  back = blocks[1];
  for (size_t i = 0; i < WORDS; i++) source[i] = (cl_uint)i * 2654435761U;
  EXPECT(buffer = clCreateBuffer(context, 0, SIZE, NULL, NULL));
  for (int i = 0; i < 8; i++) MUST(READ(queue, CL_TRUE, NO_EVENTS));
}

static void test_order(void) {
  cl_event bumped;
  MUST(WRITE(queue, CL_TRUE, NO_EVENTS));
  for (int i = 0; i < 5; i++) bump_all(queue, NULL);
  MUST(READ(queue, CL_TRUE, NO_EVENTS));
  expect_back(5);
  for (int i = 0; i < 5; i++) bump_all(other_queue, i == 4 ? &bumped : NULL);
  MUST(clFlush(other_queue));
  MUST(READ(queue, CL_TRUE, 1, &bumped, NULL));
  expect_back(10);
  MUST(clReleaseEvent(bumped));
}

static void test_later(void) {
  MUST(WRITE(queue, CL_FALSE, NO_EVENTS));
  bump_all(queue, NULL);
  MUST(READ(queue, CL_FALSE, NO_EVENTS));
  MUST(clFinish(queue));
  expect_back(1);
}

static atomic_uint called_back_with;

static void CL_CALLBACK note_type(cl_event event, cl_int execution, void *unused) {
  cl_command_type type;
  EXPECT(execution == CL_COMPLETE && !unused);
  MUST(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
  called_back_with = type;
}

/* The event must follow the one before it in its queue, and is released here. */
static void expect_event(cl_event event, cl_command_queue on, cl_command_type type) {
  static cl_ulong last_end;
  cl_int execution;
  cl_command_queue its_queue;
  cl_ulong times[4];
  MUST(clWaitForEvents(1, &event));
  MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof execution, &execution, NULL));
  MUST(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof its_queue, &its_queue, NULL));
  EXPECT(execution == CL_COMPLETE && its_queue == on);
  EXPECT(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, 1, &execution, NULL) == CL_INVALID_VALUE);
  for (cl_uint i = 0; i < 4; i++)
    MUST(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, sizeof *times, &times[i], NULL));
  EXPECT(times[0] <= times[1] && times[1] <= times[2] && last_end <= times[2]);
  /* Nothing moves a thousand bytes in a nanosecond, so the times are not those of a marker alone. */
  EXPECT(times[3] > times[2] + SIZE / 1000);
  last_end = times[3];
  called_back_with = 0;
  MUST(clSetEventCallback(event, CL_COMPLETE, note_type, NULL));
  MUST(clReleaseEvent(event));
  while (!called_back_with) usleep(100);
  EXPECT(called_back_with == type);
}

static void test_events(void) {
  cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  const size_t corner[3] = {0}, rows[3] = {SIDE * sizeof(cl_uint), SIDE, 1}, pixels[3] = {SIDE, SIDE, 1};
  cl_event event;
  MUST(WRITE(timed, CL_TRUE, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_WRITE_BUFFER);
  MUST(READ(timed, CL_TRUE, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_READ_BUFFER);
  expect_back(0);
  MUST(clEnqueueWriteBufferRect(timed, buffer, CL_TRUE, corner, corner, rows, 0, 0, 0, 0, source, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_WRITE_BUFFER_RECT);
  MUST(clEnqueueReadBufferRect(timed, buffer, CL_TRUE, corner, corner, rows, 0, 0, 0, 0, back, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_READ_BUFFER_RECT);
  expect_back(0);
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
  cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, NULL, NULL);
  MUST(clEnqueueWriteImage(timed, image, CL_TRUE, corner, pixels, 0, 0, source, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_WRITE_IMAGE);
  MUST(clEnqueueReadImage(timed, image, CL_TRUE, corner, pixels, 0, 0, back, 0, NULL, &event));
  expect_event(event, timed, CL_COMMAND_READ_IMAGE);
  expect_back(0);
  MUST(clReleaseMemObject(image));
  MUST(clReleaseCommandQueue(timed));
}

/* Drivers differ in what they refuse, so the spec compares these codes with those of a plain run. */
static void test_errors(void) {
  cl_mem closed = clCreateBuffer(context, CL_MEM_HOST_NO_ACCESS, SIZE, NULL, NULL);
  cl_context foreign = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_event event = NULL, foreign_event = clCreateUserEvent(foreign, NULL);
  cl_ulong time;
  MUST(clSetUserEventStatus(foreign_event, CL_COMPLETE));
  printf("%d\n", clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4, SIZE, source, NO_EVENTS));
  printf("%d\n", clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, NULL, NO_EVENTS));
  printf("%d\n", clEnqueueReadBuffer(queue, closed, CL_TRUE, 0, SIZE, back, NO_EVENTS));
  printf("%d\n", WRITE(queue, CL_TRUE, 1, NULL, NULL));
  printf("%d\n", WRITE(queue, CL_TRUE, 1, &event, NULL));
  printf("%d\n", WRITE(queue, CL_TRUE, 1, &foreign_event, NULL));
  MUST(WRITE(queue, CL_TRUE, 0, NULL, &event));
  printf("%d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof time, &time, NULL));
  MUST(clReleaseEvent(event) | clReleaseEvent(foreign_event) | clReleaseContext(foreign) | clReleaseMemObject(closed));
}

static void test_user_event(void) {
  cl_event gate = clCreateUserEvent(context, NULL);
  MUST(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
  MUST(WRITE(queue, CL_FALSE, NO_EVENTS));
  MUST(READ(queue, CL_FALSE, NO_EVENTS));
  EXPECT(back[1] != source[1]);
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  MUST(clFinish(queue));
  expect_back(0);
  MUST(clReleaseEvent(gate));
}

static void test_pinned(void) {
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, NULL);
  void *mapped = clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, NULL);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, memcpy(mapped, source, SIZE), NO_EVENTS));
  EXPECT(first_of(buffer) == source[0]);
  UNMAP(staging, mapped);
  release(staging);
}

/* Only the first two transfers are of memory that NVIDIA's driver has pinned. */
static void test_registered(void) {
  enum { HALF = SIZE / 2 };
  char *block = memset(aligned_alloc(PAGE, SIZE), 1, SIZE);
  cl_mem first = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, HALF - 128, block, NULL);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, HALF - 128, block, NO_EVENTS));
  MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, HALF / 2, block + 100, NO_EVENTS));
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, HALF, block, NO_EVENTS));
  cl_mem sharing_page = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, HALF, block + HALF - 128, NULL);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, HALF, block + HALF - 128, NO_EVENTS));
  release(sharing_page);
  release(first);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, HALF - 128, block, NO_EVENTS));
  free(block);
}

static atomic_bool has_ended;

/* This waits for each fill, or on a slow machine they would pile up. The sleep lets the next fall within a read. */
static void *keep_filling(void *unused) {
  for (cl_uint value = 0; !has_ended; value++, usleep(4000)) {
    cl_event filled;
    MUST(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, SIZE, 0, NULL, &filled));
    MUST(clWaitForEvents(1, &filled));
    MUST(clReleaseEvent(filled));
  }
  return unused;
}

/* An in-order queue runs one command at a time, whichever threads fill it, so no read may see parts of two fills. */
static void test_threads(void) {
  pthread_t filler;
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, sizeof *sevens, 0, SIZE, NO_EVENTS));
  EXPECT(pthread_create(&filler, NULL, keep_filling, NULL) == 0);
  for (int i = 0; i < 60; i++) {
    MUST(READ(queue, CL_TRUE, NO_EVENTS));
    EXPECT(memcmp(back, back + 1, SIZE - sizeof *back) == 0);
  }
  has_ended = true;
  pthread_join(filler, NULL);
  MUST(clFinish(queue));
}

static void *enqueue_blocked_marker(void *user_event) {
  /* This runs once the transfer has started, and so the marker follows it. */
  while (!*(volatile cl_uint *)back && !*(volatile cl_uint *)&back[WORDS - 1]) {
  }
  MUST(clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)user_event, NULL));
  return NULL;
}

/* The user event is set only after the read has returned, so the read must not wait for the marker. */
static void test_blocked_by_thread(void) {
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, sizeof *sevens, 0, SIZE, NO_EVENTS));
  for (int i = 0; i < 10; i++) {
    pthread_t thread;
    cl_event user_event = clCreateUserEvent(context, NULL), event;
    back[0] = back[WORDS - 1] = 0;
    EXPECT(pthread_create(&thread, NULL, enqueue_blocked_marker, &user_event) == 0);
    MUST(READ(queue, CL_TRUE, 0, NULL, &event));
    pthread_join(thread, NULL);
    MUST(clSetUserEventStatus(user_event, CL_COMPLETE));
    MUST(clFinish(queue) | clReleaseEvent(event) | clReleaseEvent(user_event));
  }
}

static void CL_CALLBACK note_end(cl_context ended, void *unused) { has_ended = ended && !unused; }

/* The pinned ring must not keep the context alive. */
static void test_context_ends(void) {
  MUST(clSetContextDestructorCallback(context, note_end, NULL));
  MUST(WRITE(queue, CL_TRUE, NO_EVENTS));
  release(buffer);
  MUST(clReleaseKernel(bump) | clReleaseKernel(move) | clReleaseProgram(program));
  MUST(clReleaseCommandQueue(queue) | clReleaseCommandQueue(other_queue) | clReleaseContext(context));
  while (!has_ended) usleep(100);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } CASES[] = {{"order", test_order},
               {"later", test_later},
               {"events", test_events},
               {"errors", test_errors},
               {"user_event", test_user_event},
               {"pinned", test_pinned},
               {"registered", test_registered},
               {"threads", test_threads},
               {"context_ends", test_context_ends},
               {"blocked_by_thread", test_blocked_by_thread}};
  set_up();
  begin();
  for (size_t i = 0; argc > 1 && i < sizeof CASES / sizeof *CASES; i++)
    if (strcmp(argv[1], CASES[i].name) == 0) return CASES[i].run(), 0;
  return 2;
}
