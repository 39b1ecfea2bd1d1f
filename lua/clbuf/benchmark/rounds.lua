-- Samples workloads in rounds, and summarizes them. Consecutive samples share the state of the caches, the clock
-- frequency and the scheduler, so they are not independent. Each round therefore counts once, by its median.
local core = require "clbuf.core"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local rounds = {}

local DEFAULT_PRECISION = 0.02

-- Short work runs in batches, so that most samples find the caches as the work itself leaves them.
local BATCH_SECONDS, MAX_BATCH_SIZE = 1e-3, 8
-- Rounds can vary less than separate runs of a program, so an interval extends at least this fraction each way.
local MIN_RELATIVE_WIDTH = 0.01

---@class clbuf.Workload
---@field run function
---@field arguments any[]?
---@field before function? runs ahead of each sample, outside the timing

---@class clbuf.Measurement: clbuf.Timing
---@field name string?
---@field bytes integer?
---@field gb_per_s number?
---@field event_seconds number?
---@field first_seconds number
---@field noisy boolean
---@field samples number[]
---@field rounds number[] the median of each round

---A measurement that is still being taken.
---@class clbuf.SampleSet
---@field result clbuf.Measurement
---@field event_samples number[]
---@field elapsed_seconds number seconds, with the preparation of each sample

---@class clbuf.Benchmark
---@field sample_set clbuf.SampleSet
---@field workload clbuf.Workload
---@field protect (fun(action: function, ...): boolean?)? calls each batch, and returns nil if it caught an error

---@class clbuf.RoundLimits
---@field seconds number for each work, which gets at least one sample
---@field max_samples integer
---@field precision number? beyond which a result is marked as noisy

local Measurement = {}

function Measurement:__tostring()
  return timings.format_time(self) .. (self.gb_per_s and ", " .. text.format_rate(self.gb_per_s) or "")
end

---@param workload clbuf.Workload
---@param count integer
---@return number[] wall_samples
---@return number[] event_samples
local function sample_workload(workload, count)
  return core.sample(count, workload.before, workload.run, table.unpack(workload.arguments or {}))
end

---Runs the work once, without counting it.
---@param workload clbuf.Workload
---@return number seconds
function rounds.warm_up(workload) return core.call_without_kernel_checks(sample_workload, workload, 1)[1] end

---Runs the work once with kernel checks.
---@param workload clbuf.Workload
---@return number? seconds nil if a kernel was instrumented, since the original has then not run
function rounds.run_checked(workload)
  local checked_count, samples = core.call_with_kernel_checks(sample_workload, workload, 1)
  return checked_count == 0 and samples[1] or nil
end

---@param round_medians number[]
---@return number median
---@return number low
---@return number high
function rounds.compute_interval(round_medians)
  local median, low, high = statistics.compute_median(round_medians)
  return median, math.min(low, median * (1 - MIN_RELATIVE_WIDTH)), math.max(high, median * (1 + MIN_RELATIVE_WIDTH))
end

---Sets the median and its interval from the rounds so far.
---@param result clbuf.Measurement
---@param precision number?
local function update_interval(result, precision)
  result.seconds, result.seconds_low, result.seconds_high = rounds.compute_interval(result.rounds)
  result.noisy = statistics.compute_relative_width(result) > (precision or DEFAULT_PRECISION)
end

---@param fields table what the measurement is of, with its `first_seconds`, and any earlier `rounds`
---@return clbuf.SampleSet
function rounds.new_sample_set(fields)
  fields.seconds, fields.samples, fields.rounds = fields.first_seconds, {}, fields.rounds or {}
  if #fields.rounds > 0 then
    update_interval(fields)
  end
  return { result = setmetatable(fields, Measurement), event_samples = {}, elapsed_seconds = 0 }
end

---@param list any[]
---@param items any[]
local function append_all(list, items) table.move(items, 1, #items, #list + 1, list) end

---@param benchmark clbuf.Benchmark
---@param round {samples: number[], elapsed_seconds: number} so far in this round
---@param limits clbuf.RoundLimits
---@return boolean needs_more_samples
local function sample_batch(benchmark, round, limits)
  local sample_set, start_time = benchmark.sample_set, core.now()
  local expected = round.samples[#round.samples] or sample_set.result.seconds
  local count =
    math.floor(math.max(1, math.min(MAX_BATCH_SIZE, math.min(BATCH_SECONDS, limits.seconds) / expected)))
  local wall_samples, event_samples = sample_workload(benchmark.workload, count)
  append_all(round.samples, wall_samples)
  append_all(sample_set.event_samples, event_samples)
  local batch_seconds = core.now() - start_time
  round.elapsed_seconds = round.elapsed_seconds + batch_seconds
  return round.elapsed_seconds + batch_seconds < limits.seconds and #round.samples < limits.max_samples
end

---@param sample_set clbuf.SampleSet
---@param round {samples: number[], elapsed_seconds: number}
---@param precision number?
local function add_round(sample_set, round, precision)
  local result = sample_set.result
  sample_set.elapsed_seconds = sample_set.elapsed_seconds + round.elapsed_seconds
  append_all(result.samples, round.samples)
  result.rounds[#result.rounds + 1] = statistics.compute_median(round.samples)
  update_interval(result, precision)
end

---@param action function
local function call(action, ...) return action(...) end

---Samples one round: the workloads alternate, a batch at a time, until each has used `limits.seconds`. Every other
---round is in reverse order, so that no workload always inherits the cache state of the same predecessor.
---@param benchmarks clbuf.Benchmark[]
---@param limits clbuf.RoundLimits
function rounds.sample(benchmarks, limits)
  local active, round = {}, {}
  for i, benchmark in ipairs(benchmarks) do
    local is_reversed = #benchmarks[1].sample_set.result.rounds % 2 == 1
    active[is_reversed and #benchmarks + 1 - i or i], round[benchmark] =
      benchmark, { samples = {}, elapsed_seconds = 0 }
  end
  while #active > 0 do
    local still_active = {}
    for _, benchmark in ipairs(active) do
      local needs_more_samples = (benchmark.protect or call)(sample_batch, benchmark, round[benchmark], limits)
      if needs_more_samples then
        still_active[#still_active + 1] = benchmark
      elseif needs_more_samples == nil then
        round[benchmark] = nil
      end
    end
    active = still_active
  end
  for _, benchmark in ipairs(benchmarks) do
    if round[benchmark] then
      add_round(benchmark.sample_set, round[benchmark], limits.precision)
    end
  end
end

---@param sample_set clbuf.SampleSet
---@return clbuf.Measurement
function rounds.summarize(sample_set)
  local result = sample_set.result
  if #sample_set.event_samples > 0 then
    result.event_seconds = statistics.compute_median(sample_set.event_samples)
  end
  if (result.bytes or 0) > 0 then
    result.gb_per_s = result.bytes / result.seconds / 1e9
  end
  return result
end

return rounds
