/* One clEnqueue call, decoded for the model. */
#ifndef CLBUF_LAYER_COMMAND_H
#define CLBUF_LAYER_COMMAND_H

#include "layer/objects/kernels.h"
#include "layer/objects/queues.h"
#include "model/hazard_check.h"

/* The storage of one command, which the thread reuses for its next. */
typedef struct CommandStorage {
  struct CommandStorage *next;
  HazardCheck hazard_check;
  VECTOR(const VectorTimestamp *) waits;
  VECTOR(Argument) arguments;
  uint64_t tool_states[];
} CommandStorage;

typedef struct {
  cl_command_queue handle;
  cl_uint wait_count;
  const cl_event *waits;
  cl_event *event, own_event; /* The driver writes to `event`, which is the program's pointer if it passed one. */
  CommandStorage *storage;
  union { /* Call has none of these, since they do not affect which bytes are accessed. */
    cl_kernel kernel;
    const void *pattern;
    MappingRecord *mapping; /* The mapping that an unmap closes, or nullptr if it is unknown. */
  };
  const KernelRecord *kernel_record; /* Set with `call.kernel`, and valid in `command_decoded`. */
  struct LaunchRecord *launch; /* Set from `command_validated` to `command_finished`, if a tool observes launches. */
  VectorTimestamp timestamp;   /* Valid after `command_recorded` only if `needs_finish` is set. */
  ObjectRecord *event_object;  /* The record of the program's new event, in `command_finished`. */
  cl_int status;               /* The result, from `after_command` on. */
  bool is_recorded, has_reported_error;
  bool is_ambiguous; /* The program may mean another mapping than `call` has, so its hazards are not reported. */
  bool is_opaque;    /* It uses something that the layer does not model, so only its order counts. */
  bool follows_work; /* It follows a command that is not synchronized with the host. */
  bool needs_finish; /* Set this by `command_recorded` to get `command_finished` for any command. */
  bool is_replaced;  /* A tool has executed the command in `before_command`, and has set `status` and `*event`. */
  Call call;         /* `call.queue` is nullptr if the queue is unknown. */
} Command;

/* Makes the driver return an event even if the program requested none. It is valid until `after_command` returns. */
static inline void command_request_event(Command *command) {
  if (!command->event) command->event = &command->own_event;
  command->needs_finish = true;
}

#endif
