#include "layer/tools/host_access/traps.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "layer/diagnostics/findings.h"
#include "layer/diagnostics/python.h"
#include "layer/objects/devices.h"
#include "layer/support/thread.h"
#include "layer/tools/host_access/bounce_buffers.h"
#include "layer/tools/host_access/guards.h"
#include "layer/tools/host_access/signal_chain.h"
#include "layer/tools/host_access/transfers.h"

constexpr int WORKER_TIMEOUT_SECONDS = 20;
constexpr size_t SIGNAL_STACK_SIZE = 256 * KIB;
constexpr size_t MAX_STACK_SIZE = 8 * MIB;

typedef struct {
  uintptr_t address;
  bool is_store, is_from_program;
  void *frames[MAX_FRAMES];
  size_t frame_count;
  SourceLocation location;
  bool is_guard_fault;
} Trap;

/* A trap may come in the middle of malloc, so the handler leaves all the work to a thread of its own. */
static struct {
  bool was_started;
  atomic_bool is_running, is_acquired;
  sem_t requested, completed;
  void (*task)(Trap *trap);
  Trap trap;
} worker;

static pthread_key_t signal_stack_key;

static void classify_trap(Trap *trap) {
  trap->is_guard_fault = is_address_guarded(trap->address) || is_invalid_bounce_address(trap->address);
}

static void report_access(const Trap *trap, AccessOrigin program) {
  MemoryRegion memory_region = find_memory_region((const void *)trap->address, 1);
  ResourceUsage usage = make_usage(memory_region.memory, make_contiguous_extent(memory_region.start, 1), USAGE_HOST,
                                   trap->is_store ? ACCESS_WRITE : ACCESS_READ, &program);
  HazardReport report;
  if (detect_host_hazard(&usage, &report)) {
    report_hazard(&report);
    transfers_remove_within((Range){trap->address, trap->address + 1});
  }
}

static void resolve_trap(Trap *trap) {
  for (size_t i = 0; i < trap->frame_count; i++) trap->is_from_program &= !is_driver_code(trap->frames[i]);
  AccessOrigin program = {
      "program", trap->location.file ? trap->location : intern_frames(trap->frames, trap->frame_count), nullptr};
  if (is_invalid_bounce_address(trap->address))
    report_bounce_access(trap->address, program, trap->is_store ? "writes" : "reads");
  else if (trap->is_from_program && is_address_guarded(trap->address)) report_access(trap, program);
  guards_remove_conflicting((Range){trap->address, trap->address + 1}, trap->is_store);
}

static void *run_worker(void *unused) {
  this_thread.call_depth = 1;
  for (;;) {
    if (sem_wait(&worker.requested) != 0) continue;
    layer_lock();
    worker.task(&worker.trap);
    layer_unlock();
    sem_post(&worker.completed);
  }
  return unused;
}

/* Returns false after a timeout, as when the trapped thread holds a lock that it needs. */
[[nodiscard]] static bool call_worker(void (*task)(Trap *trap), Trap *trap) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += WORKER_TIMEOUT_SECONDS;
  while (worker.is_running && atomic_exchange(&worker.is_acquired, true)) usleep(100);
  if (!worker.is_running) return false;
  worker.task = task;
  worker.trap = *trap;
  sem_post(&worker.requested);
  while (sem_timedwait(&worker.completed, &deadline) != 0)
    if (errno != EINTR) {
      worker.is_running = false;
      return false;
    }
  *trap = worker.trap;
  worker.is_acquired = false;
  return true;
}

#if defined(__x86_64__) || defined(__i386__)
static bool is_store(const ucontext_t *context, uintptr_t) {
  constexpr int WRITE_BIT = 2;
  return context->uc_mcontext.gregs[REG_ERR] & WRITE_BIT;
}
#else
/* The first trap at an address is taken for a load, and opens it only to those. So a second one is a store. */
static bool is_store(const ucontext_t *, uintptr_t address) {
  static _Thread_local uintptr_t last_address __attribute__((tls_model("initial-exec")));
  bool is_repeat = last_address == address;
  last_address = address;
  return is_repeat;
}
#endif

