-- Times one function, or several interleaved, until each median is precise enough or the budget is exhausted.
local arguments = require "clbuf.support.arguments"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local rounds = require "clbuf.benchmark.rounds"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local measure = {}

local DEFAULT_BUDGET, MAX_ROUNDS, MAX_SAMPLES_PER_ROUND = 0.25, 20, 500

local List = {}

function List:__tostring()
  local rows = { { "", "time", "95% interval" } }
  for i, result in ipairs(self) do
    local interval = text.format_seconds(result.seconds_low) .. " to " .. text.format_seconds(result.seconds_high)
    rows[i + 1] = { text.sanitize(result.name), text.format_seconds(result.seconds), interval }
    if result.gb_per_s then
      rows[1][4], rows[i + 1][4] = "GB/s", text.format_number(result.gb_per_s)
    end
  end
  return text.format_table(rows)
end

---Makes measurements into a list that also has them by name, and prints as a table.
---@param results clbuf.Measurement[]
---@return table<integer|string, clbuf.Measurement>
function measure.new_list(results)
  local list = {}
  for i, result in ipairs(results) do
    list[i], list[result.name] = result, result
  end
  return setmetatable(list, List)
end

---All benchmarks continue while any is noisy. Otherwise they would be measured at different times, and a change in
---system load would appear as a difference between them.
---@param benchmarks clbuf.Benchmark[]
---@param budget number
---@return clbuf.Benchmark[]
local function select_unfinished(benchmarks, budget)
  local unfinished, is_needed = {}, false
  for _, benchmark in ipairs(benchmarks) do
    local result = benchmark.sample_set.result
    local has_too_few = #result.rounds < statistics.MIN_SAMPLE_COUNT
    if has_too_few or (benchmark.sample_set.elapsed_seconds < budget and #result.rounds < MAX_ROUNDS) then
      unfinished[#unfinished + 1], is_needed = benchmark, is_needed or has_too_few or result.noisy
    end
  end
  return is_needed and unfinished or {}
end

local OPTIONS = {
  bytes = arguments.check_size,
  before = arguments.check_function,
  budget = arguments.check_budget,
  precision = arguments.make_range_checker(0, 1),
}

---@param target function|{[1]: string, [2]: function}[] one function, or a list of names and functions
---@param options table?
---@return any # a clbuf.Measurement for a function, or a list of them by position and by name
function measure.measure(target, options, ...)
  check_no_extra_arguments("cl.measure(fn_or_list [, options])", ...)
  options = arguments.check_options(options, OPTIONS)
  local is_list, budget = type(target) == "table", options.budget or DEFAULT_BUDGET
  local entries = is_list and arguments.check_named_functions(target, "the list to measure")
    or { { nil, arguments.check_function(target, "what to measure") } }
  -- Otherwise, collecting earlier garbage would be timed as part of the workload.
  collectgarbage()
  local benchmarks, results = {}, {}
  for i, entry in ipairs(entries) do
    local workload = { run = entry[2], before = options.before }
    local fields = { name = entry[1], bytes = options.bytes, first_seconds = rounds.warm_up(workload) }
    benchmarks[i] = { workload = workload, sample_set = rounds.new_sample_set(fields) }
  end
  local limits =
    { seconds = budget / MAX_ROUNDS, max_samples = MAX_SAMPLES_PER_ROUND, precision = options.precision }
  local unfinished = benchmarks
  while #unfinished > 0 do
    rounds.sample(unfinished, limits)
    unfinished = select_unfinished(benchmarks, budget)
  end
  for i, benchmark in ipairs(benchmarks) do
    results[i] = rounds.summarize(benchmark.sample_set)
  end
  return is_list and measure.new_list(results) or results[1]
end

---@param value any
---@return clbuf.Measurement
function measure.check_timing(value)
  for _, key in ipairs { "seconds", "seconds_low", "seconds_high" } do
    if type(value) ~= "table" or type(value[key]) ~= "number" then
      arguments.raise_unexpected(
        value,
        "what to compare",
        "a result of cl.measure, or one of an experiment's results"
      )
    end
  end
  return value
end

---@param a clbuf.Measurement
---@param b clbuf.Measurement
---@return string verdict
---@return clbuf.Measurement? winner
function measure.compare_timings(a, b, ...)
  check_no_extra_arguments("cl.versus(a, b)", ...)
  local verdict = statistics.compare_intervals(measure.check_timing(a), measure.check_timing(b))
  if verdict == "slower" then
    a, b = b, a
  elseif verdict ~= "faster" then
    return verdict
  end
  return ("%s is %s %s"):format(
    timings.format_name(a) or "one",
    timings.format_speedup(a, b),
    timings.format_name(b) or "the other"
  ),
    a
end

return measure
