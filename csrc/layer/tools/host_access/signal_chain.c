#include "layer/tools/host_access/signal_chain.h"

#include <errno.h>

#include "base/base.h"

constexpr size_t MAX_ACTIONS = 8;

/* Each displaced action has its own handler in HANDLERS. A later handler of the program may call or restore the one
 * that it has displaced, and must then reach the action before that, and not itself. */
static struct sigaction displaced_actions[MAX_ACTIONS];
static size_t action_count;
static FaultFilter *fault_filter;

static void dispatch_signal(size_t index, siginfo_t *info, void *context, void *trampoline);

#define DEFINE_HANDLER(index)                                                                                          \
  static void handle_signal_##index(int, siginfo_t *info, void *context) {                                             \
    dispatch_signal(index, info, context, __builtin_return_address(0));                                                \
  }
DEFINE_HANDLER(0)
DEFINE_HANDLER(1)
DEFINE_HANDLER(2)
DEFINE_HANDLER(3)
DEFINE_HANDLER(4)
DEFINE_HANDLER(5)
DEFINE_HANDLER(6)
DEFINE_HANDLER(7)

static void (*const HANDLERS[MAX_ACTIONS])(int, siginfo_t *, void *) = {
    handle_signal_0, handle_signal_1, handle_signal_2, handle_signal_3,
    handle_signal_4, handle_signal_5, handle_signal_6, handle_signal_7};

static bool has_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* The kernel has already applied the action's mask, SA_NODEFER and SA_ONSTACK. */
static void forward_signal(size_t index, siginfo_t *info, void *context) {
  const struct sigaction *action = &displaced_actions[index];
  struct sigaction current;
  bool is_sent = info->si_code <= 0;
  if (!has_handler(action)) {
    if (is_sent && action->sa_handler == SIG_IGN) return;
    /* A fault recurs when the handler returns, so a core file shows the faulting instruction. */
    (void)signal(SIGSEGV, SIG_DFL);
    if (is_sent) (void)raise(SIGSEGV);
    return;
  }
  if ((action->sa_flags & SA_RESETHAND) && sigaction(SIGSEGV, nullptr, &current) == 0 &&
      current.sa_sigaction == HANDLERS[index])
    (void)signal(SIGSEGV, SIG_DFL);
  if (action->sa_flags & SA_SIGINFO) action->sa_sigaction(SIGSEGV, info, context);
  else action->sa_handler(SIGSEGV);
}

static void dispatch_signal(size_t index, siginfo_t *info, void *context, void *trampoline) {
  int saved_errno = errno;
  bool is_handled = fault_filter(info, context, trampoline);
  errno = saved_errno;
  if (!is_handled) forward_signal(index, info, context);
}

static bool are_actions_equal(const struct sigaction *a, const struct sigaction *b) {
  for (int number = 1; number < NSIG; number++)
    if (sigismember(&a->sa_mask, number) != sigismember(&b->sa_mask, number)) return false;
  return a->sa_handler == b->sa_handler && a->sa_flags == b->sa_flags;
}

bool install_fault_filter(FaultFilter *filter) {
  struct sigaction current;
  if (sigaction(SIGSEGV, nullptr, &current) != 0) return false;
  size_t index = 0;
  while (index < action_count && current.sa_sigaction != HANDLERS[index]) index++;
  /* signal() restores a saved handler without SA_SIGINFO. */
  if (index < action_count && (current.sa_flags & SA_SIGINFO)) return true;
  if (index == action_count)
    for (index = 0; index < action_count && !are_actions_equal(&current, &displaced_actions[index]);) index++;
  if (index == MAX_ACTIONS) return false;
  if (index == action_count) displaced_actions[action_count++] = current;
  if (!fault_filter) fault_filter = filter;
  struct sigaction action = displaced_actions[index];
  action.sa_flags =
      has_handler(&action) ? action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART) : SA_ONSTACK | SA_RESTART;
  action.sa_flags |= SA_SIGINFO;
  action.sa_sigaction = HANDLERS[index];
  struct sigaction replaced;
  if (sigaction(SIGSEGV, &action, &replaced) != 0) return false;
  if (are_actions_equal(&replaced, &current)) return true;
  /* Another thread has set its action in the meantime. */
  sigaction(SIGSEGV, &replaced, nullptr);
  return false;
}
