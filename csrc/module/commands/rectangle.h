/* The driver's call for a rectangle. */
#ifndef CLBUF_COMMANDS_RECTANGLE_H
#define CLBUF_COMMANDS_RECTANGLE_H

#include "module/commands/command.h"

/* One side of a rectangle. On the host's side there is no handle. */
struct RectangleSide {
  cl_mem handle;
  Layout layout;    /* Both pitches are filled in, and no coordinate of the origin is beyond its pitch. */
  Layout arguments; /* The driver's rectangle call gets these. */
};

/* `data` is the host's side, or nullptr for a copy. */
[[nodiscard]] cl_int enqueue_rectangle(Command *command, const RectangleSide *from, const RectangleSide *to,
                                       char *data);

#endif
