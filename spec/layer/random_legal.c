/* `random_legal FIRST_SEED COUNT own|shared` runs random legal programs, and prints a hash of all that each has read.
 * They block signals, install handlers late, make system calls on their buffers, fork, and use several threads, with
 * their own queues or a shared one. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

enum { MAX_THREADS = 3, BUFFER_COUNT = 3, ARRAY_COUNT = 2, STEP_COUNT = 40, HOST_PTR_INDEX = 2 };

typedef struct {
  char *bytes;
  bool is_source, is_destination; /* Of a command for which the thread has not waited. */
} HostArray;

typedef struct {
  pthread_t thread;
  unsigned random_state;
  bool is_first;
  uint64_t hash;
  int file;
  cl_command_queue queue;
  cl_kernel kernel;
  cl_mem buffers[BUFFER_COUNT], idle_buffer;
  char *host_pointer;
  HostArray arrays[ARRAY_COUNT];
  atomic_bool was_called_back;
} Worker;

static size_t draw_index(Worker *worker, size_t count) { return (size_t)rand_r(&worker->random_state) / 8 % count; }
static cl_mem draw_buffer(Worker *worker) { return worker->buffers[draw_index(worker, BUFFER_COUNT)]; }
static HostArray *draw_array(Worker *worker) { return &worker->arrays[draw_index(worker, ARRAY_COUNT)]; }
static size_t draw_size(Worker *worker) { return draw_index(worker, 3) ? BYTES : 4 * (1 + draw_index(worker, COUNT)); }

static void CL_CALLBACK set_flag(cl_event, cl_int, void *flag) { *(atomic_bool *)flag = true; }

