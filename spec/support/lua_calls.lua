-- A valid call of each public function that is written in Lua, for spec/robustness_spec.lua to mutate.
local cl = require "clbuf"

-- This stands for nil in a list of values.
local NONE = {}
local sweep = cl.sweep { sizes = 4096, method = "memcpy" }
local measurement = cl.measure(os.clock, { budget = 0 })

local function build_valid_calls(ctx)
  return {
    measure = function() return os.clock, { bytes = 1, before = os.clock, budget = 0, precision = 1 } end,
    versus = function() return measurement, measurement end,
    experiment = function()
      local cases = { { "clock", function() return { run = os.clock } end } }
      return { name = "", context = ctx, sizes = 1, cases = cases, budget = 0, label = "", progress = os.clock }
    end,
    sweep = function()
      return {
        sizes = 64,
        method = "memcpy",
        direction = "host",
        flags = 0,
        align = 8,
        offset = 0,
        budget = 0,
        label = "",
        context = ctx,
      }
    end,
    render = function() return sweep, "csv" end,
    save = function() return sweep, false, "json" end,
    load = function() return "LICENSE" end,
    advise = function() return sweep end,
    compare = function() return sweep, sweep, { fail_below = 1 } end,
    flags = function() return { flags = "read_only|write_only", size = 64 } end,
    placement = function() return ctx, "read_only|write_only", { size = 64 } end,
    host_resident = function() return ctx.device end,
    kernels = function() return ctx, "memory" end,
    lab = function() return "name", "question", { device = "abacus" } end,
    scenario = function() return "none", { device = 1 } end,
    trace = function() return os.clock end,
    live = function() return ctx end,
  }
end

-- These would only start a long run with the defaults, or print.
local function is_valid_but_slow(name, value, key)
  local is_default = value == NONE or (type(value) == "table" and not next(value))
  return (name == "sweep" or name == "advise" or name == "flags")
      and (is_default or name == "flags" and not key and value == "")
    or name == "lab" and not key
    or name == "trace" and value == os.clock
    or (name == "flags" or name == "placement") and (value == 0 or value == "" or is_default)
end

return { NONE = NONE, build_valid_calls = build_valid_calls, is_valid_but_slow = is_valid_but_slow }
