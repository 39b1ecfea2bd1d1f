/* `replaced_pages TRANSFER_COUNT SEED` verifies every byte of large transfers, while several threads replace the pages
 * of their blocks. NVIDIA's driver transfers stale bytes if such a block has stayed pinned. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../layer/setup.h"

enum { THREAD_COUNT = 4, MIN_SIZE = 1 << 20, MAX_SIZE = 2 << 20 };

/* These are from Linux 6.13, and older headers lack them. */
enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103 };

typedef struct {
  cl_uint *words;
  size_t size;
} Block;

typedef struct {
  pthread_t thread;
  unsigned random_state;
  Block heap, mapping;
} Worker;

static long round_trip_count;

static size_t get_random_below(Worker *worker, size_t limit) { return (size_t)rand_r(&worker->random_state) % limit; }

static size_t get_random_size(Worker *worker) {
  return MIN_SIZE + get_random_below(worker, (MAX_SIZE - MIN_SIZE) / PAGE) * PAGE;
}

static void *map_anonymous(void *address, size_t size, int flags) {
  void *start = mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  EXPECT(start != MAP_FAILED);
  return start;
}

static void replace_by_free(Worker *worker) {
  free(worker->heap.words);
  EXPECT(worker->heap.words = malloc(worker->heap.size));
}

static void replace_by_realloc(Worker *worker) {
  worker->heap.size = get_random_size(worker);
  cl_uint *words = realloc(worker->heap.words, worker->heap.size);
  EXPECT(worker->heap.words = words);
}

static void replace_by_trimming(Worker *worker) {
  free(worker->heap.words);
  malloc_trim(0);
  EXPECT(worker->heap.words = malloc(worker->heap.size));
}

static void replace_by_munmap(Worker *worker) {
  Block *block = &worker->mapping;
  EXPECT(munmap(block->words, block->size) == 0);
  block->words = map_anonymous(block->words, block->size, 0);
}

static void replace_by_mremap(Worker *worker) {
  Block *block = &worker->mapping;
  size_t size = get_random_size(worker);
  *block = (Block){mremap(block->words, block->size, size, MREMAP_MAYMOVE), size};
  EXPECT(block->words != MAP_FAILED);
}

static void replace_by_fixed_mapping(Worker *worker) {
  map_anonymous(worker->mapping.words, worker->mapping.size, MAP_FIXED);
}

static void replace_by_discard(Worker *worker) {
  int advice = get_random_below(worker, 2) ? MADV_DONTNEED : MADV_FREE;
  EXPECT(madvise(worker->mapping.words, 1 + get_random_below(worker, worker->mapping.size), advice) == 0);
}

/* userfaultfd does not report this one. */
static void replace_by_guard_region(Worker *worker) {
  if (madvise(worker->mapping.words, 1, GUARD_INSTALL) != 0) EXPECT(errno == EINVAL);
  else EXPECT(madvise(worker->mapping.words, 1, GUARD_REMOVE) == 0);
}

/* The parent writes while the child shares its pages, so they are copied. */
static void replace_by_fork(Worker *worker) {
  pid_t child = fork();
  EXPECT(child >= 0);
  if (child == 0) _exit((int)sleep(5));
  memset(worker->mapping.words, 0, worker->mapping.size);
  EXPECT(kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child);
}

/* Three in four transfers find the pages unchanged. A fork is slow, so it is the rarest. */
static Block select_block(Worker *worker) {
  static void (*const REPLACEMENTS[])(Worker *) = {replace_by_free,    replace_by_realloc,     replace_by_trimming,
                                                   replace_by_munmap,  replace_by_mremap,      replace_by_fixed_mapping,
                                                   replace_by_discard, replace_by_guard_region};
  constexpr size_t REPLACEMENT_COUNT = sizeof REPLACEMENTS / sizeof *REPLACEMENTS;
  size_t index = get_random_below(worker, 4 * REPLACEMENT_COUNT);
  if (index < REPLACEMENT_COUNT) REPLACEMENTS[index](worker);
  else if (get_random_below(worker, 200) == 0) replace_by_fork(worker);
  return get_random_below(worker, 2) ? worker->heap : worker->mapping;
}

static void *run_worker(void *argument) {
  Worker *worker = argument;
  cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = clCreateBuffer(context, 0, MAX_SIZE, nullptr, nullptr);
  worker->heap = (Block){malloc(MIN_SIZE), MIN_SIZE};
  worker->mapping = (Block){map_anonymous(nullptr, MIN_SIZE, 0), MIN_SIZE};
  for (long round_trip = 0; round_trip < round_trip_count; round_trip++) {
    Block source = select_block(worker);
    cl_uint first_word = (cl_uint)rand_r(&worker->random_state), difference = 0;
    for (cl_uint i = 0; i < source.size / sizeof(cl_uint); i++) source.words[i] = first_word + i;
    MUST(clEnqueueWriteBuffer(own_queue, buffer, CL_TRUE, 0, source.size, source.words, NO_EVENTS));
    Block target = select_block(worker);
    size_t size = source.size < target.size ? source.size : target.size;
    MUST(clEnqueueReadBuffer(own_queue, buffer, CL_TRUE, 0, size, memset(target.words, 0, size), NO_EVENTS));
    for (cl_uint i = 0; i < size / sizeof(cl_uint); i++) difference |= target.words[i] ^ (first_word + i);
    EXPECT(difference == 0);
  }
  free(worker->heap.words);
  MUST(clReleaseMemObject(buffer) | clReleaseCommandQueue(own_queue));
  return nullptr;
}

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  round_trip_count = strtol(argv[1], nullptr, 10) / 2 / THREAD_COUNT;
  /* Half of the sizes then come from the heap, and half from mmap. */
  mallopt(M_MMAP_THRESHOLD, (MIN_SIZE + MAX_SIZE) / 2);
  set_up();
  Worker workers[THREAD_COUNT];
  for (unsigned i = 0; i < THREAD_COUNT; i++) {
    workers[i].random_state = (unsigned)strtoul(argv[2], nullptr, 10) * THREAD_COUNT + i;
    if (i > 0) EXPECT(pthread_create(&workers[i].thread, nullptr, run_worker, &workers[i]) == 0);
  }
  /* Only the main thread's heap is trimmed by brk. */
  run_worker(&workers[0]);
  for (size_t i = 1; i < THREAD_COUNT; i++) EXPECT(pthread_join(workers[i].thread, nullptr) == 0);
  printf("%ld transfers verified\n", round_trip_count * 2 * THREAD_COUNT);
  return 0;
}
