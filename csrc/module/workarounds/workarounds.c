#include "module/workarounds/workarounds.h"

#include "module/objects/trace.h"

void context_record_workaround(Context *context, WorkaroundId id, SourceLocation location) {
  context->workaround_counts[id]++;
  Trace *trace = context->object.registry->trace;
  const Workaround *workaround = &WORKAROUNDS[id];
  if (trace)
    trace_add_instant_event(trace, "workaround", workaround->name,
                            format_string("%s %s", workaround->fault, workaround->action).text, location);
}

void install_workarounds(Context *context) {
  static_assert(WORKAROUND_COUNT <= 8 * sizeof context->workaround_mask);
  for (WorkaroundId id = 0; context->has_workarounds && id < WORKAROUND_COUNT; id++)
    context->workaround_mask |= (uint64_t)device_needs_workaround(&context->common, id) << id;
  context->command_hooks = allocate_zeroed(sizeof *context->command_hooks);
  require_memory(context->command_hooks);
  install_buffer_hooks(context);
  install_image_hooks(context);
  install_kernel_hooks(context);
  install_mapping_hooks(context);
  install_out_of_order_hooks(context);
  install_rectangle_hooks(context);
  install_sub_buffer_copy_hooks(context);
  install_wait_hooks(context);
}
