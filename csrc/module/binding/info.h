/* The `info` method, which runs any of OpenCL's queries on a device or an object. */
#ifndef CLBUF_BINDING_INFO_H
#define CLBUF_BINDING_INFO_H

#include "module/binding/runtime.h"

/* Adds `info` to the device methods on top of the stack, which it pops, and to the table of classes beneath them. */
void register_info_methods(lua_State *L, int runtime_index);

#endif
