-- Lays out a comparison of two sweeps or experiments.
local parameters = require "clbuf.results.parameters"
local series = require "clbuf.results.series"
local text = require "clbuf.support.text"

local comparison = {}

---@param count integer
---@return string
local function select_verb(count) return count == 1 and "is" or "are" end

---@param document table
---@return string[]
local function format_summary(document)
  local lines, count, format_count = {}, #document.points, text.format_count
  if document.slower + document.faster > 0 then
    local line = "Of %s, %d %s slower and %d faster."
    lines[1] =
      line:format(format_count(count, "point"), document.slower, select_verb(document.slower), document.faster)
  elseif document.uncertain < count then
    lines[1] = ("No change in %s."):format(format_count(count - document.uncertain, "point"))
  end
  if document.uncertain > 0 then
    local line = "Cannot tell at %s; measure again on a quieter machine, or with a larger budget."
    lines[#lines + 1] = line:format(format_count(document.uncertain, "point"))
  end
  if document.unmatched > 0 then
    lines[#lines + 1] = ("There is no counterpart for %s."):format(format_count(document.unmatched, "result"))
  end
  if document.fail_below then
    local line = "%s %s surely below %g."
    lines[#lines + 1] =
      line:format(format_count(document.below, "point"), select_verb(document.below), document.fail_below)
    if document.missing and #document.missing > 0 then
      line = "The comparison fails, since %s of the old result %s missing from the new one."
      lines[#lines + 1] = line:format(format_count(#document.missing, "point"), select_verb(#document.missing))
    end
  end
  return lines
end

---@param document table
---@param point table
---@return string
local function format_point(document, point)
  return document.parameters and parameters.format_point(point.parameters, document.parameters)
    or series.format_size_label(point)
end

---@param document table
---@return string[] lines one for each series and reason
local function format_missing_points(document)
  local groups, group_by_key = {}, {}
  for _, point in ipairs(document.missing) do
    local key = series.format_name(point) .. "\n" .. point.reason
    if not group_by_key[key] then
      group_by_key[key] = { name = series.format_name(point), reason = point.reason:gsub("%.$", ""), labels = {} }
      groups[#groups + 1] = group_by_key[key]
    end
    table.insert(group_by_key[key].labels, format_point(document, point))
  end
  local lines = {}
  for i, group in ipairs(groups) do
    local labels = document.parameters and table.concat(group.labels, "; ") or text.format_list(group.labels)
    lines[i] = ("Missing %s at %s (%s)."):format(group.name, labels, group.reason)
  end
  return lines
end

---@param document table
---@return clbuf.Block[]
function comparison.build_layout(document)
  local rows = { { "series", "size", "old GB/s", "new GB/s", "new/old", "95% bounds", "" } }
  if document.parameters then
    rows[1] = { "case", "parameters", "old time", "new time", "speedup", "95% bounds", "" }
  end
  for i, point in ipairs(document.points) do
    rows[i + 1] = {
      series.format_name(point),
      format_point(document, point),
      document.parameters and text.format_seconds(point.old_seconds) or text.format_number(point.old_gb_per_s),
      document.parameters and text.format_seconds(point.new_seconds) or text.format_number(point.new_gb_per_s),
      ("%.2f"):format(point.ratio),
      ("%.2f to %.2f"):format(point.ratio_low, point.ratio_high),
      point.change == "none" and "" or point.change,
    }
  end
  local layout =
    { { notes = { "old: " .. text.format_device(document.old), "new: " .. text.format_device(document.new) } } }
  if #rows > 1 then
    table.insert(layout, { rows = rows, left = document.parameters and 2 })
  end
  if document.missing and #document.missing > 0 then
    table.insert(layout, { items = format_missing_points(document) })
  end
  table.insert(layout, { paragraph = table.concat(format_summary(document), "\n") })
  return layout
end

return comparison
