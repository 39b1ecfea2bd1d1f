#include "layer/tools/hazards/blocking_writes.h"

#include <stdio.h>

static void record_awaited_event(cl_event handle) {
  const EventRecord *event = find_event_record(handle);
  QueueRecord *queue = event && event->queue ? find_queue_record(event->queue) : nullptr;
  if (queue && event->timestamp.epoch.number > queue->awaited) queue->awaited = event->timestamp.epoch.number;
}

void record_awaited_commands(const Synchronization *synchronization) {
  for (size_t i = 0; i < synchronization->event_count; i++) record_awaited_event(synchronization->events[i]);
  QueueRecord *queue = (QueueRecord *)synchronization->queue;
  if (queue) queue->awaited = queue->state.order.timeline->last;
}

static bool may_be_incomplete(const BlockingWrite *write) {
  const QueueRecord *queue = find_queue_record(write->queue);
  return queue && queue->number == write->queue_number && queue->awaited < write->command_number &&
         queue->state.order.timeline->synchronized == write->command_number && !is_order_unknown();
}

[[gnu::cold, gnu::noinline]] static void report_incomplete_write(const ResourceUsage *usage,
                                                                 const BlockingWrite *write) {
  HazardReport report;
  report_init(
      &report, usage,
      &(HazardResult){.hazard = HAZARD_UNORDERED_ACCESS,
                      .detail = "after a blocking write on another queue, which may return before it is complete",
                      .prior_access = write->origin,
                      .condition = "the driver returns early from a blocking write, as Intel's does"});
  report_hazard(&report);
}

void check_blocking_writes(const Command *command) {
  const Call *call = &command->call;
  const HazardCheck *hazard_check = &command->storage->hazard_check;
  for (size_t i = 0; command->waits && i < command->wait_count; i++) record_awaited_event(command->waits[i]);
  for (size_t i = 0; i < hazard_check->usages.count; i++) {
    const ResourceUsage *usage = &hazard_check->usages.items[i];
    const Memory *memory = CONTAINER_OF(usage->label, Memory, label);
    if (memory->kind != MEMORY_BUFFER) continue;
    BlockingWrite *write = &get_memory_record(memory->root)->blocking_write;
    if (write->queue && write->queue != command->handle && !hazard_check->reports.count &&
        extent_overlaps_range(&usage->access.bytes, write->bytes) && may_be_incomplete(write) &&
        !any_user_event_is_unset())
      report_incomplete_write(usage, write);
    if (call->blocking && call->operation == OPERATION_TRANSFER && call->from.on_host)
      *write = (BlockingWrite){command->handle, get_queue_record(call)->number, usage->access.epoch.number,
                               extent_get_row(&usage->access.bytes, 0), call->origin};
  }
}
