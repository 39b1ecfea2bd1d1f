-- Chooses the charts for sweeps and experiments, by what varies in them.
local arguments = require "clbuf.support.arguments"
local chart = require "clbuf.results.chart"
local heat_map = require "clbuf.results.parameters.heat_map"
local parameters = require "clbuf.results.parameters"

local figures = {}

local TITLES = { bandwidth = "Bandwidth against ", time = "Time against " }

---Documents that one image can show together.
---@class clbuf.FigureGroup
---@field documents clbuf.Measured[]
---@field subject string what is on the axes
---@field quantities string[] the main one first
---@field draw fun(documents: clbuf.Measured[], quantity: string, format: string): string

---@param document clbuf.Measured
---@return clbuf.FigureGroup? group without its documents; nil if the document has no chart
local function select_figure(document)
  if not document.parameters then
    return { subject = "size", quantities = { "bandwidth", "time" }, draw = chart.draw }
  end
  local axes = parameters.select_axes(document.parameters)
  if #axes > 2 or #document.results == 0 then
    return nil
  end
  return {
    subject = axes[2] and axes[1].name .. " and " .. axes[2].name or axes[1].name,
    -- Where all points move the same bytes, a chart of rates would only repeat that of times.
    quantities = parameters.has_varying_bytes(document.results) and { "bandwidth", "time" } or { "time" },
    draw = axes[2] and heat_map.draw or chart.draw,
  }
end

---@param documents clbuf.Measured[]
---@return clbuf.FigureGroup[]
local function group_documents(documents)
  local groups, groups_by_key = {}, {}
  for _, document in ipairs(documents) do
    local figure = select_figure(document)
    if figure then
      local key = ("%s %s %d %s"):format(
        figure.draw,
        document.parameters ~= nil,
        #figure.quantities,
        figure.subject
      )
      if not groups_by_key[key] then
        groups[#groups + 1], groups_by_key[key], figure.documents = figure, figure, {}
      end
      table.insert(groups_by_key[key].documents, document)
    end
  end
  return groups
end

---@param documents clbuf.Measured[]
---@param rank 1|2 whether to draw the main quantity of each group, or its other one
---@return clbuf.PageBlock[]
function figures.build_blocks(documents, rank)
  local layout = {}
  for _, group in ipairs(group_documents(documents)) do
    local quantity = group.quantities[rank]
    if quantity then
      local caption = TITLES[quantity] .. group.subject
      layout[#layout + 1] = { section = caption }
      layout[#layout + 1] = { caption = caption, svg = group.draw(group.documents, quantity, "svg") }
    end
  end
  return layout
end

---@param documents clbuf.Measured[]
---@param format string svg or png
---@return string image
function figures.draw(documents, format)
  local groups = group_documents(documents)
  if #groups == 0 then
    arguments.raise(
      "a chart needs at least one measured point, and at most two parameters that vary",
      "choose table, html or csv"
    )
  elseif #groups[1].documents < #documents then
    arguments.raise(
      "one chart cannot show results over different parameters",
      "choose html, or draw each by itself"
    )
  end
  return groups[1].draw(documents, groups[1].quantities[1], format)
end

return figures
