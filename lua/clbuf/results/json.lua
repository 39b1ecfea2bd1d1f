-- Any document as JSON, with its keys in a deterministic order.
local arguments = require "clbuf.support.arguments"
local dkjson = require "dkjson"
local text = require "clbuf.support.text"

local json = {}

local LEADING_KEYS = { "format", "kind", "name", "direction", "method", "bytes", "seconds" }

local Encoded = { __tojson = function(encoded) return encoded.json end }

---dkjson would round to 14 digits.
---@param number number
---@return string
function json.encode_number(number)
  if number - number ~= 0 then
    return "null"
  end
  local short = tostring(number)
  if tonumber(short) == number then
    return short
  end
  local exact = ("%.17g"):format(number)
  return exact:find "[.e]" and exact or exact .. ".0"
end

---@param value table
---@return string? json nil unless the table is a non-empty list of numbers
local function encode_number_list(value)
  local items = {}
  for key, item in pairs(value) do
    if key ~= #items + 1 or type(item) ~= "number" then
      return nil
    end
    items[key] = json.encode_number(item)
  end
  return items[1] and "[" .. table.concat(items, ",") .. "]"
end

---Copies a value into a form that dkjson encodes exactly, and as valid UTF-8.
---@param value any
---@param keys table<string, boolean> receives every key that is a string
---@return any
local function prepare_value(value, keys)
  if type(value) == "string" then
    return text.repair_utf8(value)
  elseif math.type(value) == "float" then
    return setmetatable({ json = json.encode_number(value) }, Encoded)
  elseif type(value) ~= "table" or (debug.getmetatable(value) or {}).__tojson then
    return value
  end
  local number_list = encode_number_list(value)
  if number_list then
    return setmetatable({ json = number_list }, Encoded)
  end
  local copy = {}
  for key, item in pairs(value) do
    local valid_key = type(key) == "string" and text.repair_utf8(key) or key
    if type(key) == "string" then
      keys[valid_key] = true
    end
    -- dkjson takes a number under the key "n" for the length of a list.
    local is_length_key = key == "n" and type(item) == "number"
    copy[valid_key] = is_length_key and setmetatable({ json = json.encode_number(item) }, Encoded)
      or prepare_value(item, keys)
  end
  return copy
end

---@param source table
---@param target table
---@return table target
local function copy_keys(source, target)
  for key, value in pairs(source) do
    target[key] = value
  end
  return target
end

---The format guarantees every result an `event_seconds`, which is null where the driver gave no time.
---@param document clbuf.Measured
---@return table
function json.render_measurements(document)
  local copy = copy_keys(document, {})
  for _, key in ipairs { "results", document.parameters and "best" } do
    copy[key] = {}
    for i, result in ipairs(document[key]) do
      copy[key][i] = copy_keys(result, { event_seconds = dkjson.null })
    end
  end
  return copy
end

---@param value table
---@return string
function json.render(value)
  local keys = {}
  value = prepare_value(value, keys)
  for _, key in ipairs(LEADING_KEYS) do
    keys[key] = nil
  end
  local order, remaining_keys = { table.unpack(LEADING_KEYS) }, arguments.get_sorted_keys(keys)
  table.move(remaining_keys, 1, #remaining_keys, #order + 1, order)
  return dkjson.encode(value, { indent = true, keyorder = order }) .. "\n"
end

return json
