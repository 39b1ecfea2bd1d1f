/* Non-blocking commands whose host memory is the layer's own: a staging block or a bounce buffer.
 *
 * A staged read or a map has a pending copy, which delivers its bytes to the program's pointer. The copy runs when the
 * program observes that the command is complete, or when a later command needs the bytes. Hold the lock unless noted.
 */
#ifndef CLBUF_LAYER_HOST_ACCESS_PENDING_COMMANDS_H
#define CLBUF_LAYER_HOST_ACCESS_PENDING_COMMANDS_H

#include "layer/tools/host_access/bounce_buffers.h"

typedef struct {
  ListNode link;
  size_t references;
  cl_event event; /* Retained. */
  cl_command_queue queue;
  Epoch epoch;
  char *pointer; /* The program's, from which `rows` are offsets. */
  Extent rows;
  enum { COPY_NONE, COPY_FROM_STAGING, COPY_FROM_MAPPING } copy;
  bool is_writer;
  char *staging;               /* Has the same layout as `pointer`, or is nullptr. */
  BounceBuffer *bounce_buffer; /* Contains `rows`, or is nullptr. */
} PendingCommand;

/* Returns a command with one reference, or nullptr if a limit is reached or allocation fails. */
[[nodiscard]] PendingCommand *pending_command_new(char *pointer, const Extent *rows, bool needs_staging);

/* Takes the caller's reference. `event` and `queue` must be set. */
void pending_command_submit(PendingCommand *command, Epoch epoch);
void pending_command_unref(PendingCommand *command);

/* Runs the pending copy, if any. The command must be complete. */
void pending_command_deliver(PendingCommand *command);

/* Iterates over the submitted commands, the oldest first. `prior` is nullptr for the first. */
PendingCommand *get_next_pending_command(const PendingCommand *prior);

static inline bool pending_command_overlaps(const PendingCommand *command, const Extent *addresses) {
  Extent own_addresses = offset_extent(command->rows, (uintptr_t)command->pointer);
  return extents_overlap(&own_addresses, addresses);
}

/* Delivers and removes the commands whose completion the program may have observed. */
void retire_pending_commands(const Synchronization *synchronization);

/* Whether a map or a read may still be filling part of `bounce_buffer`. */
bool has_pending_writer(const BounceBuffer *bounce_buffer);

void cancel_pending_copies(const Extent *addresses);

/* Removes the fill of `bounce_buffer` if no other command uses the pages. */
void cancel_unused_fill(const BounceBuffer *bounce_buffer);

/* Releases the events of destroyed commands. That can call the program back, so do not hold the lock. */
void release_retired_events(void);

/* The parent's commands never complete in a forked child. */
void discard_pending_commands(void);

#endif
