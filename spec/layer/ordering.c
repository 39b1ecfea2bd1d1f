/* Cases whose verdict depends on when a command can really run, and on the rules that differ for SVM and extensions. */
#include "setup.h"

#define WAIT_FOR(event) 1, &(event), NULL
#define NEEDS_SVM(kind) NEEDS(device_fact(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_##kind##_GRAIN_BUFFER)

static void complete_event(cl_event event) {
  MUST(clSetUserEventStatus(event, CL_COMPLETE));
  MUST(clFinish(queue));
  MUST(clFinish(other_queue));
  MUST(clReleaseEvent(event));
}

static void test_blocked_command_follows(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  cl_event gate = clCreateUserEvent(context, NULL);
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS));
  MUST(clEnqueueFillBuffer(other_queue, buffer, sevens, 4, 0, BYTES, WAIT_FOR(gate))); /* certain unordered_access */
  if (variant != WRONG) MUST(clFinish(queue));
  complete_event(gate);
  release(buffer);
}

static void test_blocked_command_is_overtaken(int variant) {
  NEEDS_SVM(COARSE);
  void *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_event gate = clCreateUserEvent(context, NULL);
  MUST(clEnqueueSVMMemFill(other_queue, svm, sevens, 4, BYTES, WAIT_FOR(gate)));
  MUST(clEnqueueSVMMemFill(queue, svm, sevens, 4, BYTES, NO_EVENTS)); /* certain unordered_access */
  if (variant != WRONG) MUST(clFinish(queue));
  complete_event(gate);
  clSVMFree(context, svm);
}

static void test_blocked_command_and_mapping(int variant) {
  NEEDS_SVM(COARSE);
  void *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_event gate = clCreateUserEvent(context, NULL);
  MUST(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm, BYTES, NO_EVENTS));
  MUST(clEnqueueSVMMemFill(other_queue, svm, sevens, 4, BYTES, WAIT_FOR(gate))); /* certain use_while_mapped */
  MUST(clEnqueueSVMUnmap(queue, svm, NO_EVENTS));
  if (variant != WRONG) MUST(clFinish(queue));
  complete_event(gate);
  clSVMFree(context, svm);
}

static void test_blocked_svm_free(int variant) {
  if (variant == WRONG) return;
  NEEDS_SVM(COARSE);
  void *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_event gate = clCreateUserEvent(context, NULL);
  /* NVIDIA rejects a buffer for a parameter that once had SVM, so this has a kernel of its own. */
  cl_kernel kernel = clCreateKernel(program, "bump", NULL);
  MUST(clSetKernelArgSVMPointer(kernel, 0, svm));
  MUST(clEnqueueSVMFree(other_queue, 1, &svm, NULL, NULL, WAIT_FOR(gate)));
  LAUNCH(kernel);
  clReleaseKernel(kernel);
  MUST(clFinish(queue));
  complete_event(gate);
}

static void test_successor_is_running(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER()), other = FILLED_BUFFER();
  cl_event event;
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS));
  MUST(
      clEnqueueNDRangeKernel(queue, with_buffers(bump, other, NULL), 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, &event));
  MUST(clFlush(queue));
  for (cl_int status = CL_QUEUED; variant != WRONG && status > CL_RUNNING;)
    MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  MUST(clEnqueueFillBuffer(other_queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS)); /* certain unordered_access */
  MUST(clReleaseEvent(event));
  release(buffer);
  release(other);
}

static void test_blocking_write_and_other_queue(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  cl_event event;
  MUST(clEnqueueWriteBuffer(other_queue, buffer, CL_TRUE, 0, BYTES, sevens, 0, NULL, &event));
  if (variant == 1) MUST(clFinish(other_queue));
  if (variant == 2) MUST(clWaitForEvents(1, &event));
  if (variant == 3) MUST(clEnqueueBarrierWithWaitList(queue, WAIT_FOR(event)));
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS)); /* possible unordered_access */
  MUST(clReleaseEvent(event));
  release(buffer);
}

static void test_svm_is_mapped_by_region(int variant) {
  NEEDS_SVM(COARSE);
  char *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * BYTES, 0);
  char *target = variant == WRONG ? svm + PAGE : svm + BYTES;
  MUST(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm, BYTES, NO_EVENTS));
  MUST(clEnqueueSVMMemFill(queue, target, sevens, 4, BYTES, NO_EVENTS)); /* certain use_while_mapped */
  MUST(clEnqueueSVMUnmap(queue, svm, NO_EVENTS));
  MUST(clFinish(queue));
  clSVMFree(context, svm);
}

static void test_fine_grained_svm(int variant) {
  if (variant == WRONG) return;
  NEEDS_SVM(FINE);
  cl_context owner = variant == 1 ? context : clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  char *svm = memcpy(clSVMAlloc(owner, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0), sevens, BYTES);
  for (size_t i = 0; variant == 1 && i < 2; i++)
    MUST(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm + i * PAGE, 2 * PAGE, NO_EVENTS));
  for (size_t i = 0; variant == 1 && i < 2; i++) MUST(clEnqueueSVMUnmap(queue, svm + i * PAGE, NO_EVENTS));
  cl_mem buffer = BUFFER(0, NULL);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, svm, NO_EVENTS));
  release(buffer);
  clSVMFree(owner, svm);
  if (owner != context) MUST(clReleaseContext(owner));
}

static void test_empty_launch_while_mapped(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  size_t count = variant == WRONG ? COUNT : 0;
  char version[256];
  MUST(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL));
  NEEDS(strncmp(version, "OpenCL 3", 8) == 0 && !is_nvidia());
  void *mapped = MAP(buffer, CL_MAP_WRITE);
  with_buffers(bump, buffer, NULL);
  MUST(clEnqueueNDRangeKernel(queue, bump, 1, NULL, &count, NULL, NO_EVENTS)); /* certain use_while_mapped */
  UNMAP(buffer, mapped);
  release(buffer);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {
      CASE(blocked_command_follows, 1),     CASE(blocked_command_is_overtaken, 1),
      CASE(blocked_command_and_mapping, 1), CASE(blocked_svm_free, 1),
      CASE(successor_is_running, 1),        CASE(blocking_write_and_other_queue, 3),
      CASE(svm_is_mapped_by_region, 1),     CASE(fine_grained_svm, 2),
      CASE(empty_launch_while_mapped, 1),
  };
  return RUN_CASES(CASES);
}
