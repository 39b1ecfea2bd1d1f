/* The entry point of clbuf.core. */
#include "module/binding/devices.h"
#include "module/binding/info.h"
#include "module/binding/output_files.h"
#include "module/binding/script_location_export.h"
#include "module/binding/tracing.h"
#include "module/binding/values.h"
#include "module/classes/classes.h"
#include "module/classes/inspection.h"
#include "module/classes/kernel_checks.h"
#include "module/classes/registration.h"
#include "module/entry_points.h"

const Class *const CLASSES[CLASS_COUNT] = {
    [CLASS_CONTEXT] = &CONTEXT_CLASS, [CLASS_QUEUE] = &QUEUE_CLASS,
    [CLASS_BUFFER] = &BUFFER_CLASS,   [CLASS_VIEW] = &VIEW_CLASS,
    [CLASS_PROGRAM] = &PROGRAM_CLASS, [CLASS_KERNEL] = &KERNEL_CLASS,
    [CLASS_EVENT] = &EVENT_CLASS,     [CLASS_LOCAL_MEMORY] = &LOCAL_MEMORY_CLASS,
    [CLASS_IMAGE] = &IMAGE_CLASS,     [CLASS_SAMPLER] = &SAMPLER_CLASS,
};

static void push_type_names(lua_State *L) {
  lua_newtable(L);
  for (Type type = 0; type <= TYPE_BFLOAT16; type++) {
    lua_pushstring(L, get_type_name(type));
    lua_rawseti(L, -2, type + 1);
  }
}

int luaopen_clbuf_core(lua_State *L) {
  luaL_checkversion(L);
  bool is_new = push_runtime(L);
  int runtime = lua_gettop(L);
  if (is_new) {
    export_script_location_finder();
    register_classes(L, runtime);
    register_device_class(L);
    register_info_methods(L, runtime);
    lua_setiuservalue(L, runtime, 1);
  }
  lua_newtable(L);
  const luaL_Reg *const groups[] = {
      METADATA_FUNCTIONS, TIMING_FUNCTIONS,     TRACE_FUNCTIONS,        DEVICE_FUNCTIONS, CONTEXT_FUNCTIONS,
      KERNEL_FUNCTIONS,   HOST_FUNCTIONS,       REGISTRATION_FUNCTIONS, BULK_FUNCTIONS,   OUTPUT_FILE_FUNCTIONS,
      CLI_FUNCTIONS,      INSPECTION_FUNCTIONS, KERNEL_CHECK_FUNCTIONS};
  for (size_t i = 0; i < COUNT_OF(groups); i++) register_functions(L, runtime, groups[i]);
  register_functions(L, runtime, (luaL_Reg[]){{"keep_caller_frame", keep_caller_frame}, {}});
  lua_newtable(L);
  register_functions(L, runtime, ARGUMENT_FUNCTIONS);
  lua_setfield(L, -2, "arguments");
  push_type_names(L);
  lua_setfield(L, -2, "types");
  push_null(L);
  lua_setfield(L, -2, "null");
  lua_getiuservalue(L, runtime, 1);
  lua_setfield(L, -2, "members");
  return 1;
}
