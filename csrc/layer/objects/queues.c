#include "layer/objects/queues.h"

#include "layer/diagnostics/findings.h"
#include "layer/support/table.h"

static Table queues;
static uint64_t queue_count;
static size_t unset_user_event_count;

static void report_out_of_memory(void) { mark_order_unknown("Some queues or events, for lack of memory."); }

QueueRecord *find_queue_record(cl_command_queue handle) { return table_get(&queues, handle); }
EventRecord *find_event_record(cl_event handle) {
  const ObjectRecord *object = find_object(OBJECT_EVENT, handle);
  return object ? object->event : nullptr;
}

void queue_record_add(cl_command_queue handle, cl_context context, const Device *device, bool out_of_order) {
  QueueRecord *queue = malloc(sizeof *queue);
  if (!queue) return report_out_of_memory();
  *queue = (QueueRecord){.state = {.device = device, .context = context}, .number = ++queue_count};
  if (queue_order_init(&queue->state.order, out_of_order) && table_put(&queues, handle, queue)) return;
  queue_order_free(&queue->state.order);
  free(queue);
  report_out_of_memory();
}

void queue_record_remove(cl_command_queue handle) {
  QueueRecord *queue = find_queue_record(handle);
  if (!queue) return;
  table_remove(&queues, handle);
  queue_order_free(&queue->state.order);
  free(queue);
}

void event_record_add(ObjectRecord *object, cl_command_queue queue, VectorTimestamp timestamp) {
  EventRecord *event = malloc(sizeof *event);
  if (event) *event = (EventRecord){timestamp, queue, .is_unset = !queue};
  object->event = event;
  if (event) return;
  timestamp_free(&timestamp);
  report_out_of_memory();
}

void event_record_remove(const ObjectRecord *object) {
  EventRecord *event = object->event;
  if (!event) return;
  /* A released user event that no command waits for can no longer block any. */
  if (event->is_unset && event->timestamp.epoch.timeline->references == 1) user_event_record_set(object->handle);
  timestamp_free(&event->timestamp);
  free(event);
}

void user_event_record_add(ObjectRecord *object) {
  VectorTimestamp timestamp;
  unset_user_event_count++;
  if (timestamp_init_user_event(&timestamp, object->handle)) event_record_add(object, nullptr, timestamp);
  else report_out_of_memory();
}

void user_event_record_set(cl_event handle) {
  EventRecord *event = find_event_record(handle);
  if (!event || !event->is_unset) return;
  event->is_unset = false;
  timestamp_mark_host_synchronized(&event->timestamp);
  unset_user_event_count--;
}

bool any_user_event_is_unset(void) { return unset_user_event_count > 0; }
