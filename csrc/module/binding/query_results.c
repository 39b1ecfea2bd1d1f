#include "module/binding/query_results.h"

#include <ctype.h>

#include "module/binding/devices.h"
#include "module/binding/fields.h"
#include "rules/image_formats.h"

StringBuffer to_lower_case(const char *name) {
  StringBuffer text = format_string("%s", name);
  for (char *cursor = text.text; *cursor; cursor++) *cursor = (char)tolower((unsigned char)*cursor);
  return text;
}

static uint64_t read_number(const char *element, size_t size) {
  typedef UNALIGNED(uint32_t) Unaligned32;
  typedef UNALIGNED(uint64_t) Unaligned64;
  return size == sizeof(Unaligned32) ? *(const Unaligned32 *)element : *(const Unaligned64 *)element;
}

/* A value without a name stays a number. It may be negative, as the status of a failed command is. */
static void push_enum_name(lua_State *L, const Constant *constants, uint64_t value, bool is_signed) {
  while (constants->name && constants->value != value) constants++;
  if (constants->name) lua_pushstring(L, to_lower_case(constants->name).text);
  else lua_pushinteger(L, is_signed ? (int32_t)value : (lua_Integer)value);
}

static void push_bitfield_names(lua_State *L, const Constant *constants, uint64_t bits) {
  StringBuffer names = {""};
  for (; constants->name; bits &= ~(uint64_t)constants->value, constants++)
    if (bits & constants->value) string_append_item(&names, "|", to_lower_case(constants->name).text);
  if (bits) string_append_item(&names, "|", format_string("0x%llx", (unsigned long long)bits).text);
  lua_pushstring(L, names.text);
}

static void push_device_result(lua_State *L, uint64_t id) {
  const DeviceList *all_devices = &get_runtime(L)->devices.found;
  size_t i = 0;
  while (i < all_devices->count && (uintptr_t)all_devices->items[i].id != id) i++;
  if (i < all_devices->count) push_device(L, &all_devices->items[i]);
  else lua_pushinteger(L, (lua_Integer)id);
}

static void push_version(lua_State *L, cl_version version) {
  lua_pushstring(
      L,
      format_string("%u.%u.%u", CL_VERSION_MAJOR(version), CL_VERSION_MINOR(version), CL_VERSION_PATCH(version)).text);
}

static void push_named_version(lua_State *L, const cl_name_version *named) {
  lua_createtable(L, 0, 2);
  set_string_field(L, "name", format_string("%.*s", (int)sizeof named->name, named->name).text);
  push_version(L, named->version);
  lua_setfield(L, -2, "version");
}

static void push_image_format(lua_State *L, const cl_image_format *format) {
  lua_createtable(L, 0, 2);
  set_string_field(L, "order", find_channel_order(*format) ? find_channel_order(*format)->name : nullptr);
  set_string_field(L, "type", find_channel_type(*format) ? find_channel_type(*format)->name : nullptr);
}

static void push_hexadecimal(lua_State *L, const char *bytes, size_t size) {
  StringBuffer digits = {""};
  for (size_t i = 0; i < size; i++) string_append(&digits, "%02x", (unsigned char)bytes[i]);
  lua_pushstring(L, digits.text);
}

static void push_boolean_fields(lua_State *L, const Constant *fields, const cl_bool *values) {
  lua_newtable(L);
  for (; fields->name; fields++) set_boolean_field(L, fields->name, values[fields->value]);
}

static void push_result_element(lua_State *L, const Query *query, const char *element, const Device *device) {
  uint64_t number = read_number(element, query->size);
  ResultKind kind = query->form;
  if (kind == RESULT_BOOLEAN) lua_pushboolean(L, number != 0);
  else if (kind == RESULT_FLOAT) lua_pushnumber(L, *(const cl_float *)element);
  else if (kind == RESULT_STRING_POINTER) lua_pushstring(L, *(const char *const *)element);
  else if (kind == RESULT_HEXADECIMAL) push_hexadecimal(L, element, query->size);
  else if (kind == RESULT_BOOLEAN_FIELDS) push_boolean_fields(L, query->constants, (const cl_bool *)element);
  else if (kind == RESULT_ENUM) push_enum_name(L, query->constants, number, !query->is_list);
  else if (kind == RESULT_BITFIELD) push_bitfield_names(L, query->constants, number);
  else if (kind == RESULT_DEVICE) push_device_result(L, number);
  else if (kind == RESULT_VERSION) push_version(L, (cl_version)number);
  else if (kind == RESULT_NAMED_VERSION) push_named_version(L, (const cl_name_version *)element);
  else if (kind == RESULT_IMAGE_FORMAT) push_image_format(L, (const cl_image_format *)element);
  else if (kind == RESULT_MEMORY_FLAGS)
    lua_pushstring(L, format_flags(decode_driver_flags(number, device), FLAGS_BUFFER).text);
  else lua_pushinteger(L, (lua_Integer)number);
}

void push_query_result(lua_State *L, const Query *query, const char *result, size_t size, const Device *device) {
  if (!query->size) {
    lua_pushlstring(L, result, query->form == RESULT_STRING ? strnlen(result, size) : size);
  } else if (query->is_list) {
    lua_newtable(L);
    for (size_t offset = 0; is_within_bounds(offset, query->size, size); offset += query->size) {
      push_result_element(L, query, result + offset, device);
      append_to_list(L);
    }
  } else {
    push_result_element(L, query, result, device);
  }
}
