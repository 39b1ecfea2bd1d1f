-- Draws experiments over two parameters: a heat map for each case, on one colour scale for each document.
local gnuplot = require "clbuf.results.gnuplot"
local parameters = require "clbuf.results.parameters"
local series = require "clbuf.results.series"
local text = require "clbuf.support.text"

local heat_map = {}

local WIDTH, ROW_HEIGHT, MARGIN_HEIGHT = 1100, 30, 125
local LEGEND_HEIGHT = 20
local LEGEND =
  "An outline or * marks the fastest, and those not surely slower. ^ has fewer samples, since it stopped early."
-- Beyond these counts the cells are too small for their figures, and only some values get a tic.
local MAX_LABELLED_ROWS, MAX_LABELLED_COLUMNS = 32, 12
-- The scale spans at least this factor, so that noise does not look like a difference. It ends at the second factor,
-- so that a few very slow points do not flatten the differences near the best.
local MIN_SCALE_FACTOR, MAX_SCALE_FACTOR = 2, 8
-- ColorBrewer's sequential OrRd, without the shades that are too dark for black text.
local PALETTE = "set palette defined (0 '#fff7ec', 1 '#fdd49e', 2 '#fc8d59', 3 '#ef6548')"

---`get_cost` is lower for a better result.
local QUANTITIES = {
  time = {
    title = "times as long as the best",
    get_cost = function(result) return result.seconds end,
    format = function(result) return text.format_seconds(result.seconds) end,
  },
  bandwidth = {
    title = "times below the best",
    get_cost = function(result) return 1 / result.gb_per_s end,
    format = function(result) return text.format_rate(result.gb_per_s) end,
  },
}

---@class clbuf.HeatMapPanel
---@field title string
---@field axes clbuf.Parameter[]
---@field grid clbuf.CaseGrid
---@field is_best table<clbuf.Result, boolean>
---@field min_cost number
---@field max_cost number
---@field height integer
---@field rotation string of the labels of the columns

---@param axis clbuf.Parameter
---@return string[]
local function format_labels(axis)
  local labels = {}
  for i, value in ipairs(axis.values) do
    labels[i] = parameters.format_value(value, axis.unit)
  end
  return labels
end

---@param documents clbuf.Measured[]
---@param quantity table
---@return clbuf.HeatMapPanel[]
local function build_panels(documents, quantity)
  local panels, names = {}, series.get_document_names(documents)
  for i, document in ipairs(documents) do
    local axes, min_cost, max_cost = parameters.select_axes(document.parameters), math.huge, 0
    for _, result in ipairs(document.results) do
      min_cost, max_cost =
        math.min(min_cost, quantity.get_cost(result)), math.max(max_cost, quantity.get_cost(result))
    end
    -- The best points are those with the least time, which a map of rates does not show.
    local is_best = quantity == QUANTITIES.time and parameters.index_best(document) or {}
    local rotation, extra_height = gnuplot.select_rotation(format_labels(axes[2]), MAX_LABELLED_COLUMNS)
    for _, grid in ipairs(parameters.build_grids(document, axes)) do
      panels[#panels + 1] = {
        title = ("%s: %s"):format(grid.method, #documents > 1 and names[i] or document.name),
        axes = axes,
        grid = grid,
        is_best = is_best,
        min_cost = min_cost,
        max_cost = max_cost,
        height = math.max(4, math.min(#axes[1].values, MAX_LABELLED_ROWS)) * ROW_HEIGHT
          + MARGIN_HEIGHT
          + extra_height,
        rotation = rotation,
      }
    end
  end
  return panels
end

---@param add_line fun(line: string)
---@param panel clbuf.HeatMapPanel
---@param quantity table
local function plot_panel(add_line, panel, quantity)
  local row_count, column_count = #panel.axes[1].values, #panel.axes[2].values
  local has_labels = row_count <= MAX_LABELLED_ROWS and column_count <= MAX_LABELLED_COLUMNS
  local scale_factor = math.max(MIN_SCALE_FACTOR, math.min(MAX_SCALE_FACTOR, panel.max_cost / panel.min_cost))
  local cell_lines, best_lines = {}, {}
  add_line("set title " .. gnuplot.quote(panel.title))
  for row = 1, row_count do
    for column = 1, column_count do
      local item, label = (panel.grid.cells[row] or {})[column], "failed"
      if item and item.seconds then
        cell_lines[#cell_lines + 1] = ("%d %d %.6g"):format(column, row, quantity.get_cost(item) / panel.min_cost)
        best_lines[#best_lines + 1] = panel.is_best[item] and cell_lines[#cell_lines] or nil
        label = quantity.format(item) .. (panel.is_best[item] and "*" or item.stopped_early and "^" or "")
      end
      if item and has_labels then
        add_line(("set label %s at %d,%d center front"):format(gnuplot.quote(label), column, row))
      end
    end
  end
  add_line(
    ("set xlabel %s; set ylabel %s"):format(gnuplot.quote(panel.axes[2].name), gnuplot.quote(panel.axes[1].name))
  )
  add_line(
    ("set xtics %s %s"):format(
      panel.rotation,
      gnuplot.format_tics(format_labels(panel.axes[2]), MAX_LABELLED_COLUMNS)
    )
  )
  add_line("set ytics " .. gnuplot.format_tics(format_labels(panel.axes[1]), MAX_LABELLED_ROWS))
  add_line(("set xrange [0.5:%d.5]; set yrange [%d.5:0.5]"):format(column_count, row_count))
  add_line(("set cbrange [1:%g]; set cbtics (1, 1.5, 2, 4, '8+' 8)"):format(scale_factor))
  add_line("$cells << END\n" .. table.concat(cell_lines, "\n") .. "\nEND")
  local plot = "plot $cells using 1:2:(0.5):(0.5):3 with boxxyerror fs solid noborder lc palette"
  if #best_lines > 0 then
    add_line("$best << END\n" .. table.concat(best_lines, "\n") .. "\nEND")
    plot = plot .. ", $best using 1:2:(0.49):(0.46) with boxxyerror fs empty lc rgb '#0072B2' lw 2"
  end
  add_line(plot)
  add_line "unset label"
end

---@param documents clbuf.Measured[] each with two axes and at least one result
---@param quantity_name string bandwidth or time
---@param format string svg or png
---@return string
function heat_map.draw(documents, quantity_name, format)
  local quantity, lines, height = QUANTITIES[quantity_name], {}, LEGEND_HEIGHT
  local function add_line(line) lines[#lines + 1] = line end
  local panels = build_panels(documents, quantity)
  for _, panel in ipairs(panels) do
    height = height + panel.height
  end
  add_line(
    PALETTE .. "; unset key; set tics scale 0; set logscale cb; set cblabel " .. gnuplot.quote(quantity.title)
  )
  add_line(
    ("set multiplot; set label '%s' at screen 0.5,%g center tc rgb '#555555'"):format(
      LEGEND,
      LEGEND_HEIGHT / 2 / height
    )
  )
  -- A cell without a result stays grey, since white would look like the best.
  add_line "set object rectangle from graph 0,0 to graph 1,1 behind fillcolor rgb '#cccccc' fs solid noborder"
  local bottom = height
  for _, panel in ipairs(panels) do
    bottom = bottom - panel.height
    add_line(("set size 0.98,%g; set origin 0,%g"):format(panel.height / height, bottom / height))
    plot_panel(add_line, panel, quantity)
  end
  add_line "unset multiplot"
  return gnuplot.run(table.concat(lines, "\n"), format, WIDTH, height)
end

return heat_map
