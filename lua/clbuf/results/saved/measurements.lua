-- Checks that the parts of a loaded sweep or experiment agree, and recomputes what is derived from them, so that an
-- edited file stays consistent.
local parameters = require "clbuf.results.parameters"

---@param values table?
---@param list clbuf.Parameter[]
---@param value_indices table<string, integer>[] for each parameter
---@return boolean
local function is_point(values, list, value_indices)
  local key_count = 0
  for _ in pairs(values or {}) do
    key_count = key_count + 1
  end
  for i, parameter in ipairs(list) do
    local value = (values or {})[parameter.name]
    if value == nil or not value_indices[i][parameters.get_value_key(value)] then
      return false
    end
  end
  return key_count == #list
end

---@param document clbuf.Measured
---@return string? cause
local function validate_points(document)
  local list, value_indices = assert(document.parameters), {}
  if #list == 0 or parameters.count_points(list) > parameters.MAX_POINT_COUNT then
    return ("its parameters do not have 1 to %d combinations"):format(parameters.MAX_POINT_COUNT)
  end
  for i, parameter in ipairs(list) do
    value_indices[i] = parameters.index_values(parameter)
  end
  for _, key in ipairs { "results", "failed", "skipped" } do
    for i, item in ipairs(document[key]) do
      if (item.parameters or key ~= "skipped") and not is_point(item.parameters, list, value_indices) then
        return ("%s[%d].parameters is not a combination of its parameters"):format(key, i)
      end
    end
  end
end

---@param document clbuf.Measured
---@return string? cause why the document is damaged
return function(document)
  for i, result in ipairs(document.results) do
    if result.seconds_low > result.seconds or result.seconds > result.seconds_high then
      local cause = "results[%d].seconds (%g) is outside [seconds_low, seconds_high] = [%g, %g]"
      return cause:format(i, result.seconds, result.seconds_low, result.seconds_high)
    end
    result.gb_per_s, result.verified = result.bytes and result.bytes / result.seconds / 1e9, result.verified == true
  end
  if document.parameters then
    document.best = parameters.find_best(document.results)
    return validate_points(document)
  end
end
