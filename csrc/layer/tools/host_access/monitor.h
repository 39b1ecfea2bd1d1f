/* Decides whether the host's own loads and stores are monitored. Hold the lock, except for monitor_start. */
#ifndef CLBUF_LAYER_HOST_ACCESS_MONITOR_H
#define CLBUF_LAYER_HOST_ACCESS_MONITOR_H

/* Returns false if $CLBUF_NO_GUARD is set, or if guards cannot work in this process. */
[[nodiscard]] bool monitor_start(void);

/* Removes all guards for the rest of the run. `reason` is for the summary's list of what went unchecked. */
void monitor_stop(const char *reason);

bool monitor_is_enabled(void);

/* Returns whether this thread may add a guard. */
[[nodiscard]] bool monitor_prepare_guard(void);

/* The child's copies of the guarded arrays are its own. Its own commands are monitored. */
void monitor_reset_after_fork(void);

#endif
