/* A legal program that uses flags of extensions, on a driver that spec/support/capabilities.c extends. */
#include "../layer/setup.h"

enum { IMMUTABLE = 1 << 6, HOST_POINTER_QCOM = 1 << 29 };

static void test_use_flags(int) {
  cl_mem parent = BUFFER(IMMUTABLE | CL_MEM_COPY_HOST_PTR, sevens);
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 16, .buffer = parent};
  EXPECT(
      clCreateImage(context, IMMUTABLE, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, nullptr, nullptr));
  EXPECT(clCreateSubBuffer(parent, IMMUTABLE, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, nullptr));

  /* The descriptor is not the buffer's memory, so the host may write it while a kernel uses the buffer. */
  static cl_uint descriptor[COUNT];
  cl_mem imported = BUFFER(CL_MEM_USE_HOST_PTR | HOST_POINTER_QCOM, descriptor);
  BUMP(imported);
  for (size_t i = 0; i < COUNT; i++) ((volatile cl_uint *)descriptor)[i] = 1;
  MUST(clFinish(queue));
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(use_flags, 1)};
  return RUN_CASES(CASES);
}
