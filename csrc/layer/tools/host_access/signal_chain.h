/* Puts a filter in front of the program's action for SIGSEGV. Any signal that the filter declines gets that action,
 * with its flags and its mask. */
#ifndef CLBUF_LAYER_HOST_ACCESS_SIGNAL_CHAIN_H
#define CLBUF_LAYER_HOST_ACCESS_SIGNAL_CHAIN_H

#include <signal.h>

/* Returns true if it has handled the signal. `trampoline` is the return address of the signal handler. */
typedef bool FaultFilter(const siginfo_t *info, void *context, void *trampoline);

/* Does nothing if the filter is still in front. Returns false if the program has set too many different actions. */
[[nodiscard]] bool install_fault_filter(FaultFilter *filter);

#endif
