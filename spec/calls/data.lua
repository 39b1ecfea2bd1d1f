-- A valid call of each function in docs/data.md, for spec/robustness_spec.lua to mutate.
local cl = require "clbuf"
local helpers = require "spec.support.helpers"

return function(ctx)
  local program = ctx:program "kernel void k(global int *x) {}"
  local function new_view() return cl.host("float", 8) end
  local npy_path = helpers.make_temporary_file ".npy"
  new_view():save(npy_path)
  return {
    cl = { npy = function() return npy_path end },
    context = { info = function() return ctx, "devices" end },
    queue = { info = function() return ctx:queue(), "properties" end },
    buffer = { info = function() return ctx:buffer(4), "size" end },
    image = { info = function() return ctx:image { order = "rgba", type = "float", width = 2 }, "image_width" end },
    sampler = { info = function() return ctx:sampler(), "filter_mode" end },
    program = { info = function() return program, "build_log", ctx.device end },
    kernel = { info = function() return program:kernel "k", "work_group_size", ctx.device end },
    event = { info = function() return ctx:queue():marker(), "command_type" end },
    view = {
      reshape = function() return new_view(), { 2, 3 }, { pitch = { 16 } } end,
      crop = function() return new_view():reshape { 2, 4 }, { origin = { 1, 1 }, region = { 2, 1 } } end,
      min = new_view,
      max = new_view,
      mismatch = function() return new_view(), new_view(), { absolute = 0, relative = 0, ulps = 1 } end,
      gather = function() return new_view(), "int", 4, 8 end,
      scatter = function() return new_view(), { 1, 2 }, 4, 8 end,
      select_field = function() return new_view():as "int2", "y" end,
      convert = function() return new_view(), "double" end,
      save = function() return new_view(), helpers.make_temporary_file ".npy", { shape = { 2, 4 } } end,
    },
  }
end
