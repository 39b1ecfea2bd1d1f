-- Formats the locations of elements, as an index or coordinates followed by a field path, and lets results print.
local core = require "clbuf.core"
local text = require "clbuf.support.text"

local locations = {}

local MAX_SHOWN_FIELDS = 40

---@param shape integer[]
---@param index integer
---@return string
local function format_position(shape, index)
  return #shape > 1 and core.format_coordinates(shape, index) or tostring(index)
end

---As in "[103].history[2]" or "[x=3, y=7]".
---@param shape integer[]
---@param index integer
---@param path string?
---@return string
function locations.format(shape, index, path)
  return ("[%s]%s%s"):format(
    format_position(shape, index),
    path and path:find "^[^[]" and "." or "",
    text.sanitize(path or "")
  )
end

---@param shape integer[]
---@param first integer
---@param last integer
---@return string
function locations.format_range(shape, first, last)
  if first == last then
    return locations.format(shape, first)
  end
  return ("[%s%s%s]"):format(
    format_position(shape, first),
    #shape > 1 and " .. " or "..",
    format_position(shape, last)
  )
end

---@param listing string from core.list_matches or core.list_scalars
---@return {path: string, value: string, old_value: string}[]
function locations.parse_listing(listing)
  local rows = {}
  for path, value, old_value in listing:gmatch "([^\0]*)\0([^\0]*)\0([^\0]*)\0" do
    rows[#rows + 1] = { path = text.sanitize(path), value = value, old_value = old_value }
  end
  return rows
end

---Returns the location and the value of the first scalar of an element that meets a condition.
---@param view clbuf.View
---@param index integer
---@param condition string
---@return string, string
function locations.format_match(view, index, condition)
  local match = locations.parse_listing(core.list_matches(view, nil, condition, index, 1))[1] or {}
  return locations.format(view.shape, index, match.path), match.value or "?"
end

---Makes `result` print as `contents`, or as what that function returns.
---@generic T: table
---@param result T
---@param contents string|fun(result: T): string
---@return T
function locations.attach_text(result, contents)
  return setmetatable(
    result,
    { __tostring = type(contents) == "function" and contents or function() return contents end }
  )
end

---Makes each field of a list accessible by its path too.
---@param fields {name: string}[]
function locations.index_fields_by_name(fields)
  for _, field in ipairs(fields) do
    fields[field.name] = field
  end
end

---Formats a table with a row for each of the first fields.
---@param header string[]
---@param fields {name: string}[]
---@param format_cells fun(field: any): string[] returns the cells after the name
---@return string
function locations.format_field_table(header, fields, format_cells)
  local rows = { header }
  for i = 1, math.min(#fields, MAX_SHOWN_FIELDS) do
    rows[i + 1] = { text.sanitize(fields[i].name), table.unpack(format_cells(fields[i])) }
  end
  local omitted_count = #fields - MAX_SHOWN_FIELDS
  return text.format_table(rows)
    .. (omitted_count > 0 and ("\n  ... and %d more fields"):format(omitted_count) or "")
end

---Rounds to a few digits, with a decimal point in every locale.
---@param value number
---@param digit_count integer
---@return string
function locations.format_rounded(value, digit_count)
  return (("%." .. digit_count .. "g"):format(value):gsub("[^%w+-]+", "."))
end

return locations
