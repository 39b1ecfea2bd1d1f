/* Legal programs, whose replays must match on any driver and raise nothing. */
#include "program.h"

#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

static _Alignas(4096) cl_uint a[COUNT], b[COUNT], c[COUNT];

static void test_buffers(void) {
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, count_from(1, a)), y = BUFFER(0, NULL);
  OK(clEnqueueFillBuffer(queue, y, "abcd", 4, 0, SIZE, NO_EVENTS));
  OK(clEnqueueCopyBuffer(queue, x, y, 8, 16, 64, NO_EVENTS));
  OK(clEnqueueWriteBuffer(queue, y, CL_TRUE, 100, 7, "seven!", NO_EVENTS));
  OK(clEnqueueWriteBufferRect(queue, y, CL_FALSE, SIZES(4, 4, 0), SIZES(8, 1, 0), SIZES(16, 3, 2), 64, 512, 32, 128,
                              count_from(7, b), NO_EVENTS));
  OK(clEnqueueCopyBufferRect(queue, x, y, SIZES(0, 1, 0), SIZES(4, 40, 0), SIZES(8, 4, 1), 32, 0, 64, 0, NO_EVENTS));
  OK(clEnqueueReadBufferRect(queue, y, CL_TRUE, SIZES(4, 4, 0), SIZES(0, 2, 0), SIZES(16, 3, 2), 64, 512, 40, 160, c,
                             NO_EVENTS));
  OK(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){x, y}, 0, NO_EVENTS));
  READ(y, c);
  cl_mem part =
      clCreateSubBuffer(x, CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, &status);
  OK(clReleaseMemObject(x));
  OK(clEnqueueReadBuffer(queue, part, CL_TRUE, 4, 32, c, NO_EVENTS));
  if (clEnqueueReadBuffer(queue, part, CL_TRUE, 0, SIZE, c, NO_EVENTS) == CL_SUCCESS) exit(4);
}

/* The result of one kernel goes through the host to the next, and the program never touches it on the way. */
static void test_round_trip(void) {
  cl_kernel twice = build_twice();
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, count_from(1, a)), y = BUFFER(0, NULL);
  launch(twice, x, y);
  READ(y, b);
  OK(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, SIZE, b, NO_EVENTS));
  launch(twice, x, y);
  OK(clEnqueueReadBuffer(queue, y, CL_FALSE, 0, SIZE, b, NO_EVENTS));
  OK(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, SIZE, b, NO_EVENTS));
  READ(x, c);
}

static void test_host_pointers(void) {
  cl_kernel twice = build_twice();
  cl_mem x = BUFFER(CL_MEM_USE_HOST_PTR, count_from(1, a)), y = BUFFER(CL_MEM_USE_HOST_PTR, b);
  for (cl_uint frame = 0; frame < 2; frame++) {
    launch(twice, x, y);
    UNMAP(y, MAP(y, CL_MAP_READ));
    cl_uint *input = MAP(x, CL_MAP_READ | CL_MAP_WRITE);
    input[5] = 99 + frame;
    UNMAP(x, input);
  }
  OK(clFinish(queue));
  OK(clEnqueueWriteBuffer(queue, x, CL_TRUE, 0, SIZE, count_from(50, a), NO_EVENTS));
  launch(twice, x, y);
  READ(y, b);
}

/* PoCL gives each of these maps the same pointer, so only the order of the calls says which of them is meant. */
static void test_overlapping_maps(void) {
  cl_command_queue held = clCreateCommandQueue(context, device, 0, &status);
  cl_mem x = BUFFER(0, NULL), y = BUFFER(0, NULL);
  /* PoCL-Remote lets a second queue overtake the contents of CL_MEM_COPY_HOST_PTR, and C has no workaround for that. */
  OK(clEnqueueWriteBuffer(queue, x, CL_TRUE, 0, SIZE, count_from(1, a), NO_EVENTS));
  cl_event go = clCreateUserEvent(context, &status);
  void *late = clEnqueueMapBuffer(held, x, CL_FALSE, CL_MAP_READ, 0, SIZE, 1, &go, NULL, &status);
  void *early = clEnqueueMapBuffer(queue, x, CL_FALSE, CL_MAP_READ, 0, SIZE, NO_EVENTS, &status);
  OK(clEnqueueWriteBuffer(queue, y, CL_FALSE, 0, SIZE, early, NO_EVENTS));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  READ(y, b);
  OK(clFinish(held));
  UNMAP(x, late);
  UNMAP(x, early);

  for (int keeps_whole = 0; keeps_whole < 2; keeps_whole++) {
    char *half = keeps_whole ? NULL : MAP_PART(x, CL_MAP_READ, 0, SIZE / 2), *whole = MAP(x, CL_MAP_READ);
    if (keeps_whole) half = MAP_PART(x, CL_MAP_READ, 0, SIZE / 2);
    UNMAP(x, keeps_whole ? half : whole);
    if (keeps_whole) OK(clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, SIZE, whole, NO_EVENTS));
    else UNMAP(x, memset(MAP_PART(x, CL_MAP_WRITE, SIZE / 2, SIZE / 2), 5, SIZE / 2));
    UNMAP(x, keeps_whole ? whole : half);
  }
  READ(y, b);
}

