/* The script's waits, and the errors for those that would deadlock or fail. */
#ifndef CLBUF_BINDING_WAITING_H
#define CLBUF_BINDING_WAITING_H

#include "module/binding/runtime.h"

/* Raises unless `pending_user_event` is nullptr, since only the script that would block could set it. */
void raise_if_deadlocked(lua_State *L, const Event *pending_user_event, const char *operation_name);
[[noreturn]] void raise_failed_event(lua_State *L, const Event *event);

/* These block, and then mark the commands as synchronized with the host. */
void wait_for_event(lua_State *L, Event *event);
void wait_for_queue(lua_State *L, Queue *queue, const char *operation_name);

/* These precede a blocking driver call, and raise "interrupted" at Ctrl-C. `command_name` is the command
 * that the caller has yet to enqueue, or nullptr. */
void wait_for_event_interruptibly(lua_State *L, Event *event, const char *command_name);
void wait_for_queue_interruptibly(lua_State *L, Queue *queue, const char *command_name);

/* Raises "interrupted" after Ctrl-C, unless the caller must not be interrupted. `command_name` is as above. */
void raise_pending_interrupt(lua_State *L, const char *command_name);

#endif
