/* Mistakes with flags, lifetimes, SVM, and memory under CL_MEM_USE_HOST_PTR. */
#include <unistd.h>

#include "setup.h"

/* This needs the version that setup.h selects. */
#include <CL/cl_icd.h>

/* The local-remote-pinned question: a reply says that such memory needs no map. */
static void test_read_host_memory_without_a_map(int variant) {
  cl_uint *host = new_sevens(), *mapped = NULL;
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR | (variant == 3 ? 0 : CL_MEM_WRITE_ONLY), host), copy = FILLED_BUFFER();
  BUMP(copy);
  if (variant == 3) MOVE(buffer, copy);
  else MOVE(copy, buffer); /* possible unmapped_host_access */
  clFinish(queue);
  if (variant == 1) EXPECT((mapped = MAP(buffer, CL_MAP_READ)) == host);
  if (variant == 2) MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, NO_EVENTS));
  EXPECT_VALUE(host[2000], variant == 3 ? 7 : 8);
  if (mapped) UNMAP(buffer, mapped);
  release(buffer);
  release(copy);
}

/* A user event must not end the monitoring of the memory. */
static void test_change_host_memory_after_a_user_event(int variant) {
  cl_uint *host = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, host);
  cl_event gate = clCreateUserEvent(context, NULL);
  BUMP(buffer);
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  if (variant != 2) clFinish(queue);
  BUMP(buffer);
  clFinish(queue);
  void *mapped = MAP(buffer, CL_MAP_READ | CL_MAP_WRITE);
  EXPECT_VALUE(host[2000], 9);
  if (variant == WRONG) UNMAP(buffer, mapped);
  clFinish(queue);
  host[2000] = 1;
  if (variant != WRONG) UNMAP(buffer, mapped);
  BUMP(buffer); /* certain unmapped_host_access */
  clReleaseEvent(gate);
  release(buffer);
}

/* The rest of the page is stale, and yet a system call on the mapped bytes must work. */
static void test_system_call_on_a_short_map(int variant) {
  cl_uint *host = new_sevens(), value = 0;
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, host);
  int ends[2];
  BUMP(buffer);
  void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, PAGE, sizeof value, NO_EVENTS, NULL);
  EXPECT(pipe(ends) == 0 && write(ends[1], mapped, sizeof value) > 0 && read(ends[0], &value, sizeof value) > 0);
  EXPECT_VALUE(value, 8);
  close(ends[0]);
  close(ends[1]);
  UNMAP(buffer, mapped);
  release(buffer);
}

static void test_change_host_memory_without_a_map(int variant) {
  volatile cl_uint *host = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, (void *)host), copy = FILLED_BUFFER();
  void *mapped = variant == 1 ? MAP(buffer, CL_MAP_WRITE) : NULL;
  host[0] = 9;
  if (mapped) UNMAP(buffer, mapped);
  if (variant == 2) MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, (void *)host, NO_EVENTS));
  MUST(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, BYTES, NO_EVENTS)); /* certain unmapped_host_access */
  EXPECT_VALUE(first_of(copy), 9);
  release(buffer);
  release(copy);
}

static void test_refill_host_memory_that_a_kernel_wrote(int variant) {
  /* A device with its own memory may change stale bytes at any time, so a change is no sign of a store. */
  NEEDS(variant != WRONG || device_fact(CL_DEVICE_HOST_UNIFIED_MEMORY));
  cl_uint *host = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, host);
  BUMP(buffer);
  clFinish(queue);
  void *mapped = variant == 1 ? MAP(buffer, CL_MAP_WRITE) : NULL;
  memcpy(host, sevens, BYTES);
  if (mapped) UNMAP(buffer, mapped);
  if (variant == 2) MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, NO_EVENTS));
  BUMP(buffer); /* certain unmapped_host_access */
  EXPECT_VALUE(variant == WRONG ? 0 : first_of(buffer), 8);
  release(buffer);
}

static void test_change_host_memory_under_a_command(int variant) {
  volatile cl_uint *host = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, (void *)host), copy = FILLED_BUFFER();
  MUST(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, BYTES, NO_EVENTS));
  /* A later command on other bytes must not take the first one's guard away. */
  MUST(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, PAGE, NO_EVENTS));
  if (variant != WRONG) release(buffer);
  host[3000] = 9;
  clFinish(queue); /* certain unmapped_host_access */
  if (variant == WRONG) release(buffer);
  release(copy);
}

static void test_two_buffers_over_one_block(int variant) {
  cl_uint *host = new_sevens(), one = 1;
  cl_mem head = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, (size_t)2 * PAGE, host, NULL);
  cl_mem next = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, PAGE, host + (variant == WRONG ? 1024 : 2048), NULL);
  MUST(clEnqueueFillBuffer(queue, head, &one, 4, 0, (size_t)2 * PAGE, NO_EVENTS));
  MUST(clEnqueueFillBuffer(queue, next, &one, 4, 0, PAGE, NO_EVENTS)); /* certain shared_host_memory */
  release(head);
  release(next);
}

static void test_read_of_a_write_only_buffer(int variant) {
  cl_mem from = BUFFER(CL_MEM_COPY_HOST_PTR | (variant == WRONG ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY), sevens);
  cl_mem to = BUFFER(CL_MEM_WRITE_ONLY, NULL);
  MOVE(from, to); /* certain access_against_flags */
  release(from);
  release(to);
}

