-- Reads the layer's findings as they are stored, and symbolizes, suppresses, merges and prints them.
local findings = require "clbuf.results.findings"
local layout = require "clbuf.cli.tools.layout"
local suppressions = require "clbuf.cli.tools.suppressions"
local text = require "clbuf.support.text"

local finding_table = {}

---@class clbuf.Finding
---@field name string
---@field certain boolean
---@field count integer
---@field file string
---@field line integer 0 where only the library and the function are known
---@field message string
---@field stack clbuf.Frame[]? missing in old results
---@field related {description: string, stack: clbuf.Frame[]}[]?

---@class clbuf.KernelCoverage the launches of the kernels with one name that have the same status and reason
---@field name string
---@field status "checked"|"partly_checked"|"unchecked"
---@field count integer
---@field reason string?
---@field remedy string?

---@class clbuf.FindingTable
---@field commands integer
---@field processes integer
---@field findings clbuf.Finding[]
---@field suppressed_count integer
---@field kernels clbuf.KernelCoverage[]
---@field uncollected_launch_count integer
---@field unwatched {what: string, count: integer}[]
---@field unreleased {kind: string, count: integer, file: string, line: integer, stack: clbuf.Frame[]}[]

---@class clbuf.FindingReader
---@field directory string
---@field stacks clbuf.Stacks
---@field rules clbuf.Suppression[]
---@field file file*?
---@field header_layout clbuf.Layout
---@field record_layout clbuf.Layout
---@field next_index integer from 0
---@field result clbuf.FindingTable
---@field items_by_identity table<string, table|false> false for a suppressed item
---@field counters {item: table, key: integer}[] the entries of the store whose counters sum to each item's count
---@field provisional_records table[] the possible findings that the layer may still withdraw
local Reader = {}
Reader.__index = Reader

---The layer need not have started yet.
---@param directory string
---@param stacks clbuf.Stacks
---@param rules clbuf.Suppression[]
---@return clbuf.FindingReader
function finding_table.open(directory, stacks, rules)
  return setmetatable({
    directory = directory,
    stacks = stacks,
    rules = rules,
    next_index = 0,
    result = { findings = {}, unwatched = {}, unreleased = {}, kernels = {}, suppressed_count = 0 },
    items_by_identity = {},
    counters = {},
    provisional_records = {},
  }, Reader)
end

---@return table? header nil until the layer has started
function Reader:read_header()
  if not self.file then
    -- The layer publishes the layouts before it creates this file.
    self.file = io.open(self.directory .. "/findings", "r+b")
    if not self.file then
      return nil
    end
    self.file:setvbuf "no"
    self.header_layout = assert(layout.load(self.directory, "finding_table"))
    self.record_layout = assert(layout.load(self.directory, "finding_record"))
  end
  self.file:seek "set"
  return self.header_layout:read(self.file)
end

---@param id integer
---@return clbuf.Frame[]
function Reader:export_stack(id)
  local stack = {}
  for i, frame in ipairs(self.stacks:get_frames(id)) do
    stack[i] = {
      ["function"] = frame["function"] or "?",
      file = frame.file or ("%s+%#x"):format(frame.library, frame.offset),
      line = frame.line or 0,
      library = frame.library,
    }
  end
  return stack
end

---@param record table
---@return clbuf.Finding
function Reader:build_finding(record)
  local store, user_frame, related = self.stacks:get_store(), self.stacks:get_user_frame(record.stack), {}
  for _, role in ipairs { "prior", "creation" } do
    local id = record[role .. "_stack"]
    if id ~= 0 and (role == "prior" or id ~= record.prior_stack) then
      local description = store:read_text(record[role .. "_description"])
      table.insert(related, { description = description, stack = self:export_stack(id) })
    end
  end
  local name, is_certain = store:read_text(record.name), record.kind == "certain"
  local body = text.sanitize_lines(self.stacks:expand_locations(store:read_text(record.message)))
  local title = is_certain and name or name .. " (possible)"
  return {
    name = name,
    certain = is_certain,
    file = user_frame.file,
    line = user_frame.line,
    message = ("%s: %s: %s"):format(findings.format_location(user_frame), title, body),
    stack = self:export_stack(record.stack),
    related = related,
  }
end

