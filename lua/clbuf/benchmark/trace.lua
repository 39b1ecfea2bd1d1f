-- Records a script's commands, waits, hazards and workarounds into a document, a file or both.
local compute_overlap = require "clbuf.benchmark.trace.overlap"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local new_aligner = require "clbuf.benchmark.trace.clocks"
local new_store = require "clbuf.benchmark.trace.entries"
local output = require "clbuf.results.output"
local process = require "clbuf.process"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local trace_events = require "clbuf.results.trace_events"

local trace = {}

---@class clbuf.TraceEntry
---@field kind "command"|"wait"|"hazard"|"workaround"
---@field name string
---@field number integer rises in the order of the calls
---@field file string
---@field line integer
---@field called number seconds on the host's clock, as are the next three; in a document, since the trace began
---@field returned number
---@field started number?
---@field ended number?
---@field thread integer? which of the host's threads made the call
---@field queue integer?
---@field device integer?
---@field bytes integer?
---@field blocking boolean?
---@field in_order boolean? whether the queue is in-order
---@field message string?
---@field queued_ns integer?
---@field start_ns integer?
---@field end_ns integer?

---@class clbuf.Trace
---@field entries clbuf.TraceEntry[]
---@field device_names table<integer, string>
---@field began number
---@field seconds number
---@field busy_seconds number for which some device ran a command
---@field hidden_seconds number of those, for which the host was not waiting

---The core keeps one log, and every open trace receives each batch of it. This maps a trace to the sinks of its
---entries.
---@type table<table, {add: fun(self: any, entries: clbuf.TraceEntry[])}[]>
local open_traces = {}
local device_names = {}

-- The core's entry numbers restart with its log, so each new log's are offset by the maximum so far.
local max_entry_number = 0

local function start_log()
  local align, number_offset = new_aligner(), max_entry_number
  core.start_trace(process.uninterrupted(function(entries)
    for _, entry in ipairs(entries) do
      entry.number = number_offset + entry.number
      max_entry_number = math.max(max_entry_number, entry.number)
      if entry.device and not device_names[entry.device] then
        device_names[entry.device] = core.devices()[entry.device].name
      end
    end
    align(entries)
    for _, sinks in pairs(open_traces) do
      for _, sink in ipairs(sinks) do
        sink:add(entries)
      end
    end
  end))
end

---The log is flushed and restarted whenever a trace opens or closes, so that each receives only its own entries.
---@param key table
---@param sinks table[]? nil closes the trace
local function set_sinks(key, sinks)
  -- This runs last, even if delivering the remaining entries raises.
  local _ <close> = setmetatable({}, {
    __close = function(_, failure)
      open_traces[key] = not failure and sinks or nil
      if next(open_traces) then
        start_log()
      end
    end,
  })
  if next(open_traces) then
    core.stop_trace()
  else
    max_entry_number = 0
  end
end

---@class clbuf.OpenTrace
---@field ended number?
---@field file clbuf.TraceFile?
---@field signal_delay table?

---@param open_trace clbuf.OpenTrace
local close_trace = process.uninterrupted(function(open_trace)
  if not open_traces[open_trace] then
    return
  end
  open_trace.ended = core.now()
  -- A deferred signal takes effect last, even if closing fails.
  local _ <close> = open_trace.signal_delay
  local _ <close> = open_trace.file
  set_sinks(open_trace, nil)
end)

---Starts a trace, which ends when the result is closed.
---@type fun(path: string?, sinks: table[], began: number): clbuf.OpenTrace
local start_trace = process.uninterrupted(function(path, sinks, start_time)
  local open_trace = {}
  if path ~= nil then
    open_trace.file = trace_events.open(path, device_names, start_time)
    table.insert(sinks, open_trace.file)
  end
  set_sinks(open_trace, sinks)
  open_trace.signal_delay = open_trace.file and files.delay_termination()
  return setmetatable(open_trace, { __close = close_trace })
end)

---Streams to a file and keeps nothing, so that memory use does not grow with the trace's length.
---@param path string
---@return clbuf.OpenTrace open_trace ends the trace when it is closed
function trace.start_stream(path) return start_trace(path, {}, core.now()) end

---Completes the files of all open traces, for a script that is about to exit.
function trace.close_all()
  while next(open_traces) do
    close_trace((next(open_traces)))
  end
end

---@param traced_function function
---@param path string? where to save it, even if `traced_function` fails
---@return clbuf.Trace
function trace.record(traced_function, path, ...)
  arguments.check_function(traced_function, "what to trace")
  check_no_extra_arguments("cl.trace(fn [, path])", ...)
  local start_time = core.now()
  local store = new_store(start_time)
  local open_trace = start_trace(path, { store }, start_time)
  do
    local _ <close> = open_trace
    traced_function()
  end
  local entries = store:list()
  local busy_seconds, hidden_seconds, last_end = compute_overlap(entries)
  return output.new_document("trace", {
    entries = entries,
    device_names = device_names,
    began = start_time,
    seconds = math.max(open_trace.ended - start_time, last_end),
    busy_seconds = busy_seconds,
    hidden_seconds = hidden_seconds,
  })
end

return trace
