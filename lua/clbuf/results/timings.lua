-- Formats timings and comparisons of them.
local parameters = require "clbuf.results.parameters"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local timings = {}

-- If the bounds of a speedup differ by more than this factor, only the lower bound is reported.
local MAX_BOUNDS_RATIO = 2

---@param timing clbuf.Timing
---@return string
function timings.format_interval(timing) return ("+-%.0f%%"):format(100 * statistics.compute_relative_width(timing)) end

---The median and its interval, as in "1.20 ms +-3%".
---@param timing clbuf.Timing
---@return string
function timings.format_time(timing)
  return text.format_seconds(timing.seconds) .. " " .. timings.format_interval(timing)
end

---Formats a significant speedup, as in "2.01 times as fast as".
---@param faster clbuf.Timing
---@param slower clbuf.Timing
---@return string
function timings.format_speedup(faster, slower)
  local ratio, low, high = statistics.compute_speedup(faster, slower)
  if high / low > MAX_BOUNDS_RATIO then
    return ("at least %s times as fast as"):format(text.format_number(low))
  end
  return ("%s times as fast as"):format(text.format_number(ratio))
end

---@param timing table
---@return string?
function timings.format_name(timing)
  local name = timing.name or timing.method
  return timing.parameters and ("%s (%s)"):format(name, parameters.format_point(timing.parameters)) or name
end

---Describes which of several named timings is the fastest. `winner` is nil unless it is significantly faster than all
---others.
---@param competitors clbuf.Timing[] two or more
---@return string clause
---@return table? winner
function timings.describe_fastest(competitors)
  local ranked = statistics.rank_timings(competitors)
  local best, tied_names, is_conclusive = ranked[1], { timings.format_name(ranked[1]) }, true
  for i = 2, #ranked do
    local verdict = statistics.compare_intervals(best, ranked[i])
    if verdict ~= "faster" then
      tied_names[#tied_names + 1] = timings.format_name(ranked[i])
      is_conclusive = is_conclusive and verdict == "no difference"
    end
  end
  if #tied_names == 1 then
    return ("%s is %s %s"):format(
      tied_names[1],
      timings.format_speedup(best, ranked[2]),
      timings.format_name(ranked[2])
    ),
      best
  elseif is_conclusive then
    return "there is no difference between " .. text.format_list(tied_names)
  end
  return ("these noisy timings cannot tell %s apart"):format(text.format_list(tied_names))
end

return timings
