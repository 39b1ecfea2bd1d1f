/* A complete tool, which is linked with the layer in place of its own tools. It prints the number of calls of each
 * function, and the number of handles that they named without a live object. */
#include <stdatomic.h>
#include <stdio.h>

#include "layer/tool.h"

static atomic_size_t call_counts[FUNCTION_COUNT], handle_count, unknown_handle_count;

static void count_call(Request *request) {
  call_counts[request->function]++;
  layer_lock();
  for (HandleIterator iterator = {}; request_next_handle(request, &iterator); handle_count++)
    unknown_handle_count += !find_object(iterator.kind, iterator.handle);
  layer_unlock();
}

[[gnu::destructor]] static void print_counts(void) {
  for (Function function = 0; function < FUNCTION_COUNT; function++)
    if (call_counts[function]) printf("%s %zu\n", get_function_name(function), call_counts[function]);
  printf("handles %zu\nunknown_handles %zu\n", handle_count, unknown_handle_count);
}

static Tool counting_tool = {.name = "count", .before_call = count_call};

Tool *const AVAILABLE_TOOLS[] = {&counting_tool, nullptr};
