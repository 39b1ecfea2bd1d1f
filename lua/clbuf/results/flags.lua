-- Lays out the findings of `clbuf flags`.
local core = require "clbuf.core"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local flags = {}

local STEPS = { "create", "first_use", "map", "unmap", "kernel" }
local STEP_HEADERS = { "create", "first use", "map", "unmap", "kernel" }

local NO_FLAG_DESCRIPTION =
  "No flag: kernels and the host may read and write, and the driver chooses where it lives."

---@param case table
---@return string
local function format_deviation(case)
  if not case.got and case.cause then
    return "accepted although " .. case.cause
  end
  return ("%s where %s is due"):format(case.got or "success", case.expected or "success")
end

---A line for each kind of deviation from the specification, with its case count.
---@param report table
---@return string[]
local function format_deviations(report)
  local counts, lines = {}, {}
  for _, cases in ipairs { report.wrongly_accepted, report.wrongly_refused, report.wrong_code } do
    for _, case in ipairs(cases) do
      local line = format_deviation(case)
      if not counts[line] then
        lines[#lines + 1], counts[line] = line, 0
      end
      counts[line] = counts[line] + 1
    end
  end
  for i, line in ipairs(lines) do
    lines[i] = ("  %4d  %s"):format(counts[line], line)
  end
  return lines
end

---@param report table
---@return clbuf.Block
local function build_conformance_block(report)
  local header = "Conformance: of %d flag and pointer cases, %d are legal. "
    .. "%d wrongly accepted, %d wrongly refused, %d with a wrong code."
  local lines = {
    header:format(
      report.cases,
      report.legal,
      #report.wrongly_accepted,
      #report.wrongly_refused,
      #report.wrong_code
    ),
    table.unpack(format_deviations(report)),
  }
  local access = "Host access: %d of %d cases depart from the specification."
  lines[#lines + 1] = access:format(#report.access_departures, report.access_cases)
  for _, case in ipairs(report.access_departures) do
    lines[#lines + 1] = ("        %s of %s: %s"):format(case.use, case.flags, format_deviation(case))
  end
  return { notes = lines }
end

---@param rows table[]
---@return string[]
local function format_step_cells(rows)
  local cells = {}
  for i, step in ipairs(STEPS) do
    local times = {}
    for _, row in ipairs(rows) do
      times[#times + 1] = row.seconds[step]
    end
    cells[i] = text.format_seconds(#times > 0 and statistics.compute_median(times) or nil)
  end
  return cells
end

---@param rows table[]
---@return string
local function format_host_access(rows)
  local seen, names = {}, {}
  for _, row in ipairs(rows) do
    if not seen[row.host_access] then
      names[#names + 1] = row.host_access:gsub("^host_", ""):gsub("^none$", "any")
    end
    seen[row.host_access] = true
  end
  return table.concat(names, ", ")
end

---Flag sets are grouped if they have the same allocation and placement, and copy at the same steps of a map.
---@param document table
---@return clbuf.Block
local function build_behavior_block(document)
  local groups, by_key = {}, {}
  for _, row in ipairs(document.behaviour) do
    local key = ("%s %s %s %s"):format(row.allocation, row.placement, row.copies.map, row.copies.unmap)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  local rows = { { "allocation", "host access", "placement", "sets", table.unpack(STEP_HEADERS) } }
  for _, group in ipairs(groups) do
    local allocation = group[1].allocation:gsub("_host_ptr", "")
    rows[#rows + 1] = {
      allocation,
      format_host_access(group),
      group[1].placement,
      tostring(#group),
      table.unpack(format_step_cells(group)),
    }
  end
  local caption = "Behaviour at %s: all %d legal sets made a verified round trip by each route that they allow."
  return { caption = caption:format(text.format_size(document.bytes), #document.behaviour), rows = rows, left = 3 }
end

---@param document table
---@return clbuf.Block
local function build_alignment_block(document)
  local function format_rate(gb_per_s, spread)
    return text.format_rate(gb_per_s) .. (spread and (" +-%.0f%%"):format(100 * spread) or "")
  end
  local rows = { { "aligned to", "write", "read", "use_host_ptr map and unmap" } }
  for i, row in ipairs(document.alignment) do
    rows[i + 1] = {
      row.alignment,
      format_rate(row.write_gb_per_s, row.write_spread),
      format_rate(row.read_gb_per_s, row.read_spread),
      text.format_seconds(row.use_host_ptr_map_seconds),
    }
  end
  return { caption = "Host alignment at " .. text.format_size(document.bytes), rows = rows }
end

---@param document table of the kind flags
---@return clbuf.Block[]
function flags.build_layout(document)
  return {
    { heading = text.format_device(document.device) },
    build_conformance_block(document.conformance),
    build_behavior_block(document),
    build_alignment_block(document),
  }
end

---@param document table
---@return clbuf.Block
local function build_descriptions_block(document)
  local descriptions = {}
  for name in document.flags:gmatch "[^|]+" do
    local description = name == "none" and NO_FLAG_DESCRIPTION or core.describe_flag(name)
    descriptions[#descriptions + 1] = { name, description or "No flag has these bits." }
  end
  local verdict = document.code and ("illegal: %s: %s"):format(document.code, document.why) or "legal"
  local caption = ("%s (0x%x) is %s."):format(document.flags, document.bits, verdict)
  return { caption = caption, rows = descriptions, left = 2, headless = true }
end

---@param document table of the kind flag_set
---@return clbuf.Block[]
function flags.build_set_layout(document)
  local device, row = text.format_device(document.device), document.behaviour and document.behaviour[1]
  if not row then
    local driver_outcome = document.driver_accepts and "accepts it all the same, which others will not"
      or "refuses it too"
    return { build_descriptions_block(document), { paragraph = ("%s %s."):format(device, driver_outcome) } }
  end
  local placement = row.reason and "clbuf cannot tell where it lives: " .. row.reason or "it is " .. row.placement
  local template = "Verified ways in: %s. Ways out: %s."
  return {
    build_descriptions_block(document),
    {
      caption = ("On %s, at %s, %s."):format(device, text.format_size(row.bytes), placement),
      rows = { STEP_HEADERS, format_step_cells { row } },
      left = 0,
    },
    { paragraph = template:format(table.concat(row.ways_in, ", "), table.concat(row.ways_out, ", ")) },
  }
end

return flags
