#include "module/binding/collector.h"
#include "module/binding/devices.h"
#include "module/binding/fields.h"
#include "module/binding/hazards.h"
#include "module/classes/classes.h"
#include "module/classes/registration.h"
#include "module/objects/kernel_checks.h"
#include "module/workarounds/workarounds.h"

static void select_devices(lua_State *L, int index, DeviceSelection *selection) {
  if (!lua_istable(L, index) || is_device_table(L, index)) {
    selection->items[selection->count++] =
        lua_isnil(L, index) ? get_default_device(L) : check_device(L, index, nullptr, nullptr);
    return;
  }
  size_t count = check_list(L, index, "the list of devices", CL_INVALID_VALUE);
  if (count == 0 || count > MAX_CONTEXT_DEVICES)
    raise_cl_error(L, CL_INVALID_VALUE, FORMAT("the list of devices has %zu elements", count),
                   FORMAT("expected 1 to %d", MAX_CONTEXT_DEVICES));
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i);
    const Device *device = check_device(L, -1, nullptr, selection);
    lua_pop(L, 1);
    if (selection->count && device->platform != selection->items[0]->platform)
      raise_cl_error(L, CL_INVALID_DEVICE,
                     FORMAT("%s and %s are of different platforms", selection->items[0]->name, device->name),
                     "create a separate context for each");
    if (!selection->count || !selection_has_device(selection, device)) selection->items[selection->count++] = device;
  }
}

static int new_context(lua_State *L) {
  check_argument_count(L, 1);
  collect_if_over_threshold(L);
  discover_devices(L);
  Handle *handle = handle_push(L, CLASS_CONTEXT);
  DeviceSelection selection = {};
  bool has_workarounds = true;
  CheckSetting check_setting = CHECKS_UNSPECIFIED;
  if (is_device_table(L, 1)) {
    select_devices(L, 1, &selection);
  } else {
    READ_OPTIONS(options, L, 1, device, workarounds, check_kernels);
    if (!lua_isnil(L, options.check_kernels))
      check_setting = check_optional_boolean(L, options.check_kernels, "check_kernels", false) ? CHECKS_ON : CHECKS_OFF;
    has_workarounds = check_optional_boolean(L, options.workarounds, "workarounds", true);
    select_devices(L, options.device, &selection);
  }
  if (has_kernel_fault(&get_runtime(L)->registry, selection.items[0])) raise_kernel_fault(L);
  cl_device_id ids[MAX_CONTEXT_DEVICES];
  for (size_t i = 0; i < selection.count; i++) ids[i] = selection.items[i]->id;
  cl_int status;
  cl_context driver_handle = driver_create_context(selection.items[0]->platform, ids, selection.count, &status);
  check_driver_status(L, status, "creation of a context");
  stop_work_at_exit();
  Context *context =
      context_new(&get_runtime(L)->registry, driver_handle, &selection, has_workarounds, get_script_location(L));
  install_workarounds(context);
  context_set_kernel_checks(context, check_setting);
  handle->object = &context->object;
  lua_settop(L, 2);
  return 1;
}

static int tolerate_hazards(lua_State *L) {
  check_argument_count(L, 2);
  const Context *context = check_context(L, 1);
  check_function(L, 2, "the function to run");
  return call_with_hazards_suppressed(L, context);
}

static void push_workaround(lua_State *L, WorkaroundId id) {
  lua_newtable(L);
  set_string_field(L, "name", WORKAROUNDS[id].name);
  set_string_field(L, "drivers", WORKAROUNDS[id].drivers);
  set_string_field(L, "fault", WORKAROUNDS[id].fault);
  set_string_field(L, "action", WORKAROUNDS[id].action);
}

static int list_applied_workarounds(lua_State *L) {
  check_argument_count(L, 1);
  uint64_t counts[WORKAROUND_COUNT];
  memcpy(counts, check_context(L, 1)->workaround_counts, sizeof counts);
  lua_newtable(L);
  for (WorkaroundId id = 0; id < WORKAROUND_COUNT; id++) {
    if (!counts[id]) continue;
    push_workaround(L, id);
    set_integer_field(L, "count", counts[id]);
    append_to_list(L);
  }
  return 1;
}

static int list_all_workarounds(lua_State *L) {
  lua_newtable(L);
  for (WorkaroundId id = 0; id < WORKAROUND_COUNT; id++) {
    push_workaround(L, id);
    append_to_list(L);
  }
  return 1;
}

static void release_context(lua_State *, Object *object) {
  Context *context = (Context *)object;
  context_drain(context);
  print_remaining_findings(context);
  if (!context->awaited_user_events) staging_free(&context->staging);
}

static void describe_context(Object *object, StringBuffer *text) {
  const DeviceSelection *devices = &((Context *)object)->devices;
  for (size_t i = 0; i < devices->count; i++) string_append(text, "%s %s", i ? " and" : " on", devices->items[i]->name);
}

static int get_context_device(lua_State *L) {
  push_device(L, check_context(L, 1)->devices.items[0]);
  return 1;
}

static int get_context_devices(lua_State *L) {
  lua_createtable(L, MAX_CONTEXT_DEVICES, 0);
  const DeviceSelection *devices = &check_context(L, 1)->devices;
  for (size_t i = 0; i < devices->count; i++) {
    push_device(L, devices->items[i]);
    append_to_list(L);
  }
  return 1;
}

static int get_staging_statistics(lua_State *L) {
  Staging *staging = &check_context(L, 1)->staging;
  size_t bytes = staging->pinned_bytes;
  double seconds = staging->pinning_seconds;
  lua_newtable(L);
  set_integer_field(L, "bytes", bytes);
  set_number_field(L, "seconds", seconds);
  return 1;
}

static const luaL_Reg CONTEXT_METHODS[] = {
    {"tolerate", tolerate_hazards}, {"workarounds", list_applied_workarounds}, {}};

const Class CONTEXT_CLASS = {
    .id = CLASS_CONTEXT,
    .name = "context",
    .invalid = CL_INVALID_CONTEXT,
    .methods = METHODS(CONTEXT_METHODS, QUEUE_CONSTRUCTORS, BUFFER_CONSTRUCTORS, VIEW_CONSTRUCTORS,
                       PROGRAM_CONSTRUCTORS, EVENT_CONSTRUCTORS, IMAGE_CONSTRUCTORS, SAMPLER_CONSTRUCTORS,
                       LIVE_OBJECT_METHODS, REGISTRATION_METHODS),
    .properties =
        (luaL_Reg[]){
            {"device", get_context_device}, {"devices", get_context_devices}, {"staging", get_staging_statistics}, {}},
    .describe = describe_context,
    .release = release_context,
};

const luaL_Reg CONTEXT_FUNCTIONS[] = {{"context", new_context}, {"list_workarounds", list_all_workarounds}, {}};
