---@meta clbuf.symbolizer
-- The types of the module that converts addresses in ELF files to functions and source lines.

---@class clbuf.ElfModule
---@field find_frames fun(self: clbuf.ElfModule, address: integer): clbuf.Frame[] inlined functions first
---@field defines_symbol fun(self: clbuf.ElfModule, name: string): boolean

---@class clbuf.symbolizer
---@field open_module fun(path: string, modification_stamp: integer): clbuf.ElfModule? nil if missing or rebuilt
local symbolizer = {}

return symbolizer
