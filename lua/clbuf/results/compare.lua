-- Compares two sweeps or experiments, and reports a change only where their confidence intervals support one.
local KINDS = require "clbuf.results.kinds"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local output = require "clbuf.results.output"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local parameters = require "clbuf.results.parameters"
local saved = require "clbuf.results.saved"
local series = require "clbuf.results.series"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local compare = {}

-- An interval covers what varied during one run. Runs on different days also differ, by up to this factor.
local DRIFT_FACTOR = 1.1
-- Some of a hundred points exceed a threshold by chance, so the fewer adjacent ones agree, the larger the required
-- margin.
local SIGNIFICANCE_RULES = { { sizes = 3, margin = 1 }, { sizes = 2, margin = 1.15 }, { sizes = 1, margin = 1.35 } }
-- A point counts as unchanged only if its bounds rule out a change by this factor.
local MAX_UNCHANGED_RATIO = 1.5

---@param points table[] of one series, in order of size or of the grid of parameters
---@param get_excess fun(point: table): number the factor by which its bounds exceed the threshold
---@return table<table, boolean> chosen the points that significantly exceed it
local function find_significant_points(points, get_excess)
  local significant = {}
  for _, rule in ipairs(SIGNIFICANCE_RULES) do
    local run_length, required_count = 0, math.min(rule.sizes, #points)
    for last, point in ipairs(points) do
      run_length = get_excess(point) > rule.margin and run_length + 1 or 0
      if run_length >= required_count then
        for i = last - required_count + 1, last do
          significant[points[i]] = true
        end
      end
    end
  end
  return significant
end

---@param points table[]
---@param fail_below number?
local function classify_points(points, fail_below)
  local slower = find_significant_points(points, function(point) return 1 / DRIFT_FACTOR / point.ratio_high end)
  local faster = find_significant_points(points, function(point) return point.ratio_low / DRIFT_FACTOR end)
  local below = find_significant_points(points, function(point) return (fail_below or 0) / point.ratio_high end)
  for _, point in ipairs(points) do
    point.below = below[point]
    if slower[point] then
      point.change = "slower"
    elseif faster[point] then
      point.change = "faster"
    elseif point.ratio_low < 1 / MAX_UNCHANGED_RATIO or point.ratio_high > MAX_UNCHANGED_RATIO then
      point.change = "cannot tell"
    else
      point.change = "none"
    end
  end
end

---@param item table a result, a skip or a failure
---@return string key the same for its counterpart in another document
local function get_key(item)
  local point_key = item.parameters and parameters.get_point_key(item.parameters)
    or item.size
    or item.bytes
    or "all"
  return series.format_name(item) .. "\n" .. point_key
end

---@param result clbuf.Result
---@return table point the keys that identify `result`
local function copy_identity(result)
  local point = { direction = result.direction, method = result.method, flags = result.flags, bytes = result.bytes }
  point.size, point.size_label, point.parameters = result.size, result.size_label, result.parameters
  return point
end

---@param document clbuf.Measured
---@return clbuf.Result[][] results of each series, with neighbouring points adjacent
local function list_series(document)
  local list, by_method = {}, {}
  if not document.parameters then
    for i, current in ipairs((series.group_results(document.results))) do
      list[i] = current.points
    end
    return list
  end
  for _, result in ipairs(document.results) do
    if not by_method[result.method] then
      by_method[result.method] = {}
      list[#list + 1] = by_method[result.method]
    end
    table.insert(by_method[result.method], result)
  end
  return list
end

---@param old_results clbuf.Result[] of one series
---@param new_results table<string, clbuf.Result> by key
---@return table[]
local function pair_points(old_results, new_results)
  local points = {}
  for _, before in ipairs(old_results) do
    local after = new_results[get_key(before)]
    if after and after.bytes == before.bytes then
      local point = copy_identity(after)
      point.old_gb_per_s, point.new_gb_per_s = before.gb_per_s, after.gb_per_s
      point.old_seconds, point.new_seconds = before.seconds, after.seconds
      point.ratio, point.ratio_low, point.ratio_high = statistics.compute_speedup(after, before)
      points[#points + 1] = point
    end
  end
  return points
end

---@param document clbuf.Measured
---@return fun(result: clbuf.Result): string? find_reason why the document has no result at the point of this one
local function index_reasons(document)
  local reasons = {}
  for _, skipped in ipairs(document.skipped) do
    reasons[get_key(skipped)] = "skipped: " .. skipped.reason
  end
  for _, failure in ipairs(document.parameters and document.failed or {}) do
    reasons[get_key(failure)] = "failed: " .. text.sanitize(failure.message)
  end
  return function(result) return reasons[get_key(result)] or reasons[series.format_name(result) .. "\nall"] end
end

---@param old clbuf.Measured
---@param new clbuf.Measured
---@param new_results table<string, clbuf.Result> by key
---@param is_subset boolean? whether to omit the points that `new` did not attempt
---@return table[] missing the points of `old` that `new` has no counterpart for, each with the `reason`
local function find_missing_points(old, new, new_results, is_subset)
  local missing, find_reason = {}, index_reasons(new)
  for _, result in ipairs(old.results) do
    local counterpart, reason = new_results[get_key(result)], nil
    if not counterpart then
      reason = find_reason(result) or not is_subset and "not measured"
    elseif counterpart.bytes ~= result.bytes then
      reason = ("bytes changed from %s to %s"):format(result.bytes or "none", counterpart.bytes or "none")
    end
    if reason then
      missing[#missing + 1] = copy_identity(result)
      missing[#missing].reason = reason
    end
  end
  return missing
end

---@param source string|clbuf.Measured a document or a path
---@param parameter_name string
---@return clbuf.Measured
local function resolve_document(source, parameter_name)
  local expected = "a result of cl.sweep or cl.experiment, or the path of a saved one"
  local document, second = source, nil
  if type(source) == "string" then
    document, second = saved.load(source)
  end
  if second then
    local cause = ('"%s" holds several results'):format(text.sanitize(source))
    core.raise("bad_file", cause, "save one, as `clbuf sweep --device N` does")
  elseif not output.is_document(document) then
    arguments.raise_unexpected(source, parameter_name, expected)
  elseif not KINDS[document.kind].is_measured then
    arguments.raise(
      ("%s is of the kind %s, which cannot be compared"):format(parameter_name, document.kind),
      ("give %s"):format(expected)
    )
  end
  return document --[[@as clbuf.Measured]]
end

---@param old string|clbuf.Measured
---@param new string|clbuf.Measured
---@param options {fail_below: number?, subset: boolean?}?
---@return table
function compare.run(old, new, options, ...)
  check_no_extra_arguments("cl.compare(old, new [, options])", ...)
  options = arguments.check_options(
    options,
    { fail_below = arguments.make_range_checker(0, 1000), subset = arguments.check_boolean }
  )
  local fail_below = options.fail_below
  old, new = resolve_document(old, "the old result"), resolve_document(new, "the new result")
  local points, new_results = {}, {}
  for _, result in ipairs(new.results) do
    new_results[get_key(result)] = result
  end
  for _, old_results in ipairs(list_series(old)) do
    local paired = pair_points(old_results, new_results)
    classify_points(paired, fail_below)
    table.move(paired, 1, #paired, #points + 1, points)
  end
  local missing = find_missing_points(old, new, new_results, options.subset)
  if #points == 0 and not (fail_below and #missing > 0) then
    local cause = "the two results have no %s in common"
    core.raise(
      "bad_file",
      cause:format(old.parameters and "case and parameter values" or "method and size"),
      "run both with the same options"
    )
  end
  local counts, below = { slower = 0, faster = 0, none = 0, ["cannot tell"] = 0 }, 0
  for _, point in ipairs(points) do
    counts[point.change] = counts[point.change] + 1
    below = below + (point.below and 1 or 0)
  end
  return output.new_document("comparison", {
    old = old.device,
    new = new.device,
    parameters = old.parameters,
    points = points,
    slower = counts.slower,
    faster = counts.faster,
    uncertain = counts["cannot tell"],
    unmatched = #old.results + #new.results - 2 * #points,
    fail_below = fail_below,
    below = below,
    missing = missing,
    passed = fail_below and below + #missing == 0,
  })
end

return compare
