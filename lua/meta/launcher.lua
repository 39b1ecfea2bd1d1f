---@meta clbuf.launcher
-- The types of the module that starts a program under the layer.

---@class clbuf.launcher
---@field run fun(words: string[], poll: function, analyzer_path: string, directory: string): integer?, string? the status and the signal's name, or nil and the cause
---@field make_directory fun(): string?, string?
---@field remove_directory fun(path: string)
---@field make_link fun(target: string, path: string): boolean?, string?
local launcher = {}

return launcher
