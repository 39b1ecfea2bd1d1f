-- Computes the devices' busy time in a trace, and the part of it in which the host was not waiting.
local timeline = require "clbuf.results.timeline"

---@alias clbuf.Intervals {starts: number[], ends: number[]}

---@param intervals clbuf.Intervals
---@param start_time number
---@param end_time number
local function append_interval(intervals, start_time, end_time)
  local count = #intervals.starts + 1
  intervals.starts[count], intervals.ends[count] = start_time, end_time
end

---The length of the intervals' union does not depend on which start goes with which end, so each list is sorted alone.
---@param intervals clbuf.Intervals
---@return number seconds
local function measure_union(intervals)
  table.sort(intervals.starts)
  table.sort(intervals.ends)
  local seconds, previous_end = 0, -math.huge
  for i, end_time in ipairs(intervals.ends) do
    seconds, previous_end = seconds + end_time - math.max(intervals.starts[i], previous_end), end_time
  end
  return seconds
end

---@param entries clbuf.TraceEntry[]
---@return number busy_seconds
---@return number hidden_seconds
---@return number last_end of any command or wait, or 0
return function(entries)
  local commands, waits = { starts = {}, ends = {} }, { starts = {}, ends = {} }
  for _, entry in ipairs(entries) do
    if entry.started then
      append_interval(commands, entry.started, entry.ended)
    end
    if timeline.is_waiting(entry) then
      append_interval(waits, entry.called, entry.returned)
    end
  end
  local busy_seconds, wait_seconds = measure_union(commands), measure_union(waits)
  -- The hidden time is the union of the commands and the waits, minus the union of the waits.
  local combined = commands
  for i, start_time in ipairs(waits.starts) do
    append_interval(combined, start_time, waits.ends[i])
  end
  local hidden_seconds = math.max(0, math.min(busy_seconds, measure_union(combined) - wait_seconds))
  return busy_seconds, hidden_seconds, combined.ends[#combined.ends] or 0
end
