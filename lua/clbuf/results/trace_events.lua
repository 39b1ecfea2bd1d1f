-- Writes a trace in the trace-event format that Perfetto and chrome://tracing open, a batch of entries at a time.
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local json = require "dkjson"
local text = require "clbuf.support.text"
local timeline = require "clbuf.results.timeline"
local version = require "clbuf.support.version"

local trace_events = {}

-- The format knows only processes and threads. The host is process 1, and each device is a process after it, whose
-- threads are the tracks of its queues.
local HOST_PID, TRACKS_PER_QUEUE = 1, 1000
local NAME_EVENT = '{"ph":"M","name":"%s_name","pid":%d,"tid":%d,"args":{"name":%s}}'
local HEAD = ('{"displayTimeUnit":"ns","otherData":{"clbuf":"%s"},"traceEvents":[\n'):format(version)
  .. NAME_EVENT:format("process", HOST_PID, 0, '"host"')
local TAIL = "\n]}\n"
-- Times are microseconds. They are written from whole nanoseconds, since "%f" would follow the locale.
local SLICE_EVENT = '{"ph":"X","name":%s,"cat":"%s","pid":%d,"tid":%d,"ts":%d.%03d,"dur":%d.%03d,"args":{%s}}'
local INSTANT_EVENT = '{"ph":"i","s":"g","name":%s,"cat":"%s","pid":%d,"tid":%d,"ts":%d.%03d,"args":{%s}}'

---@param value string
---@return string
local function quote_string(value) return json.quotestring(text.sanitize(value)) end

-- Names and lines repeat from entry to entry, and quoting them is slow.
local quoted = setmetatable({}, {
  __index = function(cache, value)
    cache[value] = quote_string(value)
    return cache[value]
  end,
})

---@param entry clbuf.TraceEntry
---@return string
local function format_arguments(entry)
  local fields = '"line":' .. quoted[entry.line == 0 and entry.file or entry.file .. ":" .. entry.line]
  if entry.queue then
    fields = ('%s,"queue":%d,"bytes":%d,"blocking":%s'):format(
      fields,
      entry.queue,
      entry.bytes or 0,
      entry.blocking == true
    )
  end
  if entry.start_ns then
    local template = '%s,"queued_ns":%d,"start_ns":%d,"end_ns":%d'
    fields = template:format(fields, entry.queued_ns, entry.start_ns, entry.end_ns)
  end
  if entry.message then
    fields = fields .. ',"message":' .. json.quotestring(text.sanitize_lines(entry.message))
  end
  return fields
end

---@class clbuf.TraceTrack the last slice of a track
---@field start_ns integer on the device's clock, as is `end_ns`
---@field end_ns integer
---@field aligned_end_ns integer as written to the file

