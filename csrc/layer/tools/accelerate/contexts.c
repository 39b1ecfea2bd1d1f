#include "layer/tools/accelerate/contexts.h"

#include "layer/support/table.h"
#include "layer/support/thread.h"

static Table by_handle;

AcceleratedContext *accelerated_context_ref(cl_context handle) {
  AcceleratedContext *context = table_get(&by_handle, handle);
  if (!context) {
    context = allocate_zeroed(sizeof *context);
    if (!context || !table_put(&by_handle, handle, context)) {
      free(context);
      return nullptr;
    }
    context->handle = handle;
  }
  context->references++;
  return context;
}

/* The rings retain the context, so it is destroyed only once they are freed. Freeing them waits, which a callback may
 * not do. */
void accelerated_context_unref(cl_context handle) {
  layer_lock();
  AcceleratedContext *context = table_get(&by_handle, handle);
  bool is_last = context && --context->references == 0;
  if (is_last) table_remove(&by_handle, handle);
  layer_unlock();
  if (!is_last) return;
  if (!this_thread.is_in_callback) staging_free(&context->staging);
  free(context);
}
