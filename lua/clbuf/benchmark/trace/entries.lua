-- Stores a trace's entries. A million tables would not fit in memory, so a long trace is packed into a temporary file,
-- and its list reads the entry that is asked for.
local core = require "clbuf.core"

local MAX_RECORDS_IN_MEMORY = 10000

-- Each record has the four times, the three timestamps, the bytes, the queue, the line, and the index of a description,
-- which holds the fields that many entries have in common.
local RECORD = "=ddddjjjjji4I4"
local RECORD_SIZE = RECORD:packsize()
local DESCRIPTION_FIELDS = { "kind", "name", "file", "device", "blocking", "in_order", "message", "thread" }

---@class clbuf.TraceStore
---@field private start_time number
---@field private file file*? the earlier records; the system deletes it when it is collected
---@field private records_in_file integer
---@field private records string[] the later ones
---@field private descriptions table[]
---@field private description_indices table a tree that leads to an index by the value of each field in turn
---@field private order integer[] an entry's number in the high half, and the index of its record in the low half
local Store = {}
Store.__index = Store

local ABSENT = {}

---@private
---@param entry clbuf.TraceEntry
---@return integer
function Store:intern_description(entry)
  local node = self.description_indices
  for _, field in ipairs(DESCRIPTION_FIELDS) do
    local value = entry[field]
    if value == nil then
      value = ABSENT
    end
    node[value] = node[value] or {}
    node = node[value]
  end
  if not node[1] then
    local description = {}
    for _, field in ipairs(DESCRIPTION_FIELDS) do
      description[field] = entry[field]
    end
    table.insert(self.descriptions, description)
    node[1] = #self.descriptions
  end
  return node[1]
end

---@private
function Store:spill_to_file()
  local succeeded, cause
  if not self.file then
    self.file, cause = io.tmpfile()
  end
  if self.file then
    self.file:seek("set", self.records_in_file * RECORD_SIZE)
    succeeded, cause = self.file:write(table.concat(self.records))
  end
  if succeeded then
    succeeded, cause = self.file:flush()
  end
  if not succeeded then
    core.raise("cannot_write", ("a long trace needs a temporary file: %s"):format(cause), "free some space in /tmp")
  end
  self.records_in_file, self.records = self.records_in_file + #self.records, {}
end

---@param entries clbuf.TraceEntry[]
function Store:add(entries)
  for _, entry in ipairs(entries) do
    self.records[#self.records + 1] = RECORD:pack(
      entry.called,
      entry.returned,
      entry.started or -1,
      entry.ended or -1,
      entry.queued_ns or 0,
      entry.start_ns or 0,
      entry.end_ns or 0,
      entry.bytes or -1,
      entry.queue or -1,
      entry.line,
      self:intern_description(entry)
    )
    self.order[#self.order + 1] = entry.number << 32 | #self.order
  end
  if #self.records > MAX_RECORDS_IN_MEMORY then
    self:spill_to_file()
  end
end

---@private
---@param index integer from 0, in the order of adding
---@return string
function Store:read_record(index)
  if index >= self.records_in_file then
    return self.records[index - self.records_in_file + 1]
  end
  self.file:seek("set", index * RECORD_SIZE)
  return self.file:read(RECORD_SIZE)
end

---@private
---@param position integer from 1, in the order of the calls
---@return clbuf.TraceEntry
function Store:read_entry(position)
  local called, returned, started, ended, queued_ns, start_ns, end_ns, bytes, queue, line, description =
    RECORD:unpack(self:read_record(self.order[position] & 0xffffffff))
  local entry =
    { number = position, called = called - self.start_time, returned = returned - self.start_time, line = line }
  for field, value in pairs(self.descriptions[description]) do
    entry[field] = value
  end
  entry.bytes = bytes >= 0 and bytes or nil
  entry.queue = queue >= 0 and queue or nil
  if started >= 0 then
    entry.started, entry.ended = started - self.start_time, ended - self.start_time
    entry.queued_ns, entry.start_ns, entry.end_ns = queued_ns, start_ns, end_ns
  end
  return entry
end

---No entry may be added after this.
---@return clbuf.TraceEntry[] entries in the order of the calls, with times that count from the trace's beginning
function Store:list()
  table.sort(self.order)
  local list = setmetatable({}, {
    __len = function() return #self.order end,
    __index = function(_, position) return self.order[position] and self:read_entry(position) end,
    __pairs = ipairs,
  })
  if not self.file then
    return table.move(list, 1, #list, 1, {})
  end
  return list
end

---@param start_time number the host's clock at the trace's beginning
---@return clbuf.TraceStore
return function(start_time)
  local store = {
    start_time = start_time,
    records_in_file = 0,
    records = {},
    descriptions = {},
    description_indices = {},
    order = {},
  }
  return setmetatable(store, Store)
end
