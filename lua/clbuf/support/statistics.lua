-- Medians with 95% confidence intervals, and comparisons of two intervals.
local statistics = {}

---The minimum sample count whose range contains the median with 95% confidence.
statistics.MIN_SAMPLE_COUNT = 6

-- Student's t at 95%, by sample count, for counts too small for a rank-based interval.
local STUDENT_T = { nil, 12.71, 4.303, 3.182, 2.776 }
-- Two timings show no difference if neither can be more than this many times as fast as the other.
local EQUIVALENCE_RATIO = 1.15

---Times are skewed, so it is their logarithms that are taken to be normal.
---@param values number[]
---@param median number
---@return number factor
local function compute_student_factor(values, median)
  local sum_of_squares = 0
  for _, value in ipairs(values) do
    sum_of_squares = sum_of_squares + math.log(value / median) ^ 2
  end
  return math.exp(STUDENT_T[#values] * math.sqrt(sum_of_squares / (#values - 1) / #values))
end

---The interval comes from the binomial distribution of ranks. It is valid only if `values` are independent.
---@param values number[]
---@return number median
---@return number low
---@return number high
function statistics.compute_median(values)
  local count = #values
  local sorted = table.move(values, 1, count, 1, {})
  table.sort(sorted)
  local rank = math.max(1, math.floor((count - 1.96 * math.sqrt(count) + 1) / 2))
  local median = (sorted[(count + 1) // 2] + sorted[count // 2 + 1]) / 2
  local factor = 1
  if STUDENT_T[count] and sorted[1] > 0 then
    factor = compute_student_factor(sorted, median)
  end
  return median, math.min(sorted[rank], median / factor), math.max(sorted[count + 1 - rank], median * factor)
end

---@class clbuf.Timing
---@field seconds number
---@field seconds_low number
---@field seconds_high number

---The larger distance from the median to a bound of its interval, as a fraction of the median.
---@param timing clbuf.Timing
---@return number
function statistics.compute_relative_width(timing)
  return math.max(timing.seconds_high - timing.seconds, timing.seconds - timing.seconds_low) / timing.seconds
end

---How many times as fast `a` is as `b`, and the bounds that the two intervals put on that.
---@param a clbuf.Timing
---@param b clbuf.Timing
---@return number ratio
---@return number low
---@return number high
function statistics.compute_speedup(a, b)
  return b.seconds / a.seconds, b.seconds_low / a.seconds_high, b.seconds_high / a.seconds_low
end

---@alias clbuf.Verdict "faster"|"slower"|"no difference"|"cannot tell"

---Compares `a` with `b`. Overlapping intervals give "no difference" only if they are narrow.
---@param a clbuf.Timing
---@param b clbuf.Timing
---@return clbuf.Verdict
function statistics.compare_intervals(a, b)
  local _, low, high = statistics.compute_speedup(a, b)
  if low > 1 then
    return "faster"
  elseif high < 1 then
    return "slower"
  elseif low >= 1 / EQUIVALENCE_RATIO and high <= EQUIVALENCE_RATIO then
    return "no difference"
  end
  return "cannot tell"
end

---@generic T: clbuf.Timing
---@param timings T[]
---@return T[] ranked a new list, with the fastest first
function statistics.rank_timings(timings)
  local ranked = table.move(timings, 1, #timings, 1, {})
  table.sort(ranked, function(a, b) return a.seconds < b.seconds end)
  return ranked
end

return statistics
