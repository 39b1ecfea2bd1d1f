/* Legal programs that depend on state of the process that a tool could disturb. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

static cl_uint source[COUNT], result[COUNT];

static void copy_through_buffer(cl_mem buffer, cl_uint first) {
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, count_from(first, source), NO_EVENTS));
  READ(buffer, result);
  OK(memcmp(source, result, SIZE));
}

/* Drivers keep descriptors too, so this replaces only those that refer to the tool's directory. */
static void test_reuses_descriptors(void) {
  cl_mem buffer = BUFFER(0, NULL);
  copy_through_buffer(buffer, 1);
  FILE *stream = tmpfile();
  const char *directory = getenv("CLBUF_DIRECTORY");
  if (!stream || !directory) exit(3);
  int file = fileno(stream);
  for (int descriptor = 3; descriptor < 256; descriptor++) {
    char link[32], target[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, directory)) dup2(file, descriptor);
  }
  copy_through_buffer(buffer, 2);
  OK((cl_int)lseek(file, 0, SEEK_END) | fclose(stream));
}

static void test_limits_file_size(void) {
  cl_mem buffer = BUFFER(0, NULL);
  OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){65536, 65536}));
  for (cl_uint i = 0; i < 100; i++) copy_through_buffer(buffer, i);
}

static void test_forks(void) {
  cl_mem buffer = BUFFER(0, NULL);
  copy_through_buffer(buffer, 1);
  int child_status;
  if (fork() == 0) _exit(0);
  OK(wait(&child_status) < 0 || child_status);
  copy_through_buffer(buffer, 2);
}

static void test_protects_row_gaps(void) {
  size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
  char *rows = mmap(NULL, 3 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(rows, 5, 3 * page_size);
  OK(mprotect(rows + page_size, page_size, PROT_NONE));
  cl_mem buffer = BUFFER(0, NULL);
  OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, SIZES(0, 0, 0), SIZES(0, 0, 0), SIZES(SIZE / 2, 2, 1), 0, 0,
                              2 * page_size, 0, rows, NO_EVENTS));
  READ(buffer, result);
  OK(result[COUNT - 1] != 0x05050505);
}

/* This needs vendor_flag.c. The descriptor is one pointer, at the end of the accessible memory. */
static void test_passes_descriptor(void) {
  size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(mprotect(pages + page_size, page_size, PROT_NONE));
  void **descriptor = (void **)(pages + page_size) - 1;
  *descriptor = count_from(1, source);
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR | 1U << 31, descriptor);
  READ(buffer, result);
  OK(result[5] != 6);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(reuses_descriptors), CASE(limits_file_size),  CASE(forks),
                               CASE(passes_descriptor),  CASE(protects_row_gaps), {0}};
  return run_case(CASES, argc > 1 ? argv[1] : NULL) || puts("done") < 0;
}
