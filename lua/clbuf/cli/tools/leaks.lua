-- Reports the objects that csrc/layer/tools/lifetimes/leaks.c still counts after the program has exited.
local findings = require "clbuf.results.findings"
local layout = require "clbuf.cli.tools.layout"
local suppressions = require "clbuf.cli.tools.suppressions"
local text = require "clbuf.support.text"

local leaks = {}

-- Programs commonly keep a few objects until they exit.
local MIN_LEAK_COUNT = 10

local MESSAGE = [[%s: leak (possible): %s from this stack were never released
  on real devices: each keeps host or device memory, so a long run slows down or fails
  cure: release each one after its last use%s
  possible: this is a mistake only if the program does not keep them until its exit on purpose]]

---@class clbuf.LeakGroup
---@field kind string
---@field stack integer
---@field count integer
---@field counts_by_process table<integer, integer>
---@field is_leak boolean? whether one process reached MIN_LEAK_COUNT

---Groups the non-zero counters by kind and source lines.
---@param reader clbuf.FindingReader
---@return clbuf.LeakGroup[]
local function read_groups(reader)
  local file <close> = io.open(reader.directory .. "/objects", "rb")
  local header = file and assert(layout.load(reader.directory, "object_counts")):read(file)
  if not (file and header) then
    return {}
  end
  local counter_layout, groups, groups_by_identity = assert(layout.load(reader.directory, "object_counter")), {}, {}
  for _ = 1, header.counter_count do
    local counter = counter_layout:read(file)
    if counter and counter.count > 0 then
      local identity =
        reader:get_identity { kind = "leak", name = counter.kind, stack = counter.stack, prior_stack = 0 }
      local group = groups_by_identity[identity]
      if not group then
        group = { kind = counter.kind, stack = counter.stack, count = 0, counts_by_process = {} }
        groups[#groups + 1], groups_by_identity[identity] = group, group
      end
      local process_total = (group.counts_by_process[counter.process] or 0) + counter.count
      group.count, group.counts_by_process[counter.process] = group.count + counter.count, process_total
      group.is_leak = group.is_leak or process_total >= MIN_LEAK_COUNT
    end
  end
  return groups
end

---Appends the leaks to `result.findings`, and the other unreleased objects to `result.unreleased`.
---@param reader clbuf.FindingReader
---@param result clbuf.FindingTable
function leaks.append_results(reader, result)
  for _, group in ipairs(read_groups(reader)) do
    local frame, stack = reader.stacks:get_user_frame(group.stack), reader:export_stack(group.stack)
    local item = { count = group.count, file = frame.file, line = frame.line, stack = stack }
    if suppressions.is_suppressed(reader.rules, "leak", stack, "") then
      result.suppressed_count = result.suppressed_count + (group.is_leak and 1 or 0)
    elseif group.is_leak then
      local hint = group.kind == "event" and ", or pass NULL for an event that is not needed" or ""
      item.name, item.certain, item.related = "leak", false, {}
      item.message =
        MESSAGE:format(findings.format_location(frame), text.format_count(group.count, group.kind), hint)
      table.insert(result.findings, item)
    else
      item.kind = group.kind
      table.insert(result.unreleased, item)
    end
  end
end

return leaks
