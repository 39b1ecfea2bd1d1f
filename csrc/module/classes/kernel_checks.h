#ifndef CLBUF_CLASSES_KERNEL_CHECKS_H
#define CLBUF_CLASSES_KERNEL_CHECKS_H

#include "module/binding/runtime.h"

/* Calls the function at index 1 with the rest of the stack, which its results replace. */
void call_in_check_mode(lua_State *L, CheckMode mode);

extern const luaL_Reg KERNEL_CHECK_FUNCTIONS[];

#endif
