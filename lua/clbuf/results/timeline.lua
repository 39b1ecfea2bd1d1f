-- A trace as a small timeline for the terminal.
local arguments = require "clbuf.support.arguments"
local text = require "clbuf.support.text"

local timeline = {}

---@param entry clbuf.TraceEntry
---@return boolean
function timeline.is_waiting(entry) return entry.kind == "wait" or entry.blocking == true end

---A hazard or a workaround has a message and no duration.
---@param entry clbuf.TraceEntry
---@return boolean
function timeline.is_instant_event(entry) return entry.kind == "hazard" or entry.kind == "workaround" end

local COLUMN_COUNT, MAX_QUEUES = 72, 8
local LETTERS = { kernel = "K", map = "m", unmap = "u", write = "w", upload = "w", read = "r", download = "r" }

---Adds an interval to the columns that it covers, each of which will show what took most of its time.
---@param row table[] seconds by letter, for each column
---@param letter string
---@param from number in columns
---@param to number
local function add_interval(row, letter, from, to)
  for column = math.max(1, math.floor(from) + 1), math.min(COLUMN_COUNT, math.floor(to) + 1) do
    row[column] = row[column] or {}
    row[column][letter] = (row[column][letter] or 0) + math.min(to, column) - math.max(from, column - 1)
  end
end

---@param row table[]
---@param idle_character string
---@param min_fraction number the fraction of a column that a letter needs
---@return string
local function format_row(row, idle_character, min_fraction)
  local cells = {}
  for column = 1, COLUMN_COUNT do
    local max_fraction = min_fraction
    cells[column] = idle_character
    for letter, fraction in pairs(row[column] or {}) do
      if fraction > max_fraction then
        cells[column], max_fraction = letter, fraction
      end
    end
  end
  return "|" .. table.concat(cells) .. "|"
end

---@param document clbuf.Trace
---@return string
function timeline.render(document)
  local scale, host, queues, instant_counts = COLUMN_COUNT / math.max(document.seconds, 1e-9), {}, {}, {}
  for _, entry in ipairs(document.entries) do
    if timeline.is_instant_event(entry) then
      local description = text.sanitize(("%s %s at %s:%d"):format(entry.kind, entry.name, entry.file, entry.line))
      instant_counts[description] = (instant_counts[description] or 0) + 1
    end
    if timeline.is_waiting(entry) then
      add_interval(host, ".", scale * entry.called, scale * entry.returned)
    end
    if entry.started then
      queues[entry.queue] = queues[entry.queue] or {}
      local letter = LETTERS[entry.name:match "^%a+"] or LETTERS[entry.name:match "%a*$"] or "c"
      add_interval(queues[entry.queue], letter, scale * entry.started, scale * entry.ended)
    end
  end
  local rows = { { "host", format_row(host, "#", 0.5) } }
  for i, number in ipairs(arguments.get_sorted_keys(queues)) do
    if i <= MAX_QUEUES then
      rows[i + 1] = { "queue " .. number, format_row(queues[number], " ", 0) }
    end
  end
  local legend = "  %s in all   # host works  . host waits  K kernel  m map  u unmap  w write  r read  c other"
  local lines = { text.format_table(rows, 2), legend:format(text.format_seconds(document.seconds)) }
  for _, description in ipairs(arguments.get_sorted_keys(instant_counts)) do
    local count = instant_counts[description]
    table.insert(lines, "  " .. description .. (count > 1 and (", %d times"):format(count) or ""))
  end
  return table.concat(lines, "\n")
end

return timeline
