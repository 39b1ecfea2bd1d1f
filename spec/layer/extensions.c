/* Calls that only a vendor's extension makes legal. other_layer.c simulates the device. */
#include "setup.h"

static void test_non_uniform_groups(int) {
  cl_mem buffer = FILLED_BUFFER();
  with_buffers(bump, buffer, NULL);
  MUST(clEnqueueNDRangeKernel(queue, bump, 1, NULL, &(size_t){100}, &(size_t){16}, NO_EVENTS));
  release(buffer);
}

/* A plane may allow the host's access although its parent forbids it. */
static void test_planar_image(int) {
  const cl_channel_order nv12 = 0x410E;
  const cl_mem_flags unrestricted = 1 << 25;
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
  cl_mem parent = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | unrestricted,
                                &(cl_image_format){nv12, CL_UNORM_INT8}, &description, NULL, NULL);
  description = (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_depth = 1, .buffer = parent};
  cl_mem plane =
      clCreateImage(context, CL_MEM_READ_WRITE, &(cl_image_format){CL_RG, CL_UNORM_INT8}, &description, NULL, NULL);
  MUST(clEnqueueWriteImage(queue, plane, CL_TRUE, (size_t[3]){0}, (size_t[]){32, 32, 1}, 0, 0, sevens, NO_EVENTS));
  release(plane);
  release(parent);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(non_uniform_groups, 1), CASE(planar_image, 1)};
  return RUN_CASES(CASES);
}
