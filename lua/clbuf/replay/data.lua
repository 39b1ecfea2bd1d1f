-- Stores a replay's data: inline, in a constant, or in one adjacent file, depending on its size.
local entries = require "clbuf.replay.entries"
local literals = require "clbuf.replay.literals"

local replay_data = {}

---The first bytes of a data file, by which a later recording recognizes it. They keep the data aligned.
replay_data.SIGNATURE = "clbuf data file\n"

local MAX_LITERAL_SIZE, MAX_CONSTANT_SIZE, BYTES_PER_LINE, CHUNK_SIZE = 16, 1024, 24, 1 << 20

---@class clbuf.ReplayData
---@field constants {name: string, lines: string[]}[]
---@field file_ranges clbuf.RecordedBytes[]
---@field size integer of the data file, or 0 if none is needed
---@field expressions table<string, string>
local Data = {}
Data.__index = Data

---@param bytes clbuf.RecordedBytes
---@return boolean
function Data.is_constant(bytes) return bytes.size > MAX_LITERAL_SIZE and bytes.size <= MAX_CONSTANT_SIZE end

---Returns an expression for `bytes` that is valid in both Lua and C.
---@param bytes clbuf.RecordedBytes
---@return string
function Data:format_expression(bytes)
  local key = ("%d+%d"):format(bytes.offset, bytes.size)
  if bytes.size <= MAX_LITERAL_SIZE then
    return literals.format_hex(entries.read_contents(bytes))
  elseif not self.expressions[key] and Data.is_constant(bytes) then
    local constant = { name = ("BYTES_%d"):format(#self.constants + 1), lines = {} }
    for offset = 0, bytes.size - 1, BYTES_PER_LINE do
      table.insert(constant.lines, literals.format_hex(entries.read_contents(bytes, offset, BYTES_PER_LINE)))
    end
    table.insert(self.constants, constant)
    self.expressions[key] = constant.name
  elseif not self.expressions[key] then
    self.size = math.max(self.size, #replay_data.SIGNATURE)
    self.expressions[key] = ("recorded(%d, %d)"):format(self.size, bytes.size)
    table.insert(self.file_ranges, bytes)
    self.size = self.size + bytes.size
  end
  return self.expressions[key]
end

---@param bytes clbuf.RecordedBytes
---@return integer? byte nil unless all the bytes are equal
function Data.get_uniform_byte(bytes)
  local first = entries.read_contents(bytes, 0, 1)
  for offset = 0, bytes.size - 1, CHUNK_SIZE do
    local chunk = entries.read_contents(bytes, offset, CHUNK_SIZE)
    if chunk ~= first:rep(#chunk) then
      return nil
    end
  end
  return first:byte()
end

---@param file file*
---@return any succeeded
---@return string? cause
function Data:write(file)
  local has_signature, signature_error = file:write(replay_data.SIGNATURE)
  if not has_signature then
    return nil, signature_error
  end
  for _, bytes in ipairs(self.file_ranges) do
    for offset = 0, bytes.size - 1, CHUNK_SIZE do
      local succeeded, cause = file:write(entries.read_contents(bytes, offset, CHUNK_SIZE))
      if not succeeded then
        return nil, cause
      end
    end
  end
  return true
end

---@return clbuf.ReplayData
function replay_data.new()
  return setmetatable({ constants = {}, file_ranges = {}, size = 0, expressions = {} }, Data)
end

return replay_data
