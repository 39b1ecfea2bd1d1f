---@meta clbuf.png

---@type fun(file: file*, pixels: string, width: integer, height: integer, channels: string): boolean?, string?
local write_png = function() end

return write_png
