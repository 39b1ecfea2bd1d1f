/* Paces Lua's collector by the external size of objects, since Lua counts only the few bytes of each handle. */
#ifndef CLBUF_BINDING_COLLECTOR_H
#define CLBUF_BINDING_COLLECTOR_H

#include "module/binding/runtime.h"

void collector_init(Collector *collector);

/* Frees the objects that the script no longer references. This runs finalizers. */
void collect_garbage(lua_State *L);

/* The same after an allocation has failed. It also waits for the commands that retain unreferenced memory. */
void collect_after_allocation_failure(lua_State *L);

/* Collects if the retained bytes have grown past the threshold since the last collection. Call it before allocating
 * more. */
void collect_if_over_threshold(lua_State *L);

/* Lua counts garbage that awaits its finalizer as live, so a loop that creates only handles would double the heap
 * indefinitely. Call this when the handle count exceeds `step_threshold`. */
void collect_handles(lua_State *L);

#endif
