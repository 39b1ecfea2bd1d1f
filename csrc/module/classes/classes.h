/* The classes and functions that scripts see, which the files of this directory define. */
#ifndef CLBUF_CLASSES_CLASSES_H
#define CLBUF_CLASSES_CLASSES_H

#include "module/binding/handle.h"

extern const Class CONTEXT_CLASS, QUEUE_CLASS, BUFFER_CLASS, VIEW_CLASS, PROGRAM_CLASS, KERNEL_CLASS, EVENT_CLASS,
    LOCAL_MEMORY_CLASS, IMAGE_CLASS, SAMPLER_CLASS;

extern const luaL_Reg CONTEXT_FUNCTIONS[], KERNEL_FUNCTIONS[], HOST_FUNCTIONS[], BULK_FUNCTIONS[], TIMING_FUNCTIONS[],
    METADATA_FUNCTIONS[], CLI_FUNCTIONS[], ARGUMENT_FUNCTIONS[];

/* Methods of a context. */
extern const luaL_Reg QUEUE_CONSTRUCTORS[], BUFFER_CONSTRUCTORS[], VIEW_CONSTRUCTORS[], PROGRAM_CONSTRUCTORS[],
    EVENT_CONSTRUCTORS[], IMAGE_CONSTRUCTORS[], SAMPLER_CONSTRUCTORS[], LIVE_OBJECT_METHODS[];

/* core.list_live_objects, which lua/meta/core.lua describes. */
int list_live_objects(lua_State *L);

static inline Context *check_context(lua_State *L, int index) { return check_object(L, index, CLASS_CONTEXT); }

#endif
