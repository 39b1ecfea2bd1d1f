-- Renders a layout as plain text. Every kind of document lays itself out as a list of blocks, which this file and
-- html.lua both understand.
local text = require "clbuf.support.text"

local blocks = {}

---A block has one of `heading`, `paragraph`, `items`, `notes`, `rows`, `fields` and `verbatim`.
---@class clbuf.Block
---@field heading string?
---@field paragraph string?
---@field items string[]? a list with bullets
---@field notes string[]? footnote lines
---@field rows string[][]? a table, whose first row is its header
---@field left integer? the number of left-aligned columns; 1 by default
---@field headless boolean? whether the table has no header row
---@field fields string[][]? pairs of a label and its text
---@field caption string? a line above the table or the fields
---@field verbatim string? preformatted text

---@param prefix string
---@param lines string[]
---@return string
local function wrap_lines(prefix, lines)
  local wrapped = {}
  for i, line in ipairs(lines) do
    wrapped[i] = text.wrap(prefix, line)
  end
  return table.concat(wrapped, "\n")
end

---@param fields string[][]
---@return string
local function format_fields(fields)
  local lines = {}
  for i, field in ipairs(fields) do
    lines[i] = text.wrap(("   %-9s "):format(field[1] .. ":"), field[2])
  end
  return table.concat(lines, "\n")
end

---@param block clbuf.Block
---@return string
local function format_body(block)
  if block.paragraph then
    return text.wrap("", block.paragraph)
  elseif block.items then
    return wrap_lines("- ", block.items)
  elseif block.notes then
    return table.concat(block.notes, "\n")
  elseif block.rows then
    return text.format_table(block.rows, block.left)
  elseif block.fields then
    return format_fields(block.fields)
  end
  return assert(block.heading or block.verbatim)
end

---@param layout clbuf.Block[]
---@return string
function blocks.render(layout)
  local parts = {}
  for i, block in ipairs(layout) do
    parts[i] = format_body(block)
    if block.caption then
      parts[i] = text.wrap("", block.caption) .. "\n" .. parts[i]
    end
  end
  return text.sanitize_lines(table.concat(parts, "\n\n"))
end

return blocks
