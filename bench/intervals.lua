-- Checks that clbuf's intervals are as wide as they should be. Run it on a quiet machine, with
-- `build/clbuf run bench/intervals.lua`, and choose the device with --device. A number after the script
-- gives each row of comparisons that many seconds.
local cl = require "clbuf"
local median = require("clbuf.support.statistics").compute_median

local OVERLAP_TARGET, MAX_FALSE_POSITIVE_RATE = 0.9, 0.01
local SECONDS_PER_ROW, MAX_COMPARISON_COUNT = tonumber(arg[1]) or 4, 5000

---Three default sweeps in a row measure the same things, so the intervals of a point should share some value.
---@return boolean is_met
local function check_overlap()
  local points, widths, min_round_count = {}, {}, math.huge
  for run = 1, 3 do
    local seconds, sweep = cl.time(cl.sweep)
    print(("Sweep %d of %s took %.1f s."):format(run, sweep.device.name, seconds))
    for _, result in ipairs(sweep.results) do
      local key = ("%s %s %d"):format(result.direction, result.method, result.bytes)
      local intersection = points[key] or { low = 0, high = math.huge }
      points[key] = {
        low = math.max(intersection.low, result.seconds_low),
        high = math.min(intersection.high, result.seconds_high),
      }
      widths[#widths + 1] = (result.seconds_high - result.seconds_low) / result.seconds
      min_round_count = math.min(min_round_count, #result.rounds)
    end
  end
  local count, overlapping = 0, 0
  for _, intersection in pairs(points) do
    count, overlapping = count + 1, overlapping + (intersection.low <= intersection.high and 1 or 0)
  end
  local overlap = "All three intervals overlap at %d of %d points: %.1f%%, where the target is %.0f%%."
  print(overlap:format(overlapping, count, 100 * overlapping / count, 100 * OVERLAP_TARGET))
  local width = "From end to end, the median interval is %.1f%% of its estimate. No point has fewer than %d rounds."
  print(width:format(100 * median(widths), min_round_count))
  return overlapping >= OVERLAP_TARGET * count
end

---Compares identical workloads for SECONDS_PER_ROW. Every winner that cl.versus reports is a false positive.
---@param title string
---@param comparisons (fun(): clbuf.Measurement[])[] which run in rotation
---@return boolean is_met
local function check_false_positive_rate(title, comparisons)
  local false_positive_count, count, deadline = 0, 0, cl.now() + SECONDS_PER_ROW
  while count < MAX_COMPARISON_COUNT and cl.now() < deadline do
    local measurements = comparisons[count % #comparisons + 1]()
    local _, winner = cl.versus(measurements[1], measurements[2])
    false_positive_count, count = false_positive_count + (winner and 1 or 0), count + 1
  end
  local line = "%s, a function beat itself in %d of %d comparisons: %.2f%%, where the limit is %.0f%%."
  print(
    line:format(
      title,
      false_positive_count,
      count,
      100 * false_positive_count / count,
      100 * MAX_FALSE_POSITIVE_RATE
    )
  )
  return false_positive_count <= MAX_FALSE_POSITIVE_RATE * count
end

---@return boolean is_met
local function check_false_positives()
  local ctx <close> = cl.context()
  local q = ctx:queue()
  local function make_write_case(size)
    local buffer, data = ctx:buffer(size), cl.host("uchar", size):random(1)
    return { run = function() q:write(buffer, data) end }
  end
  local small = cl.host("uchar", 4096):random(1)
  local workloads = { make_write_case(4096).run, make_write_case(1 << 20).run, function() small:sum() end }
  local is_met = true
  for _, budget in ipairs { 0, 0.002, 0.02, 0.25 } do
    local comparisons = {}
    for i, workload in ipairs(workloads) do
      comparisons[i] = function() return cl.measure({ { "a", workload }, { "b", workload } }, { budget = budget }) end
    end
    is_met = check_false_positive_rate(("In cl.measure with a budget of %g s"):format(budget), comparisons)
      and is_met
  end
  local identical_cases = {
    context = ctx,
    sizes = "256KiB",
    cases = { { "a", make_write_case }, { "b", make_write_case } },
    progress = os.clock,
  }
  return check_false_positive_rate(
    "In cl.experiment",
    { function() return cl.experiment(identical_cases).results end }
  ) and is_met
end

local overlap_is_met, false_positive_rate_is_met = check_overlap(), check_false_positives()
os.exit(overlap_is_met and false_positive_rate_is_met, true)
