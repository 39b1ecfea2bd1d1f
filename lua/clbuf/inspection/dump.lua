-- v:dump: elements as a list, a grid, or a table of fields.
local arguments = require "clbuf.support.arguments"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local locations = require "clbuf.inspection.locations"
local text = require "clbuf.support.text"

local dump = {}

local DEFAULT_ROW_COUNT, DEFAULT_COLUMN_COUNT, LIST_WIDTH, MAX_SCALARS, MAX_COUNT = 16, 12, 8, 32, 1 << 16
local check_view = arguments.make_class_checker "view"

local OPTION_CHECKERS = {
  first = arguments.check_size,
  count = arguments.check_size,
  format = arguments.make_enum_checker { "decimal", "hex" },
}

---@class clbuf.DumpRange
---@field view clbuf.View
---@field first integer
---@field count integer? nil for the default, which depends on the layout
---@field is_hex boolean

---@param range clbuf.DumpRange
---@param index integer
---@return {path: string, value: string}[] scalars one more than MAX_SCALARS if some are left out
local function list_scalars(range, index)
  return locations.parse_listing(core.list_scalars(range.view, index, MAX_SCALARS + 1, range.is_hex))
end

---@param scalars {path: string, value: string}[]
---@param key "path"|"value"
---@return string[]
local function select_cells(scalars, key)
  local cells = {}
  for i, scalar in ipairs(scalars) do
    cells[i] = i > MAX_SCALARS and "..." or scalar[key]
  end
  return cells
end

---@param range clbuf.DumpRange
---@param index integer
---@return string
local function format_cell(range, index) return table.concat(select_cells(list_scalars(range, index), "value"), ",") end

---@param range clbuf.DumpRange
---@param default_count integer
---@return integer
local function get_last_index(range, default_count)
  return math.min(#range.view, range.first + (range.count or default_count) - 1)
end

-- The next three functions return the rows, and the index of the last element that they cover.

---@param range clbuf.DumpRange
---@return string[][], integer
local function build_list(range)
  local rows, last = {}, get_last_index(range, DEFAULT_ROW_COUNT * LIST_WIDTH)
  for index = range.first, last do
    if (index - range.first) % LIST_WIDTH == 0 then
      table.insert(rows, { ("[%d]"):format(index) })
    end
    table.insert(rows[#rows], format_cell(range, index))
  end
  return rows, last
end

---@param range clbuf.DumpRange
---@return string[][], integer
local function build_field_table(range)
  local shape, last = range.view.shape, get_last_index(range, DEFAULT_ROW_COUNT)
  local rows = { { "", table.unpack(select_cells(list_scalars(range, range.first), "path")) } }
  for index = range.first, last do
    table.insert(
      rows,
      { locations.format(shape, index), table.unpack(select_cells(list_scalars(range, index), "value")) }
    )
  end
  return rows, last
end

---Without a count, this is a rectangle whose corner is the first element.
---@param range clbuf.DumpRange
---@return string[][], integer
local function build_grid(range)
  local shape = range.view.shape
  local width = shape[#shape]
  local top, left = (range.first - 1) // width, (range.first - 1) % width
  local last = get_last_index(range, DEFAULT_ROW_COUNT * width - left)
  local bottom, right = (last - 1) // width, (last - 1) % width
  local rows, columns = { { "" } }, {}
  if not range.count then
    local scalar_count = #list_scalars(range, range.first)
    right = math.min(width, left + math.max(DEFAULT_COLUMN_COUNT // scalar_count, 2)) - 1
  elseif last - range.first + 1 >= width then
    left, right = 0, width - 1
  end
  -- A short range may cover the end of one row and the start of the next.
  for step = 0, (right - left) % width do
    columns[step + 1] = (left + step) % width
  end
  table.sort(columns)
  for i, x in ipairs(columns) do
    rows[1][i + 1] = "x=" .. x
  end
  for y = top, bottom do
    local row = { core.format_coordinates(shape, y * width + 1, 1) }
    for i, x in ipairs(columns) do
      local index = y * width + x + 1
      row[i + 1] = index >= range.first and index <= last and format_cell(range, index) or ""
    end
    row[#row + 1] = not range.count and right < width - 1 and "..." or nil
    table.insert(rows, row)
  end
  return rows, last
end

---@param view clbuf.View
---@param options {first: integer?, count: integer?, format: "decimal"|"hex"?}?
---@return string
function dump.format_elements(view, options, ...)
  check_no_extra_arguments("v:dump([{first=, count=, format=}])", ...)
  local shape, kind = check_view(view, "what to dump").shape, core.make_type(view.type).kind
  local checked = arguments.check_options(options, OPTION_CHECKERS)
  local range = { view = view, first = checked.first or 1, count = checked.count, is_hex = checked.format == "hex" }
  if range.first < 1 or range.first > math.max(#view, 1) then
    core.raise(
      "out_of_range",
      ("first is %d, and the view has %d elements"):format(range.first, #view),
      "elements count from 1"
    )
  elseif range.count then
    range.count = math.min(range.count, #view - range.first + 1)
    if range.count > MAX_COUNT then
      arguments.raise_unexpected(checked.count, "count", ("at most %d"):format(MAX_COUNT))
    end
  end
  if #view == 0 or range.count == 0 then
    return ""
  end
  local is_grid = #shape > 1 and (kind == "scalar" or kind == "vector")
  local rows, last = (is_grid and build_grid or kind == "scalar" and build_list or build_field_table)(range)
  local note = not range.count and last < #view and ("\n  ... and more from first = %d"):format(last + 1) or ""
  return text.format_table(rows) .. note
end

return dump
