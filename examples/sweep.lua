-- The sweep as a script, and then one of your own. Try: clbuf run examples/sweep.lua 16MiB
local cl = require "clbuf"

local max_size = ... or "64MiB"
print(cl.sweep { direction = "htod,dtoh", method = "pageable,pinned,staged", sizes = "64KiB.." .. max_size })

local ctx <close> = cl.context()
local q, data = ctx:queue(), cl.host("uchar", max_size):random(1)
local buf = ctx:buffer(data.size)
local timings = cl.measure({
  { "write", function() return q:write(buf, data) end },
  { "upload", function() return q:upload(buf, data) end },
}, { bytes = data.size })
print(
  ("\nwrite:  %s\nupload: %s\n%s"):format(timings.write, timings.upload, cl.versus(timings.write, timings.upload))
)
