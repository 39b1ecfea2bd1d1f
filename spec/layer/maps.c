/* Mistakes with mappings. */
#include <unistd.h>

#include "setup.h"

static void test_launch_while_mapped(int variant) {
  cl_mem buffer = FILLED_BUFFER(), result = FILLED_BUFFER();
  cl_uint *mapped = MAP(buffer, variant == 2 ? CL_MAP_READ : CL_MAP_WRITE);
  if (variant == 1) UNMAP(buffer, mapped);
  MOVE(buffer, result); /* certain use_while_mapped */
  EXPECT_VALUE(first_of(result), 7);
  if (variant != 1) UNMAP(buffer, mapped);
  release(buffer);
  release(result);
}

static void test_fill_under_read_map(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *mapped = MAP(buffer, CL_MAP_READ), one = 1;
  if (variant == 1) UNMAP(buffer, mapped);
  MUST(clEnqueueFillBuffer(queue, buffer, &one, 4, 0, BYTES, NO_EVENTS)); /* certain use_while_mapped */
  if (variant == WRONG) UNMAP(buffer, mapped);
  EXPECT_VALUE(first_of(buffer), 1);
  release(buffer);
}

/* The compiler shows that peek() only reads its first parameter, though that is not const. */
static void test_kernel_under_read_map(int variant) {
  cl_mem buffer = FILLED_BUFFER(), result = FILLED_BUFFER();
  cl_kernel peek = clCreateKernel(program, "peek", NULL);
  cl_uint *mapped = MAP(buffer, CL_MAP_READ);
  if (variant == WRONG) BUMP(buffer); /* certain use_while_mapped */
  else LAUNCH(with_buffers(peek, buffer, result));
  UNMAP(buffer, mapped);
  clReleaseKernel(peek);
  release(buffer);
  release(result);
}

static void test_overlapping_maps(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_map_flags flags = variant == 2 ? CL_MAP_READ : CL_MAP_WRITE;
  size_t at = variant == 1 ? 256 : 128;
  void *head = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, 256, NO_EVENTS, NULL);
  void *next = clEnqueueMapBuffer(queue, buffer, 1, flags, at, 256, NO_EVENTS, NULL); /* certain overlapping_maps */
  UNMAP(buffer, head);
  if (next) UNMAP(buffer, next);
  release(buffer);
}

static void test_write_through_read_map(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint *mapped = MAP(buffer, variant == 1 ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ);
  if (variant != 2) mapped[0] = 8; /* certain write_to_read_map */
  EXPECT_VALUE(mapped[1], 7);
  UNMAP(buffer, mapped);
  EXPECT_VALUE(first_of(buffer), variant == 1 ? 8 : 7);
  release(buffer);
}

static void test_touch_before_map_is_complete(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_event done;
  cl_int status = CL_QUEUED;
  BUMP(buffer);
  cl_uint *mapped = clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, &done, NULL);
  clFlush(queue);
  if (variant == 1) clWaitForEvents(1, &done);
  if (variant == 2) clFinish(queue);
  while (variant == 3 && status != CL_COMPLETE)
    MUST(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  if (variant == 4) first_of(buffer);
  EXPECT_VALUE(mapped[5], 8); /* certain map_pending */
  UNMAP(buffer, mapped);
  clReleaseEvent(done);
  release(buffer);
}

/* The pinned-remap question: the staging buffer is unmapped before its pointer is used. */
static void test_transfer_from_unmapped_staging(int variant) {
  cl_mem staging = BUFFER(CL_MEM_ALLOC_HOST_PTR, NULL), buffer = BUFFER(0, NULL);
  cl_uint *pinned = MAP(staging, CL_MAP_WRITE);
  memcpy(pinned, sevens, BYTES);
  if (variant != 1) UNMAP(staging, pinned);
  if (variant == 2) pinned = MAP(staging, CL_MAP_READ);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, pinned, NO_EVENTS)); /* certain use_after_unmap */
  if (variant != WRONG) UNMAP(staging, pinned);
  EXPECT_VALUE(first_of(buffer), 7);
  release(staging);
  release(buffer);
}

