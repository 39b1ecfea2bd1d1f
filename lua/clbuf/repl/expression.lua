-- Resolves the expression before the cursor, for completion. It calls no metamethod or function of the user's, and
-- reads no view's memory: an element is represented by its type alone.
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"

local expression = {}

---What is known about an expression. `type` is the element type of a view, or else the type of a part of an element.
---@alias clbuf.Operand {value: any, type: clbuf.Type?, is_view: boolean?}

-- These methods return a view with the element type of their receiver.
local TYPE_PRESERVING_METHODS = { slice = true, crop = true, row = true, reshape = true, snapshot = true }
local MAX_INHERITANCE_DEPTH = 20

---@param value any
---@return string? class_name such as "view", for a value of clbuf's
function expression.get_class_name(value)
  local metatable = type(value) == "userdata" and getmetatable(value)
  return type(metatable) == "string" and metatable:match "^clbuf%.(.*)" or nil
end

---@param value any
---@return clbuf.Operand
local function make_operand(value)
  return { value = value, type = core.get_element_type(value), is_view = expression.get_class_name(value) == "view" }
end

---@param value any
---@return table<any, any> members with those that it inherits through __index tables
local function list_table_members(value)
  local members = {}
  for _ = 1, MAX_INHERITANCE_DEPTH do
    for key, member in next, type(value) == "table" and value or {} do
      members[key] = members[key] == nil and member or members[key]
    end
    value = rawget(debug.getmetatable(value) or {}, "__index")
  end
  return members
end

---@param operand clbuf.Operand
---@return table<any, any> members by name; a method's value is a function
function expression.list_members(operand)
  local class_name = operand.is_view and "view" or expression.get_class_name(operand.value)
  if operand.type and not operand.is_view then
    local fields = {}
    for _, field in ipairs(operand.type.fields) do
      fields[field.name] = field.type
    end
    return fields
  elseif class_name == "type" then
    local element = operand.value.element
    return { name = 1, kind = 1, size = 1, alignment = 1, fields = 1, element = element, length = element }
  end
  return core.members[class_name] or list_table_members(operand.value)
end

---@param operand clbuf.Operand
---@param key any nil if it is computed
---@return clbuf.Operand
local function index_operand(operand, key)
  if operand.type and type(key) ~= "string" then
    return { type = operand.is_view and operand.type or operand.type.element }
  elseif operand.type and not operand.is_view then
    return { type = expression.list_members(operand)[key] }
  elseif expression.get_class_name(operand.value) and type(key) == "string" then
    local succeeded, property = errors.pcall(function() return operand.value[key] end)
    return make_operand(succeeded and property or nil)
  end
  local member = type(operand.value) == "table" and rawget(operand.value, key)
  return make_operand(member or list_table_members(operand.value)[key])
end

---@param element_type clbuf.Type?
---@param path string as for v:select_field
---@return clbuf.Operand field
function expression.resolve_field_path(element_type, path)
  local operand = { type = element_type }
  for component in path:gmatch "[^.%[%]%s]+" do
    operand = index_operand(operand, tonumber(component) or component)
  end
  return operand
end

---@param source string the text between square brackets
---@param variables table<string, any>
---@return any key nil unless `source` is a literal or a variable
local function resolve_key(source, variables)
  return tonumber(source)
    or source:match "^%s*[\"']([^\"']*)[\"']%s*$"
    or variables[source:match "^%s*([%w_]+)%s*$"]
end

---@param operand clbuf.Operand
---@param method string
---@param argument_text string
---@return clbuf.Operand
local function resolve_call(operand, method, argument_text)
  local path = method == "select_field" and argument_text:match "[\"'](.*)[\"']"
  if operand.is_view and (path or TYPE_PRESERVING_METHODS[method]) then
    return { type = expression.resolve_field_path(operand.type, path or "").type, is_view = true }
  end
  return {}
end

---@param source string text that ends with an expression, such as `print(m[i].position`
---@param variables table<string, any>
---@return clbuf.Operand
function expression.resolve(source, variables)
  local prefix, key = source:match "^(.-)%s*(%b[])%s*$"
  if prefix then
    return index_operand(expression.resolve(prefix, variables), resolve_key(key:sub(2, -2), variables))
  end
  for _, argument_pattern in ipairs { "%b()", "%b{}", '%b""', "%b''" } do
    local receiver, method, argument_text = source:match("^(.*):%s*([%w_]+)%s*(" .. argument_pattern .. ")%s*$")
    if receiver then
      return resolve_call(expression.resolve(receiver, variables), method, argument_text)
    end
  end
  prefix, key = source:match "^(.*[^.])%.%s*([%a_][%w_]*)%s*$"
  if prefix then
    return index_operand(expression.resolve(prefix, variables), key)
  end
  return make_operand(variables[source:match "([%w_]+)%s*$"])
end

return expression
