-- Lays out the answers of a scenario, and the list of scenarios.
local text = require "clbuf.support.text"

local scenarios = {}

-- The keys of a point, and the labels under which they are shown.
local FIELDS = {
  { "promise", "spec" },
  { "skipped", "skipped" },
  { "observed", "here" },
  { "verdict", "verdict" },
  { "advice", "do" },
}

---@param document table
---@return clbuf.Block
function scenarios.format_heading(document)
  return {
    paragraph = ("%s: %s\nOn %s"):format(document.name, document.question, text.format_device(document.device)),
  }
end

---@param point table
---@return clbuf.Block
function scenarios.build_point_blocks(point)
  local fields = {}
  for _, field in ipairs(FIELDS) do
    if point[field[1]] then
      fields[#fields + 1] = { field[2], point[field[1]] }
    end
  end
  if point.recipe then
    fields[#fields + 1] = { "in C", "clbuf recipe " .. point.recipe }
  end
  return { caption = ("%d. %s"):format(point.number, point.claim), fields = fields }
end

---@param document table
---@return clbuf.Block[]
function scenarios.build_layout(document)
  local layout = { scenarios.format_heading(document) }
  for i, point in ipairs(document.points) do
    layout[i + 1] = scenarios.build_point_blocks(point)
  end
  return layout
end

---@param document table
---@return clbuf.Block[]
function scenarios.build_list_layout(document)
  local rows = {}
  for i, entry in ipairs(document.scenarios) do
    rows[i] = { entry.name, entry.summary }
  end
  local footer = "Run one with `clbuf scenario NAME`, or `all`. The scripts, to read and copy, are in"
  return { { rows = rows, left = 2, headless = true }, { notes = { footer, document.folder } } }
end

return scenarios