static void test_touch_after_unmap(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *mapped = MAP(buffer, CL_MAP_READ), kept[4];
  memcpy(kept, mapped, sizeof kept);
  UNMAP(buffer, mapped);
  EXPECT_VALUE((variant == WRONG ? mapped : kept)[3], 7); /* certain use_after_unmap */
  release(buffer);
}

static void test_unmap_while_a_transfer_uses_it(int variant) {
  cl_mem staging = BUFFER(CL_MEM_ALLOC_HOST_PTR, NULL), buffer = for_two_queues(FILLED_BUFFER());
  cl_uint *pinned = MAP(staging, CL_MAP_WRITE);
  MUST(clEnqueueReadBuffer(variant == 1 ? queue : other_queue, buffer, CL_FALSE, 0, BYTES, pinned, NO_EVENTS));
  if (variant == 2) clFinish(other_queue);
  UNMAP(staging, pinned); /* certain transfer_pending */
  clFinish(other_queue);
  EXPECT_VALUE(first_of(staging), 7);
  release(staging);
  release(buffer);
}

/* The zero-copy-input question: a buffer of eight bytes is to hold two doubles, and is never unmapped. */
static void test_store_past_the_end(int variant) {
  size_t size = (variant == WRONG ? 1 : 2) * sizeof(double);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL), result = FILLED_BUFFER();
  cl_kernel peek = clCreateKernel(program, "peek", NULL);
  volatile double *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, NO_EVENTS, NULL);
  mapped[0] = 3;
  mapped[1] = 6;
  if (variant != WRONG) UNMAP(buffer, mapped);
  LAUNCH(with_buffers(peek, buffer, result));  /* certain use_while_mapped */
  if (variant == WRONG) UNMAP(buffer, mapped); /* certain out_of_range */
  clReleaseKernel(peek);
  release(buffer);
  release(result);
}

/* The double-buffering question: the loop ends with the first buffer mapped, and launches on it again. */
static void test_double_buffering(int variant) {
  cl_mem buffers[2] = {FILLED_BUFFER(), FILLED_BUFFER()};
  cl_uint *mapped = NULL;
  for (int round = 0; round < 3; round++) {
    if (mapped && variant != WRONG) UNMAP(buffers[0], mapped);
    BUMP(buffers[0]); /* certain use_while_mapped */
    cl_uint *second = MAP(buffers[1], CL_MAP_WRITE);
    UNMAP(buffers[1], second);
    if (mapped && variant == WRONG) UNMAP(buffers[0], mapped);
    mapped = MAP(buffers[0], CL_MAP_READ | CL_MAP_WRITE);
    EXPECT_VALUE(mapped[0], 8U + round);
  }
  UNMAP(buffers[0], mapped);
  release(buffers[0]);
  release(buffers[1]);
}

static void test_sub_buffer_of_mapped_parent(int variant) {
  cl_mem parent = FILLED_BUFFER();
  cl_mem head = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, PAGE}, NULL);
  cl_mem next = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){PAGE, PAGE}, NULL);
  cl_mem target = variant == WRONG ? parent : next;
  void *mapped = clEnqueueMapBuffer(queue, target, CL_TRUE, CL_MAP_WRITE, 0, PAGE, NO_EVENTS, NULL);
  MUST(clEnqueueWriteBuffer(queue, head, CL_TRUE, 0, PAGE, sevens, NO_EVENTS)); /* certain use_while_mapped */
  UNMAP(target, mapped);
  release(head);
  release(next);
  release(parent);
}

static void test_write_through_image_map(int variant) {
  NEEDS(device_fact(CL_DEVICE_IMAGE_SUPPORT));
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 128, .image_height = 128};
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, sevens, NULL);
  size_t origin[3] = {0}, region[3] = {128, 128, 1}, pitch = 0;
  cl_map_flags flags = variant == WRONG ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE;
  volatile cl_uint *mapped = clEnqueueMapImage(queue, image, 1, flags, origin, region, &pitch, NULL, NO_EVENTS, NULL);
  mapped[pitch / 4] = 9; /* certain write_to_read_map */
  UNMAP(image, mapped);
  static cl_uint pixels[128][128];
  MUST(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, pixels, NO_EVENTS));
  EXPECT_VALUE(pixels[1][0] + pixels[1][1], 16);
  release(image);
}

