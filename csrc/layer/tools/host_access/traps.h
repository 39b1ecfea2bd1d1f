/* Turns the signal from a guard into a finding, and resumes the program. */
#ifndef CLBUF_LAYER_HOST_ACCESS_TRAPS_H
#define CLBUF_LAYER_HOST_ACCESS_TRAPS_H

#include "base/base.h"

/* Call this before adding a guard, with the lock held. Returns false if a fault on this thread cannot be handled. */
[[nodiscard]] bool traps_prepare(void);

/* Whether `address` is near enough to the calling thread's stack pointer to be on its stack. */
bool is_on_own_stack(uintptr_t address);

/* Gives this thread an alternate stack if it has none, since a guarded array may outlive its stack frame. */
void install_signal_stack(void);

void traps_reset_after_fork(void);

#endif
