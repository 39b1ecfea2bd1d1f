-- Names, identifies and ranks the points of an experiment over parameters.
local arguments = require "clbuf.support.arguments"
local json = require "clbuf.results.json"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local parameters = {}

parameters.MAX_POINT_COUNT = 10000

---@alias clbuf.ParameterValue number|string|boolean
---@alias clbuf.ParameterValues table<string, clbuf.ParameterValue> one point, by the name of each parameter

---@class clbuf.Parameter
---@field name string
---@field values clbuf.ParameterValue[]
---@field unit "bytes"?

---@class clbuf.Failure
---@field method string
---@field parameters clbuf.ParameterValues
---@field message string

---@param list clbuf.Parameter[]
---@return number count a float, so that the product cannot wrap around
function parameters.count_points(list)
  local count = 1.0
  for _, parameter in ipairs(list) do
    count = count * #parameter.values
  end
  return count
end

---@param value clbuf.ParameterValue
---@param unit string?
---@return string
function parameters.format_value(value, unit)
  if type(value) == "number" then
    return unit == "bytes" and math.type(value) == "integer" and value > 0 and text.format_size(value)
      or json.encode_number(value)
  end
  local label = text.sanitize(value)
  return (label == "" or label:find "^ " or label:find " $") and '"' .. label .. '"' or label
end

---Formats a point, as in "chunk_size=1 MiB, buffer_count=2".
---@param values clbuf.ParameterValues
---@param list clbuf.Parameter[]? gives the order and the units
---@return string
function parameters.format_point(values, list)
  local parts = {}
  for i, parameter in ipairs(list or arguments.get_sorted_keys(values)) do
    local name = list and parameter.name or parameter
    parts[i] = text.sanitize(name) .. "=" .. parameters.format_value(values[name], list and parameter.unit)
  end
  return table.concat(parts, ", ")
end

---Values have the same key if a reader could not tell them apart, as with 4, 4.0 and "4". Saving preserves the key.
---@param value clbuf.ParameterValue
---@return string
function parameters.get_value_key(value)
  return parameters.format_value(type(value) == "number" and math.tointeger(value) or value)
end

---@param values clbuf.ParameterValues
---@return string key independent of the order of the parameters
function parameters.get_point_key(values)
  local parts = {}
  for i, name in ipairs(arguments.get_sorted_keys(values)) do
    parts[i] = name .. "\n" .. parameters.get_value_key(values[name])
  end
  return table.concat(parts, "\n")
end

---@param parameter clbuf.Parameter
---@return table<string, integer> indices by the key of each value
function parameters.index_values(parameter)
  local indices = {}
  for index, value in ipairs(parameter.values) do
    indices[parameters.get_value_key(value)] = index
  end
  return indices
end

---The parameters with several values, or else the first. Of two, the one with more values comes first, for the rows.
---@param list clbuf.Parameter[]
---@return clbuf.Parameter[]
function parameters.select_axes(list)
  local axes = {}
  for _, parameter in ipairs(list) do
    axes[#axes + 1] = #parameter.values > 1 and parameter or nil
  end
  if #axes == 2 and #axes[2].values > #axes[1].values then
    return { axes[2], axes[1] }
  end
  return axes[1] and axes or { list[1] }
end

---The results and failures of one case, by the indices of their values on one or two axes.
---@class clbuf.CaseGrid
---@field method string
---@field verified boolean
---@field cells table<integer, table<integer, clbuf.Result|clbuf.Failure>> the second index is 1 for a single axis

---@param document clbuf.Measured
---@param axes clbuf.Parameter[] one or two
---@return clbuf.CaseGrid[] grids one for each case that has a result
function parameters.build_grids(document, axes)
  local grids, grids_by_method = {}, {}
  local row_indices, column_indices = parameters.index_values(axes[1]), axes[2] and parameters.index_values(axes[2])
  local function add_cell(grid, item)
    local row = row_indices[parameters.get_value_key(item.parameters[axes[1].name])]
    local column = axes[2] and column_indices[parameters.get_value_key(item.parameters[axes[2].name])] or 1
    grid.cells[row] = grid.cells[row] or {}
    grid.cells[row][column] = item
  end
  for _, result in ipairs(document.results) do
    local grid = grids_by_method[result.method]
    if not grid then
      grid = { method = result.method, verified = true, cells = {} }
      grids[#grids + 1], grids_by_method[result.method] = grid, grid
    end
    grid.verified = grid.verified and result.verified
    add_cell(grid, result)
  end
  for _, failure in ipairs(document.failed) do
    if grids_by_method[failure.method] then
      add_cell(grids_by_method[failure.method], failure)
    end
  end
  return grids
end

---A result that was stopped early is surely slower than some other, however wide the fastest one's interval is.
---@param results clbuf.Result[]
---@return clbuf.Result[] best those that are not surely slower than the fastest, which comes first
function parameters.find_best(results)
  local ranked, best = statistics.rank_timings(results), {}
  for _, result in ipairs(ranked) do
    if #best == 0 or not result.stopped_early and statistics.compare_intervals(result, ranked[1]) ~= "slower" then
      best[#best + 1] = result
    end
  end
  return best
end

---@param document clbuf.Measured
---@return table<clbuf.Result, boolean> is_best empty for a single result, which has no competitor
function parameters.index_best(document)
  local is_best = {}
  for _, result in ipairs(document.best) do
    is_best[result] = #document.results > 1
  end
  return is_best
end

---@param results clbuf.Result[]
---@return boolean differs whether all have `bytes`, and not the same, so that rates rank them differently from times
function parameters.has_varying_bytes(results)
  local differs = false
  for _, result in ipairs(results) do
    if not result.bytes then
      return false
    end
    differs = differs or result.bytes ~= results[1].bytes
  end
  return differs
end

return parameters
