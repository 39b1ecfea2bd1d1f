-- An array goes to the device and back in chunks, and a kernel scales each. Which chunk size is fastest, and with how
-- many buffers in flight?
-- Try: clbuf run examples/streaming.lua streaming.html streaming.json
local cl = require "clbuf"

local TOTAL_SIZE = cl.bytes "32MiB"
local ctx <close> = cl.context()
local triple = ctx:program("kernel void triple(global uint *x) { x[get_global_id(0)] *= 3; }"):kernel "triple"
local input, expected = ctx:pinned("uint", TOTAL_SIZE // 4):iota(0, 1), cl.host("uint", TOTAL_SIZE // 4):iota(0, 3)

local function set_up_pipeline(point)
  local output, chunk_length, slots = ctx:pinned("uint", #input), point.chunk_size // 4, {}
  for i = 1, point.buffer_count do
    -- Each buffer has its own in-order queue, so its next chunk waits for the previous one.
    slots[i] = { q = ctx:queue(), buffer = ctx:buffer(point.chunk_size) }
  end
  local function run()
    for chunk = 0, #input // chunk_length - 1 do
      local slot, first = slots[chunk % #slots + 1], chunk * chunk_length + 1
      slot.q:write(slot.buffer, input:slice(first, first + chunk_length - 1), { blocking = false })
      slot.q:run(triple, chunk_length, slot.buffer)
      slot.q:read(slot.buffer, output:slice(first, first + chunk_length - 1), { blocking = false })
      slot.q:flush()
    end
  end
  return { bytes = TOTAL_SIZE, run = run, verify = function() return cl.assert_close(output, expected) end }
end

local result = cl.experiment {
  name = "Streaming 32 MiB through a kernel",
  context = ctx,
  parameters = { { "chunk_size", "64KiB..16MiB" }, { "buffer_count", { 1, 2, 3, 4 } } },
  cases = { { "pinned", set_up_pipeline } },
}
print(result)
for _, path in ipairs(arg) do
  cl.save(result, path)
end
