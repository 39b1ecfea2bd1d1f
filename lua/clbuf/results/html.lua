-- Renders a layout as one HTML page that needs no other file. All text is escaped here, and nowhere else.
local text = require "clbuf.support.text"

local html = {}

---A page can also hold the blocks that plain text cannot.
---@class clbuf.PageBlock: clbuf.Block
---@field section string? a heading above the other headings
---@field svg string? a drawing, which `caption` describes

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
h1, h3, li, p, dd { overflow-wrap: anywhere }
img { width: 100% }
.notes { color: #555; font-size: .9rem }
.scroll, pre { overflow-x: auto }
.caption { font-weight: 600; margin-bottom: 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5rem 0 1rem }
th, td { padding: .1rem .8rem; text-align: right; white-space: nowrap }
thead th { border-bottom: 1px solid #999 }
tbody th { font-weight: 400; text-align: left }
thead th:first-child, .left { text-align: left }
dl { display: grid; grid-template-columns: 4.5rem minmax(0, 1fr); margin-top: .2rem }
dt { color: #555; grid-column: 1 }
dd { grid-column: 2 }
dd, dd pre { margin: 0 }
.best { background: #dff3ea; font-weight: 600 }
</style>]]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param content string
---@return string
local function escape_html(content) return (text.sanitize_lines(content):gsub("[&<>\"']", ENTITIES)) end

---@param tag string
---@param content string
---@param class string?
---@return string
local function render_element(tag, content, class)
  local attribute = class and (' class="%s"'):format(class) or ""
  return ("<%s%s>%s</%s>"):format(tag, attribute, escape_html(content), tag)
end

---@param lines string[]
---@param class string?
---@return string
local function render_list(lines, class)
  local items = {}
  for i, line in ipairs(lines) do
    items[i] = render_element("li", line, class)
  end
  return "<ul>\n" .. table.concat(items, "\n") .. "\n</ul>"
end

---@param block clbuf.Block
---@return string
local function render_table(block)
  local header, body = "", {}
  for number, row in ipairs(block.rows) do
    local is_header, cells = number == 1 and not block.headless, {}
    for column, cell in ipairs(row) do
      if is_header or column <= (block.left or 1) then
        cells[column] =
          render_element("th", cell, is_header and column > 1 and column <= (block.left or 1) and "left" or nil)
      else
        cells[column] = render_element("td", cell, cell:find "^[%d.]+[^*]*%*[~ ]$" and "best")
      end
    end
    local line = "<tr>" .. table.concat(cells) .. "</tr>"
    if is_header then
      header = "<thead>" .. line .. "</thead>"
    else
      body[#body + 1] = line
    end
  end
  return ('<div class="scroll"><table>%s\n<tbody>\n%s\n</tbody></table></div>'):format(
    header,
    table.concat(body, "\n")
  )
end

---A line that starts with a space is preformatted, as in plain text.
---@param fields string[][]
---@return string
local function render_fields(fields)
  local parts = {}
  for _, field in ipairs(fields) do
    parts[#parts + 1] = render_element("dt", field[1])
    for line in field[2]:gmatch "[^\n]+" do
      parts[#parts + 1] = "<dd>" .. render_element(line:find "^ " and "pre" or "span", line) .. "</dd>"
    end
  end
  return "<dl>\n" .. table.concat(parts, "\n") .. "\n</dl>"
end

---An SVG is embedded as an <img>, where it cannot run scripts and its ids cannot collide with another's.
---@param block clbuf.PageBlock
---@return string
local function render_image(block)
  local function percent_encode(character) return ("%%%02X"):format(character:byte()) end
  local source = block.svg:gsub("%s+", " "):gsub('[%%#&<>"\128-\255]', percent_encode)
  return ('<img alt="%s" src="data:image/svg+xml,%s">'):format(escape_html(block.caption), source)
end

---@param block clbuf.PageBlock
---@return string
local function render_block(block)
  if block.section then
    return render_element("h2", block.section)
  elseif block.heading then
    return render_element("h3", block.heading)
  elseif block.paragraph then
    return render_element("p", block.paragraph)
  elseif block.items then
    return render_list(block.items)
  elseif block.notes then
    return render_list(block.notes, "notes")
  elseif block.rows then
    return render_table(block)
  elseif block.fields then
    return render_fields(block.fields)
  elseif block.svg then
    return render_image(block)
  end
  return render_element("pre", block.verbatim)
end

---@param title string
---@param layout clbuf.PageBlock[]
---@return string
function html.render(title, layout)
  local parts = { HEAD, render_element("title", title), "</head>\n<body>", render_element("h1", title) }
  for _, block in ipairs(layout) do
    if block.caption and not block.svg then
      parts[#parts + 1] = render_element("p", block.caption, "caption")
    end
    parts[#parts + 1] = render_block(block)
  end
  return table.concat(parts, "\n") .. "\n</body>\n</html>\n"
end

return html
