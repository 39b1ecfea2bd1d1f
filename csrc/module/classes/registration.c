/* ctx:register_host_memory and ctx:unregister_host_memory. */
#include "module/classes/registration.h"

#include "module/binding/collector.h"
#include "module/binding/devices.h"
#include "module/binding/waiting.h"
#include "module/classes/classes.h"
#include "module/objects/registered_range.h"

/* The range of a strided view includes its padding. */
static Range get_address_range(const View *view) {
  MemoryRegion region = view_get_memory_region(view);
  uintptr_t start = (uintptr_t)region.memory->host + region.start;
  return (Range){start, start + region.size};
}

/* Any context of the platform matches, since a registration serves them all, and outlives the handle of its own. */
static bool is_exact_match(const RegisteredRange *range, Range addresses) {
  Range registered = range->addresses.range;
  return registered.start == addresses.start && registered.end == addresses.end;
}

/* A driver pins a page only once, whichever of its contexts asks. */
static RegisteredRange *find_range_sharing_page(const Context *context, const View *view) {
  Range pages = round_out_to_pages(get_address_range(view));
  for (RegisteredRange *range = nullptr; (range = find_next_registered_range(view_get_backing(view), pages, range));)
    if (range->object.context->common.platform == context->common.platform) return range;
  return nullptr;
}

void check_not_registered(lua_State *L, const Context *context, const View *view) {
  const RegisteredRange *range = view->count ? find_range_sharing_page(context, view) : nullptr;
  if (range)
    raise_cl_error(
        L, CL_INVALID_HOST_PTR,
        FORMAT("the view shares a page with the memory registered at %s, and use_host_ptr would pin it again",
               format_location(range->object.location).text),
        "call ctx:unregister_host_memory first, or use copy_host_ptr");
}

static const CachedHostRange *find_buffer_sharing_page(const View *view) {
  const Memory *memory = view_get_backing(view)->memory;
  uintptr_t base = (uintptr_t)memory->host;
  Range pages = round_out_to_pages(get_address_range(view));
  Range offsets = {max_size(pages.start, base) - base, pages.end - base};
  IntervalNode *node = interval_tree_find_next(&memory->allocation->cached_ranges, offsets, nullptr);
  return node ? CONTAINER_OF(node, CachedHostRange, bytes) : nullptr;
}

static const View *check_ordinary_view(lua_State *L, int index) {
  const View *view = check_live_view(L, index);
  const Backing *backing = view_get_backing(view);
  if (!is_ordinary_memory(backing))
    raise_cl_error(L, CL_INVALID_HOST_PTR,
                   FORMAT("got a view of %s, which the driver has allocated, where ordinary memory is expected",
                          format_label(&backing->memory->label).text),
                   "transfer it without registration, or give a view from cl.host");
  return view;
}

[[noreturn]] static void raise_already_registered(lua_State *L, const Context *context, const View *view,
                                                  const RegisteredRange *range) {
  bool is_overlapping = ranges_overlap(range->addresses.range, get_address_range(view));
  raise_cl_error(L, CL_INVALID_OPERATION,
                 FORMAT("the view %s the memory registered at %s%s", is_overlapping ? "overlaps" : "shares a page with",
                        format_location(range->object.location).text,
                        range->object.context == context ? "" : " in another context"),
                 "register one view that covers both; it serves its slices, and every context of the platform");
}

[[noreturn]] static void raise_awaited_user_event(lua_State *L) {
  raise_error(L, "deadlock", "a registration cannot begin or end while a command waits for a user event",
              "call the event's :complete() first");
}

/* This synchronizes nothing with the host, so that hazards do not depend on whether memory is registered. */
static void wait_for_transfers(lua_State *L, const Backing *backing) {
  for (Event *event; (event = find_next_event_retaining(&backing->object, nullptr));) {
    if (event_find_pending_user_event(event)) raise_awaited_user_event(L);
    wait_for_event_interruptibly(L, event, nullptr);
    cl_int status = driver.clWaitForEvents(1, &event->handle);
    if (status != CL_SUCCESS && !event_is_finished(event)) check_driver_status(L, status, "wait");
    event_retire(event);
  }
}

/* Returns false if a collection may remove the cause of a failure. After one, it raises instead. */
static bool try_registration(lua_State *L, bool has_collected) {
  Context *context = check_context(L, 1);
  const View *view = check_ordinary_view(L, 2);
  if (!view->count) return true;
  Range addresses = get_address_range(view);
  RAISE_IF_INVALID(L, check_allocation_size(addresses.end - addresses.start, &context->common, &error));
  const RegisteredRange *range = find_range_sharing_page(context, view);
  if (range && is_exact_match(range, addresses)) return true;
  if (range) raise_already_registered(L, context, view, range);
  const CachedHostRange *buffer = find_buffer_sharing_page(view);
  if (buffer && !has_collected) return false;
  if (buffer)
    raise_cl_error(L, CL_INVALID_OPERATION,
                   FORMAT("the view shares a page with the use_host_ptr buffer created at %s",
                          format_location(buffer->creation.location).text),
                   "release that buffer first");
  wait_for_transfers(L, view_get_backing(view));
  cl_int status = registered_range_create(context, view_get_backing(view), addresses, get_script_location(L));
  if (is_out_of_memory(status) && !has_collected) return false;
  check_driver_status(L, status, "registration of host memory");
  return true;
}

static int register_host_memory(lua_State *L) {
  check_argument_count(L, 2);
  if (!try_registration(L, false)) {
    collect_after_allocation_failure(L);
    try_registration(L, true);
  }
  lua_settop(L, 2);
  return 1;
}

static int unregister_host_memory(lua_State *L) {
  check_argument_count(L, 2);
  const Context *context = check_context(L, 1);
  const View *view = check_ordinary_view(L, 2);
  if (!view->count) return 0;
  RegisteredRange *range = find_range_sharing_page(context, view);
  if (!range)
    raise_cl_error(L, CL_INVALID_OPERATION, "the view is not registered", "call ctx:register_host_memory first");
  if (!is_exact_match(range, get_address_range(view)))
    raise_cl_error(L, CL_INVALID_OPERATION,
                   FORMAT("the registration at %s is of another range", format_location(range->object.location).text),
                   "give the view of that call");
  if (range->object.context->awaited_user_events) raise_awaited_user_event(L);
  wait_for_transfers(L, view_get_backing(view));
  registered_range_remove(range);
  return 0;
}

static int query_registration_effect(lua_State *L) {
  check_argument_count(L, 1);
  lua_pushboolean(L, is_registration_effective(check_device(L, 1, nullptr, nullptr)));
  return 1;
}

const luaL_Reg REGISTRATION_METHODS[] = {
    {"register_host_memory", register_host_memory}, {"unregister_host_memory", unregister_host_memory}, {}};
const luaL_Reg REGISTRATION_FUNCTIONS[] = {{"is_registration_effective", query_registration_effect}, {}};
