-- Runs the model test's random programs from one seed to another. clbuf lets only their legal calls reach the driver.
local cl = require "clbuf"
local run_program = require "spec.model.program"

local ctx <close> = cl.context()
local settings = { ctx = ctx, counters = {}, cell = math.max(ctx.device.alignment, 128) }
for seed = tonumber(arg[1]), tonumber(arg[2]) do
  run_program(seed, settings)
end
