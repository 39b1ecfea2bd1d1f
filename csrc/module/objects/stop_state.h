/* The progress of a signal that stops the script. clbuf.process writes it, and the waits of clbuf.core read it. */
#ifndef CLBUF_OBJECTS_STOP_STATE_H
#define CLBUF_OBJECTS_STOP_STATE_H

typedef enum {
  STOP_NONE,
  STOP_UNWINDING, /* The error "interrupted" has been raised, and __close handlers are running. */
  STOP_REQUESTED  /* A signal has arrived, and the error has yet to be raised. */
} StopState;

#endif