static void synchronize_queue(Worker *worker) {
  size_t method = draw_index(worker, 5);
  cl_event marker;
  cl_int status = CL_QUEUED;
  MUST(clEnqueueMarkerWithWaitList(worker->queue, 0, NULL, &marker));
  MUST(clFlush(worker->queue));
  worker->was_called_back = false;
  if (method == 0) MUST(clFinish(worker->queue));
  if (method == 1) MUST(clWaitForEvents(1, &marker));
  if (method == 2) MUST(clEnqueueReadBuffer(worker->queue, worker->idle_buffer, CL_TRUE, 0, 4, &status, NO_EVENTS));
  if (method == 3) MUST(clSetEventCallback(marker, CL_COMPLETE, set_flag, &worker->was_called_back));
  while (method == 3 && !worker->was_called_back) usleep(20);
  for (; method == 4 && status != CL_COMPLETE; usleep(20))
    MUST(clGetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  MUST(clReleaseEvent(marker));
  for (HostArray *array = worker->arrays; array < worker->arrays + ARRAY_COUNT; array++)
    array->is_source = array->is_destination = false;
}

static void load_bytes(Worker *worker, const char *bytes, size_t size) {
  char copy[BYTES];
  if (draw_index(worker, 2)) {
    EXPECT(pwrite(worker->file, bytes, size, 0) == (ssize_t)size && pread(worker->file, copy, size, 0) > 0);
    bytes = copy;
  }
  for (size_t i = 0; i < size; i += 3) worker->hash = worker->hash * 31 + (unsigned char)bytes[i];
}

static void store_bytes(Worker *worker, char *bytes, size_t size) {
  if (draw_index(worker, 2)) EXPECT(pread(worker->file, bytes, size, 0) == (ssize_t)size);
  else memset(bytes, (int)draw_index(worker, 256), size);
}

static void access_array(Worker *worker) {
  HostArray *array = draw_array(worker);
  bool is_store = draw_index(worker, 3) == 0;
  if (array->is_destination || (is_store && array->is_source)) synchronize_queue(worker);
  if (is_store) store_bytes(worker, array->bytes, BYTES);
  else load_bytes(worker, array->bytes, BYTES);
}

static void write_buffer(Worker *worker) {
  HostArray *array = draw_array(worker);
  /* NVIDIA's driver may read the source early; see source_awaited in docs/drivers.md. */
  if (array->is_destination && is_nvidia()) synchronize_queue(worker);
  cl_mem buffer = draw_buffer(worker);
  MUST(clEnqueueWriteBuffer(worker->queue, buffer, CL_FALSE, 0, draw_size(worker), array->bytes, NO_EVENTS));
  array->is_source = true;
}

static void read_buffer(Worker *worker) {
  HostArray *array = draw_array(worker);
  cl_mem buffer = draw_buffer(worker);
  size_t origin[3] = {0}, host_origin[3] = {64, 1, 0}, region[3] = {2 * PAGE, 3, 1};
  if (draw_index(worker, 4))
    MUST(clEnqueueReadBuffer(worker->queue, buffer, CL_FALSE, 0, draw_size(worker), array->bytes, NO_EVENTS));
  else
    MUST(clEnqueueReadBufferRect(worker->queue, buffer, CL_FALSE, origin, host_origin, region, 0, 0, 4 * PAGE, 0,
                                 array->bytes, NO_EVENTS));
  array->is_destination = true;
}

static void launch_kernel(Worker *worker) {
  with_buffers(worker->kernel, draw_buffer(worker), NULL);
  MUST(clEnqueueNDRangeKernel(worker->queue, worker->kernel, 1, NULL, &(size_t){COUNT}, NULL, NO_EVENTS));
}

/* The mapping is used by the host, by a transfer that follows the map in the queue, by both, or not at all. */
static void use_mapping(Worker *worker) {
  size_t index = draw_index(worker, BUFFER_COUNT), size = draw_size(worker);
  cl_mem buffer = worker->buffers[index], other = worker->buffers[!index];
  bool writes = draw_index(worker, 2), is_ready = draw_index(worker, 2), has_transfer = draw_index(worker, 3) == 0;
  cl_map_flags flags = writes ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ;
  char *mapped = clEnqueueMapBuffer(worker->queue, buffer, is_ready, flags, 0, size, NO_EVENTS, NULL);
  if (has_transfer && is_nvidia()) synchronize_queue(worker);
  if (has_transfer && writes) MUST(clEnqueueReadBuffer(worker->queue, other, CL_FALSE, 0, size, mapped, NO_EVENTS));
  if (has_transfer && !writes) MUST(clEnqueueWriteBuffer(worker->queue, other, CL_FALSE, 0, size, mapped, NO_EVENTS));
  if (draw_index(worker, 3)) {
    if (!is_ready || has_transfer) synchronize_queue(worker);
    load_bytes(worker, mapped, size);
    if (writes) store_bytes(worker, mapped, size / 2);
  }
  MUST(clEnqueueUnmapMemObject(worker->queue, buffer, mapped, NO_EVENTS));
}

static void refill_host_pointer(Worker *worker) {
  synchronize_queue(worker);
  store_bytes(worker, worker->host_pointer, BYTES);
  MUST(clEnqueueWriteBuffer(worker->queue, worker->buffers[HOST_PTR_INDEX], CL_TRUE, 0, BYTES, worker->host_pointer,
                            NO_EVENTS));
}

static void toggle_signal_mask(Worker *worker) {
  sigset_t all;
  sigfillset(&all);
  EXPECT(pthread_sigmask(draw_index(worker, 3) ? SIG_UNBLOCK : SIG_BLOCK, &all, NULL) == 0);
}

static char *protected_page;
static volatile sig_atomic_t fault_count, blocked_in_handler;

/* Any fault but the program's own is fatal, as under a crash reporter. */
static void handle_fault(int, siginfo_t *info, void *) {
  sigset_t mask;
  if (info->si_addr != protected_page || mprotect(protected_page, PAGE, PROT_READ | PROT_WRITE)) _exit(70);
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  blocked_in_handler = sigismember(&mask, SIGSEGV) + 2 * sigismember(&mask, SIGUSR1);
  fault_count++;
}

/* The transfer between the installation and the fault lets the layer put its own handler in front. */
static void fault_under_late_handler(Worker *worker) {
  if (!worker->is_first) return;
  static const int FLAGS[] = {0, SA_NODEFER, SA_RESETHAND};
  struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO | FLAGS[draw_index(worker, 3)]};
  if (draw_index(worker, 2)) sigaddset(&action.sa_mask, SIGUSR1);
  EXPECT(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGTRAP, &action, NULL) == 0);
  EXPECT(pthread_sigmask(SIG_SETMASK, &(sigset_t){}, NULL) == 0);
  write_buffer(worker);
  EXPECT(mprotect(protected_page, PAGE, PROT_NONE) == 0);
  *(volatile char *)protected_page = 1;
  worker->hash = worker->hash * 31 + (uint64_t)(4 * fault_count + blocked_in_handler);
}

