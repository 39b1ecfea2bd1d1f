/* What a context with kernel checks knows about the contents of its buffers: which bytes have been written, and the
 * scalar type of the view that filled them. */
#ifndef CLBUF_COMMANDS_BUFFER_CONTENTS_H
#define CLBUF_COMMANDS_BUFFER_CONTENTS_H

#include "module/commands/command.h"

/* `contents` is the view that the new root was created from, or nullptr. */
void track_buffer_contents(Buffer *root, const View *contents);

/* Records the effect of any command that the driver has accepted. This never raises. */
[[gnu::cold, gnu::noinline]] void record_buffer_contents(const Command *command);

/* Warns of each argument of a launch whose data does not have the type that its parameter points to. */
void check_element_types(const Command *command);

#endif
