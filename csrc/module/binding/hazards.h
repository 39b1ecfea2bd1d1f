/* Raises the hazards that the tracker detects, or records them inside ctx:tolerate. */
#ifndef CLBUF_BINDING_HAZARDS_H
#define CLBUF_BINDING_HAZARDS_H

#include "module/binding/errors.h"

/* These return only inside ctx:tolerate. A null `context` means host memory, which any context may tolerate. */
[[gnu::cold, gnu::noinline]] void report_hazard(lua_State *L, const Context *context, const HazardReport *report);
[[gnu::cold, gnu::noinline]] void report_validation_error(lua_State *L, const Context *context,
                                                          const ValidationError *error);
[[gnu::cold, gnu::noinline]] void report_error(lua_State *L, const Context *context, const ErrorParts *error);

/* Prints a warning once, or lists it inside ctx:tolerate. This never raises. */
void report_warning(lua_State *L, const Context *context, const char *name, const char *cause, const char *hint);

bool has_suppression_scope(const Runtime *runtime, const Context *context);

/* Whether a suppression scope has recently recorded the same hazard at the same location. */
bool hazard_is_repeated(const Runtime *runtime, const Context *context, const HazardReport *report);

/* Queries the compiler for whether a kernel writes through `pointer`, and stores the result in it. */
[[gnu::cold, gnu::noinline]] void run_pending_probe(Registry *registry, KernelPointer *pointer);

/* Detects a hazard in the host's `usage`, after running any compiler probe that the result depends on. */
[[nodiscard]] bool host_usage_has_hazard(Registry *registry, const ResourceUsage *usage, HazardReport *report);

/* Calls the function on top of the stack with the hazards of `context` suppressed, and returns their list to Lua. */
int call_with_hazards_suppressed(lua_State *L, const Context *context);

#endif
