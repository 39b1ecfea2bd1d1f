/* Host memory that a script pins in place. */
#ifndef CLBUF_CLASSES_REGISTRATION_H
#define CLBUF_CLASSES_REGISTRATION_H

#include "module/binding/view.h"

extern const luaL_Reg REGISTRATION_METHODS[], REGISTRATION_FUNCTIONS[];

/* Raises if a use_host_ptr buffer over `view` would share a page with registered memory. */
void check_not_registered(lua_State *L, const Context *context, const View *view);

#endif
