-- A valid call of each function in lua/clbuf/inspection, for spec/robustness_spec.lua to mutate.
local cl = require "clbuf"

return function(ctx)
  local function new_view() return cl.host("float", 8) end
  local function make_memory_calls(new_object)
    return {
      hexdump = function() return new_object(), 0, 4 end,
      snapshot = function() return new_object(), "int" end,
      diff = function() return new_object(), new_view() end,
    }
  end
  local function make_comparison() return new_view(), new_view(), { absolute = 0, relative = 0, ulps = 1 } end
  return {
    cl = { assert_close = make_comparison },
    buffer = make_memory_calls(function() return ctx:buffer(32) end),
    image = make_memory_calls(function() return ctx:image { order = "rgba", type = "float", width = 2 } end),
    view = {
      describe = new_view,
      compare = make_comparison,
      find_indices = function() return new_view(), "nan", 1 end,
      dump = function() return new_view():reshape { 2, 4 }, { first = 2, count = 3, format = "hex" } end,
      -- This view is not a picture, so that no mutation of the call prints one.
      show_image = function() return new_view(), { range = { 0, 1 } } end,
    },
  }
end
