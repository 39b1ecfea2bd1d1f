-- Transfers registered memory, and prints after each step whether the context has had to stage anything.
local cl = require "clbuf"

local SIZE = 4 << 20
local ctx = cl.context()
local q, buffer, view = ctx:queue(), ctx:buffer(SIZE), cl.host("uchar", SIZE)
local expected = cl.host("uchar", SIZE)
local registered = ctx:register_host_memory(view:slice(1, SIZE // 2))

local function run_round_trip(name, part, seed)
  q:upload(buffer, part:random(seed))
  q:download(buffer, part:fill(0))
  assert(not part:mismatch(expected:slice(1, #part):random(seed)))
  print(name, ctx.staging.bytes > 0 and "staged" or "direct")
end

run_round_trip("whole", registered, 1)
run_round_trip("slice", view:slice(77, SIZE // 4 + 100), 2)
run_round_trip("beyond", view:slice(1, SIZE // 2 + 1), 3)
ctx:unregister_host_memory(registered)
