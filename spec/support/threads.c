/* Drives the core from eight threads in plain C, for ThreadSanitizer: the model under its lock, whole views, and staged
 * transfers through one Staging. It does the same in children that are forked while the threads run. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memory/bulk.h"
#include "model/hazard_check.h"
#include "model/lock.h"
#include "transfer/strategy.h"

static constexpr size_t THREAD_COUNT = 8;
static constexpr size_t CALL_COUNT = 2000;
static constexpr size_t PART_SIZE = 64;
static constexpr size_t STAGE_COUNT = 3;

const MessageLanguage MESSAGE_LANGUAGE = LANGUAGE_C;
StringBuffer format_location(SourceLocation location) { return format_string("%s:%d", location.file, location.line); }

static atomic_int passed, failed;
static DeviceList devices;
static cl_context context;
static Staging staging;
static AllocationState allocation;
static Memory shared;
static sem_t stage_begun; /* The first thread, which has the most to do, posts this as it begins each stage. */

static void expect_true(bool condition, const char *description, size_t number) {
  if (!condition) fprintf(stderr, "FAILED: %s (%zu)\n", description, number);
  *(condition ? &passed : &failed) += 1;
}

/* Checks and records a fill of one part of the shared buffer, and returns its hazard count. */
static size_t fill_part(HazardCheck *hazard_check, QueueState *queue, size_t part, const VectorTimestamp *wait,
                        VectorTimestamp *timestamp) {
  Call call = {.operation = OPERATION_FILL,
               .origin = {"fill", {__FILE__, __LINE__}, nullptr},
               .queue = queue,
               .waits = &wait,
               .wait_count = wait != nullptr,
               .to = {.memory_region = get_whole_region(&shared), .layout.origin = {part * PART_SIZE}},
               .region = {PART_SIZE},
               .pattern_size = 1};
  ValidationError error;
  model_lock();
  bool succeeded = call_validate(&call, &error) && detect_hazards(hazard_check, &call, &error) &&
                   hazard_check_record(hazard_check, &call, false, timestamp);
  hazard_check_reset(hazard_check);
  model_unlock();
  return succeeded ? hazard_check->reports.count : SIZE_MAX;
}

/* Each thread fills its own part from two queues alternately, and omits every 100th wait. */
static void check_model(size_t part) {
  QueueState queues[2] = {{.device = devices.items, .context = &context},
                          {.device = devices.items, .context = &context}};
  HazardCheck hazard_check = {};
  VectorTimestamp last = {};
  size_t error_count = !queue_order_init(&queues[0].order, false) || !queue_order_init(&queues[1].order, part % 2);
  for (size_t i = 0; i < CALL_COUNT && !error_count; i++) {
    bool is_ordered = i % 100 != 99;
    VectorTimestamp timestamp;
    error_count +=
        fill_part(&hazard_check, &queues[i % 2], part, is_ordered && i ? &last : nullptr, &timestamp) != !is_ordered;
    model_lock();
    if (!is_ordered) timestamp_mark_host_synchronized(&last);
    timestamp_free(&last);
    last = timestamp;
    model_unlock();
  }
  expect_true(!error_count, "the hazard counts of a thread", part);
  model_lock();
  if (last.epoch.timeline) timestamp_mark_host_synchronized(&last);
  timestamp_free(&last);
  hazard_check_free(&hazard_check);
  for (size_t i = 0; i < COUNT_OF(queues); i++) queue_order_free(&queues[i].order);
  model_unlock();
}

static void check_bulk(char *a, char *b, size_t size) {
  if (size == 0) abort();
  bulk_fill_random(TYPE_UCHAR, &(StridedArray){.base = a, .element_size = 1, .count = size}, size, 0);
  bulk_copy(b, a, size);
  expect_true(memcmp(a, b, size) == 0 && bulk_find_mismatch(a, b, size) == size, "copy", size);
  b[size / 2] ^= 1;
  b[size - 1] ^= 1;
  expect_true(bulk_find_mismatch(a, b, size) == size / 2, "mismatch", size);
  bulk_fill(TYPE_UCHAR, b, size, "\3");
  expect_true(bulk_sum(TYPE_UCHAR, &(StridedArray){.base = b, .element_size = 1, .count = size}).integer == 3 * size,
              "fill and sum", size);
}

