-- Formats the result of `clbuf profile` as blocks.
local findings = require "clbuf.results.findings"
local text = require "clbuf.support.text"

local profile = {}

local MAX_SUMMARY_ROWS = 20
local HAS_RATE = { write = true, read = true, copy = true, fill = true, migrate = true }

---@class clbuf.ProfileLine
---@field file string
---@field line integer
---@field call string the OpenCL function
---@field action string
---@field memory string? the kind of host memory
---@field device string?
---@field calls integer
---@field bytes integer
---@field in_call_seconds number for which the host was inside the calls
---@field waiting_seconds number? of those, for earlier work
---@field moving_seconds number?

---@class clbuf.ProfileKernel
---@field file string
---@field line integer
---@field kernel string
---@field device string?
---@field calls integer
---@field in_call_seconds number
---@field running_seconds number? on the device

---@class clbuf.Waste
---@field name string
---@field file string
---@field line integer
---@field message string
---@field recipe string
---@field matters boolean
---@field seconds number? at stake on the program's device
---@field unmeasured string? why there are no seconds

---@param seconds number?
---@return string
local function format_time_cell(seconds) return seconds == 0 and "" or text.format_seconds(seconds) end

---@param line clbuf.ProfileLine
---@return string[]
local function format_line_row(line)
  local has_rate = HAS_RATE[line.action]
    and (line.moving_seconds or 0) > 0
    and line.bytes / line.moving_seconds >= 1e6
  return {
    findings.format_location(line),
    (line.call:gsub("^clEnqueue", ""):gsub("^cl", "")),
    line.memory or "",
    tostring(line.calls),
    line.bytes > 0 and text.format_size(line.bytes) or "",
    format_time_cell(line.in_call_seconds),
    format_time_cell(line.waiting_seconds),
    format_time_cell(line.moving_seconds),
    has_rate and text.format_number(line.bytes / line.moving_seconds / 1e9) or "",
  }
end

---@param kernel clbuf.ProfileKernel
---@return string[]
local function format_kernel_row(kernel)
  return {
    findings.format_location(kernel),
    kernel.kernel,
    tostring(kernel.calls),
    format_time_cell(kernel.in_call_seconds),
    format_time_cell(kernel.running_seconds),
  }
end

local TABLES = {
  {
    key = "lines",
    format_row = format_line_row,
    text_column_count = 3,
    header = { "where", "call", "host memory", "calls", "bytes", "in call", "waiting", "moving", "GB/s" },
  },
  {
    key = "kernels",
    format_row = format_kernel_row,
    text_column_count = 2,
    header = { "where", "kernel", "launches", "in call", "running" },
  },
}

---@param waste clbuf.Waste[]
---@return clbuf.Block[]
local function build_waste_blocks(waste)
  local items, harmless = {}, {}
  for _, found in ipairs(waste) do
    local location = findings.format_location(found)
    if found.matters then
      local stake = found.seconds and ("about %s at stake"):format(text.format_seconds(found.seconds))
        or ("the stake is not known (%s)"):format(found.unmeasured or "it was not measured")
      items[#items + 1] = ("%s: %s: %s. %s See `clbuf recipe %s`."):format(
        location,
        found.name,
        stake,
        found.message,
        found.recipe
      )
    else
      harmless[#harmless + 1] = ("%s at %s"):format(found.name, location)
    end
  end
  local layout =
    { items[1] and { items = items } or { paragraph = "No waste was found that matters on this device." } }
  if harmless[1] then
    layout[2] =
      { paragraph = ("A cure would save next to nothing on this device: %s."):format(text.format_list(harmless)) }
  end
  return layout
end

---@param document table
---@param max_rows integer
---@return clbuf.Block[]
local function build_blocks(document, max_rows)
  local opening = ("clbuf profile: %s in %s."):format(
    text.format_count(document.commands, "command"),
    text.format_seconds(document.seconds)
  )
  local layout = { { paragraph = findings.append_signal(opening, document) } }
  for _, format in ipairs(TABLES) do
    local items, rows = document[format.key] or {}, { format.header }
    for i = 1, math.min(#items, max_rows) do
      rows[i + 1] = format.format_row(items[i])
    end
    layout[#layout + 1] = rows[2] and { rows = rows, left = format.text_column_count } or nil
    if #items > max_rows then
      layout[#layout + 1] = { paragraph = ("--output also has the other %d."):format(#items - max_rows) }
    end
  end
  local more = build_waste_blocks(document.waste)
  more[#more + 1] = findings.build_unwatched_blocks(document)
  return table.move(more, 1, #more, #layout + 1, layout)
end

---@param document table
---@return clbuf.Block[]
function profile.format_summary(document) return build_blocks(document, MAX_SUMMARY_ROWS) end

---@param document table
---@return clbuf.Block[]
function profile.build_layout(document) return build_blocks(document, math.maxinteger) end

return profile
