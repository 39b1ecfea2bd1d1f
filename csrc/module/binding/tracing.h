/* Passes a trace's entries to Lua in batches, so that a long trace streams. */
#ifndef CLBUF_BINDING_TRACING_H
#define CLBUF_BINDING_TRACING_H

#include "module/binding/runtime.h"
#include "module/objects/trace.h"

constexpr size_t TRACE_BATCH_SIZE = 4096;

void trace_flush(lua_State *L);

/* This runs Lua code, so call it only before a function has read its arguments. */
static inline void trace_flush_if_full(const Runtime *runtime, lua_State *L) {
  const Trace *trace = runtime->registry.trace;
  if (trace && trace->finished.count >= TRACE_BATCH_SIZE) trace_flush(L);
}

extern const luaL_Reg TRACE_FUNCTIONS[];

#endif
