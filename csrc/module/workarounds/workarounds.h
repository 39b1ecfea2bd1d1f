/* The code of the workarounds in driver/workarounds.h. Each file installs the hooks that a context's driver needs. */
#ifndef CLBUF_WORKAROUNDS_WORKAROUNDS_H
#define CLBUF_WORKAROUNDS_WORKAROUNDS_H

#include "module/commands/command.h"

/* Whether the driver has this fault, and the script has not turned workarounds off. */
static inline bool context_needs_workaround(const Context *context, WorkaroundId id) {
  return context->workaround_mask >> id & 1;
}

/* Counts and traces a workaround that has changed what the driver gets. */
void context_record_workaround(Context *context, WorkaroundId id, SourceLocation location);

/* Records the workaround if it is needed, and returns whether it is. */
static inline bool context_apply_workaround(Context *context, WorkaroundId id, SourceLocation location) {
  if (!context_needs_workaround(context, id)) return false;
  context_record_workaround(context, id, location);
  return true;
}

static inline bool command_apply_workaround(Command *command, WorkaroundId id) {
  return context_apply_workaround(command->context, id, command->call.origin.location);
}

/* Sets the hooks of a new `context`, by calling each of the functions below. */
void install_workarounds(Context *context);

void install_buffer_hooks(Context *context);
void install_image_hooks(Context *context);
void install_kernel_hooks(Context *context);
void install_mapping_hooks(Context *context);
void install_out_of_order_hooks(Context *context);
void install_rectangle_hooks(Context *context);
void install_sub_buffer_copy_hooks(Context *context);
void install_wait_hooks(Context *context);

#endif
