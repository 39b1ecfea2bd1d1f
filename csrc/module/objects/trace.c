#include "module/objects/trace.h"

static TraceEntry make_entry(Trace *trace, const char *kind, const char *name, double start_time,
                             SourceLocation location) {
  return (TraceEntry){.kind = kind,
                      .name = name,
                      .location = location,
                      .start_time = start_time,
                      .ended = get_monotonic_seconds(),
                      .number = ++trace->entry_count};
}

static void finish_entry(Event *event, bool is_finished) {
  TraceEntry *entry = event->trace_entry;
  entry->timed = is_finished && event_read_interval(event, entry->times);
  require_memory(VECTOR_PUSH(event->object.registry->trace->finished, *entry));
  event->trace_entry = nullptr;
  free(entry);
}

void trace_finish_command(Event *event) { finish_entry(event, true); }

void trace_add_command(Event *event, const Queue *queue, double start_time, bool blocking) {
  TraceEntry *entry = event->trace_entry = malloc(sizeof *entry);
  require_memory(entry);
  *entry =
      make_entry(event->object.registry->trace, "command", event->operation_name, start_time, event->object.location);
  entry->queue = queue->number;
  entry->device = queue->state.device->number;
  entry->bytes = event->bytes;
  entry->blocking = blocking;
  entry->in_order = !queue->state.order.out_of_order;
  if (!event->queue) finish_entry(event, true);
}

void trace_add_wait(Trace *trace, const char *operation_name, double start_time, SourceLocation location) {
  require_memory(VECTOR_PUSH(trace->finished, make_entry(trace, "wait", operation_name, start_time, location)));
}

void trace_add_instant_event(Trace *trace, const char *kind, const char *name, const char *message,
                             SourceLocation location) {
  TraceEntry entry = make_entry(trace, kind, name, get_monotonic_seconds(), location);
  entry.message = strdup(message);
  require_memory(entry.message && VECTOR_PUSH(trace->finished, entry));
}

static int compare_entry_numbers(const void *left, const void *right) {
  const TraceEntry *a = left, *b = right;
  return (a->number > b->number) - (a->number < b->number);
}

void trace_sort_finished(Trace *trace) {
  size_t count = trace->finished.count - trace->popped_count;
  if (count > 1) qsort(trace->finished.items + trace->popped_count, count, sizeof(TraceEntry), compare_entry_numbers);
}

bool trace_pop_entry(Trace *trace, TraceEntry *entry) {
  if (trace->popped_count == trace->finished.count) {
    trace->popped_count = trace->finished.count = 0;
    return false;
  }
  *entry = trace->finished.items[trace->popped_count++];
  return true;
}

void trace_flush_pending_commands(Registry *registry) {
  for (Event *event = nullptr; (event = find_next_event_in_flight(registry, event));)
    if (event->trace_entry) finish_entry(event, false);
}

void trace_free(Registry *registry) {
  Trace *trace = registry->trace;
  if (!trace) return;
  trace_flush_pending_commands(registry);
  for (TraceEntry entry; trace_pop_entry(trace, &entry);) free(entry.message);
  free(trace->finished.items);
  free(trace);
  registry->trace = nullptr;
}
