-- v:save for a path that ends in .png. Only this module loads libpng.
local arguments = require "clbuf.support.arguments"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local write_png = require "clbuf.png"

local png_file = {}

---@param view clbuf.View
---@param path string
---@param options {shape: integer[]?, range: number[]?}?
---@return clbuf.View
function png_file.save(view, path, options, ...)
  check_no_extra_arguments("v:save(path [, {shape=, range=}])", ...)
  local checked = arguments.check_options(options, { shape = arguments.accept_any, range = arguments.accept_any })
  local shaped_view = checked.shape == nil and view or core.members.view.reshape(view, checked.shape)
  local picture = core.render_picture(shaped_view, checked.range)
  files.write(
    path,
    function(file) return write_png(file, picture.pixels, picture.width, picture.height, picture.channels) end
  )
  return view
end

return png_file
