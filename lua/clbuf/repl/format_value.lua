-- Formats values for the REPL. It raises only on an allocation failure or Ctrl-C.
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"

local MAX_ITEMS, MAX_DEPTH, MAX_WIDTH = 40, 2, 90

-- An address is a plain integer, so only the name of its field identifies it.
local ADDRESS_FIELDS = { address = true, host_ptr = true }

local format_value

---@param value table
---@param depth integer
---@return string[]
local function format_items(value, depth)
  local items, keyed_items, length = {}, {}, rawlen(value)
  for i = 1, math.min(length, MAX_ITEMS) do
    items[i] = format_value(rawget(value, i), depth + 1)
  end
  local count = length
  for key, item in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      count = count + 1
      if count <= MAX_ITEMS then
        local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$"
        local label = is_name and key or "[" .. format_value(key, MAX_DEPTH + 1) .. "]"
        table.insert(keyed_items, label .. " = " .. format_value(item, depth + 1, key))
      end
    end
  end
  table.sort(keyed_items)
  table.move(keyed_items, 1, #keyed_items, #items + 1, items)
  if count > #items then
    table.insert(items, ("... %d more"):format(count - #items))
  end
  return items
end

---@param value any
---@param depth integer
---@param field any the name under which the value was found
---@return string
function format_value(value, depth, field)
  local metatable = debug.getmetatable(value)
  if math.type(value) == "integer" and ADDRESS_FIELDS[field] then
    return ("0x%x"):format(value)
  elseif math.type(value) == "float" then
    -- As in tostring, ".0" distinguishes a float from an integer.
    return (core.format_value("double", value):gsub("^%-?%d+$", "%0.0"))
  elseif type(value) == "string" then
    return depth == 0 and value or (("%q"):format(value):gsub("\\\n", "\\n"))
  elseif type(value) ~= "table" or (metatable and rawget(metatable, "__tostring")) then
    local succeeded, formatted = errors.pcall(tostring, value)
    return succeeded and formatted or "a " .. type(value) .. " that cannot be printed"
  elseif depth > MAX_DEPTH then
    return "{...}"
  end
  local items = format_items(value, depth)
  local line = table.concat(items, ", ")
  if #line <= MAX_WIDTH or type(rawget(value, 1)) == "number" then
    return "{" .. line .. "}"
  end
  return "{\n  " .. table.concat(items, ",\n"):gsub("\n", "\n  ") .. "\n}"
end

---@param value any
---@param field string? the name of the field that the value came from, if any
---@return string
return function(value, field) return format_value(value, 0, field) end
