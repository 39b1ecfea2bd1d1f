/* The element types that a program's source declares. These functions run no finalizer. */
#ifndef CLBUF_BINDING_PROGRAM_TYPES_H
#define CLBUF_BINDING_PROGRAM_TYPES_H

#include "model/program.h"
#include "module/binding/errors.h"

/* Returns a type that lasts as long as `program`, or nullptr. The first call for a program runs the analyzer and builds
 * a probe. Only an interrupt raises. */
[[nodiscard]] const ElementType *find_program_type(lua_State *L, ProgramState *program, const char *name,
                                                   ValidationError *error);

/* Raises an error of find_program_type. */
[[noreturn]] void raise_program_type_error(lua_State *L, const ValidationError *error);

#endif
