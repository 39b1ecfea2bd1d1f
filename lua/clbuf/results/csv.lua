-- Sweeps or experiments as CSV, with a row for each result.
local json = require "clbuf.results.json"
local text = require "clbuf.support.text"

local csv = {}

local RESULT_COLUMNS = {
  "direction",
  "method",
  "flags",
  "bytes",
  "seconds",
  "seconds_low",
  "seconds_high",
  "gb_per_s",
  "event_seconds",
  "first_seconds",
  "verified",
  "noisy",
  "cached",
}
local OTHER_COLUMNS = { "device", "label", "device_number", "experiment", "size", "size_label" }
-- An experiment over parameters leaves these columns empty, so a parameter with the same name can use one.
local IS_SHARED = { direction = true, flags = true, cached = true, size = true, size_label = true }

---@param value any
---@return string
local function format_cell(value)
  if math.type(value) == "float" then
    return ("%.6g"):format(value)
  elseif type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  elseif type(value) ~= "string" then
    return ""
  end
  value = text.sanitize_lines(value)
  -- A spreadsheet would run these as formulas.
  if value:find "^%s*[=+%-@]" then
    value = "'" .. value
  end
  if value:find '[,;"%c]' then
    value = '"' .. value:gsub('"', '""') .. '"'
  end
  return value
end

---@param documents clbuf.Measured[]
---@return string[] columns the fixed ones, followed by `stopped_early` and the parameters if a document has any
local function list_columns(documents)
  local columns, is_listed = {}, {}
  local function add_columns(names)
    for _, name in ipairs(names) do
      columns[#columns + 1], is_listed[name] = not is_listed[name] and name or nil, true
    end
  end
  add_columns(RESULT_COLUMNS)
  add_columns(OTHER_COLUMNS)
  for _, document in ipairs(documents) do
    for _, parameter in ipairs(document.parameters or {}) do
      add_columns { "stopped_early", parameter.name }
    end
  end
  return columns
end

---@param name string
---@return boolean is_reserved whether a parameter with this name would replace another value
function csv.is_reserved_column(name)
  for _, column in ipairs(list_columns {}) do
    if column == name then
      return not IS_SHARED[name]
    end
  end
  return name == "stopped_early"
end

---@param document clbuf.Measured
---@param result clbuf.Result
---@return table<string, string> cells by column
local function format_cells(document, result)
  local cells, device = {}, document.device
  for _, column in ipairs(RESULT_COLUMNS) do
    cells[column] = format_cell(result[column])
  end
  local others = { device.name, document.label, device.number, document.name, result.size, result.size_label }
  for i, column in ipairs(OTHER_COLUMNS) do
    cells[column] = format_cell(others[i])
  end
  cells.stopped_early = format_cell(result.stopped_early == true)
  for name, value in pairs(result.parameters or {}) do
    -- A parameter identifies its row, so it is not rounded.
    cells[name] = type(value) == "number" and json.encode_number(value) or format_cell(value)
  end
  return cells
end

---@param documents clbuf.Measured[]
---@return string
function csv.render(documents)
  local columns, lines = list_columns(documents), {}
  local function add_line(get_cell)
    local cells = {}
    for i, column in ipairs(columns) do
      cells[i] = get_cell(column) or ""
    end
    lines[#lines + 1] = table.concat(cells, ",")
  end
  add_line(format_cell)
  for _, document in ipairs(documents) do
    for _, result in ipairs(document.results) do
      local cells = format_cells(document, result)
      add_line(function(column) return cells[column] end)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

return csv
