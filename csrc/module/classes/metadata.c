/* Exports the core's tables and rules for sizes, flags, errors and available memory, so that Lua does not repeat them.
 */
#include "memory/available_memory.h"
#include "module/binding/fields.h"
#include "module/classes/classes.h"

static uint64_t check_only_size_argument(lua_State *L) {
  check_argument_count(L, 1);
  bool has_unit;
  return check_large_size(L, 1, "the size", CL_INVALID_VALUE, &has_unit);
}

static int get_byte_count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_only_size_argument(L));
  return 1;
}

static int format_byte_count(lua_State *L) {
  lua_pushstring(L, format_size(check_only_size_argument(L)).text);
  return 1;
}

static cl_mem_flags check_device_independent_flags(lua_State *L) {
  return decode_driver_flags(check_flags(L, 1, FLAGS_BUFFER), nullptr);
}

[[nodiscard]] static bool validate_flag_set(cl_mem_flags flags, bool has_pointer, ValidationError *error) {
  return check_flags_supported(flags, nullptr, error) && check_buffer_flags(flags, has_pointer, error);
}

/* Returns the canonical spelling of a flag set, and raises the specified code if the set is illegal. */
static int check_legal_flags(lua_State *L) {
  cl_mem_flags flags = check_device_independent_flags(L);
  RAISE_IF_INVALID(L, validate_flag_set(flags, flags & HOST_POINTER_FLAGS, &error));
  lua_pushstring(L, format_flags(flags, FLAGS_BUFFER).text);
  return 1;
}

/* Returns the set's canonical spelling and its bits, and for an illegal set also the code and the reason. */
static int normalize_flags(lua_State *L) {
  check_argument_count(L, 2);
  cl_mem_flags flags = check_device_independent_flags(L);
  ValidationError error;
  bool has_pointer = check_optional_boolean(L, 2, "the host pointer", flags & HOST_POINTER_FLAGS);
  bool is_legal = validate_flag_set(flags, has_pointer, &error);
  lua_pushstring(L, format_flags(flags, FLAGS_BUFFER).text);
  lua_pushinteger(L, (lua_Integer)encode_driver_flags(flags));
  if (is_legal) return 2;
  lua_pushstring(L, get_status_name(error.code));
  lua_pushfstring(L, "%s; %s", error.cause.text, error.hint.text);
  return 4;
}

static int list_flag_names(lua_State *L) {
  luaL_Buffer names;
  luaL_buffinit(L, &names);
  for (FlagFamily family = 0; family < FLAG_FAMILY_COUNT; family++)
    for (const Flag *flag = get_family_flags(family); flag->name; flag++) {
      if (!flag->meaning) continue;
      if (luaL_bufflen(&names)) luaL_addchar(&names, ' ');
      luaL_addstring(&names, flag->name);
    }
  luaL_pushresult(&names);
  return 1;
}

static int describe_flag(lua_State *L) {
  const char *name = check_string(L, 1, "the name");
  for (FlagFamily family = 0; family < FLAG_FAMILY_COUNT; family++)
    for (const Flag *flag = get_family_flags(family); flag->name; flag++) {
      if (strcmp(flag->name, name) != 0 || !flag->meaning) continue;
      if (flag->extension) lua_pushfstring(L, "%s It needs %s.", flag->meaning, EXTENSION_NAMES[flag->extension]);
      else lua_pushstring(L, flag->meaning);
      return 1;
    }
  return 0;
}

static void set_flags_field(lua_State *L, const char *key, cl_mem_flags flags) {
  set_string_field(L, key, flags ? format_flags(flags, FLAGS_BUFFER).text : nullptr);
}

static int get_flag_info(lua_State *L) {
  cl_mem_flags flags = check_device_independent_flags(L);
  lua_newtable(L);
  set_boolean_field(L, "takes_pointer", flags & HOST_POINTER_FLAGS);
  set_flags_field(L, "host_read", get_flags_denying_host(flags, true, false));
  set_flags_field(L, "host_write", get_flags_denying_host(flags, false, true) | (flags & FLAG_IMMUTABLE));
  set_flags_field(L, "kernel_read", get_flags_denying_kernel(flags, false));
  set_flags_field(L, "kernel_write", get_flags_denying_kernel(flags, true));
  return 1;
}

static int list_status_codes(lua_State *L) {
  lua_newtable(L);
  for (cl_int status = 0; status >= CL_PLATFORM_NOT_FOUND_KHR; status--) {
    if (!get_status_description(status)) continue;
    lua_pushinteger(L, status);
    lua_setfield(L, -2, get_status_name(status));
  }
  return 1;
}

static int describe_status(lua_State *L) {
  const char *name = check_string(L, 1, "the name");
  for (cl_int status = 0; status >= CL_PLATFORM_NOT_FOUND_KHR; status--) {
    if (strcmp(get_status_name(status), name) != 0) continue;
    lua_pushstring(L, get_status_description(status));
    return 1;
  }
  return 0;
}

static int query_available_memory(lua_State *L) {
  check_argument_count(L, 1);
  lua_pushinteger(L, (lua_Integer)get_available_memory(check_string(L, 1, "the root directory")));
  return 1;
}

static int raise_from_lua(lua_State *L) {
  raise_error(L, check_string(L, 1, "the name"), check_string(L, 2, "the cause"), check_string(L, 3, "the hint"));
}

static int set_library_prefix(lua_State *L) {
  Runtime *runtime = check_open_runtime(L);
  runtime->locations.library = intern_string(runtime, check_string(L, 1, "the prefix"));
  return 0;
}

const luaL_Reg METADATA_FUNCTIONS[] = {{"bytes", get_byte_count},
                                       {"format_size", format_byte_count},
                                       {"check_flags", normalize_flags},
                                       {"check_legal_flags", check_legal_flags},
                                       {"list_flag_names", list_flag_names},
                                       {"describe_flag", describe_flag},
                                       {"get_flag_info", get_flag_info},
                                       {"list_status_codes", list_status_codes},
                                       {"describe_status", describe_status},
                                       {"get_available_memory", query_available_memory},
                                       {"raise", raise_from_lua},
                                       {"get_last_error", push_last_error},
                                       {"set_library", set_library_prefix},
                                       {}};
