-- Formats the findings of `clbuf check`.
local arguments = require "clbuf.support.arguments"
local text = require "clbuf.support.text"

local findings = {}

---@param item {file: string, line: integer}|clbuf.Frame
---@return string
function findings.format_location(item)
  return text.sanitize(item.line > 0 and item.file .. ":" .. item.line or item.file)
end

---@param sentence string
---@param document table of a watched program
---@return string
function findings.append_signal(sentence, document)
  return document.signal and ("%s The program was ended by a signal: %s."):format(sentence, document.signal)
    or sentence
end

---@param document table of a watched program
---@return clbuf.Block?
function findings.build_unwatched_blocks(document)
  local notes = {}
  for i, item in ipairs(document.unwatched) do
    notes[i] = "Not watched: " .. item.what:gsub("^%u", string.lower)
  end
  return notes[1] and { notes = notes }
end

---@param lines string[] to append to
---@param title string
---@param stack clbuf.Frame[]
local function append_stack(lines, title, stack)
  -- The message already gives the location of a single frame.
  if #stack > 1 then
    table.insert(lines, ("  %s:"):format(title))
    for i, frame in ipairs(stack) do
      local name = frame["function"] ~= "?" and text.sanitize(frame["function"]) .. " " or ""
      table.insert(lines, ("    #%d %s%s"):format(i - 1, name, findings.format_location(frame)))
    end
  end
end

---Returns the message and the stacks.
---@param finding clbuf.Finding
---@return string
function findings.format_finding(finding)
  local lines = { finding.message }
  append_stack(lines, "stack", finding.stack or {})
  for _, related in ipairs(finding.related or {}) do
    append_stack(lines, "stack of " .. text.sanitize(related.description), related.stack)
  end
  return table.concat(lines, "\n")
end

---@param document table
---@return string
local function format_verdict(document)
  local certain_count = 0
  for _, finding in ipairs(document.findings) do
    certain_count = certain_count + (finding.certain and 1 or 0)
  end
  local possible = text.format_count(#document.findings - certain_count, "possible finding")
  local counts = #document.findings == 0 and "no findings" or ("%d certain and %s"):format(certain_count, possible)
  local verdict = ("clbuf check: %s in %s."):format(counts, text.format_count(document.commands, "command"))
  if (document.suppressed_count or 0) > 0 then
    verdict = ("%s Suppressed: %d."):format(verdict, document.suppressed_count)
  end
  return findings.append_signal(verdict, document)
end

---@param unreleased {kind: string, count: integer}[]
---@return clbuf.Block?
local function build_unreleased_block(unreleased)
  local counts, parts = {}, {}
  for _, item in ipairs(unreleased) do
    counts[item.kind] = (counts[item.kind] or 0) + item.count
  end
  for i, kind in ipairs(arguments.get_sorted_keys(counts)) do
    parts[i] = text.format_count(counts[kind], kind)
  end
  return parts[1] and { paragraph = ("Never released: %s."):format(text.format_list(parts)) }
end

---@param names string[]
---@return string
local function format_kernel_names(names)
  local MAX_LISTED_COUNT = 8
  local listed = table.move(names, 1, math.min(#names, MAX_LISTED_COUNT), 1, {})
  listed[#listed + 1] = #names > #listed and ("%d more"):format(#names - #listed) or nil
  return ("%s (%s)"):format(text.format_count(#names, "kernel"), text.format_list(listed))
end

---Returns a sentence for the kernels of each status and reason, and one for the launches that were not collected.
---@param document table
---@return string[]
function findings.list_kernel_notes(document)
  local TITLES = { checked = "Checked", partly_checked = "Partly checked", unchecked = "Not checked" }
  local names_by_key, kernels_by_key, notes = {}, {}, {}
  for _, kernel in ipairs(document.kernels or {}) do
    local key = kernel.status .. (kernel.reason or "")
    names_by_key[key], kernels_by_key[key] = names_by_key[key] or {}, kernel
    table.insert(names_by_key[key], kernel.name)
  end
  for i, key in ipairs(arguments.get_sorted_keys(names_by_key)) do
    local kernel = kernels_by_key[key]
    local reason = kernel.reason and ": " .. kernel.reason or ""
    local remedy = kernel.remedy and "; " .. kernel.remedy or ""
    notes[i] = ("%s inside %s%s%s."):format(
      TITLES[kernel.status],
      format_kernel_names(names_by_key[key]),
      reason,
      remedy
    )
  end
  if (document.uncollected_launch_count or 0) > 0 then
    local note = "Not collected: the findings of %d of the checked launches; wait for each before the program ends."
    table.insert(notes, note:format(document.uncollected_launch_count))
  end
  return notes
end

---The summary repeats the findings in full, since a test runner may discard the output that precedes it.
---@param document table
---@return clbuf.Block[]
function findings.build_layout(document)
  local layout, rows = { { paragraph = format_verdict(document) } }, { { "where", "finding", "", "times" } }
  for _, finding in ipairs(document.findings) do
    local certainty = finding.certain and "certain" or "possible"
    table.insert(layout, { verbatim = findings.format_finding(finding) })
    table.insert(rows, { findings.format_location(finding), finding.name, certainty, tostring(finding.count) })
  end
  layout[#layout + 1] = rows[2] and { rows = rows, left = 3 }
  layout[#layout + 1] = build_unreleased_block(document.unreleased or {})
  local kernel_notes = findings.list_kernel_notes(document)
  layout[#layout + 1] = kernel_notes[1] and { notes = kernel_notes }
  layout[#layout + 1] = findings.build_unwatched_blocks(document)
  return layout
end

return findings
