#include "module/commands/unmap.h"

#include "module/binding/hazards.h"
#include "module/binding/view.h"
#include "module/binding/waiting.h"
#include "module/commands/command.h"

typedef enum { HAZARD_RAISED_BEFORE, HAZARD_REPORTED_AFTER, HAZARD_IGNORED } HazardPolicy;

/* An unmap that proceeds despite a hazard must not invalidate memory that a transfer uses. Waits for such transfers if
 * they can finish, and otherwise adds them to the wait list. Returns false if neither is possible. */
[[nodiscard]] static bool order_after_transfers(Command *command, const Mapping *mapping) {
  for (Event *event = nullptr; (event = find_next_event_retaining(&mapping->backing.object, event));) {
    if (command_follows_event(command, event)) continue;
    if (!event_find_pending_user_event(event)) (void)RETRY_ONCE(driver.clWaitForEvents(1, &event->handle));
    else if (event->failed || event->object.context != command->context) return false;
    else command_add_wait(command, event);
  }
  command_detect_hazards(command);
  return true;
}

static void submit_unmap(Command *command, Mapping *mapping) {
  command_select_queue(command);
  command_commit_or_raise(command, mapping_enqueue_unmap(mapping, command->handle, EVENTS(command)));
  mapping->is_mapped_in_driver = false;
}

/* Returns false, having done nothing, where no unmap could be ordered safely. */
[[nodiscard]] static bool execute_unmap(Command *command, Mapping *mapping, HazardPolicy hazard_policy) {
  if (mapping->event->failed || command->queue->failed_count) return false;
  command->call.mapping = &mapping->state;
  command_retain(command, &mapping->backing.object);
  bool map_is_ahead = command->queue == mapping->queue && !command->queue->state.order.out_of_order;
  if (!map_is_ahead && !is_host_synchronized(mapping->event->timestamp.epoch) &&
      command->context == mapping->backing.object.context)
    command_add_wait(command, mapping->event);
  command_detect_hazards(command);
  bool has_hazard = command->lists->hazard_check.reports.count;
  HazardReport report;
  if (has_hazard) {
    report = command->lists->hazard_check.reports.items[0];
    if (hazard_policy == HAZARD_RAISED_BEFORE) report_hazard(command->L, command->context, &report);
    if (!order_after_transfers(command, mapping)) return false;
  }
  CALL_OVERRIDABLE(submit_unmap, command, mapping);
  if (!command->result) object_unref(&command->recorded->object);
  mapping->backing.ended = command->call.origin.location;
  mapping_invalidate(mapping);
  if (has_hazard && hazard_policy == HAZARD_REPORTED_AFTER) report_hazard(command->L, command->context, &report);
  return true;
}

void mapping_close(lua_State *L, Mapping *mapping, bool reports) {
  Command command;
  command_init(&command, L, mapping->queue, OPERATION_UNMAP, "unmap");
  if (execute_unmap(&command, mapping, reports ? HAZARD_REPORTED_AFTER : HAZARD_IGNORED)) return;
  mapping->backing.ended = command.call.origin.location;
  mapping_invalidate(mapping);
}

void mapping_list_close(lua_State *L, MappingList *list, const Memory *only, bool reports) {
  FOR_EACH (Mapping, mapping, &list->open, link) {
    if (!only || mapping->state.target == only) mapping_close(L, mapping, reports);
  }
}

static int unmap_view(lua_State *L) {
  check_argument_count(L, 2);
  Handle *result = handle_push(L, CLASS_EVENT);
  Backing *backing = view_get_backing(check_live_view(L, 1));
  if (backing->kind != BACKING_MAPPING)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("%s is not a mapping", format_label(&backing->memory->label).text),
                   "only a view from q:map is unmapped, and others have :release()");
  Mapping *mapping = (Mapping *)backing;
  if (mapping->event->failed) raise_failed_event(L, mapping->event);
  READ_OPTIONS(options, L, 2, wait, queue);
  Command command;
  command_init(&command, L, lua_isnil(L, options.queue) ? mapping->queue : check_object(L, options.queue, CLASS_QUEUE),
               OPERATION_UNMAP, "unmap");
  command.result = result;
  command_read_waits(&command, options.wait);
  if (!execute_unmap(&command, mapping, HAZARD_RAISED_BEFORE))
    raise_error(L, "deadlock", "this unmap would have to follow a command that a user event blocks indefinitely",
                "set that event first, or use :release()");
  lua_settop(L, 3);
  return 1;
}

const luaL_Reg UNMAP_METHODS[] = {{"unmap", unmap_view}, {}};
