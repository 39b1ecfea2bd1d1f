/* Converts the argument of a struct or union parameter to its bytes. */
#ifndef CLBUF_COMMANDS_STRUCT_ARGUMENTS_H
#define CLBUF_COMMANDS_STRUCT_ARGUMENTS_H

#include "model/program.h"
#include "module/binding/errors.h"

/* Takes a string of the exact size, a table or an element of a view at `index`. The result is valid until the next call
 * for this parameter, or while the string is. This runs no finalizer unless it raises. */
const char *read_struct_argument(lua_State *L, int index, Parameter *parameter);

#endif
