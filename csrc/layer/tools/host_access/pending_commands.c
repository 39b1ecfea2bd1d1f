#include "layer/tools/host_access/pending_commands.h"

#include <stdatomic.h>

constexpr size_t MAX_STAGING_SIZE = 512 * MIB;
constexpr size_t MAX_STAGED_COUNT = 256;

static ListNode submitted_commands = {&submitted_commands, &submitted_commands};
static size_t staging_size, staged_count;
static ListNode destroyed_commands = {&destroyed_commands, &destroyed_commands};
static atomic_bool has_destroyed_commands;

PendingCommand *pending_command_new(char *pointer, const Extent *rows, bool needs_staging) {
  size_t size = rows->bounds.end;
  if (needs_staging && (staged_count == MAX_STAGED_COUNT || size > MAX_STAGING_SIZE - staging_size)) return nullptr;
  PendingCommand *command = malloc(sizeof *command);
  void *staging = nullptr;
  if (!command || (needs_staging && posix_memalign(&staging, 128, size) != 0)) {
    free(command);
    return nullptr;
  }
  *command = (PendingCommand){.references = 1, .rows = *rows, .staging = staging};
  command->pointer = pointer;
  list_init(&command->link);
  if (needs_staging) {
    command->copy = COPY_FROM_STAGING;
    staging_size += size;
    staged_count++;
  }
  return command;
}

void pending_command_unref(PendingCommand *command) {
  if (--command->references) return;
  if (command->staging) {
    staging_size -= command->rows.bounds.end;
    staged_count--;
  }
  free(command->staging);
  timeline_unref(command->epoch.timeline);
  list_append(&destroyed_commands, &command->link);
  has_destroyed_commands = true;
}

void release_retired_events(void) {
  while (has_destroyed_commands) {
    layer_lock();
    ListNode *node = list_is_empty(&destroyed_commands) ? nullptr : destroyed_commands.next;
    if (node) list_remove(node);
    has_destroyed_commands = !list_is_empty(&destroyed_commands);
    layer_unlock();
    PendingCommand *command = node ? CONTAINER_OF(node, PendingCommand, link) : nullptr;
    if (command && command->event) driver.clReleaseEvent(command->event);
    free(command);
  }
}

static void copy_from_staging(const PendingCommand *command) {
  Extent addresses = offset_extent(command->rows, (uintptr_t)command->pointer);
  /* A program that has freed the array too soon may have unmapped it. */
  if (addresses_exist(addresses.bounds)) copy_rows(command->pointer, command->staging, &command->rows);
}

void pending_command_deliver(PendingCommand *command) {
  if (command->copy == COPY_FROM_STAGING) copy_from_staging(command);
  if (command->copy == COPY_FROM_MAPPING) bounce_buffer_fill(command->bounce_buffer);
  command->copy = COPY_NONE;
}

PendingCommand *get_next_pending_command(const PendingCommand *prior) {
  ListNode *node = prior ? prior->link.next : submitted_commands.next;
  return node == &submitted_commands ? nullptr : CONTAINER_OF(node, PendingCommand, link);
}

static void remove_command(PendingCommand *command) {
  list_remove(&command->link);
  command->copy = COPY_NONE;
  if (command->bounce_buffer) bounce_buffer_unref(command->bounce_buffer);
  pending_command_unref(command);
}

void pending_command_submit(PendingCommand *command, Epoch epoch) {
  /* A command without a copy matters only until a later one on its bounce buffer, so the list stays short. */
  FOR_EACH (PendingCommand, prior, &submitted_commands, link) {
    if (prior->copy == COPY_NONE && prior->bounce_buffer == command->bounce_buffer &&
        prior->epoch.timeline == epoch.timeline && prior->epoch.number < epoch.number &&
        prior->is_writer == command->is_writer)
      remove_command(prior);
  }
  command->epoch = (Epoch){timeline_ref(epoch.timeline), epoch.number};
  list_append(&submitted_commands, &command->link);
}

/* A callback for completion may run before the driver has updated the event's status. */
static bool is_awaited(const PendingCommand *command, const Synchronization *synchronization) {
  for (size_t i = 0; i < synchronization->event_count; i++)
    if (synchronization->events[i] == command->event) return is_host_synchronized(command->epoch);
  return false;
}

/* The driver is queried too, since two threads may reach it in another order than they reached the model. */
void retire_pending_commands(const Synchronization *synchronization) {
  FOR_EACH (PendingCommand, command, &submitted_commands, link) {
    if (!is_host_synchronized(command->epoch) && !is_order_unknown()) continue;
    cl_int status = query_execution_status(command->event);
    if (status > CL_COMPLETE && !is_awaited(command, synchronization)) continue;
    if (status < CL_COMPLETE && command->copy == COPY_FROM_STAGING) command->copy = COPY_NONE;
    pending_command_deliver(command);
    remove_command(command);
  }
}

bool has_pending_writer(const BounceBuffer *bounce_buffer) {
  FOR_EACH (PendingCommand, command, &submitted_commands, link) {
    if (command->bounce_buffer == bounce_buffer && command->is_writer) return true;
  }
  return false;
}

void cancel_pending_copies(const Extent *addresses) {
  FOR_EACH (PendingCommand, command, &submitted_commands, link) {
    if (pending_command_overlaps(command, addresses)) command->copy = COPY_NONE;
  }
}

void cancel_unused_fill(const BounceBuffer *bounce_buffer) {
  PendingCommand *fill = nullptr;
  FOR_EACH (PendingCommand, command, &submitted_commands, link) {
    if (command->bounce_buffer != bounce_buffer) continue;
    if (command->copy != COPY_FROM_MAPPING || command->references > 1) return;
    fill = command;
  }
  if (fill) remove_command(fill);
}

void discard_pending_commands(void) {
  FOR_EACH (PendingCommand, command, &submitted_commands, link) remove_command(command);
  FOR_EACH (PendingCommand, command, &destroyed_commands, link) command->event = nullptr;
}