static void test_read_of_what_nothing_has_written(int variant) {
  cl_mem from = BUFFER(0, NULL), to = BUFFER(0, NULL);
  void *mapped = variant == 1 ? MAP(from, CL_MAP_WRITE_INVALIDATE_REGION) : NULL;
  if (mapped) UNMAP(from, memset(mapped, 0, BYTES));
  if (variant == 2) {
    cl_mem source = FILLED_BUFFER();
    MOVE(source, from);
    release(source);
  }
  MOVE(from, to); /* possible uninitialized_read */
  release(from);
  release(to);
}

/* The first try of the zero-copy-input question. */
static void test_copy_from_a_null_pointer(int variant) {
  cl_int status;
  cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
  cl_mem buffer =
      clCreateBuffer(context, flags, 16, variant ? sevens : NULL, &status); /* certain CL_INVALID_HOST_PTR */
  EXPECT(status == (variant == WRONG ? CL_INVALID_HOST_PTR : CL_SUCCESS));
  if (buffer) release(buffer);
}

static void test_refused_commands(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_mem hidden = BUFFER(CL_MEM_COPY_HOST_PTR | (variant == WRONG ? CL_MEM_HOST_NO_ACCESS : 0), sevens);
  size_t at = variant == WRONG ? BYTES : BYTES - 4, to = variant == WRONG ? 32 : 64;
  cl_uint value;
  cl_int status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, at, 4, &value, NO_EVENTS); /* certain CL_INVALID_VALUE */
  EXPECT(status == (variant == WRONG ? CL_INVALID_VALUE : CL_SUCCESS));
  status = clEnqueueCopyBuffer(queue, buffer, buffer, 0, to, 64, NO_EVENTS); /* certain CL_MEM_COPY_OVERLAP */
  EXPECT(status == (variant == WRONG ? CL_MEM_COPY_OVERLAP : CL_SUCCESS));
  status = clEnqueueReadBuffer(queue, hidden, CL_TRUE, 0, 4, &value, NO_EVENTS); /* certain CL_INVALID_OPERATION */
  EXPECT(status == (variant == WRONG ? CL_INVALID_OPERATION : CL_SUCCESS));
  release(buffer);
  release(hidden);
}

static void test_launch_on_mapped_svm(int variant) {
  NEEDS(device_fact(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
  cl_uint *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  MUST(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm, BYTES, NO_EVENTS));
  memcpy(svm, sevens, BYTES);
  if (variant != WRONG) MUST(clEnqueueSVMUnmap(queue, svm, NO_EVENTS));
  cl_kernel kernel = clCreateKernel(program, "bump", NULL);
  MUST(clSetKernelArgSVMPointer(kernel, 0, svm));
  LAUNCH(kernel); /* certain use_while_mapped */
  if (variant == WRONG) MUST(clEnqueueSVMUnmap(queue, svm, NO_EVENTS));
  cl_uint value = 0;
  MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, svm, sizeof value, NO_EVENTS));
  EXPECT_VALUE(value, 8);
  clReleaseKernel(kernel);
  clSVMFree(context, svm);
}

static void CL_CALLBACK free_first(cl_command_queue unused, cl_uint count, void *pointers[], void *data) {
  (void)unused, (void)count, (void)data;
  clSVMFree(context, pointers[0]);
}

static void test_free_svm_under_a_command(int variant) {
  NEEDS(device_fact(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
  void *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  MUST(clEnqueueSVMMemcpy(queue, CL_FALSE, svm, sevens, BYTES, NO_EVENTS));
  /* This wait bypasses the layer, so the mistake is reported and harms no driver. */
  (*(cl_icd_dispatch **)queue)->clFinish(queue);
  if (variant == 1) clFinish(queue);
  if (variant <= 1) clSVMFree(context, svm); /* certain transfer_pending */
  else MUST(clEnqueueSVMFree(queue, 1, &svm, variant == 2 ? NULL : free_first, NULL, NO_EVENTS));
  clFinish(queue);
}

static void test_kernel_from_a_binary(int variant) {
  size_t size = 0;
  MUST(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char *binary = malloc(size);
  MUST(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program loaded =
      clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
  free(binary);
  MUST(clBuildProgram(loaded, 1, &device, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(loaded, "bump", NULL);
  cl_mem buffer = FILLED_BUFFER();
  void *mapped = MAP(buffer, CL_MAP_WRITE);
  if (variant != WRONG) UNMAP(buffer, mapped);
  LAUNCH(with_buffers(kernel, buffer, NULL)); /* certain use_while_mapped */
  if (variant == WRONG) UNMAP(buffer, mapped);
  EXPECT_VALUE(first_of(buffer), 8);
  clReleaseKernel(kernel);
  clReleaseProgram(loaded);
  release(buffer);
}

/* The layer adds an option to the build, which the program must not see. */
static void test_build_options_stay_as_given(int variant) {
  char options[64] = "?";
  MUST(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
  EXPECT_VALUE(strspn(options, " "), strlen(options));
}

int main(int argc, char **argv) {
  static const Case CASES[] = {
      CASE(read_host_memory_without_a_map, 3),
      CASE(change_host_memory_after_a_user_event, 2),
      CASE(change_host_memory_without_a_map, 2),
      CASE(refill_host_memory_that_a_kernel_wrote, 2),
      CASE(change_host_memory_under_a_command, 1),
      CASE(two_buffers_over_one_block, 1),
      CASE(read_of_a_write_only_buffer, 1),
      CASE(read_of_what_nothing_has_written, 2),
      CASE(copy_from_a_null_pointer, 1),
      CASE(refused_commands, 1),
      CASE(launch_on_mapped_svm, 1),
      CASE(free_svm_under_a_command, 3),
      CASE(kernel_from_a_binary, 1),
      CASE(system_call_on_a_short_map, 1),
      CASE(build_options_stay_as_given, 1),
  };
  return RUN_CASES(CASES);
}
