/* The file operations that lua/clbuf/support/files.lua needs to replace a file atomically, and that Lua lacks. */
#ifndef CLBUF_BINDING_OUTPUT_FILES_H
#define CLBUF_BINDING_OUTPUT_FILES_H

#include <lauxlib.h>

extern const luaL_Reg OUTPUT_FILE_FUNCTIONS[];

#endif
