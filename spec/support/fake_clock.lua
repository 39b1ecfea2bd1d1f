-- Runs `action` with a clock that only its argument advances, so that specs of the statistics do not depend on timing.
local cl = require "clbuf"
local core = require "clbuf.core"

---@param action fun(advance_clock: fun(seconds: number))
return function(action)
  local now, real_now, real_time, real_sample = 0, core.now, core.time, core.sample
  local _ <close> = setmetatable({}, {
    __close = function()
      cl.now, core.now, core.time, core.sample = real_now, real_now, real_time, real_sample
    end,
  })
  rawset(core, "now", function() return now end)
  rawset(core, "time", function(run, ...)
    local start_time = now
    local result = run(...)
    return now - start_time, result
  end)
  rawset(core, "sample", function(count, before, run, ...)
    local samples = {}
    for i = 1, count do
      if before then
        before()
      end
      samples[i] = core.time(run, ...)
    end
    return samples, {}
  end)
  cl.now = core.now
  action(function(seconds) now = now + seconds end)
end
