-- v:describe: counts, the range and a histogram of a view's values, for each field of a struct or a vector.
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local locations = require "clbuf.inspection.locations"
local text = require "clbuf.support.text"

local description = {}

local COUNT_NAMES = { "count", "nan_count", "infinity_count", "zero_count" }
local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

---@class clbuf.Description
---@field name string? of a field
---@field type string? of the scalars; nil for a struct
---@field count integer
---@field nan_count integer
---@field infinity_count integer
---@field zero_count integer
---@field min number?
---@field max number?
---@field mean number?
---@field histogram integer[]?
---@field bin_width number?
---@field fields table<integer|string, clbuf.Description>

---Only an empty bin is blank, so that one outlier is visible.
---@param histogram integer[]
---@return string
local function format_histogram(histogram)
  local max_count, bars = math.max(table.unpack(histogram)), {}
  for i, count in ipairs(histogram) do
    bars[i] = BARS[math.ceil(count / max_count * #BARS)] or " "
  end
  return "|" .. table.concat(bars) .. "|"
end

---@param field clbuf.Description
---@return string[]
local function format_cells(field)
  local cells =
    { "-", "-", "-", tostring(field.nan_count), tostring(field.infinity_count), tostring(field.zero_count) }
  if field.histogram then
    cells[1], cells[2] = core.format_value(field.type, field.min), core.format_value(field.type, field.max)
    cells[3], cells[7] = locations.format_rounded(field.mean, 6), format_histogram(field.histogram)
  end
  return cells
end

---@param result clbuf.Description
---@param first_locations table<string, string>
---@return string
local function format_description(result, first_locations)
  local function format_count(count, noun, condition)
    local location = first_locations[condition]
    return ("%d %s%s"):format(count, noun, location and (" (first at %s)"):format(location) or "")
  end
  local lines = {
    ("%s: %s, %s, %d zero"):format(
      text.format_count(result.count, "value"),
      format_count(result.nan_count, "NaN", "nan"),
      format_count(result.infinity_count, "infinite", "infinite"),
      result.zero_count
    ),
  }
  if #result.fields > 0 then
    local header = { "field", "min", "max", "mean", "NaN", "infinite", "zero", "histogram" }
    lines[2] = locations.format_field_table(header, result.fields, format_cells)
  elseif result.histogram then
    local cells = format_cells(result)
    lines[2] = ("  min %s, max %s, mean %s  %s"):format(cells[1], cells[2], cells[3], cells[7])
  end
  return table.concat(lines, "\n")
end

---@param view clbuf.View
---@return clbuf.Description
function description.describe(view, ...)
  check_no_extra_arguments("v:describe()", ...)
  local fields, result = core.describe_fields(view)
  if not result then
    result = { count = 0, nan_count = 0, infinity_count = 0, zero_count = 0, fields = fields }
    for _, field in ipairs(fields) do
      for _, name in ipairs(COUNT_NAMES) do
        result[name] = result[name] + field[name]
      end
    end
  end
  result.fields = fields
  locations.index_fields_by_name(fields)
  local first_locations = {}
  for condition, count in pairs { nan = result.nan_count, infinite = result.infinity_count } do
    local index = count > 0 and core.find_elements(view, nil, condition, 1, 1)[1]
    first_locations[condition] = index and locations.format_match(view, index, condition) or nil
  end
  return locations.attach_text(result, function() return format_description(result, first_locations) end)
end

return description
