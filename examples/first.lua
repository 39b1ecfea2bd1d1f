-- A first script: fill a buffer through a mapping, run a kernel on it, and read it back.
local cl = require "clbuf"

local ctx <close> = cl.context() -- a GPU if there is one, else the first device
local q = ctx:queue()
local buf = ctx:buffer("1MiB", "alloc_host_ptr")
do
  local m <close> = q:map(buf, "write", { type = "float" })
  m:fill(0)
  m[1] = 3.5
end -- unmapped here; any access to m now raises an error
local program = ctx:program "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }"
local event = q:run(program:kernel "scale", buf.size // 4, buf, 2.0)
local out = cl.host("float", buf.size // 4)
q:read(buf, out)
print(out[1], event:duration())
