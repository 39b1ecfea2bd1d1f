-- A valid call of each function for images and for fast rectangles.
local cl = require "clbuf"

return function(ctx)
  local function make_image_options() return { order = "rgba", type = "unorm_int8", width = 4, height = 2 } end
  local function new_image() return ctx:image(make_image_options()) end
  local function make_rectangle_arguments()
    local shape = { region = { 4, 2 }, src_origin = 0, dst_origin = 0, src_pitch = 8, dst_pitch = 8, wait = {} }
    return ctx:queue(), ctx:buffer(64), cl.host("ulong", 8), shape
  end
  return {
    context = {
      image = function()
        local options = make_image_options()
        options.depth, options.name = 2, "i"
        options.flags, options.host, options.pitch = "copy_host_ptr", cl.host("uchar", 64), 16
        return ctx, options
      end,
      image_formats = function() return ctx, { kind = "2d", flags = "read_only" } end,
      sampler = function() return ctx, { normalized = true, addressing = "repeat", filter = "linear" } end,
    },
    queue = { upload_rect = make_rectangle_arguments, download_rect = make_rectangle_arguments },
    image = { unmap = new_image },
    view = { row = function() return ctx:queue():map(new_image(), "read"), 1, 0 end },
  }
end
