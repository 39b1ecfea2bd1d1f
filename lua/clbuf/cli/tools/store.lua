-- Reads the entries of csrc/layer/diagnostics/store.h, also while the program is running.
local layout = require "clbuf.cli.tools.layout"

local store = {}

---@class clbuf.Store
---@field file file*
---@field entry_layout clbuf.Layout
local Store = {}
Store.__index = Store

---@param directory string in which the layer has created the store
---@return clbuf.Store
function store.open(directory)
  local file = assert(io.open(directory .. "/store", "rb"))
  file:setvbuf "no"
  return setmetatable({ file = file, entry_layout = assert(layout.load(directory, "store_entry")) }, Store)
end

---@param id integer
---@return string bytes empty if `id` is 0
---@return integer counter
function Store:read_entry(id)
  if id == 0 then
    return "", 0
  end
  self.file:seek("set", id)
  local header = assert(self.entry_layout:read(self.file))
  return self.file:read(header.size), header.counter
end

---@param id integer
---@return string
function Store:read_text(id) return id == 0 and "?" or self:read_entry(id):sub(1, -2) end

return store
