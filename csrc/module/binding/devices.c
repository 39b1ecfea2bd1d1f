#include "module/binding/devices.h"

#include <strings.h>

#include "module/binding/arguments.h"
#include "module/binding/fields.h"

static constexpr char DEVICE_METATABLE[] = "clbuf.device";

static int format_device(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  const char *parts[4];
  const char *const *keys = NAMES("number", "name", "type", "platform");
  for (size_t i = 0; keys[i]; i++) {
    lua_getfield(L, 1, keys[i]);
    parts[i] = luaL_tolstring(L, -1, nullptr);
  }
  lua_pushfstring(L, "device %s: %s (%s, %s)", parts[0], parts[1], parts[2], parts[3]);
  return 1;
}

/* Methods are in the metatable, so that a device's table is plain data that can be saved. */
void register_device_class(lua_State *L) {
  lua_newtable(L);
  luaL_newmetatable(L, DEVICE_METATABLE);
  lua_pushcfunction(L, format_device);
  lua_setfield(L, -2, "__tostring");
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

static void push_device_table(lua_State *L, const Device *device) {
  lua_createtable(L, 0, 24);
  set_integer_field(L, "number", (uint64_t)device->number);
  set_string_field(L, "name", device->name);
  set_string_field(L, "type",
                   device->type & CL_DEVICE_TYPE_CPU   ? "cpu"
                   : device->type & CL_DEVICE_TYPE_GPU ? "gpu"
                                                       : "accelerator");
  set_string_field(L, "platform", device->platform_name);
  set_string_field(L, "vendor", device->vendor);
  set_string_field(L, "driver", device->driver_version);
  set_string_field(L, "version", device->version_text);
  set_string_field(L, "platform_version", device->platform_version);
  set_number_field(L, "opencl", device->version / 100.0);
  set_string_field(L, "extensions", device->extensions);
  set_string_field(L, "pci", device->bus_address[0] ? device->bus_address : nullptr);
  set_integer_field(L, "compute_units", device->compute_units);
  set_boolean_field(L, "out_of_order", device->out_of_order);
  set_integer_field(L, "alignment", device->alignment);
  set_integer_field(L, "memory", device->memory);
  set_integer_field(L, "cache", device->cache);
  set_integer_field(L, "max_allocation", device->max_allocation);
  set_integer_field(L, "local_memory", device->local_memory);
  set_boolean_field(L, "unified_memory", device->unified);
  set_boolean_field(L, "svm_coarse", device->svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
  set_boolean_field(L, "svm_fine", device->svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  set_boolean_field(L, "svm_system", device->svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM);
  set_boolean_field(L, "svm_atomics", device->svm & CL_DEVICE_SVM_ATOMICS);
  luaL_setmetatable(L, DEVICE_METATABLE);
}

static void enumerate_devices_or_raise(lua_State *L, DeviceList *devices) {
  cl_int status = enumerate_devices(devices);
  if (status == CL_PLATFORM_NOT_FOUND_KHR)
    raise_cl_error(L, status, "no OpenCL driver is installed",
                   "install your GPU's, or pocl-opencl-icd for the CPU, and check OCL_ICD_VENDORS if it is set");
  if (status == CL_DEVICE_NOT_FOUND)
    raise_cl_error(L, status, "the installed OpenCL drivers offer no device",
                   "install your GPU's, or pocl-opencl-icd for the CPU");
  check_driver_status(L, status, "search for platforms");
}

void discover_devices(lua_State *L) {
  DeviceTables *devices = &check_open_runtime(L)->devices;
  if (devices->tables) return;
  if (!devices->found.count) enumerate_devices_or_raise(L, &devices->found);
  lua_newtable(L);
  for (size_t i = 0; i < devices->found.count; i++) {
    push_device_table(L, &devices->found.items[i]);
    append_to_list(L);
  }
  /* A finalizer may have run this function meanwhile, and returned its tables to the script. */
  if (devices->tables) lua_pop(L, 1);
  else devices->tables = luaL_ref(L, LUA_REGISTRYINDEX);
}

void push_device(lua_State *L, const Device *device) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, get_runtime(L)->devices.tables);
  lua_rawgeti(L, -1, device->number);
  lua_remove(L, -2);
}

bool selection_has_device(const DeviceSelection *selection, const Device *device) {
  for (size_t i = 0; selection && i < selection->count; i++)
    if (selection->items[i] == device) return true;
  return false;
}

static bool is_table_of_device(lua_State *L, int index, const Device *device) {
  push_device(L, device);
  bool is_same = lua_rawequal(L, index, -1);
  lua_pop(L, 1);
  return is_same;
}

bool is_device_table(lua_State *L, int index) {
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  for (size_t i = 0; i < all_devices->count; i++)
    if (is_table_of_device(L, index, &all_devices->items[i])) return true;
  return false;
}

static bool matches_device_name(const Device *device, const char *pattern) {
  size_t length = strlen(pattern);
  pattern = trim_whitespace(pattern, &length);
  char trimmed[sizeof device->name + 1], *end;
  snprintf(trimmed, sizeof trimmed, "%.*s", (int)min_size(length, sizeof trimmed), pattern);
  long number = strtol(trimmed, &end, 10);
  /* A number of three or more digits is a substring of a name, as in "4090". */
  if (!*end && length < 3) return length && number == device->number;
  return strcasestr(device->name, trimmed) || strcasestr(device->platform_name, trimmed) ||
         (strcasecmp(trimmed, "pocl") == 0 && (device->driver_kinds & DRIVER_POCL)) ||
         (strcasecmp(trimmed, "gpu") == 0 && (device->type & CL_DEVICE_TYPE_GPU)) ||
         (strcasecmp(trimmed, "cpu") == 0 && (device->type & CL_DEVICE_TYPE_CPU));
}

[[noreturn]] static void raise_no_matching_device(lua_State *L, const char *description,
                                                  const DeviceSelection *candidates) {
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  StringBuffer choices = {""};
  for (size_t i = 0; i < all_devices->count; i++)
    if (!candidates || selection_has_device(candidates, &all_devices->items[i]))
      string_append(&choices, "%s%zu (%s)", choices.text[0] ? ", " : "", i + 1, all_devices->items[i].name);
  raise_cl_error(L, candidates ? CL_INVALID_DEVICE : CL_DEVICE_NOT_FOUND,
                 FORMAT("no device%s matches %s", candidates ? " of this context" : "", description),
                 FORMAT("choose from %s", choices.text));
}

const Device *check_device(lua_State *L, int index, const DeviceSelection *candidates,
                           const DeviceSelection *selected) {
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  index = lua_absindex(L, index);
  const Device *duplicate = nullptr;
  for (size_t i = 0; i < all_devices->count; i++) {
    const Device *device = &all_devices->items[i];
    if (candidates && !selection_has_device(candidates, device)) continue;
    bool matches = lua_type(L, index) == LUA_TSTRING
                       ? matches_device_name(device, check_string(L, index, "the device"))
                       : lua_tointeger(L, index) == device->number || is_table_of_device(L, index, device);
    if (matches && !selection_has_device(selected, device)) return device;
    if (matches) duplicate = device;
  }
  if (duplicate) return duplicate;
  raise_no_matching_device(L, format_value(L, index).text, candidates);
}

const Device *get_default_device(lua_State *L) {
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  const char *requested = getenv("CLBUF_DEVICE");
  bool is_requested = requested && strspn(requested, " \t\r\n") < strlen(requested);
  for (size_t i = 0; i < all_devices->count; i++) {
    const Device *device = &all_devices->items[i];
    if (is_requested ? matches_device_name(device, requested) : device->type & CL_DEVICE_TYPE_GPU) return device;
  }
  if (!is_requested) return all_devices->items;
  StringBuffer description = {""};
  string_append(&description, "CLBUF_DEVICE=%.60s", requested);
  raise_no_matching_device(L, description.text, nullptr);
}

static int list_devices(lua_State *L) {
  check_argument_count(L, 0);
  discover_devices(L);
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  lua_newtable(L);
  for (size_t i = 0; i < all_devices->count; i++) {
    push_device(L, &all_devices->items[i]);
    append_to_list(L);
  }
  return 1;
}

static int get_host_resident_flag_names(lua_State *L) {
  check_argument_count(L, 1);
  discover_devices(L);
  if (!is_device_table(L, 1)) raise_argument_error(L, CL_INVALID_VALUE, 1, "the device", "one of cl.devices()");
  cl_mem_flags flags = get_host_resident_flags(check_device(L, 1, nullptr, nullptr));
  lua_pushstring(L, flags ? format_flags(flags, FLAGS_BUFFER).text : nullptr);
  if (flags) return 1;
  lua_pushliteral(L, "the device has no known way to work on the host's memory in place");
  return 2;
}

const luaL_Reg DEVICE_FUNCTIONS[] = {{"devices", list_devices}, {"host_resident", get_host_resident_flag_names}, {}};
