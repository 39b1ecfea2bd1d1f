-- Argument checks for functions written in Lua. The basic ones are the C module's own, so both treat input alike.
local core = require "clbuf.core"

local checks = core.arguments

local arguments = {
  raise_unexpected = checks.raise_unexpected,
  check_string = checks.check_string,
  check_table = checks.check_table,
  check_function = checks.check_function,
  check_boolean = checks.check_boolean,
  check_size = checks.check_size,
}

---@alias clbuf.Checker fun(value: any, what: string): any

---@param cause string
---@param hint string
function arguments.raise(cause, hint)
  core.raise("CL_INVALID_VALUE", (cause:gsub("%z", "?")), (hint:gsub("%z", "?")))
end

---@type clbuf.Checker
function arguments.accept_any(value) return value end

---@param value any
---@param what string?
---@return integer
function arguments.check_positive_size(value, what)
  local size = checks.check_size(value, what)
  if size == 0 then
    core.raise("CL_INVALID_BUFFER_SIZE", ("%s is 0"):format(what or "the size"), "expected at least 1 byte")
  end
  return size
end

---@param least number
---@param most number
---@return clbuf.Checker
function arguments.make_range_checker(least, most)
  return function(value, what)
    local number = tonumber(value)
    if not (number and number >= least and number <= most) then
      arguments.raise_unexpected(value, what, ("a number from %g to %g"):format(least, most))
    end
    return number
  end
end

---Checks the seconds that a measurement may take.
arguments.check_budget = arguments.make_range_checker(0, 3600)

---@param class string
---@return clbuf.Checker
function arguments.make_class_checker(class)
  return function(value, what) return checks.check_class(value, what, class) end
end

---A name as clbuf spells it, from one in any case and with spaces around it.
---@param value any
---@return string? word nil if the value is not text
function arguments.normalize_name(value)
  return type(value) == "string" and value:lower():match "^%s*(.-)%s*$" or nil
end

---@param names string[]
---@return clbuf.Checker
function arguments.make_enum_checker(names)
  return function(value, what)
    -- The message is "unknown NOUN", which takes no article.
    return checks.check_enum(value, what:match "^the (.*)" or what:match "^an? (.*)" or what, names)
  end
end

---Whether the user wrote the word "all", in any case.
---@param value any
---@return boolean
function arguments.is_all(value) return arguments.normalize_name(value) == "all" end

---A list, from a list, one value, or a text with commas.
---@param value any
---@return any[]
function arguments.split_list(value)
  if type(value) ~= "string" then
    return type(value) == "table" and value or { value }
  end
  local items = {}
  for item in value:gmatch "[^,]+" do
    items[#items + 1] = item:match "^%s*(.*%S)"
  end
  return items
end

---Returns a copy of a list. Raises for a table with holes or other keys, part of which would be ignored.
---@param value any
---@param what string
---@return any[]
function arguments.check_list(value, what) return table.move(checks.check_list(value, what), 1, #value, 1, {}) end

---Checks a list of pairs such as `{ "write", function() ... end }`.
---@param value any
---@param what string
---@return {[1]: string, [2]: function}[]
function arguments.check_named_functions(value, what)
  local list = arguments.check_list(value, what)
  if #list == 0 then
    arguments.raise(("%s is empty"):format(what), 'give at least one { "name", function }')
  end
  for i, entry in ipairs(list) do
    local place = ("entry %d of %s"):format(i, what)
    if #arguments.check_list(entry, place) > 2 then
      arguments.raise(("%s has more than a name and a function"):format(place), 'give { "name", function }')
    end
    arguments.check_string(entry[1], "the name in " .. place)
    arguments.check_function(entry[2], "the function in " .. place)
  end
  return list
end

---@generic K
---@param map table<K, any>
---@return K[]
function arguments.get_sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param given any
---@param checkers table<string, clbuf.Checker>
---@return table
function arguments.check_options(given, checkers)
  local options, names = {}, arguments.get_sorted_keys(checkers)
  local values = { checks.read_options(given, names) }
  for i, name in ipairs(names) do
    if values[i] ~= nil then
      options[name] = checkers[name](values[i], name)
    end
  end
  return options
end

return arguments
