#!/usr/bin/env lua5.4
-- The modules lie under the same prefix as this file, and Lua does not search a private prefix by itself.
local directory = arg[0]:match "^(.*)/" or "."
local prefix, version = directory:match "^(.*)/lib/luarocks/" or directory .. "/..", _VERSION:match "[%d.]+"
package.path = ("%s/share/lua/%s/?.lua;%s"):format(prefix, version, package.path)
package.cpath = ("%s/lib/lua/%s/?.so;%s"):format(prefix, version, package.cpath)

os.exit(require "clbuf.cli.main"(arg), true)
