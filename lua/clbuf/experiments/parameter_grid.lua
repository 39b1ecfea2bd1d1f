-- Reads the parameters of an experiment, and enumerates their combinations.
local arguments = require "clbuf.support.arguments"
local csv = require "clbuf.results.csv"
local errors = require "clbuf.support.errors"
local parameters = require "clbuf.results.parameters"
local sizes = require "clbuf.experiments.sizes"
local text = require "clbuf.support.text"

local parameter_grid = {}

local VALUES_HINT = 'a list such as { 1, 2, 4 } or { "8x8", "16x4" }, or sizes such as "64KiB..16MiB"'
local COUNT_HINT = ("give at most %d combinations of values"):format(parameters.MAX_POINT_COUNT)

---@param value any
---@param description string names the entry of the list of parameters
---@return string
local function check_name(value, description)
  local name = arguments.check_string(value, "the name in " .. description)
  if not name:find "%S" or name ~= text.sanitize(name) then
    arguments.raise(("the name in %s is blank or not printable"):format(description), "give one line of UTF-8")
  elseif csv.is_reserved_column(name) then
    arguments.raise(
      ('the parameter name "%s" is already a column of the CSV'):format(name),
      ('rename the parameter, for example to "input_%s"'):format(name)
    )
  end
  return name
end

---@param name string
---@param range string
---@return integer[]
local function parse_sizes(name, range)
  local values = {}
  local failure = errors.catch_error(function()
    for i, size in ipairs(sizes.parse(range)) do
      values[i] = size.bytes
    end
  end)
  if failure then
    arguments.raise(('parameter "%s" has invalid sizes: %s'):format(name, failure.cause), "give " .. VALUES_HINT)
  end
  return values
end

---@param entry any
---@param description string
---@return clbuf.Parameter parameter whose values are not yet checked
local function parse_parameter(entry, description)
  if #arguments.check_list(entry, description) > 2 then
    arguments.raise(("%s has more than a name and a list"):format(description), 'give { "name", { 1, 2, 4 } }')
  end
  local name, values = check_name(entry[1], description), entry[2]
  local values_description = ('the list of values of parameter "%s"'):format(name)
  if type(values) == "string" then
    return { name = name, values = parse_sizes(name, values), unit = "bytes" }
  elseif type(values) ~= "table" then
    arguments.raise_unexpected(values, values_description, VALUES_HINT)
  elseif #values > parameters.MAX_POINT_COUNT then
    arguments.raise(('parameter "%s" has %d values'):format(name, #values), COUNT_HINT)
  elseif next(values) == nil then
    arguments.raise(values_description .. " is empty", "give " .. VALUES_HINT)
  end
  return { name = name, values = arguments.check_list(values, values_description) }
end

---@param parameter clbuf.Parameter
local function check_values(parameter)
  local indices_by_key = {}
  for index, value in ipairs(parameter.values) do
    local description = ('value %d of parameter "%s"'):format(index, parameter.name)
    if type(value) == "string" then
      arguments.check_string(value, description)
    elseif value ~= value then
      arguments.raise(description .. " is NaN", "give a finite number")
    elseif type(value) ~= "boolean" and (type(value) ~= "number" or math.abs(value) == math.huge) then
      arguments.raise_unexpected(value, description, "a finite number, a string or a boolean")
    end
    local key = parameters.get_value_key(value)
    if indices_by_key[key] then
      local cause = 'values %d and %d of parameter "%s" are both %s'
      arguments.raise(cause:format(indices_by_key[key], index, parameter.name, key), "give each value once")
    end
    indices_by_key[key] = index
  end
end

---@param value any a list of `{ name, values }`, or a table of `[name] = values`, whose names are then sorted
---@param what string
---@return {[1]: any, [2]: any}[]
local function list_entries(value, what)
  local entries = {}
  for key, values in pairs(arguments.check_table(value, what) or value) do
    if type(key) ~= "string" then
      return arguments.check_list(value, what)
    end
    entries[#entries + 1] = { key, values }
  end
  table.sort(entries, function(a, b) return a[1] < b[1] end)
  return entries
end

---@param value any
---@param what string
---@return clbuf.Parameter[]
function parameter_grid.parse(value, what)
  local list, is_duplicate = {}, {}
  for i, entry in ipairs(list_entries(value, what)) do
    list[i] = parse_parameter(entry, ("entry %d of %s"):format(i, what))
    if is_duplicate[list[i].name] then
      arguments.raise(('two parameters are called "%s"'):format(list[i].name), "give each a name of its own")
    end
    is_duplicate[list[i].name] = true
  end
  local point_count = parameters.count_points(list)
  if #list == 0 then
    arguments.raise(("%s is empty"):format(what), 'give at least one { "name", { 1, 2, 4 } }')
  elseif point_count > parameters.MAX_POINT_COUNT then
    local count_text = point_count < 1e15 and ("%.0f"):format(point_count) or "over 10^15"
    arguments.raise(("the parameters have %s combinations"):format(count_text), COUNT_HINT)
  end
  for _, parameter in ipairs(list) do
    check_values(parameter)
  end
  return list
end

---Returns a read-only list that creates each point when it is indexed, for the same reason as sizes.compact_list. The
---last parameter varies fastest.
---@param list clbuf.Parameter[]
---@return clbuf.Point[]
function parameter_grid.list_points(list)
  local point_count = math.floor(parameters.count_points(list))
  local function create_point(_, position)
    if position > point_count then
      return nil
    end
    local values, remainder = {}, position - 1
    for i = #list, 1, -1 do
      local value_count = #list[i].values
      values[list[i].name], remainder = list[i].values[remainder % value_count + 1], remainder // value_count
    end
    return { parameters = values, name = parameters.format_point(values, list) }
  end
  return setmetatable({}, { __len = function() return point_count end, __index = create_point })
end

return parameter_grid
