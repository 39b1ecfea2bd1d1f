/* Cases about the accesses inside kernels, and about the findings that observing them decides. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

static const char *source = "kernel void shift(global uint *x, int offset) { x[(int)get_global_id(0) + offset] = 1; }\n"
                            "kernel void optional(global uint *x, int mode, global uint *result) {\n"
                            "  if (mode == 1) *result = *x;\n"
                            "  if (mode == 2) *x = 2;\n"
                            "}\n"
                            "#line 40 \"named.cl\"\n"
                            "kernel void named(global uint *x, int offset) { x[offset] = 1; }\n";

enum { NO_ACCESS, READS, WRITES };

static cl_program build_source(cl_context owner, const char *text) {
  cl_program built = clCreateProgramWithSource(owner, 1, &text, NULL, NULL);
  MUST(clBuildProgram(built, 1, &device, "-DUNUSED=1", NULL, NULL));
  return built;
}

static cl_kernel set_arguments(cl_kernel kernel, cl_mem buffer, int value) {
  EXPECT(kernel);
  MUST(clSetKernelArg(kernel, 1, sizeof value, &value));
  return with_buffers(kernel, buffer, NULL);
}

/* The kernel is released by the next call. */
static cl_kernel create_kernel(const char *name, cl_mem buffer, int value) {
  static cl_program built;
  static cl_kernel kernel;
  static cl_mem result;
  if (!built) built = build_source(context, source), result = for_two_queues(FILLED_BUFFER());
  if (kernel) MUST(clReleaseKernel(kernel));
  kernel = set_arguments(clCreateKernel(built, name, NULL), buffer, value);
  if (strcmp(name, "optional") == 0) MUST(clSetKernelArg(kernel, 2, sizeof(cl_mem), &result));
  return kernel;
}

#define SHIFT(buffer, offset) LAUNCH(create_kernel("shift", buffer, offset))
#define OPTIONAL(buffer, mode) MUST(clEnqueueTask(queue, create_kernel("optional", buffer, mode), NO_EVENTS))
#define READ(queue, buffer, size) MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, new_sevens(), NO_EVENTS))

static void test_overrun(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  SHIFT(buffer, variant == WRONG ? 1 << 28 : 0); /* certain kernel_out_of_range */
  EXPECT(first_of(buffer) == (variant == WRONG ? 7 : 1));
  release(buffer);
}

static void test_clone(int variant) {
  char version[64] = "";
  clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
  NEEDS(strcmp(version, "OpenCL 2.1") > 0);
  cl_mem buffer = FILLED_BUFFER();
  cl_kernel original = create_kernel("shift", buffer, variant == WRONG), clone = clCloneKernel(original, NULL);
  NEEDS(clone);
  set_arguments(original, buffer, variant != WRONG);
  LAUNCH(clone); /* certain kernel_out_of_range */
  MUST(clReleaseKernel(clone));
  release(buffer);
}

static void test_svm(int variant) {
  NEEDS(device_fact(CL_DEVICE_SVM_CAPABILITIES));
  cl_uint *memory = clSVMAlloc(context, 0, 2 * BYTES, 0);
  cl_kernel kernel = create_kernel("shift", NULL, variant == WRONG ? 1 : -COUNT);
  MUST(clSetKernelArgSVMPointer(kernel, 0, memory + COUNT));
  LAUNCH(kernel); /* certain kernel_out_of_range */
  MUST(clFinish(queue));
  clSVMFree(context, memory);
}

static void test_flags(int variant) {
  cl_mem buffer = BUFFER(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sevens);
  OPTIONAL(buffer, variant == WRONG ? WRITES : READS); /* certain access_against_flags */
  release(buffer);
}

static void test_uninitialized(int variant) {
  cl_mem buffer = BUFFER(0, NULL);
  if (variant == 2) OPTIONAL(buffer, WRITES);
  OPTIONAL(buffer, variant == 1 ? NO_ACCESS : READS); /* possible uninitialized_read */
  release(buffer);
}

static void test_partly_written_by_kernel(int variant) {
  cl_mem buffer = BUFFER(0, NULL);
  OPTIONAL(buffer, WRITES);
  READ(queue, buffer, variant == WRONG ? 8 : 4); /* possible uninitialized_read */
  release(buffer);
}

static void test_race_with_whole_read(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  OPTIONAL(buffer, variant == WRONG ? WRITES : READS);
  OPTIONAL(buffer, NO_ACCESS);
  READ(other_queue, buffer, BYTES); /* certain unordered_access */
  release(buffer);
}

static void test_race_with_partial_read(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  OPTIONAL(buffer, variant == WRONG ? WRITES : NO_ACCESS);
  READ(other_queue, buffer, 4); /* possible unordered_access */
  release(buffer);
}

