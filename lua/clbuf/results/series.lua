-- Groups the results of a sweep or an experiment into series, one for each way of doing the work.
local arguments = require "clbuf.support.arguments"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local series = {}

---@class clbuf.Result: clbuf.Timing
---@field method string
---@field direction string? only in a sweep, like `flags` and `cached`
---@field flags string?
---@field cached boolean?
---@field bytes integer nil, like `gb_per_s`, in an experiment over parameters whose case gave none
---@field size integer? only in an experiment over sizes, where `bytes` may differ from it
---@field size_label string?
---@field parameters clbuf.ParameterValues?
---@field stopped_early boolean?
---@field gb_per_s number
---@field verified boolean
---@field noisy boolean

---@class clbuf.Skipped
---@field method string
---@field direction string?
---@field flags string?
---@field size integer? absent if the reason holds for more than one size
---@field size_label string?
---@field parameters clbuf.ParameterValues? in place of `size`
---@field reason string

---A sweep or an experiment.
---@class clbuf.Measured: clbuf.Document
---@field name string? only in an experiment
---@field label string?
---@field device clbuf.Device
---@field peer_device clbuf.Device? the second one of the context
---@field link table?
---@field costs table?
---@field results clbuf.Result[]
---@field skipped clbuf.Skipped[]
---@field parameters clbuf.Parameter[]? only in an experiment over parameters, like `best` and `failed`
---@field best clbuf.Result[]?
---@field failed clbuf.Failure[]?

---@class clbuf.Series
---@field direction string?
---@field method string
---@field flags string?
---@field points clbuf.Result[] in order of size
---@field points_by_size table<integer, clbuf.Result> by size
---@field peak clbuf.Result
---@field half_peak clbuf.Result the smallest that reaches half of the peak's rate

series.DIRECTIONS = { "htod", "dtoh", "dtod", "peer", "duplex", "host" }

---The headings under which tables and charts set a sweep's directions.
series.DIRECTION_TITLES = {
  htod = "Host to device",
  dtoh = "Device to host",
  dtod = "On the device",
  peer = "To a second device",
}

---@param item {direction: string?, method: string, flags: string?}
---@return string
function series.format_name(item)
  local name = item.direction and item.direction .. " " .. item.method or item.method
  if item.flags and item.flags ~= "none" then
    return ("%s (%s)"):format(name, item.flags)
  end
  return name
end

---@param result {size: integer?, bytes: integer?}
---@return integer
function series.get_size(result) return assert(result.size or result.bytes) end

---@param result {size: integer?, bytes: integer?, size_label: string?}
---@return string
function series.format_size_label(result) return result.size_label or text.format_size(series.get_size(result)) end

---@param current clbuf.Series
local function summarize_series(current)
  table.sort(current.points, function(a, b) return series.get_size(a) < series.get_size(b) end)
  current.peak = current.points[1]
  for _, point in ipairs(current.points) do
    if point.gb_per_s > current.peak.gb_per_s then
      current.peak = point
    end
  end
  for _, point in ipairs(current.points) do
    if point.gb_per_s >= current.peak.gb_per_s / 2 then
      current.half_peak = point
      return
    end
  end
end

---@param results clbuf.Result[]
---@return clbuf.Series[] list
---@return table<string, clbuf.Series> by_name
function series.group_results(results)
  local list, by_name = {}, {}
  for _, result in ipairs(results) do
    local name = series.format_name(result)
    if not by_name[name] then
      by_name[name] = {
        direction = result.direction,
        method = result.method,
        flags = result.flags,
        points = {},
        points_by_size = {},
      }
      list[#list + 1] = by_name[name]
    end
    table.insert(by_name[name].points, result)
    by_name[name].points_by_size[series.get_size(result)] = result
  end
  for _, current in ipairs(list) do
    summarize_series(current)
  end
  return list, by_name
end

---@param list clbuf.Series[]
---@return integer[] sizes in ascending order
---@return table<integer, string> names
function series.list_sizes(list)
  local names = {}
  for _, current in ipairs(list) do
    for size, point in pairs(current.points_by_size) do
      names[size] = series.format_size_label(point)
    end
  end
  return arguments.get_sorted_keys(names), names
end

---The results of one direction at one size, with the fastest first. An experiment's have no direction.
---@param list clbuf.Series[]
---@param direction string?
---@param size integer
---@return clbuf.Result[]
function series.find_competitors(list, direction, size)
  local competitors = {}
  for _, current in ipairs(list) do
    if current.direction == direction then
      competitors[#competitors + 1] = current.points_by_size[size]
    end
  end
  return statistics.rank_timings(competitors)
end

---A different name for each document: its label and device, and more where those are the same.
---@param documents clbuf.Measured[]
---@return string[]
function series.get_document_names(documents)
  local names = {}
  for i, document in ipairs(documents) do
    names[i] = (document.label and document.label .. ": " or "") .. document.device.name
  end
  local function disambiguate_names(get_detail)
    local first_details, differs = {}, {}
    for i, name in ipairs(names) do
      first_details[name] = first_details[name] or get_detail(i)
      differs[name] = differs[name] or first_details[name] ~= get_detail(i)
    end
    for i, name in ipairs(names) do
      names[i] = text.sanitize(differs[name] and get_detail(i) .. ", " .. name or name)
    end
  end
  disambiguate_names(function(i) return ("device %s"):format(documents[i].device.number or "?") end)
  disambiguate_names(function(i) return "run " .. i end)
  return names
end

return series
