/* Mistakes with the order of transfers, and with the host memory that they use. */
#include <stdatomic.h>
#include <unistd.h>

#include "setup.h"

static void test_change_source_too_soon(int variant) {
  cl_mem buffer = BUFFER(0, NULL);
  volatile cl_uint *source = new_sevens();
  MUST(clEnqueueWriteBuffer(queue, buffer, variant == 1, 0, BYTES, (void *)source, NO_EVENTS));
  if (variant == 2) clFinish(queue);
  if (variant != 3) source[100] = 1; /* certain transfer_pending */
  EXPECT_VALUE(source[101], 7);
  EXPECT_VALUE(first_of(buffer), 7);
  release(buffer);
}

static void test_read_destination_too_soon(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  cl_uint *destination = new_sevens();
  cl_event done;
  BUMP(buffer);
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, destination, 0, NULL, &done));
  if (variant == 1) clWaitForEvents(1, &done);
  if (variant == 2) MUST(clEnqueueReadBuffer(other_queue, buffer, CL_TRUE, 0, 4, &(cl_uint){0}, 1, &done, NULL));
  EXPECT_VALUE(destination[2000], 8); /* certain transfer_pending */
  clReleaseEvent(done);
  release(buffer);
}

/* A few bytes on the stack share their page with everything else. */
static void test_small_arrays(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint source[4] = {1, 2, 3, 4}, destination[4] = {0};
  MUST(clEnqueueReadBuffer(queue, buffer, variant != WRONG, 0, sizeof destination, (void *)destination, NO_EVENTS));
  EXPECT_VALUE(destination[0], 7);
  /* That load is not detected, and the layer must not make its result right. */
  EXPECT(variant != WRONG || sink == 0);
  clFinish(queue);
  MUST(clEnqueueWriteBuffer(queue, buffer, variant != WRONG, 0, sizeof source, (void *)source, NO_EVENTS));
  source[3] = 0;
  clFinish(queue); /* certain transfer_pending */
  release(buffer);
}

static void test_change_rectangle_too_soon(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint *source = new_sevens();
  size_t origin[3] = {0}, region[3] = {PAGE, 4, 1}, pitch = (size_t)2 * PAGE;
  MUST(clEnqueueWriteBufferRect(queue, buffer, 0, origin, origin, region, 0, 0, pitch, 0, (void *)source, NO_EVENTS));
  /* The bytes between two rows are no part of the transfer. */
  source[(variant == WRONG ? pitch : PAGE) / 4] = 1; /* certain transfer_pending */
  release(buffer);
}

static void test_write_image_with_illegal_pitches(int variant) {
  NEEDS(device_fact(CL_DEVICE_IMAGE_SUPPORT));
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 1, .image_array_size = 1};
  cl_mem image = clCreateImage(context, 0, &format, &description, NULL, NULL);
  description.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY;
  cl_mem array = clCreateImage(context, 0, &format, &description, NULL, NULL);
  size_t origin[3] = {0}, region[3] = {4, 1, 1}, slice = variant == WRONG ? 16 : 0, row = variant == WRONG ? 32 : 16;
  clEnqueueWriteImage(queue, image, 1, origin, region, 16, slice, sevens, NO_EVENTS); /* certain CL_INVALID_VALUE */
  clEnqueueWriteImage(queue, array, 1, origin, region, row, 16, sevens, NO_EVENTS);   /* certain CL_INVALID_VALUE */
  release(image);
  release(array);
}

static void test_two_queues(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  cl_uint one = 1, value = 0;
  cl_event filled;
  MUST(clEnqueueFillBuffer(other_queue, buffer, &one, sizeof one, 0, PAGE, 0, NULL, &filled));
  clFlush(other_queue);
  if (variant == 2) clFinish(other_queue);
  size_t at = variant == 3 ? PAGE : 0;
  const cl_event *waits = variant == 1 ? &filled : NULL;
  MUST(clEnqueueReadBuffer(queue, buffer, 1, at, 4, &value, waits != NULL, waits, NULL)); /* certain unordered_access */
  EXPECT_VALUE(value, at ? 7 : 1);
  clReleaseEvent(filled);
  release(buffer);
}

