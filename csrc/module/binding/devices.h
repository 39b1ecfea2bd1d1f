/* The Lua table of each device, and the selection of a device by table, number or name. */
#ifndef CLBUF_BINDING_DEVICES_H
#define CLBUF_BINDING_DEVICES_H

#include "module/binding/runtime.h"

/* Creates the metatable of device tables, and pushes its empty method table. */
void register_device_class(lua_State *L);

/* Finds the devices on the first call, which allocates in Lua. Raises if there are none. */
void discover_devices(lua_State *L);

/* Accepts a device's table, its number, or a substring of its or its platform's name. Of several matches, returns the
 * first that is in `candidates` and not in `selected`. Either list may be nullptr. */
const Device *check_device(lua_State *L, int index, const DeviceSelection *candidates, const DeviceSelection *selected);

bool selection_has_device(const DeviceSelection *selection, const Device *device);
const Device *get_default_device(lua_State *L);
bool is_device_table(lua_State *L, int index);
void push_device(lua_State *L, const Device *device);

extern const luaL_Reg DEVICE_FUNCTIONS[];

#endif
