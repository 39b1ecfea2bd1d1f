/* The tool's hooks for the stages of a command; see ToolHooks. None waits in a non-blocking call. */
#ifndef CLBUF_LAYER_HOST_ACCESS_COMMANDS_H
#define CLBUF_LAYER_HOST_ACCESS_COMMANDS_H

#include "layer/tools/host_access/copy_barriers.h"
#include "layer/tools/host_access/queue_races.h"

/* Indexed by whether the side of the transfer is its destination. A map has only a destination. */
typedef struct {
  bool is_active, awaits_completion;
  bool is_guarded[2];
  PendingCommand *pending[2];
  QueueCall queue_call; /* Its queue is nullptr unless it has begun. */
  CopyBarrier *barrier;
  char *driver_source; /* Replaces the source, unless it is nullptr. */
  cl_event barrier_event, *extended_waits;
  const cl_event *program_waits;
} CommandState;

void prepare_host_memory(Command *command);
void track_recorded_command(Command *command);
void redirect_driver_call(Command *command);
void restore_driver_call(Command *command);
void guard_host_memory(Command *command);
void guard_mapping(Command *command, MappingRecord *mapping, char **program_pointer);

#endif
