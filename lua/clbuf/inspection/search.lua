-- v:find_indices.
local arguments = require "clbuf.support.arguments"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local locations = require "clbuf.inspection.locations"

local search = {}

local MAX_SHOWN_INDICES = 10
local check_view = arguments.make_class_checker "view"

---@param view clbuf.View
---@param predicate fun(element: any, index: integer): any
---@param limit integer
---@return integer[]
local function find_accepted_indices(view, predicate, limit)
  local indices, count = {}, 0
  for index = 1, #view do
    if count == limit then
      break
    elseif predicate(view[index], index) then
      count = count + 1
      indices[count] = index
    end
  end
  return indices
end

---@param view clbuf.View
---@param condition "nan"|"infinite"|"nonzero"|fun(element: any, index: integer): any
---@param limit integer?
---@return integer[]
function search.find_indices(view, condition, limit, ...)
  check_no_extra_arguments("v:find_indices(condition [, limit])", ...)
  local shape, lines = check_view(view, "what to search").shape, {}
  local indices
  if type(condition) == "function" then
    indices =
      find_accepted_indices(view, condition, limit == nil and #view or arguments.check_size(limit, "the limit"))
  else
    indices = core.find_elements(view, nil, condition, 1, limit)
  end
  for i = 1, math.min(#indices, MAX_SHOWN_INDICES) do
    local index = indices[i]
    if type(condition) == "function" then
      local element = view[index]
      local value = type(element) == "number" and core.format_value(view.type, element) or tostring(element)
      lines[i] = ("%s  %s"):format(locations.format(shape, index), value)
    else
      lines[i] = ("%s  %s"):format(locations.format_match(view, index, condition))
    end
  end
  if #indices > #lines then
    table.insert(
      lines,
      ("... and %d more, the last at %s"):format(#indices - #lines, locations.format(shape, indices[#indices]))
    )
  end
  return locations.attach_text(indices, #lines > 0 and table.concat(lines, "\n") or "no element")
end

return search