/* Zeros that the program writes must be in the replay, although the memory may have held zeros before. */
static void test_undefined_bytes(void) {
  cl_mem x = BUFFER(CL_MEM_ALLOC_HOST_PTR, NULL);
  READ(x, a);
  UNMAP(x, memset(MAP(x, CL_MAP_READ | CL_MAP_WRITE), 0, SIZE));
  READ(x, a);
}

static void CL_CALLBACK refill(cl_event event, cl_int execution, void *is_done) {
  (void)event, (void)execution;
  count_from(9, a);
  *(atomic_bool *)is_done = 1;
}

static void test_events(void) {
  cl_command_queue other = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
  cl_mem x = BUFFER(0, NULL);
  cl_event go = clCreateUserEvent(context, &status), written, read, marked;
  OK(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, SIZE, count_from(1, a), 1, &go, &written));
  OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marked));
  OK(clFlush(queue));
  OK(clEnqueueBarrierWithWaitList(other, 1, &marked, NULL));
  OK(clEnqueueReadBuffer(other, x, CL_FALSE, 0, SIZE, b, 0, NULL, &read));
  static atomic_bool is_done;
  OK(clSetEventCallback(written, CL_COMPLETE, refill, &is_done));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
  OK(clFlush(other));
  for (cl_int execution = CL_QUEUED; execution != CL_COMPLETE || !is_done; usleep(100))
    OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof execution, &execution, NULL));
  OK(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, SIZE, a, NO_EVENTS));
  READ(x, b);
}

static void test_arguments(void) {
  cl_kernel kernel =
      build_with("typedef REAL real;\ntypedef struct { int i; char c[4]; } Pair;\n"
                 "kernel void take(global uint *end, real r, float3 v, ulong u, long l, char c, Pair p,\n"
                 "                 global int *none, local uint *scratch, float far) {\n"
                 "  scratch[0] = get_global_id(0) + get_global_id(1);\n"
                 "  uint all[] = {as_uint(r), as_uint(v.x), as_uint(v.z), u >> 32, l >> 32, c, p.i, p.c[3],\n"
                 "                none == 0, scratch[0], as_uint(far)};\n"
                 "  for (int i = 0; i < 11; i++) end[i] = all[i];\n}\n",
                 "-D REAL=float");
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, a);
  SET(kernel, 0, x);
  SET(kernel, 1, (cl_float){0.1F});
  SET(kernel, 2, ((cl_float3){{-0.0F, 2, 16777216}}));
  SET(kernel, 3, (cl_ulong){CL_ULONG_MAX - 1});
  SET(kernel, 4, (cl_long){CL_LONG_MIN});
  SET(kernel, 5, (cl_char){-3});
  OK(clSetKernelArg(kernel, 6, 8, "pair..!?"));
  OK(clSetKernelArg(kernel, 7, sizeof(cl_mem), NULL));
  OK(clSetKernelArg(kernel, 8, 64, NULL));
  SET(kernel, 9, (cl_float){-INFINITY});
  OK(clEnqueueNDRangeKernel(queue, kernel, 2, SIZES(3, 4), SIZES(1, 1), SIZES(1, 1), NO_EVENTS));
  READ(x, b);
  OK(clEnqueueTask(queue, kernel, NO_EVENTS));
  READ(x, b);
}

static cl_mem make_image(cl_image_desc description, cl_mem_flags flags, void *host) {
  cl_mem image =
      clCreateImage(context, flags, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, host, &status);
  OK(status);
  return image;
}

static void map_part(cl_mem image, size_t slices, int are_rows_layers) {
  size_t pitch, slice_pitch;
  const size_t *origin = SIZES(1, 1, 0), *region = SIZES(3, 2, slices);
  char *part = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin, region, &pitch,
                                 &slice_pitch, NO_EVENTS, &status);
  OK(status);
  memset(part + (are_rows_layers ? slice_pitch : pitch), 77, 5);
  UNMAP(image, part);
}