/* The conflict with the read needs a write by the kernel, and must not hide the one with the fill. */
static void test_race_with_earlier_commands(int variant) {
  cl_mem buffer = for_two_queues(FILLED_BUFFER());
  MUST(clEnqueueFillBuffer(other_queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS));
  MUST(clEnqueueReadBuffer(other_queue, buffer, CL_FALSE, 0, BYTES, new_sevens(), NO_EVENTS));
  OPTIONAL(buffer, variant == WRONG ? READS : NO_ACCESS); /* certain unordered_access */
  release(buffer);
}

static void test_mapped_for_reading(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  void *pointer = MAP(buffer, CL_MAP_READ);
  OPTIONAL(buffer, variant == WRONG ? WRITES : READS); /* certain use_while_mapped */
  UNMAP(buffer, pointer);
  release(buffer);
}

static void test_stale_host_pointer(int variant) {
  cl_uint *host = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, host), target = FILLED_BUFFER();
  OPTIONAL(buffer, variant == WRONG ? WRITES : READS);
  MUST(clFinish(queue));
  MUST(clEnqueueWriteBuffer(queue, target, CL_TRUE, 0, BYTES, host, NO_EVENTS)); /* certain unmapped_host_access */
  first_of(buffer);
  release(buffer);
  release(target);
}

static void test_unread_result(int variant) {
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR | (variant == WRONG ? 0 : CL_MEM_WRITE_ONLY), new_sevens());
  OPTIONAL(buffer, variant == WRONG ? WRITES : NO_ACCESS); /* possible unmapped_host_access */
  release(buffer);
}

static void test_wait_after_releases(int variant) {
  cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue own_queue = clCreateCommandQueue(own, device, 0, NULL);
  cl_program built = build_source(own, source);
  cl_mem buffer = clCreateBuffer(own, 0, BYTES, NULL, NULL);
  cl_kernel kernel = set_arguments(clCreateKernel(built, "shift", NULL), buffer, variant == WRONG ? COUNT : 0);
  cl_event event;
  MUST(clEnqueueTask(own_queue, kernel, 0, NULL, &event)); /* certain kernel_out_of_range */
  clReleaseKernel(kernel), clReleaseProgram(built), clReleaseMemObject(buffer), clReleaseCommandQueue(own_queue);
  MUST(clWaitForEvents(1, &event));
  clReleaseEvent(event), clReleaseContext(own);
}

static void *launch_from_thread(void *kernel) {
  cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
  for (int i = 0; i < 200; i++) MUST(clEnqueueTask(own, kernel, NO_EVENTS));
  MUST(clFinish(own));
  MUST(clReleaseCommandQueue(own));
  return NULL;
}

/* Threads with small stacks race to build one program's instrumented copy. */
static void test_threads(int variant) {
  NEEDS(!getenv("SINGLE_THREADED"));
  enum { THREAD_COUNT = 3 };
  cl_program built = build_source(context, source);
  pthread_t threads[THREAD_COUNT];
  cl_kernel kernels[THREAD_COUNT];
  cl_mem buffers[THREAD_COUNT];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (!is_nvidia()) pthread_attr_setstacksize(&attributes, 256 << 10);
  for (int i = 0; i < THREAD_COUNT; i++) {
    kernels[i] = set_arguments(clCreateKernel(built, "shift", NULL), buffers[i] = FILLED_BUFFER(), variant);
    EXPECT(pthread_create(&threads[i], &attributes, launch_from_thread, kernels[i]) == 0);
  }
  for (int i = 0; i < THREAD_COUNT; i++) {
    pthread_join(threads[i], NULL);
    MUST(clReleaseKernel(kernels[i]));
    release(buffers[i]);
  }
  MUST(clReleaseProgram(built));
}

static void CL_CALLBACK post_semaphore(cl_event, cl_int, void *semaphore) { sem_post(semaphore); }

static pid_t parent;

/* A forked child runs the layer's exit handler, but must skip the driver's, in which Intel's can hang. */
static void exit_if_child(void) {
  if (getpid() != parent) _exit(0);
}

/* `ending` is how the program learns of the launch, if at all, and how it then ends. */
static int end_after_overrun(const char *ending) {
  cl_event event;
  cl_mem buffer = FILLED_BUFFER();
  cl_kernel kernel = create_kernel("named", buffer, COUNT);
  parent = getpid();
  atexit(exit_if_child);
  MUST(clEnqueueTask(queue, kernel, 0, NULL, &event));
  if (strcmp(ending, "crash") == 0) {
    READ(other_queue, buffer, BYTES);
    raise(SIGKILL);
  }
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  if (strcmp(ending, "callback") == 0) MUST(clSetEventCallback(event, CL_COMPLETE, post_semaphore, &semaphore));
  MUST(clFlush(queue));
  if (strcmp(ending, "callback") == 0) return sem_wait(&semaphore);
  if (fork() == 0) exit(0);
  wait(NULL);
  for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(1000))
    MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  _exit(0);
}