---Slices of one track may not overlap, and the commands of an out-of-order queue do, so that may need several.
---@param tracks clbuf.TraceTrack[]
---@param entry clbuf.TraceEntry
---@return integer
local function find_free_track(tracks, entry)
  for number, track in ipairs(tracks) do
    if entry.in_order or track.end_ns <= entry.start_ns then
      return number
    end
  end
  return math.min(#tracks + 1, TRACKS_PER_QUEUE - 1)
end

---@param device_names table<integer, string> by each entry's `device`
---@param start_time number the time from which the file's times count, on the entries' clock
---@return fun(entries: clbuf.TraceEntry[]): string encode gives the text that continues the list of events
local function new_encoder(device_names, start_time)
  local named_threads, named_devices, tracks_by_queue = {}, {}, {}
  local events

  local function to_nanoseconds(seconds) return math.max(0, math.floor(1e9 * (seconds - start_time) + 0.5)) end

  local function add_slice(entry, category, pid, tid, start_ns, duration_ns, fields)
    events[#events + 1] = SLICE_EVENT:format(
      quoted[entry.name],
      category,
      pid,
      tid,
      start_ns // 1000,
      start_ns % 1000,
      duration_ns // 1000,
      duration_ns % 1000,
      fields
    )
  end

  local function add_call(entry, fields)
    local tid, called = entry.thread or 1, to_nanoseconds(entry.called)
    if not named_threads[tid] then
      named_threads[tid] = true
      events[#events + 1] =
        NAME_EVENT:format("thread", HOST_PID, tid, quote_string(entry.thread and "thread " .. tid or "script"))
    end
    if timeline.is_instant_event(entry) then
      events[#events + 1] =
        INSTANT_EVENT:format(quoted[entry.name], entry.kind, HOST_PID, tid, called // 1000, called % 1000, fields)
    else
      local category = timeline.is_waiting(entry) and "wait" or "enqueue"
      add_slice(entry, category, HOST_PID, tid, called, to_nanoseconds(entry.returned) - called, fields)
    end
  end

  local function add_command(entry, fields)
    local pid = HOST_PID + entry.device
    if not named_devices[pid] then
      named_devices[pid] = true
      events[#events + 1] = NAME_EVENT:format("process", pid, 0, quote_string(device_names[entry.device]))
    end
    tracks_by_queue[entry.queue] = tracks_by_queue[entry.queue] or {}
    local tracks = tracks_by_queue[entry.queue]
    local number = find_free_track(tracks, entry)
    local tid, start_ns, duration_ns =
      entry.queue * TRACKS_PER_QUEUE + number, to_nanoseconds(entry.started), entry.end_ns - entry.start_ns
    local track = tracks[number]
    if not track then
      track = { start_ns = entry.start_ns, end_ns = entry.start_ns, aligned_end_ns = start_ns }
      tracks[number] = track
      events[#events + 1] = NAME_EVENT:format("thread", pid, tid, quote_string("queue " .. entry.queue))
    end
    -- Two threads that share a queue can log their commands in reverse order. The earlier one then stays as it is.
    if entry.end_ns >= track.start_ns then
      -- Aligning the clocks can move a command a little, and a driver may stamp its start before the end of the
      -- previous one. Neither must make the slices overlap.
      duration_ns = math.max(0, entry.end_ns - math.max(entry.start_ns, track.end_ns))
      start_ns = math.max(start_ns, track.aligned_end_ns)
      track.start_ns, track.end_ns = entry.start_ns, math.max(entry.end_ns, track.end_ns)
      track.aligned_end_ns = start_ns + duration_ns
    end
    add_slice(entry, "command", pid, tid, start_ns, duration_ns, fields)
  end

  return function(entries)
    events = { "" }
    for _, entry in ipairs(entries) do
      local fields = format_arguments(entry)
      add_call(entry, fields)
      if entry.started then
        add_command(entry, fields)
      end
    end
    return table.concat(events, ",\n")
  end
end

---@class clbuf.TraceFile
---@field private path string
---@field private file file*
---@field private is_regular boolean
---@field private tail_offset integer where the last complete batch of a regular file ends
---@field private encode fun(entries: clbuf.TraceEntry[]): string
---@field private failure string? why a write failed
local TraceFile = {}
TraceFile.__index = TraceFile

---A regular file gets the closing brackets after each batch, and the next batch overwrites them. So it is valid JSON
---even if the process crashes. A failure is kept for `close`, since it is no fault of the command being traced.
---@param entries clbuf.TraceEntry[]
function TraceFile:add(entries)
  if self.failure then
    return
  elseif not self.is_regular then
    self.failure = select(2, self.file:write(self.encode(entries)))
    return
  end
  local batch = self.encode(entries)
  self.file:seek("set", self.tail_offset)
  -- Resizing first makes a limit on the file size, and its SIGXFSZ, take effect before any byte has changed.
  self.failure = select(2, core.resize_file(self.file, self.tail_offset + #batch + #TAIL))
    or select(2, self.file:write(batch, TAIL))
  if self.failure then
    self:write_tail()
  else
    self.tail_offset = self.tail_offset + #batch
  end
end

---In a regular file, this discards any part of a batch that failed or was interrupted.
---@private
---@return file*? file nil on failure
---@return string? cause
function TraceFile:write_tail()
  if self.is_regular then
    core.resize_file(self.file, self.tail_offset + #TAIL)
    self.file:seek("set", self.tail_offset)
  end
  return self.file:write(TAIL)
end

function TraceFile:close()
  local written, write_cause = self:write_tail()
  local closed, close_cause = self.file:close()
  if self.failure or not written or not closed then
    files.raise_write_error(self.path, self.failure or write_cause or close_cause --[[@as string]])
  end
end

TraceFile.__close = TraceFile.close

---Replaces the file with an empty trace, to which batches of entries are then added.
---@param path string
---@param device_names table<integer, string> by each entry's `device`; it may be filled as devices appear
---@param start_time number the time from which the file's times count, on the entries' clock
---@return clbuf.TraceFile
function trace_events.open(path, device_names, start_time)
  local file, is_regular = files.create(path, function(file)
    -- A buffer would retain the bytes of a failed write, and flush them later.
    file:setvbuf "no"
    return file:write(HEAD)
  end)
  local opened = { path = path, file = file, is_regular = is_regular, tail_offset = #HEAD }
  opened.encode = new_encoder(device_names, start_time)
  setmetatable(opened, TraceFile):add {}
  return opened
end

---@param document clbuf.Trace
---@return table value that dkjson encodes as the whole trace
function trace_events.render_document(document)
  return setmetatable({}, {
    __tojson = function() return HEAD .. new_encoder(document.device_names, 0)(document.entries) .. TAIL end,
  })
end

return trace_events
