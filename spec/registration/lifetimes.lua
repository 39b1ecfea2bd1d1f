-- Ends registrations in every order. lazy_unpinning.c prints "pin" and "unpin" between this script's lines.
local cl = require "clbuf"

local SIZE = 4 << 20
local ctx = cl.context()
local q, buffer = ctx:queue(), ctx:buffer(SIZE)
local function new_registered_view(context) return (context or ctx):register_host_memory(cl.host("uchar", SIZE)) end

print "registered and unregistered in flight:"
local view = cl.host("uchar", SIZE)
q:write(buffer, view, { blocking = false })
ctx:register_host_memory(view)
q:write(buffer, view, { blocking = false })
ctx:unregister_host_memory(view)
q:finish()

print "released by a slice:"
ctx:register_host_memory(view):slice(2, 5):release()

print "collected:"
new_registered_view()
collectgarbage()

print "released behind a user event:"
view = new_registered_view()
local gate = ctx:user_event()
q:write(buffer, view, { blocking = false, wait = gate })
view:release()
print "completed:"
gate:complete()
q:finish()

print "released while its context waits:"
view, gate = new_registered_view(), ctx:user_event()
q:marker { wait = gate }
view:release()
print "completed:"
gate:complete()
q:finish()

print "context released:"
local other = cl.context()
view = new_registered_view(other)
other:release()
q:write(buffer, view, { blocking = false })
print "view released:"
view:release()
q:finish()

print "state closed:"
q:write(buffer, new_registered_view(), { blocking = false })
