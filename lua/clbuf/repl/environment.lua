-- The prompt's variables: the top-level locals of its script, its own names, and the globals.

---The REPL has a copy of Lua's standard globals, so that `local type = "float"` cannot break any module. All other
---names are true globals, which are also visible to a file run by `dofile`.
---@class clbuf.Environment
---@field variables table the _ENV of each statement
---@field private own_values table<string, any>
---@field package closures table<string, function> as in clbuf.Script
local Environment = {}
Environment.__index = Environment

---@param name string
---@return any value which no metamethod has computed
function Environment:get_raw_value(name)
  if self.closures[name] then
    return self.closures[name]()
  elseif self.own_values[name] ~= nil then
    return self.own_values[name]
  end
  return rawget(_G, name)
end

---@param name string
---@return boolean is_defined also for a local whose value is nil
function Environment:is_defined(name) return self.closures[name] ~= nil or self:get_raw_value(name) ~= nil end

---@return table<string, any> values by name, without side effects
function Environment:list_variables()
  local values = {}
  for _, scope in ipairs { _G, self.own_values, self.closures } do
    for name in next, scope do
      values[name] = self:get_raw_value(name)
    end
  end
  return values
end

---@param closures table<string, function>
function Environment:add_locals(closures) self.closures = closures end

---@return clbuf.Environment
return function()
  local own_values, is_standard = {}, {}
  for name, value in pairs(_G) do
    own_values[name], is_standard[name] = value, true
  end
  local self = setmetatable({ own_values = own_values, closures = {} }, Environment)
  self.variables = setmetatable({}, {
    __index = function(_, name) return self:get_raw_value(name) end,
    __newindex = function(_, name, value)
      if self.closures[name] then
        debug.setupvalue(self.closures[name], 1, value)
      else
        rawset(is_standard[name] and own_values or _G, name, value)
      end
    end,
    __pairs = function() return next, self:list_variables() end,
  })
  return self
end
