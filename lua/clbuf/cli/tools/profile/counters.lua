-- Reads the layer's counters, and aggregates them by source line.
local launch = require "clbuf.cli.tools.launch"
local layout = require "clbuf.cli.tools.layout"
local text = require "clbuf.support.text"

local counters = {}

---The calls with equal keys, whose sizes are within a factor of four. Times are in seconds.
---@class clbuf.CallSiteCounters
---@field file string
---@field line integer
---@field call string
---@field action string? nil if the process ended while it was adding the site
---@field memory string?
---@field device string
---@field device_number integer
---@field calls integer
---@field bytes integer
---@field min_size integer of one call, in bytes
---@field max_size integer
---@field in_call number
---@field moving number
---@field waiting number
---@field is_timed boolean whether `moving` and `waiting` are known
---@field repeats integer
---@field stalls integer
---@field overlap number

---@param site table<string, any> a decoded CallSiteCounters
---@return clbuf.CallSiteCounters
local function normalize_counters(site)
  site.call, site.device, site.file = text.sanitize(site.name), text.sanitize(site.device), text.sanitize(site.file)
  site.memory = site.host
  site.in_call, site.overlap = 1e-9 * site.in_call, 1e-9 * site.overlap
  -- Extrapolates from the timed commands to all of them.
  local scale = 1e-9 * site.calls / math.max(site.timed, 1)
  site.moving, site.waiting = scale * site.moving, math.min(scale * site.waiting, site.in_call)
  if site.action == "wait" then
    site.waiting = site.in_call
  elseif site.action == "create" then
    site.moving = site.in_call
  end
  site.is_timed = site.timed > 0 or site.action == "wait" or site.action == "create"
  return site
end

---@param run clbuf.WatchedRun
---@return clbuf.CallSiteCounters[] all in the layer's order, by which the trace refers to them
function counters.read(run)
  local file <close> = launch.open(run, "counters")
  local header = assert(assert(layout.load(run.directory, "counter_table")):read(file))
  local counters_layout, all = assert(layout.load(run.directory, "call_site_counters")), {}
  for i = 1, header.call_site_count do
    local struct = counters_layout:read(file)
    if struct then
      local frame = run.stacks:get_user_frame(struct.stack)
      struct.file, struct.line = frame.file, frame.line
    end
    all[i] = struct and normalize_counters(struct)
  end
  return all
end

---@param parts clbuf.CallSiteCounters[]
---@param field string
---@return number
function counters.sum(parts, field)
  local sum = 0
  for _, part in ipairs(parts) do
    sum = sum + part[field]
  end
  return sum
end

---JSON keeps whole nanoseconds exactly, so that a saved profile shows the same figures as the terminal.
---@param seconds number
---@return number
function counters.round_seconds(seconds) return math.floor(1e9 * seconds + 0.5) / 1e9 end

---@param parts clbuf.CallSiteCounters[]
---@return clbuf.ProfileLine
local function merge_counters(parts)
  local first, sum, is_timed = parts[1], counters.sum, true
  for _, part in ipairs(parts) do
    is_timed = is_timed and part.is_timed
  end
  return {
    file = first.file,
    line = first.line,
    call = first.call,
    action = first.action,
    memory = first.memory,
    device = first.device ~= "" and first.device or nil,
    calls = sum(parts, "calls"),
    bytes = sum(parts, "bytes"),
    in_call_seconds = counters.round_seconds(sum(parts, "in_call")),
    moving_seconds = is_timed and counters.round_seconds(sum(parts, "moving")) or nil,
    waiting_seconds = is_timed and counters.round_seconds(sum(parts, "waiting")) or nil,
  }
end

---@param line clbuf.ProfileLine
---@return number
local function get_sort_key(line) return math.max(line.in_call_seconds, line.moving_seconds or 0) end

---@param all clbuf.CallSiteCounters[]
---@return clbuf.ProfileLine[] lines the longest first
---@return table<clbuf.ProfileLine, clbuf.CallSiteCounters[]> counters_by_line
function counters.group_by_line(all)
  local groups, lines, counters_by_line = {}, {}, {}
  for _, site in ipairs(all) do
    if site.action and site.action ~= "other" and site.calls > 0 then
      local key =
        table.concat({ site.file, site.line, site.call, site.action, site.memory or "", site.device }, "\n")
      groups[key] = groups[key] or {}
      table.insert(groups[key], site)
    end
  end
  for _, parts in pairs(groups) do
    local line = merge_counters(parts)
    lines[#lines + 1], counters_by_line[line] = line, parts
  end
  table.sort(lines, function(a, b) return get_sort_key(a) > get_sort_key(b) end)
  return lines, counters_by_line
end

return counters