/* The last two rounds transfer a rectangle, with gaps in the buffer. */
static void check_strategies(char *a, char *b, size_t size) {
  constexpr size_t WIDTH = 5000;
  constexpr size_t PITCH = 5003;
  Transfer transfer = {.device = devices.items,
                       .queue = driver.clCreateCommandQueue(context, devices.items->id, 0, nullptr),
                       .memory = driver.clCreateBuffer(context, 0, (size / WIDTH + 2) * PITCH, nullptr, nullptr)};
  const size_t region[3] = {WIDTH, size / WIDTH, 1};
  for (size_t round = 0; round < 4; round++) {
    TransferStrategy strategy = round % 2 ? STRATEGY_STAGING_RING : STRATEGY_MAPPING;
    bulk_fill_random(TYPE_UCHAR, &(StridedArray){.base = a, .element_size = 1, .count = size}, size + round, 0);
    if (round < 2) transfer_set_contiguous(&transfer, 7, size, a);
    else
      transfer_set_rectangle(&transfer, &(Layout){{2, 1}, PITCH, (region[1] + 1) * PITCH}, region,
                             make_packed_rows(a, region));
    transfer.to_device = true;
    cl_int status = run_transfer_strategy(strategy, &transfer, &staging, context);
    transfer.host.first = b;
    transfer.to_device = false;
    expect_true(!status && !run_transfer_strategy(strategy, &transfer, &staging, context) &&
                    memcmp(a, b, transfer_get_size(&transfer)) == 0,
                "a round trip", size);
  }
  driver.clReleaseMemObject(transfer.memory);
  driver.clReleaseCommandQueue(transfer.queue);
}

static void *run_worker(void *argument) {
  size_t number = (size_t)argument, size = number ? (3 + number) * MIB + number : 70 * MIB + 5;
  char *a = malloc(size + 1), *b = malloc(size + 3);
  if (!number) sem_post(&stage_begun);
  check_model(number);
  if (!number) sem_post(&stage_begun);
  check_bulk(a + 1, b + 3, size);
  if (!number) sem_post(&stage_begun);
  check_strategies(a + 1, b + 3, size);
  free(a);
  free(b);
  return nullptr;
}

/* No driver works in a forked child, so the child checks only the rest. */
static void check_fork() {
  pid_t child = fork();
  if (child == 0) {
    alarm(600); /* A lock that the fork had left locked would otherwise hang the test. */
    /* A thread that reused the stack of one of the parent's would have its id too, which ThreadSanitizer rejects. */
    pthread_attr_t larger_stack;
    pthread_attr_init(&larger_stack);
    pthread_attr_setstacksize(&larger_stack, 256 * MIB);
    pthread_setattr_default_np(&larger_stack);
    check_model(THREAD_COUNT);
    check_bulk(malloc(5 * MIB), malloc(5 * MIB), 5 * MIB);
    _exit(failed != 0);
  }
  int status = -1;
  expect_true(waitpid(child, &status, 0) == child && status == 0, "a forked child", (size_t)status);
}

int main() {
  cl_int status = enumerate_devices(&devices);
  if (!status) context = driver_create_context(devices.items->platform, &devices.items->id, 1, &status);
  if (status) return 1;
  memory_init(&shared, MEMORY_BUFFER, &context, &allocation, (THREAD_COUNT + 1) * PART_SIZE,
              (Label){.kind = "the shared buffer"});
  sem_init(&stage_begun, 0, 0);
  pthread_t threads[THREAD_COUNT];
  for (size_t i = 0; i < THREAD_COUNT; i++) pthread_create(&threads[i], nullptr, run_worker, (void *)i);
  for (size_t i = 0; i < STAGE_COUNT; i++) {
    sem_wait(&stage_begun);
    check_fork();
  }
  for (size_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], nullptr);
  expect_true(staging.pinned_bytes > 0, "the staged transfers", 0);
  staging_free(&staging);
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
