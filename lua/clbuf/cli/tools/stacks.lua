-- Symbolizes the stacks that the layer has stored, in the command's own process.
local core = require "clbuf.core"
local frames = require "clbuf.cli.tools.frames"
local layout = require "clbuf.cli.tools.layout"
local process = require "clbuf.process"
local store = require "clbuf.cli.tools.store"

if not package.searchpath("clbuf.symbolizer", package.cpath) then
  core.raise("missing_program", "clbuf was built without libdw", "install libdw-dev, and build clbuf again")
end
local symbolizer = require "clbuf.symbolizer"

local stacks = {}

---@class clbuf.Frame
---@field function string?
---@field file string? relative to the working directory, if it is within it
---@field line integer?
---@field library string? the path of the executable or shared library, for a native frame
---@field offset integer? the address in `library`
---@field is_in_layer boolean?

---@class clbuf.Stacks
---@field directory string
---@field store clbuf.Store?
---@field frame_layout clbuf.Layout
---@field module_layout clbuf.Layout
---@field working_directory string with a trailing slash
---@field modules table<integer, {path: string, elf: clbuf.ElfModule?, is_layer: boolean?}>
---@field frames_by_bytes table<string, clbuf.Frame[]>
---@field user_frames table<integer, {file: string, line: integer}>
local Stacks = {}
Stacks.__index = Stacks

---The layer need not have started yet.
---@param directory string
---@return clbuf.Stacks
function stacks.open(directory)
  return setmetatable({
    directory = directory,
    working_directory = (select(2, process.identify ".") or "") .. "/",
    modules = {},
    frames_by_bytes = {},
    user_frames = {},
  }, Stacks)
end

---@return clbuf.Store
function Stacks:get_store()
  if not self.store then
    self.store = store.open(self.directory)
    self.frame_layout = assert(layout.load(self.directory, "frame"))
    self.module_layout = assert(layout.load(self.directory, "module"))
  end
  return self.store
end

---@param path string
---@return string
function Stacks:shorten_path(path)
  local prefix, count = self.working_directory, 1
  while count > 0 do
    path, count = path:gsub("/%./", "/"):gsub("/[^/.][^/]*/%.%./", "/", 1)
  end
  return #prefix > 2 and path:sub(1, #prefix) == prefix and path:sub(#prefix + 1) or path
end

---@param id integer
---@return {path: string, elf: clbuf.ElfModule?, is_layer: boolean?}
function Stacks:get_module(id)
  if not self.modules[id] then
    local info = self.module_layout:decode((self.store:read_entry(id)))
    local path = self.store:read_text(info.path)
    local elf = symbolizer.open_module(path, info.modification_stamp)
    self.modules[id] = { path = path, elf = elf, is_layer = elf and elf:defines_symbol "clGetLayerInfo" or nil }
  end
  return self.modules[id]
end

---@param stored table a Frame of csrc/layer/diagnostics/frame.h
---@return clbuf.Frame[]
function Stacks:symbolize_frame(stored)
  if stored.module == 0 then
    local name = stored["function"] ~= 0 and self.store:read_text(stored["function"]) or nil
    local file = self:shorten_path(self.store:read_text(stored.file))
    -- Python 3.12 has such a frame wherever C enters the interpreter.
    return { file ~= "<shim>" and { ["function"] = name, file = file, line = stored.position } or nil }
  end
  local module = self:get_module(stored.module)
  local symbolized = module.elf and module.elf:find_frames(stored.position) or { {} }
  for _, frame in ipairs(symbolized) do
    frame.file = frame.file and self:shorten_path(frame.file)
    frame.library, frame.offset, frame.is_in_layer = module.path, stored.position, module.is_layer
  end
  return symbolized
end

---Returns the frames up to `main`, the innermost first. The caller must not modify them.
---@param id integer from get_stack_id in C
---@return clbuf.Frame[]
function Stacks:get_frames(id)
  local bytes, stack = self:get_store():read_entry(id), {}
  local frame_size = self.frame_layout.size
  for position = 1, #bytes, frame_size do
    local key = bytes:sub(position, position + frame_size - 1)
    local symbolized = self.frames_by_bytes[key] or self:symbolize_frame(self.frame_layout:decode(key))
    self.frames_by_bytes[key] = symbolized
    table.move(symbolized, 1, #symbolized, #stack + 1, stack)
    local last = stack[#stack]
    if last and last.library and last["function"] == "main" then
      break
    end
  end
  return stack
end

---Without a source line, `line` is 0, and `file` is the library with the function or the offset.
---@param id integer
---@return {file: string, line: integer}
function Stacks:get_user_frame(id)
  if not self.user_frames[id] then
    local frame = frames.find_user_frame(self:get_frames(id)) or { file = "?" }
    local file, name = frame.file, frame["function"]
    if not file then
      local library = frame.library:match "[^/]*$"
      file = name and ("%s (%s)"):format(library, frames.get_qualified_name(name))
        or ("%s+%#x"):format(library, frame.offset)
    end
    self.user_frames[id] = { file = file, line = frame.line or 0 }
  end
  return self.user_frames[id]
end

---Replaces each placeholder that format_location has written in C.
---@param message string
---@return string
function Stacks:expand_locations(message)
  local expanded = message:gsub("\1(%d+)\2", function(id)
    local frame = self:get_user_frame(math.tointeger(id) or 0)
    local location = frame.line > 0 and frame.file .. ":" .. frame.line or frame.file
    return (location:gsub("%c", " "))
  end)
  return expanded
end

return stacks
