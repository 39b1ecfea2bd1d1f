-- Turns the layer's entries into a trace file.
local layout = require "clbuf.cli.tools.layout"
local new_aligner = require "clbuf.benchmark.trace.clocks"
local trace_events = require "clbuf.results.trace_events"

local BATCH_ENTRY_COUNT = 4096

---@param struct table<string, integer> a decoded TraceEntry
---@param all clbuf.CallSiteCounters[]
---@return clbuf.TraceEntry? entry nil for an entry that no process has filled
---@return clbuf.CallSiteCounters? site
local function convert_entry(struct, all)
  local site = all[struct.counters]
  if not site then
    return nil
  end
  local entry = { kind = "wait", name = site.call, file = site.file, line = site.line, thread = struct.thread }
  entry.called, entry.returned = 1e-9 * struct.call_time, 1e-9 * struct.return_time
  if struct.queue > 0 then
    entry.kind, entry.queue, entry.bytes = "command", struct.queue, struct.bytes
    entry.blocking, entry.in_order = struct.blocking == 1, struct.in_order == 1
  end
  if struct.ended > 0 then
    entry.queued_ns, entry.start_ns, entry.end_ns = struct.queued, struct.started, struct.ended
  end
  return entry, site
end

---@param path string
---@param run clbuf.WatchedRun
---@param all clbuf.CallSiteCounters[]
---@param began number when the program was started, on the host's clock
return function(path, run, all, began)
  local device_names, numbers, align = {}, {}, new_aligner()
  -- Each process numbers the devices in its own order, so the name is a part of what tells them apart.
  local function get_device_index(site)
    local key = site.device_number .. site.device
    if not numbers[key] then
      table.insert(device_names, site.device)
      numbers[key] = #device_names
    end
    return numbers[key]
  end
  local trace = trace_events.open(path, device_names, began)
  local entry_layout = assert(layout.load(run.directory, "trace_entry"))
  local file <close> = io.open(run.directory .. "/trace", "rb")
  for batch in file and file:lines(entry_layout.size * BATCH_ENTRY_COUNT) or function() end do
    local entries = {}
    for at = 1, #batch - entry_layout.size + 1, entry_layout.size do
      local entry, site = convert_entry(entry_layout:decode(batch, at), all)
      if entry then
        entry.device = entry.queue and get_device_index(site)
        entries[#entries + 1] = entry
      end
    end
    align(entries)
    trace:add(entries)
  end
  trace:close()
end
