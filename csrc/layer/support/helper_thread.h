/* Runs a function on a thread of the layer's own, which has a large stack and receives none of the program's signals.
 */
#ifndef CLBUF_LAYER_SUPPORT_HELPER_THREAD_H
#define CLBUF_LAYER_SUPPORT_HELPER_THREAD_H

/* Returns 0 when `function` has returned, or an errno if there is no thread for it. */
[[nodiscard]] int run_on_helper_thread(void (*function)(void *argument), void *argument);

#endif