static void test_out_of_order_queue(int variant) {
  NEEDS(device_fact(CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_command_queue any = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  cl_mem buffer = BUFFER(0, NULL), copy = BUFFER(0, NULL);
  MUST(clEnqueueWriteBuffer(any, buffer, CL_FALSE, 0, BYTES, sevens, NO_EVENTS));
  if (variant == 1) MUST(clEnqueueBarrierWithWaitList(any, NO_EVENTS));
  if (variant == 2) clFinish(any);
  MUST(clEnqueueCopyBuffer(any, buffer, copy, 0, 0, BYTES, NO_EVENTS)); /* certain unordered_access */
  clFinish(any);
  EXPECT_VALUE(first_of(copy), 7);
  clReleaseCommandQueue(any);
  release(buffer);
  release(copy);
}

/* Which bytes a kernel touches is not known, so this is only possible. */
static void test_kernel_beside_a_transfer(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  cl_uint value = 0;
  BUMP(buffer);
  if (variant == 1) clFinish(queue);
  MUST(clEnqueueReadBuffer(other_queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS)); /* possible unordered_access */
  EXPECT_VALUE(value, 8);
  release(buffer);
}

static void test_two_reads_into_one_block(int variant) {
  cl_mem first = for_two_queues(FILLED_BUFFER()), second = for_two_queues(FILLED_BUFFER());
  cl_uint *block = new_sevens();
  cl_command_queue later = variant == WRONG ? other_queue : queue;
  MUST(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  MUST(clEnqueueReadBuffer(later, second, CL_FALSE, 0, BYTES, block, NO_EVENTS)); /* certain unordered_access */
  release(first);
  release(second);
}

static void CL_CALLBACK raise_flag(cl_event event, cl_int status, void *flag) {
  (void)event, (void)status;
  *(atomic_bool *)flag = true;
}

/* The marker's callback may come before clSetUserEventStatus returns, and the guards must come back all the same. */
static void test_change_source_after_a_user_event(int variant) {
  static atomic_bool is_marked;
  cl_event gate = clCreateUserEvent(context, NULL), marked;
  is_marked = false;
  MUST(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marked));
  MUST(clSetEventCallback(marked, CL_COMPLETE, raise_flag, &is_marked));
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  clFinish(queue);
  while (!is_marked) usleep(100);
  cl_mem buffer = BUFFER(0, NULL);
  volatile cl_uint *source = new_sevens();
  MUST(clEnqueueWriteBuffer(queue, buffer, variant != WRONG, 0, BYTES, (void *)source, NO_EVENTS));
  source[100] = 1; /* certain transfer_pending */
  clReleaseEvent(gate);
  clReleaseEvent(marked);
  release(buffer);
}

/* The rest are legal in every variant. Each needs a staged read's bytes before the program's own wait. */
static void test_read_then_write_from_one_block(int variant) {
  /* NVIDIA's driver gets this wrong by itself; see source_awaited in docs/drivers.md. */
  NEEDS(!is_nvidia());
  cl_mem from = FILLED_BUFFER(), to = BUFFER(0, NULL);
  cl_uint *block = new_sevens();
  BUMP(from);
  MUST(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  MUST(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  EXPECT_VALUE(first_of(to), 8);
  release(from);
  release(to);
}

/* A mapping is pinned, so this is right on NVIDIA too. Small writes are the ones that its driver would start early. */
static void test_read_then_write_from_one_mapping(int variant) {
  /* Intel's runtime gets the blocking variant wrong by itself; see blocking_source_awaited in docs/drivers.md. */
  NEEDS(variant != 3 || !is_intel());
  cl_mem staging = BUFFER(CL_MEM_ALLOC_HOST_PTR, NULL), from = FILLED_BUFFER(), to = FILLED_BUFFER();
  cl_uint *pinned = MAP(staging, CL_MAP_READ | CL_MAP_WRITE);
  cl_event gate = variant == 2 ? clCreateUserEvent(context, NULL) : NULL;
  BUMP(from);
  MUST(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, 64, pinned + 16, gate != NULL, gate ? &gate : NULL, NULL));
  MUST(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, 64, pinned + 2048, NO_EVENTS));
  MUST(clEnqueueWriteBuffer(queue, to, variant == 3, 0, 64, pinned + 16, NO_EVENTS));
  if (gate) MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT(first_of(to) == 8);
  UNMAP(staging, pinned);
  if (gate) clReleaseEvent(gate);
  release(staging);
  release(from);
  release(to);
}

static atomic_uint seen_in_callback;

static void CL_CALLBACK on_read(cl_event event, cl_int status, void *block) {
  (void)event, (void)status;
  seen_in_callback = ((cl_uint *)block)[3000];
}

static void test_read_consumed_in_a_callback(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *block = new_sevens();
  cl_event done;
  seen_in_callback = 0;
  BUMP(buffer);
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, block, 0, NULL, &done));
  MUST(clSetEventCallback(done, CL_COMPLETE, on_read, block));
  clReleaseEvent(done);
  clFlush(queue);
  while (!seen_in_callback) usleep(100);
  EXPECT_VALUE(seen_in_callback + block[3001], 16);
  release(buffer);
}

static void test_transfer_behind_a_user_event(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *block = new_sevens();
  cl_event gate = clCreateUserEvent(context, NULL);
  BUMP(buffer);
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, block, 1, &gate, NULL));
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  clFinish(queue);
  EXPECT_VALUE(block[0], 8);
  clReleaseEvent(gate);
  release(buffer);
}

static void test_read_into_a_mapping_behind_a_user_event(int variant) {
  cl_mem from = FILLED_BUFFER(), to = BUFFER(0, NULL);
  void *mapped = MAP(to, CL_MAP_WRITE);
  cl_event gate = clCreateUserEvent(context, NULL);
  MUST(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES, mapped, 1, &gate, NULL));
  UNMAP(to, mapped);
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  clFinish(queue);
  EXPECT_VALUE(first_of(to), 7);
  clReleaseEvent(gate);
  release(from);
  release(to);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {
      CASE(change_source_too_soon, 3),
      CASE(read_destination_too_soon, 2),
      CASE(small_arrays, 1),
      CASE(change_rectangle_too_soon, 1),
      CASE(write_image_with_illegal_pitches, 1),
      CASE(two_queues, 3),
      CASE(out_of_order_queue, 2),
      CASE(kernel_beside_a_transfer, 1),
      CASE(two_reads_into_one_block, 1),
      CASE(change_source_after_a_user_event, 1),
      CASE(read_then_write_from_one_block, 1),
      CASE(read_then_write_from_one_mapping, 3),
      CASE(read_consumed_in_a_callback, 1),
      CASE(transfer_behind_a_user_event, 1),
      CASE(read_into_a_mapping_behind_a_user_event, 1),
  };
  return RUN_CASES(CASES);
}
