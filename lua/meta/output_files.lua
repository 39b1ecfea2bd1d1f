---@meta
-- The functions of clbuf.core that csrc/module/binding/output_files.c defines.

---@class clbuf.core
---@field open_replacement fun(path: string): file*?, string?
---@field commit_replacement fun(file: file*): boolean?, string?
---@field resize_file fun(file: file*, size: integer): boolean?, string?
