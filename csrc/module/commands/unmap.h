/* Unmapping. */
#ifndef CLBUF_COMMANDS_UNMAP_H
#define CLBUF_COMMANDS_UNMAP_H

#include "module/binding/runtime.h"
#include "module/objects/mapping.h"

/* Unmaps despite any hazard, and then reports the hazard if `reports` is set. */
void mapping_close(lua_State *L, Mapping *mapping, bool reports);

/* Closes all the mappings of the list, or with `only` those of one buffer. */
void mapping_list_close(lua_State *L, MappingList *list, const Memory *only, bool reports);

/* v:unmap. */
extern const luaL_Reg UNMAP_METHODS[];

#endif
