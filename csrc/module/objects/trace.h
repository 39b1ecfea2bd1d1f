/* Collects commands, host waits, hazards and workarounds while tracing is enabled. */
#ifndef CLBUF_OBJECTS_TRACE_H
#define CLBUF_OBJECTS_TRACE_H

#include "base/clock.h"
#include "module/objects/event.h"

typedef struct TraceEntry {
  const char *kind, *name;
  char *message;
  SourceLocation location;
  double start_time, ended;
  uint64_t number, queue;
  int device;
  size_t bytes;
  bool blocking, in_order, timed;
  cl_ulong times[4];
} TraceEntry;

typedef struct Trace {
  VECTOR(TraceEntry) finished; /* A command is added only once it has finished. */
  size_t popped_count;
  uint64_t entry_count;
} Trace;

static inline double trace_get_time(const Registry *registry) { return registry->trace ? get_monotonic_seconds() : 0; }

/* `start_time` comes from trace_get_time. */
void trace_add_command(Event *event, const Queue *queue, double start_time, bool blocking);
void trace_add_wait(Trace *trace, const char *operation_name, double start_time, SourceLocation location);
void trace_add_instant_event(Trace *trace, const char *kind, const char *name, const char *message,
                             SourceLocation location);

/* Call this once a traced command has finished. */
void trace_finish_command(Event *event);

/* Sorts the finished entries by call order. A blocking command is finished before those that precede it. */
void trace_sort_finished(Trace *trace);

/* Pops the oldest finished entry, whose message the caller frees. Returns false if there is none. */
[[nodiscard]] bool trace_pop_entry(Trace *trace, TraceEntry *entry);

/* Finishes the commands that are still in flight, without their times. */
void trace_flush_pending_commands(Registry *registry);
void trace_free(Registry *registry);

#endif