static void test_unmap_twice(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  void *mapped = MAP(buffer, CL_MAP_READ);
  UNMAP(buffer, mapped);
  clFinish(queue);
  if (variant != WRONG) mapped = MAP(buffer, CL_MAP_READ);
  clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS); /* certain CL_INVALID_VALUE */
  release(buffer);
}

/* Both maps return one pointer, so the first unmap may be meant for the longer one, whichever was made first. */
static void test_two_mappings_of_one_address(int variant) {
  /* On NVIDIA's driver one unmap ends both; see unmap_taken_as_done in docs/drivers.md. */
  NEEDS(!is_nvidia());
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, new_sevens());
  void *first = clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_READ, 0, variant == 1 ? BYTES : PAGE, NO_EVENTS, NULL);
  EXPECT(clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_READ, 0, variant == 1 ? PAGE : BYTES, NO_EVENTS, NULL) == first);
  UNMAP(buffer, first);
  clFinish(queue);
  size_t at = variant == WRONG ? PAGE / 2 : PAGE;
  void *end = clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_WRITE, at, 4, NO_EVENTS, NULL); /* certain overlapping_maps */
  if (end) UNMAP(buffer, end);
  clFinish(queue);
  UNMAP(buffer, first);
  release(buffer);
}

static void test_transfer_from_one_of_two_read_maps(int variant) {
  cl_mem source = FILLED_BUFFER(), buffer = for_two_queues(FILLED_BUFFER());
  void *whole = variant == WRONG ? NULL : MAP(source, CL_MAP_READ);
  void *part = clEnqueueMapBuffer(queue, source, CL_TRUE, CL_MAP_READ, PAGE, PAGE, NO_EVENTS, NULL);
  MUST(clEnqueueWriteBuffer(other_queue, buffer, CL_FALSE, 0, PAGE, part, NO_EVENTS));
  UNMAP(source, whole ? whole : part); /* certain transfer_pending */
  clFinish(other_queue);
  if (whole) UNMAP(source, part);
  EXPECT_VALUE(first_of(buffer), 7);
  release(source);
  release(buffer);
}

/* A system call gets no signal from a guarded page, and must simply work where the program is legal. */
static void test_system_calls_on_a_mapping(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  int ends[2];
  EXPECT(pipe(ends) == 0);
  cl_uint *mapped = MAP(buffer, CL_MAP_READ);
  EXPECT(write(ends[1], mapped, PAGE) == PAGE);
  UNMAP(buffer, mapped);
  mapped = MAP(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
  EXPECT(read(ends[0], mapped, PAGE) == PAGE);
  UNMAP(buffer, mapped);
  EXPECT_VALUE(first_of(buffer), 7);
  close(ends[0]);
  close(ends[1]);
  release(buffer);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {
      CASE(launch_while_mapped, 2),
      CASE(fill_under_read_map, 1),
      CASE(kernel_under_read_map, 1),
      CASE(overlapping_maps, 2),
      CASE(write_through_read_map, 2),
      CASE(touch_before_map_is_complete, 4),
      CASE(transfer_from_unmapped_staging, 2),
      CASE(touch_after_unmap, 1),
      CASE(unmap_while_a_transfer_uses_it, 2),
      CASE(store_past_the_end, 1),
      CASE(double_buffering, 1),
      CASE(sub_buffer_of_mapped_parent, 1),
      CASE(write_through_image_map, 1),
      CASE(unmap_twice, 1),
      CASE(two_mappings_of_one_address, 2),
      CASE(transfer_from_one_of_two_read_maps, 1),
      CASE(system_calls_on_a_mapping, 1),
  };
  return RUN_CASES(CASES);
}
