/* Finds the script's source location, and raises errors as "file:line: NAME: cause; hint". */
#ifndef CLBUF_BINDING_ERRORS_H
#define CLBUF_BINDING_ERRORS_H

#include "module/binding/runtime.h"
#include "module/objects/kernel_fault.h"

/* Returns a copy of `text` with the lifetime of `runtime`. */
const char *intern_string(Runtime *runtime, const char *text);

/* Returns the innermost location in the user's own code. This allocates nothing in Lua. */
SourceLocation find_script_location(Runtime *runtime, lua_State *L);
static inline SourceLocation get_script_location(lua_State *L) { return find_script_location(get_runtime(L), L); }

/* `details` is null, except for a hazard. */
typedef struct {
  const char *name, *cause, *details, *hint;
} ErrorParts;

/* Returns the message after "NAME: ", which the caller frees. */
[[nodiscard]] char *format_error_text(const ErrorParts *error);

[[noreturn, gnu::cold]] void raise_error_parts(lua_State *L, const ErrorParts *error);
[[noreturn, gnu::cold]] void raise_error(lua_State *L, const char *name, const char *cause, const char *hint);
#define raise_cl_error(L, code, cause, hint) raise_error(L, get_status_name(code), cause, hint)

[[noreturn]] void raise_validation_error(lua_State *L, const ValidationError *error);
[[noreturn]] void raise_kernel_fault(lua_State *L);

static inline void check_no_kernel_fault(lua_State *L, const Queue *queue) {
  if (has_kernel_fault(queue->object.registry, queue->state.device)) raise_kernel_fault(L);
}

/* Raises if `rule` returns false. Its last argument must be `&error`, which this macro declares. */
#define RAISE_IF_INVALID(L, rule)                                                                                      \
  do {                                                                                                                 \
    ValidationError error;                                                                                             \
    if (!(rule)) raise_validation_error(L, &error);                                                                    \
  } while (0)

[[noreturn]] void raise_driver_error(lua_State *L, cl_int status, const char *action);

static inline void check_driver_status(lua_State *L, cl_int status, const char *action) {
  if (status != CL_SUCCESS) raise_driver_error(L, status, action);
}

/* Returns the runtime, unless the Lua state is closing and has already finalized it. */
Runtime *check_open_runtime(lua_State *L);

/* Wraps a Lua function in a C function. A tail call of the first discards the caller's frame, and with it the line that
 * an error must cite; a tail call of the second does not. */
int keep_caller_frame(lua_State *L);

/* Pushes the parts of the latest error that clbuf raised, or nil. */
int push_last_error(lua_State *L);

#endif