static void test_images(void) {
  cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8}, padded = flat;
  padded.image_row_pitch = 48;
  cl_mem x = make_image(padded, CL_MEM_COPY_HOST_PTR, count_from(1, a)), y = make_image(flat, 0, NULL);
  cl_mem buffer = BUFFER(CL_MEM_COPY_HOST_PTR, count_from(500, b));
  const size_t *zero = SIZES(0, 0, 0), *all = SIZES(8, 8, 1);
  cl_kernel shift = build_with("kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t how) {\n"
                               "  int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
                               "  write_imageui(to, at, read_imageui(from, how, at + 2));\n}\n",
                               NULL);
  cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &status);
  SET(shift, 0, x);
  SET(shift, 1, y);
  SET(shift, 2, sampler);
  OK(clEnqueueNDRangeKernel(queue, shift, 2, NULL, all, NULL, NO_EVENTS));
  OK(clEnqueueFillImage(queue, y, (cl_uint[]){1, 2, 3, 255}, SIZES(6, 6, 0), SIZES(2, 2, 1), NO_EVENTS));
  OK(clEnqueueWriteImage(queue, y, CL_FALSE, SIZES(0, 5, 0), SIZES(2, 2, 1), 20, 0, b, NO_EVENTS));
  OK(clEnqueueCopyImage(queue, x, y, SIZES(1, 1, 0), SIZES(4, 0, 0), SIZES(2, 2, 1), NO_EVENTS));
  OK(clEnqueueCopyBufferToImage(queue, buffer, y, 16, SIZES(4, 3, 0), SIZES(2, 1, 1), NO_EVENTS));
  map_part(y, 1, 0);
  OK(clEnqueueReadImage(queue, y, CL_TRUE, zero, all, 40, 0, c, NO_EVENTS));
  OK(clEnqueueCopyImageToBuffer(queue, y, buffer, SIZES(0, 1, 0), SIZES(8, 2, 1), 64, NO_EVENTS));
  READ(buffer, c);
}

static void test_deep_images(void) {
  cl_image_desc cube = {CL_MEM_OBJECT_IMAGE3D, .image_width = 4, .image_height = 4, .image_depth = 4};
  cl_image_desc lines = {CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = 8, .image_array_size = 4};
  cl_mem x = make_image(cube, CL_MEM_COPY_HOST_PTR, count_from(1, a)), y = make_image(lines, CL_MEM_COPY_HOST_PTR, a);
  map_part(x, 2, 0);
  map_part(y, 1, 1);
  OK(clEnqueueReadImage(queue, x, CL_TRUE, SIZES(0, 0, 0), SIZES(4, 4, 4), 20, 100, b, NO_EVENTS));
  OK(clEnqueueReadImage(queue, y, CL_TRUE, SIZES(0, 0, 0), SIZES(8, 4, 1), 0, 0, c, NO_EVENTS));
}

static void test_svm(void) {
  cl_kernel twice = build_twice();
  cl_uint *coarse = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * SIZE, 0);
  cl_uint *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
  OK(clEnqueueSVMMemFill(queue, coarse, "ab", 2, 2 * SIZE, NO_EVENTS));
  OK(clSetKernelArgSVMPointer(twice, 0, count_from(1, fine)));
  OK(clSetKernelArgSVMPointer(twice, 1, coarse + COUNT));
  OK(clEnqueueNDRangeKernel(queue, twice, 1, NULL, SIZES(COUNT), NULL, NO_EVENTS));
  cl_mem over = BUFFER(CL_MEM_USE_HOST_PTR, coarse + COUNT);
  OK(clEnqueueFillBuffer(queue, over, "c", 1, 0, 8, NO_EVENTS));
  OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, coarse + COUNT, SIZE, NO_EVENTS));
  coarse[COUNT + 3] = 5;
  OK(clEnqueueSVMUnmap(queue, coarse + COUNT, NO_EVENTS));
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, coarse + 1, count_from(3, a), 64, NO_EVENTS));
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, fine, coarse + COUNT, SIZE, NO_EVENTS));
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, b, coarse, SIZE, NO_EVENTS));
  OK(clReleaseMemObject(over));
  clSVMFree(context, coarse);
}

/* Each frame has its own buffer, and the same input as the frame two before it. */
static void test_frames(void) {
  cl_kernel twice = build_twice();
  for (cl_uint frame = 0; frame < 200; frame++) {
    cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, count_from(frame % 2, a)), y = BUFFER(0, NULL);
    launch(twice, x, y);
    READ(y, b);
    OK(clReleaseMemObject(x));
    OK(clReleaseMemObject(y));
  }
}

/* Each piece of text would end a string or a comment of Lua or of C, and run what follows it. */
static void test_awaited_write(void) {
  cl_command_queue other_queue = clCreateCommandQueue(context, device, 0, &status);
  cl_mem x = BUFFER(0, NULL);
  cl_event event;
  OK(clEnqueueWriteBuffer(other_queue, x, CL_TRUE, 0, SIZE, count_from(1, a), 0, NULL, &event));
  OK(clWaitForEvents(1, &event));
  READ(x, b);
}

static void test_hostile_text(void) {
  cl_kernel kernel = build_with(getenv("SOURCE"), getenv("OPTIONS"));
#line 1 "*/ exit(9); /*\" ]] os.exit(9) \\"
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, count_from(1, a)), y = BUFFER(0, NULL);
  launch(kernel, x, y);
  READ(y, b);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(buffers),
                               CASE(round_trip),
                               CASE(host_pointers),
                               CASE(undefined_bytes),
                               CASE(events),
                               CASE(arguments),
                               CASE(images),
                               CASE(deep_images),
                               CASE(svm),
                               CASE(frames),
                               CASE(awaited_write),
                               CASE(hostile_text),
                               CASE(overlapping_maps),
                               {0}};
  return run_case(CASES, argc > 1 ? argv[1] : NULL);
}
