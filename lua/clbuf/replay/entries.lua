-- Reads the recording that the layer wrote. csrc/layer/tools/record/journal.h defines the format.
local core = require "clbuf.core"
local text = require "clbuf.support.text"

local entries = {}

---A range of the recording's data file. Equal contents have the same offset.
---@class clbuf.RecordedBytes
---@field file file*
---@field offset integer
---@field size integer

---@param bytes clbuf.RecordedBytes
---@param offset integer? from 0
---@param max_size integer?
---@return string
function entries.read_contents(bytes, offset, max_size)
  bytes.file:seek("set", bytes.offset + (offset or 0))
  return bytes.file:read(math.min(max_size or bytes.size, bytes.size - (offset or 0))) or ""
end

---Raises `cannot_record`.
---@param site string?
---@param reason string
---@param hint string? by default, to end the recording before that call
---@return any
function entries.raise_unrecordable(site, reason, hint)
  local subject = site and ("the call at %s"):format(site) or "the program"
  local cause = ("%s cannot be recorded, since %s"):format(subject, reason)
  hint = hint or "end the recording before that call, with --commands N or --frames N"
  return core.raise("cannot_record", text.sanitize(cause), text.sanitize(hint))
end

---@param value string
---@param data file*
---@return any
local function decode_value(value, data)
  local offset, size = value:match "^@(%d+)%+(%d+)$"
  if offset then
    return { file = data, offset = tonumber(offset), size = tonumber(size) }
  elseif value:find "^'" then
    return (value:sub(2):gsub("%%(%x%x)", function(code) return string.char(tonumber(code, 16)) end))
  elseif value:find "%d$" then
    return tonumber(value)
  end
  local list = {}
  for number in value:gmatch "[^,]+" do
    table.insert(list, tonumber(number))
  end
  return list
end

---Keep the result in a <close> variable for as long as its bytes are needed.
---@param directory string
---@return table[] entries each with its `kind`
function entries.read(directory)
  local calls <close> = io.open(directory .. "/calls", "rb")
  local data = io.open(directory .. "/data", "rb")
  local list = setmetatable({}, { __close = function() return data and data:close() end })
  if not (calls and data) then
    return list
  end
  -- The file is padded with zero bytes, and a program that was killed may have left a partial line.
  for kind, fields in (calls:read("a"):match "^[^\0]*\n" or ""):gmatch "(%S+)([^\n]*)\n" do
    local entry = { kind = kind }
    for key, value in fields:gmatch " ([%w_]+)=(%S*)" do
      entry[key] = decode_value(value, data)
    end
    table.insert(list, entry)
  end
  return list
end

return entries
