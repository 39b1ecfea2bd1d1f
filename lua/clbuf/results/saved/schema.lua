-- Validates a value from a file against a schema: a function that checks one value, `{ schema }` for a list, or a table
-- with the schema of each key. Other keys are preserved.
local arguments = require "clbuf.support.arguments"
local text = require "clbuf.support.text"

local schema = {}

---@alias clbuf.Schema table|fun(value: any): any, string?

---@param value table
---@param expected table
---@return table<string|integer, clbuf.Schema>
local function get_schemas_by_key(value, expected)
  if not expected[1] then
    return expected
  end
  -- Counting all the keys makes a null in a list, or an object in its place, show up as a missing item.
  local schemas = {}
  for _ in pairs(value) do
    schemas[#schemas + 1] = expected[1]
  end
  return schemas
end

---@param value any
---@param expected clbuf.Schema
---@return any normalized a table is modified in place
---@return string? invalid_path such as ".results[3].seconds"
function schema.validate(value, expected)
  if type(expected) == "function" then
    return expected(value)
  elseif type(value) ~= "table" then
    return nil, ""
  end
  local schemas = get_schemas_by_key(value, expected)
  for _, key in ipairs(arguments.get_sorted_keys(schemas)) do
    local normalized, invalid_path = schema.validate(value[key], schemas[key])
    if invalid_path then
      return nil, (expected[1] and "[%d]" or ".%s"):format(key) .. invalid_path
    end
    value[key] = normalized
  end
  return value
end

---@param expected clbuf.Schema
---@param default_value any replaces a missing value; a table means a new, empty one
---@return clbuf.Schema
function schema.make_optional(expected, default_value)
  return function(value)
    if value == nil then
      return type(default_value) == "table" and {} or default_value
    end
    return schema.validate(value, expected)
  end
end

---@param lua_type string a Lua type
---@param convert fun(value: any): any returns nil or false for an invalid value
---@return clbuf.Schema
local function make_scalar(lua_type, convert)
  return function(value)
    local normalized = type(value) == lua_type and convert(value)
    return normalized, not normalized and "" or nil
  end
end

---@param names string[]
---@return clbuf.Schema
function schema.make_enum(names)
  local valid_names = {}
  for _, name in ipairs(names) do
    valid_names[name] = name
  end
  return make_scalar("string", function(value) return valid_names[arguments.normalize_name(value)] end)
end

local MAX_VALUE = 2 ^ 62

-- TEXT is sanitized to one line, and LINES to several. A WORD is one of clbuf's identifiers. A STRING is preserved, and
-- is sanitized by its renderer.
schema.TEXT = make_scalar("string", text.sanitize)
schema.LINES = make_scalar("string", text.sanitize_lines)
schema.WORD = make_scalar("string", function(value) return arguments.normalize_name(text.sanitize(value)) end)
schema.STRING = make_scalar("string", tostring)
schema.INTEGER = make_scalar("number", math.tointeger)
schema.COUNT = make_scalar(
  "number",
  function(value) return value >= 0 and value < MAX_VALUE and math.tointeger(value) end
)
schema.SIZE = make_scalar(
  "number",
  function(value) return value > 0 and value < MAX_VALUE and math.tointeger(value) end
)
schema.AMOUNT = make_scalar("number", function(value) return value >= 0 and value < MAX_VALUE and value end)
schema.POSITIVE = make_scalar("number", function(value) return value > 0 and value < MAX_VALUE and value end)

return schema