---Stacks whose addresses differ have the same identity if their source lines are equal, as in an unrolled loop.
---@param record table
---@return string
function Reader:get_identity(record)
  local parts = { record.kind, record.name, record.detail }
  for _, id in ipairs { record.stack, record.prior_stack } do
    for _, frame in ipairs(self:export_stack(id)) do
      table.insert(parts, frame.file .. ":" .. frame.line)
    end
    table.insert(parts, "")
  end
  return table.concat(parts, "\0")
end

---@param record table
---@return table item
---@return table[]? list in `result`; nil if the item is suppressed
function Reader:build_item(record)
  local store = self.stacks:get_store()
  local name = store:read_text(record.name)
  if record.kind == "unwatched" then
    return { what = self.stacks:expand_locations(name) }, self.result.unwatched
  elseif record.kind ~= "certain" and record.kind ~= "possible" then
    local kernel = {
      name = text.sanitize(name),
      status = record.kind,
      reason = record.detail ~= 0 and text.sanitize(store:read_text(record.detail)) or nil,
      remedy = record.message ~= 0 and text.sanitize(store:read_text(record.message)) or nil,
    }
    return kernel, self.result.kernels
  end
  local finding = self:build_finding(record)
  if suppressions.is_suppressed(self.rules, name, finding.stack, finding.message) then
    self.result.suppressed_count = self.result.suppressed_count + 1
    return finding, nil
  end
  io.stderr:write("clbuf: " .. findings.format_finding(finding) .. "\n")
  return finding, self.result.findings
end

---@param record table
---@return boolean is_reported
function Reader:add_record(record)
  if record.kind == "provisional" then
    table.insert(self.provisional_records, record)
    return true
  end
  local identity = self:get_identity(record)
  if self.items_by_identity[identity] == nil then
    local item, list = self:build_item(record)
    item.count = 0
    self.items_by_identity[identity] = list ~= nil and item
    table.insert(list or {}, item)
  end
  local item = self.items_by_identity[identity]
  if item then
    table.insert(self.counters, { item = item, key = record.key })
  end
  return item ~= false
end

---Processes the records that are new since the last call.
---@param has_exited boolean? whether to skip incomplete records, rather than wait for them
function Reader:poll(has_exited)
  local header = self:read_header()
  while header and self.next_index < header.record_count do
    local offset = self.header_layout.size + self.next_index * self.record_layout.size
    self.file:seek("set", offset)
    local record = self.record_layout:read(self.file)
    if not record or not (record.kind or has_exited) then
      return
    elseif record.kind then
      -- The layer writes `kind` last, so only a second read is sure to see all other fields.
      self.file:seek("set", offset)
      local is_reported = self:add_record(assert(self.record_layout:read(self.file)))
      self.record_layout:write_enumerator(self.file, offset, "verdict", is_reported and "reported" or "suppressed")
    end
    self.next_index = self.next_index + 1
  end
end

---A provisional record's counter is one more than its occurrences that the layer has not withdrawn.
function Reader:add_provisional_records()
  for _, record in ipairs(self.provisional_records) do
    record.kind = "possible"
    if select(2, self.stacks:get_store():read_entry(record.key)) > 1 and self:add_record(record) then
      local item = self.counters[#self.counters].item
      item.count = item.count - 1
    end
  end
end

---Call this once, after the program has exited.
---@return clbuf.FindingTable? finding_table nil if the layer never started
function Reader:finish()
  self:poll(true)
  local header, result = self:read_header(), self.result
  if not header then
    return nil
  end
  self.file:close()
  result.commands, result.processes = header.commands, header.processes
  result.uncollected_launch_count = header.uncollected_launch_count
  self:add_provisional_records()
  for _, counter in ipairs(self.counters) do
    counter.item.count = counter.item.count + select(2, self.stacks:get_store():read_entry(counter.key))
  end
  for _, kind in ipairs { "certain", "possible" } do
    local count = header[("dropped_%s_count"):format(kind)]
    if count > 0 then
      local message = ("more_findings: the table was full, so %s findings were only counted"):format(kind)
      table.insert(result.findings, {
        name = "more_findings",
        certain = kind == "certain",
        count = count,
        file = "?",
        line = 0,
        message = message,
        stack = {},
        related = {},
      })
    end
  end
  return result
end

return finding_table
