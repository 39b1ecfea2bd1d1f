/* Converts the results of the driver's queries to Lua values. */
#ifndef CLBUF_BINDING_QUERY_RESULTS_H
#define CLBUF_BINDING_QUERY_RESULTS_H

#include "driver/queries.h"
#include "module/binding/runtime.h"

StringBuffer to_lower_case(const char *name);

/* `device` determines the meaning of vendor-specific flags. */
void push_query_result(lua_State *L, const Query *query, const char *result, size_t size, const Device *device);

#endif
