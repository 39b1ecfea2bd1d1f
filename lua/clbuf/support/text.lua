-- Formats numbers, tables and paragraphs as text.
local core = require "clbuf.core"

local text = {}

local LINE_WIDTH = 100

---Three significant digits, without an exponent.
---@param number number
---@return string
function text.format_number(number)
  local magnitude, decimals = math.abs(number), 2
  if magnitude >= 99.95 then
    decimals = 0
  elseif magnitude >= 9.995 then
    decimals = 1
  elseif magnitude < 0.1 and magnitude > 0 then
    decimals = 3
  end
  return ("%." .. decimals .. "f"):format(number)
end

---@param bytes number
---@return string
function text.format_size(bytes) return core.format_size(math.floor(bytes)) end

---@param seconds number?
---@return string
function text.format_seconds(seconds)
  if not seconds then
    return "-"
  end
  local scale, unit = 1, "s"
  if seconds < 1e-6 then
    scale, unit = 1e9, "ns"
  elseif seconds < 1e-3 then
    scale, unit = 1e6, "us"
  elseif seconds < 1 then
    scale, unit = 1e3, "ms"
  end
  return text.format_number(seconds * scale) .. " " .. unit
end

---@param gb_per_s number
---@return string
function text.format_rate(gb_per_s) return text.format_number(gb_per_s) .. " GB/s" end

---Replaces each byte that is not part of valid UTF-8 with "?".
---@param value string
---@return string
function text.repair_utf8(value)
  local parts, position = {}, 1
  while true do
    local length, invalid_position = utf8.len(value, position)
    if length then
      return position == 1 and value or table.concat(parts, "?") .. "?" .. value:sub(position)
    end
    parts[#parts + 1], position = value:sub(position, invalid_position - 1), invalid_position + 1
  end
end

---Returns one line of valid UTF-8 with no terminal control characters, and only characters that XML allows.
---@param value any
---@return string
function text.sanitize(value)
  local line = text.repair_utf8(tostring(value)):gsub("[%z\1-\31\127]", " "):gsub("\194[\128-\159]", " ")
  return (line:gsub("\239\191[\190\191]", "?"))
end

---As text.sanitize, but keeps the line breaks.
---@param lines string
---@return string
function text.sanitize_lines(lines) return (lines:gsub("[^\n]+", text.sanitize)) end

---@param count integer
---@param noun string
---@return string
function text.format_count(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---Joins words as a sentence would: "a, b and c".
---@param words string[]
---@return string
function text.format_list(words)
  if #words < 2 then
    return words[1] or ""
  end
  return table.concat(words, ", ", 1, #words - 1) .. " and " .. words[#words]
end

---@param rows string[][]
---@param left_aligned_count integer? the number of left-aligned columns; 1 by default
---@return string
function text.format_table(rows, left_aligned_count)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, utf8.len(cell) or #cell)
    end
  end
  for number, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      local padding = (" "):rep(widths[column] - (utf8.len(cell) or #cell))
      cells[column] = column <= (left_aligned_count or 1) and cell .. padding or padding .. cell
    end
    lines[number] = ("  " .. table.concat(cells, "  ")):match "^(.*%S)" or ""
  end
  return table.concat(lines, "\n")
end

---Word-wraps `body` to LINE_WIDTH. A line that starts with a space is preformatted.
---@param prefix string begins the first line; the others are indented as far
---@param body string
---@return string
function text.wrap(prefix, body)
  local lines, indent = {}, (" "):rep(#prefix)
  for paragraph in body:gmatch "[^\n]+" do
    local line = #lines == 0 and prefix or indent
    for word in paragraph:gmatch(paragraph:find "^ " and ".+" or "%S+") do
      if #line > #prefix and #line + #word >= LINE_WIDTH then
        lines[#lines + 1], line = line, indent
      end
      line = line .. (#line > #prefix and " " or "") .. word
    end
    lines[#lines + 1] = line
  end
  return table.concat(lines, "\n")
end

---Includes the device number, which distinguishes identical devices.
---@param device clbuf.Device
---@return string
function text.format_device(device)
  local number = device.number and ("device %s, "):format(device.number) or ""
  return text.sanitize(
    ("%s (%s%s, driver %s)"):format(device.name, number, device.platform or "?", device.driver or "?")
  )
end

return text
