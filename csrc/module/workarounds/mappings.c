/* Workarounds for maps and unmaps. */
#include "module/binding/waiting.h"
#include "module/workarounds/workarounds.h"

static bool is_returned_with_gaps(const Layout *layout, const size_t region[3]) {
  return layout->row_pitch != region[0] || (layout->slice_pitch && layout->slice_pitch != region[0] * region[1]);
}

static bool is_longer_at_same_start(const Mapping *prior, Range bytes) {
  const MappedRange *range = &prior->state.range;
  return range->writes && !prior->state.target->image && range->bytes.bounds.start == bytes.start &&
         range->bytes.bounds.end > bytes.end;
}

static void reject_after_longer_map(Command *command, const Buffer *buffer) {
  if (buffer->memory.host) return;
  Range bytes = operand_get_allocation_extent(&command->call.to).bounds;
  FOR_EACH (Mapping, prior, &buffer->root->mappings.unfinished, unfinished) {
    if (!prior->event->queue || prior->event->failed || !is_longer_at_same_start(prior, bytes)) continue;
    if (event_find_pending_user_event(prior->event) &&
        command_apply_workaround(command, WORKAROUND_SHORTER_MAP_REFUSED))
      raise_if_deadlocked(command->L, event_find_pending_user_event(prior->event),
                          "map, which this driver confuses with an earlier one,");
  }
}

static void correct_mapped_layout(Command *command, Layout *layout, const size_t region[3]) {
  if (is_returned_with_gaps(layout, region) && command_apply_workaround(command, WORKAROUND_MAPPED_PITCH_CORRECTED))
    *layout = (Layout){.row_pitch = region[0], .slice_pitch = layout->slice_pitch ? region[0] * region[1] : 0};
}

/* Waits for the other maps of this address that can finish, and returns whether a user event blocks any. */
static bool has_blocked_alias(Command *command, const Mapping *mapping) {
  bool is_blocked = false, has_any = false;
  for (Mapping *alias = nullptr; context_needs_workaround(command->context, WORKAROUND_UNMAP_AFTER_OTHER_MAPS) &&
                                 (alias = mapping_find_next_alias(mapping, alias));) {
    if (command_follows_event(command, alias->event)) continue;
    has_any = true;
    if (event_find_pending_user_event(alias->event)) is_blocked = true;
    else (void)RETRY_ONCE(driver.clWaitForEvents(1, &alias->event->handle));
  }
  if (has_any) command_apply_workaround(command, WORKAROUND_UNMAP_AFTER_OTHER_MAPS);
  return is_blocked;
}

/* Enqueues the real unmap on a temporary queue, after `marker` has replaced the script's. Two mappings of one address
 * can only both be for reading, so the delay loses no data. */
static void unmap_after_aliases(lua_State *L, Mapping *mapping, Event *marker, const Device *device) {
  cl_int status;
  Queue *queue = queue_new(marker->object.context, device, false, false, marker->object.location, &status);
  if (!queue) return;
  Command command;
  command_init(&command, L, queue, OPERATION_MARKER, "unmap");
  command_retain(&command, &mapping->backing.object);
  command_add_wait(&command, marker);
  for (Mapping *alias = nullptr; (alias = mapping_find_next_alias(mapping, alias));)
    command_add_wait(&command, alias->event);
  if (command_prepare(&command) && mapping_enqueue_unmap(mapping, queue->handle, EVENTS(&command)) == CL_SUCCESS) {
    command_record(&command);
    object_unref(&command.recorded->object);
    mapping->is_mapped_in_driver = false;
    /* Excludes this command from the measurement of a timed function. */
    queue->last_serial = 0;
    list_remove(&queue->by_last_use);
  }
  object_unref(&queue->object);
}

/* The unmap that the driver requires to finish first may be blocked. A read mapping loses no data if it is unmapped
 * only at its destruction, once no command waits for a user event. */
static bool is_rejected_behind_user_event(const Command *command, const Mapping *mapping, cl_int status) {
  return status == CL_INVALID_VALUE && context_needs_workaround(command->context, WORKAROUND_UNMAP_TRIED_AGAIN) &&
         command->context->awaited_user_events && !mapping->state.range.writes;
}

static void submit_or_defer_unmap(Command *command, Mapping *mapping) {
  bool is_deferred = has_blocked_alias(command, mapping);
  command_select_queue(command);
  cl_int status = is_deferred ? CL_SUCCESS : mapping_enqueue_unmap(mapping, command->handle, EVENTS(command));
  bool stays_mapped = is_rejected_behind_user_event(command, mapping, status);
  command_commit_or_raise(command, is_deferred || stays_mapped ? command_enqueue_marker(command, false) : status);
  if (is_deferred) unmap_after_aliases(command->L, mapping, command->recorded, command->queue->state.device);
  else mapping->is_mapped_in_driver = stays_mapped;
}

[[nodiscard]] static cl_int retry_unmap(const Mapping *mapping, cl_command_queue queue, cl_uint wait_count,
                                        const cl_event *waits, cl_event *event) {
  const Object *object = &mapping->backing.object;
  if (context_apply_workaround(object->context, WORKAROUND_UNMAP_TRIED_AGAIN, object->location)) {
    context_drain_uninterruptibly(object->context);
    return mapping_call_driver_unmap(mapping, queue, wait_count, waits, event);
  }
  if (mapping->state.target->host &&
      context_apply_workaround(object->context, WORKAROUND_UNMAP_TAKEN_AS_DONE, object->location))
    return driver.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
  return CL_INVALID_VALUE;
}

void install_mapping_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_SHORTER_MAP_REFUSED))
    context->command_hooks->before_buffer_map = reject_after_longer_map;
  if (context_needs_workaround(context, WORKAROUND_MAPPED_PITCH_CORRECTED))
    context->command_hooks->correct_mapped_layout = correct_mapped_layout;
  if (context_needs_workaround(context, WORKAROUND_UNMAP_AFTER_OTHER_MAPS) ||
      context_needs_workaround(context, WORKAROUND_UNMAP_TRIED_AGAIN))
    context->command_hooks->submit_unmap = submit_or_defer_unmap;
  if (context_needs_workaround(context, WORKAROUND_UNMAP_TRIED_AGAIN) ||
      context_needs_workaround(context, WORKAROUND_UNMAP_TAKEN_AS_DONE))
    context->hooks.retry_unmap = retry_unmap;
}