/* The child's copies of the arrays are its own, whatever the parent has pending. */
static void fork_child(Worker *worker) {
  if (draw_index(worker, 3)) return;
  pid_t child = fork();
  if (child == 0) {
    for (size_t i = 0; i < ARRAY_COUNT; i++) store_bytes(worker, worker->arrays[i].bytes, BYTES);
    _exit(0);
  }
  int status = 1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void *run_worker(void *data) {
  static void (*const STEPS[])(Worker *) = {
      access_array, access_array, write_buffer,        write_buffer,       read_buffer,
      read_buffer,  use_mapping,  use_mapping,         launch_kernel,      launch_kernel,
      fork_child,   access_array, refill_host_pointer, toggle_signal_mask, fault_under_late_handler};
  Worker *worker = data;
  FILE *file = tmpfile();
  char *block = aligned_alloc(PAGE, 4 * BYTES);
  EXPECT(block && file && (worker->file = fileno(file)) >= 0 && write(worker->file, sevens, BYTES) == BYTES);
  worker->host_pointer = memset(block, 1, 4 * BYTES);
  worker->arrays[0].bytes = block + BYTES;
  worker->arrays[1].bytes = block + 2 * BYTES + 100;
  worker->idle_buffer = FILLED_BUFFER();
  worker->buffers[0] = FILLED_BUFFER();
  worker->buffers[1] = BUFFER(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, sevens);
  worker->buffers[HOST_PTR_INDEX] = BUFFER(CL_MEM_USE_HOST_PTR, block);
  for (int step = 0; step < STEP_COUNT; step++) STEPS[draw_index(worker, sizeof STEPS / sizeof *STEPS)](worker);
  synchronize_queue(worker);
  for (size_t i = 0; i < ARRAY_COUNT; i++) load_bytes(worker, worker->arrays[i].bytes, BYTES);
  for (size_t i = 0; i < BUFFER_COUNT; i++) {
    MUST(clEnqueueReadBuffer(worker->queue, worker->buffers[i], CL_TRUE, 0, BYTES, block + BYTES, NO_EVENTS));
    load_bytes(worker, block + BYTES, BYTES);
    MUST(clReleaseMemObject(worker->buffers[i]));
  }
  MUST(clReleaseMemObject(worker->idle_buffer));
  fclose(file);
  free(block);
  return NULL;
}

static void run_program(unsigned seed, bool shares_queue) {
  Worker workers[MAX_THREADS] = {};
  size_t thread_count = 1 + seed % MAX_THREADS;
  for (size_t i = 0; i < thread_count; i++) {
    workers[i].random_state = seed * MAX_THREADS + (unsigned)i;
    workers[i].is_first = i == 0;
    workers[i].queue = shares_queue ? queue : clCreateCommandQueue(context, device, 0, NULL);
    workers[i].kernel = clCreateKernel(program, "bump", NULL);
    EXPECT(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) == 0);
  }
  for (size_t i = 0; i < thread_count; i++) {
    EXPECT(pthread_join(workers[i].thread, NULL) == 0);
    printf("seed %u, thread %zu: %016llx\n", seed, i, (unsigned long long)workers[i].hash);
    if (!shares_queue) MUST(clReleaseCommandQueue(workers[i].queue));
    MUST(clReleaseKernel(workers[i].kernel));
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 4);
  setvbuf(stdout, NULL, _IONBF, 0);
  set_up();
  protected_page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unsigned first_seed = (unsigned)strtoul(argv[1], NULL, 10), count = (unsigned)strtoul(argv[2], NULL, 10);
  for (unsigned seed = first_seed; seed < first_seed + count; seed++) run_program(seed, strcmp(argv[3], "shared") == 0);
  puts("done");
  return 0;
}