static void read_context(const ucontext_t *context, Trap *trap) {
  trap->is_store = is_store(context, trap->address);
  /* The frames of the handler end with the trampoline that it returns to. The next is the instruction itself. */
  void *frames[MAX_FRAMES];
  size_t count = (size_t)backtrace(frames, MAX_FRAMES), first = 0;
  while (first < count && frames[first] != trap->frames[0]) first++;
  first = min_size(first + 1, count);
  trap->frame_count = count - first;
  memcpy(trap->frames, frames + first, trap->frame_count * sizeof *frames);
  /* A page fault stops at the instruction, whereas a return address lies after it. */
  if (trap->frame_count) trap->frames[0] = (char *)trap->frames[0] + 1;
}

static void unprotect_page(uintptr_t address) {
  mprotect((void *)align_down_to_page(address), get_page_size(), PROT_READ | PROT_WRITE);
}

/* Returns false for a fault that is the program's own. */
static bool handle_trap(Trap *trap, const ucontext_t *context) {
  static _Thread_local uintptr_t last_unknown __attribute__((tls_model("initial-exec")));
  trap->is_from_program = !this_thread.call_depth && !this_thread.holds_lock;
  if (this_thread.holds_lock || !call_worker(classify_trap, trap)) {
    classify_trap(trap);
    if (trap->is_guard_fault) unprotect_page(trap->address);
    return trap->is_guard_fault;
  }
  if (!trap->is_guard_fault) {
    /* Another thread may have just removed the guard, so the access gets one more try. */
    bool is_first_try = last_unknown != trap->address + 1;
    last_unknown = is_first_try ? trap->address + 1 : 0;
    return is_first_try;
  }
  read_context(context, trap);
  if (trap->is_from_program) python_find_location(&trap->location);
  if (!call_worker(resolve_trap, trap)) unprotect_page(trap->address);
  return true;
}

static bool filter_fault(const siginfo_t *info, void *context, void *trampoline) {
  Trap trap = {.address = (uintptr_t)info->si_addr, .frames = {trampoline}};
  return info->si_code == SEGV_ACCERR && handle_trap(&trap, context);
}

static void free_signal_stack(void *stack) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr);
  munmap(stack, SIGNAL_STACK_SIZE);
}

bool is_on_own_stack(uintptr_t address) {
  uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
  return (address > frame ? address - frame : frame - address) < MAX_STACK_SIZE;
}

void install_signal_stack(void) {
  static _Thread_local bool is_installed;
  stack_t stack;
  if (is_installed || sigaltstack(nullptr, &stack) != 0) return;
  is_installed = true;
  if (!(stack.ss_flags & SS_DISABLE)) return;
  stack =
      (stack_t){.ss_sp = mmap(nullptr, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                .ss_size = SIGNAL_STACK_SIZE};
  if (stack.ss_sp != MAP_FAILED && sigaltstack(&stack, nullptr) == 0)
    pthread_setspecific(signal_stack_key, stack.ss_sp);
}

[[nodiscard]] static bool start_worker(void) {
  /* Signals that are sent to the process are for the program's own threads. */
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread;
  bool has_started = !sem_init(&worker.requested, 0, 0) && !sem_init(&worker.completed, 0, 0) &&
                     !pthread_create(&thread, nullptr, run_worker, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return has_started && pthread_detach(thread) == 0;
}

static bool is_fault_signal_blocked(void) {
  sigset_t blocked;
  return pthread_sigmask(SIG_BLOCK, nullptr, &blocked) != 0 || sigismember(&blocked, SIGSEGV);
}

bool traps_prepare(void) {
  if (!worker.was_started) {
    worker.was_started = true;
    /* The first backtrace loads a library, which a signal handler must not do. */
    backtrace(&(void *){nullptr}, 1);
    worker.is_running = pthread_key_create(&signal_stack_key, free_signal_stack) == 0 && start_worker();
  }
  return worker.is_running && !is_fault_signal_blocked() && install_fault_filter(filter_fault);
}

void traps_reset_after_fork(void) {
  worker.was_started = false;
  worker.is_running = false;
  worker.is_acquired = false;
}
