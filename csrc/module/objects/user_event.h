/* User events. A pending one blocks every command that depends on it. */
#ifndef CLBUF_OBJECTS_USER_EVENT_H
#define CLBUF_OBJECTS_USER_EVENT_H

#include "module/objects/event.h"

Event *user_event_new(Context *context, cl_event handle, SourceLocation location);

static inline bool is_pending_user_event(const Event *event) {
  return event->is_user && !is_host_synchronized(event->timestamp.epoch);
}

/* Records that a command waits for `event`, if that is a pending user event. */
void event_record_waiter(Event *event);

[[nodiscard]] cl_int user_event_set(Event *event, bool fails);

/* Fails the pending user events of `context`, and waits until the driver is idle. */
void context_stop(Context *context);

#endif
