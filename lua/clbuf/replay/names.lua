-- Names the objects of a replay, after the kernels and the parameters that they were in the program.

local MAX_STEM_LENGTH = 30

---@param object table
---@return string
local function get_stem(object)
  if object.kind == "mapping" then
    return object.memory.name .. "_map"
  end
  local stem = (object.stem or ""):lower():gsub("[^a-z0-9]+", "_"):match "[a-z].*" or object.kind
  return (stem:sub(1, MAX_STEM_LENGTH):gsub("_+$", ""))
end

---Each name is in lower case and ends in a number, so it cannot collide with a Lua or C keyword or with a macro.
---@param ... table[] lists of objects
return function(...)
  local counts = {}
  for _, objects in ipairs { ... } do
    for _, object in ipairs(objects) do
      if object.is_used ~= false then
        local stem = get_stem(object)
        counts[stem] = (counts[stem] or 0) + 1
        object.name = ("%s_%d"):format(stem, counts[stem])
      end
    end
  end
end
