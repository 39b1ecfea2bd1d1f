/* The layer's records of queues and events. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_QUEUES_H
#define CLBUF_LAYER_OBJECTS_QUEUES_H

#include "layer/objects/objects.h"
#include "model/call.h"

typedef struct {
  QueueState state;
  uint64_t number;
  uint64_t awaited; /* The latest command that a finish, a wait or a wait list has named. */
  ObjectRecord *object;
} QueueRecord;

typedef struct EventRecord {
  VectorTimestamp timestamp;
  cl_command_queue queue; /* This is nullptr for a user event. */
  bool is_unset; /* A command behind a user event may be known complete before the call that sets it has returned. */
} EventRecord;

/* Each of these returns nullptr for an untracked handle. */
QueueRecord *find_queue_record(cl_command_queue handle);
EventRecord *find_event_record(cl_event handle);

static inline QueueRecord *get_queue_record(const Call *call) {
  return call->queue ? CONTAINER_OF(call->queue, QueueRecord, state) : nullptr;
}

void queue_record_add(cl_command_queue handle, cl_context context, const Device *device, bool out_of_order);
void queue_record_remove(cl_command_queue handle);

/* Takes ownership of `timestamp`. */
void event_record_add(ObjectRecord *object, cl_command_queue queue, VectorTimestamp timestamp);
void event_record_remove(const ObjectRecord *object);

/* Calls the driver, so do not hold the lock. A rejected query returns its error code, which is negative like a failed
 * command's. */
static inline cl_int query_execution_status(cl_event event) {
  cl_int execution;
  cl_int status =
      driver.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof execution, &execution, nullptr);
  return status ? status : execution;
}

void user_event_record_add(ObjectRecord *object);
void user_event_record_set(cl_event handle);

/* While this is true, a command may be blocked until the program sets a user event. */
bool any_user_event_is_unset(void);

#endif