/* Saves the binary to `path` if there is no such file, and else launches a kernel of that binary. */
static int use_cached_binary(const char *path) {
  static unsigned char bytes[4 << 20], *binary = bytes;
  FILE *file = fopen(path, "rb");
  size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
  if (file) fclose(file);
  if (!size) {
    cl_program built = build_source(context, "kernel void cached(global uint *x, int offset) { x[offset] = UNUSED; }");
    MUST(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    EXPECT(size <= sizeof bytes && (file = fopen(path, "wb")));
    MUST(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return fwrite(bytes, 1, size, file) != size || fclose(file) || clReleaseProgram(built);
  }
  program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
  MUST(clBuildProgram(program, 1, &device, "", NULL, NULL));
  cl_mem buffer = FILLED_BUFFER();
  MUST(clEnqueueTask(queue, bump = set_arguments(clCreateKernel(program, "cached", NULL), buffer, 0), NO_EVENTS));
  EXPECT(first_of(buffer) == 1);
  release(buffer);
  return 0;
}

#define PRINT_COUNT(Kind, handle, name)                                                                                \
  (MUST(clGet##Kind##Info(handle, name, sizeof count, &count, NULL)), printf(#name " %u\n", count))

/* Drivers drop their own references some time after a command or a release. */
#define WAIT_FOR_LAST_REFERENCE(Kind, handle, name)                                                                    \
  for (int i = 0; i < 500 && !clGet##Kind##Info(handle, name, sizeof count, &count, NULL) && count > 1; i++)           \
  usleep(10000)

/* Prints what must not depend on whether kernels are checked. */
static int print_queries(void) {
  cl_uint count;
  cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue own_queue = clCreateCommandQueue(own, device, 0, NULL);
  cl_program built = build_source(own, source);
  cl_kernel kernel = clCreateKernel(built, "shift", NULL);
  cl_mem buffer = clCreateBuffer(own, 0, BYTES, NULL, NULL);
  printf("without arguments %d\n", clEnqueueTask(own_queue, kernel, NO_EVENTS));
  set_arguments(kernel, buffer, 0);
  printf("hidden argument %d\n", clSetKernelArg(kernel, 2, sizeof(cl_mem), &buffer));
  printf("other context %d\n", clEnqueueTask(queue, kernel, NO_EVENTS));
  cl_event event;
  MUST(clEnqueueTask(own_queue, kernel, 0, NULL, &event));
  MUST(clFinish(own_queue));
  PRINT_COUNT(Event, event, CL_EVENT_COMMAND_TYPE);
  PRINT_COUNT(Kernel, kernel, CL_KERNEL_NUM_ARGS);
  WAIT_FOR_LAST_REFERENCE(MemObject, buffer, CL_MEM_REFERENCE_COUNT);
  WAIT_FOR_LAST_REFERENCE(Kernel, kernel, CL_KERNEL_REFERENCE_COUNT);
  PRINT_COUNT(Kernel, kernel, CL_KERNEL_REFERENCE_COUNT);
  PRINT_COUNT(Program, built, CL_PROGRAM_REFERENCE_COUNT);
  PRINT_COUNT(MemObject, buffer, CL_MEM_REFERENCE_COUNT);
  PRINT_COUNT(CommandQueue, own_queue, CL_QUEUE_REFERENCE_COUNT);
  PRINT_COUNT(Context, own, CL_CONTEXT_REFERENCE_COUNT);
  clReleaseEvent(event), clReleaseKernel(kernel), clReleaseProgram(built), clReleaseMemObject(buffer);
  clReleaseCommandQueue(own_queue);
  WAIT_FOR_LAST_REFERENCE(Context, own, CL_CONTEXT_REFERENCE_COUNT);
  PRINT_COUNT(Context, own, CL_CONTEXT_REFERENCE_COUNT);
  return clReleaseContext(own);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      CASE(overrun, 1),
      CASE(clone, 1),
      CASE(svm, 1),
      CASE(flags, 1),
      CASE(uninitialized, 2),
      CASE(partly_written_by_kernel, 1),
      CASE(race_with_whole_read, 1),
      CASE(race_with_partial_read, 1),
      CASE(race_with_earlier_commands, 1),
      CASE(mapped_for_reading, 1),
      CASE(stale_host_pointer, 1),
      CASE(unread_result, 1),
      CASE(wait_after_releases, 1),
      CASE(threads, 1),
  };
  EXPECT(argc > 1);
  if (strcmp(argv[1], "wrong") == 0 || strcmp(argv[1], "right") == 0) return RUN_CASES(cases);
  set_up();
  if (strcmp(argv[1], "queries") == 0) return print_queries();
  return strcmp(argv[1], "binary") == 0 ? use_cached_binary(argv[2]) : end_after_overrun(argv[1]);
}
