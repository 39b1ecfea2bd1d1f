-- Draws sweeps or experiments: a panel for each direction, a colour for each method and a dash for each document.
local core = require "clbuf.core"
local gnuplot = require "clbuf.results.gnuplot"
local parameters = require "clbuf.results.parameters"
local series = require "clbuf.results.series"
local text = require "clbuf.support.text"

local chart = { check_available = gnuplot.check_available }

local WIDTH, PANEL_HEIGHT, KEY_ROW_HEIGHT = 1100, 380, 20
local OTHER_DIRECTIONS_TITLE = "Both ways at once (each way), and on the host"
-- Readers with any common colour blindness can tell these apart. The first six are Okabe and Ito's.
local COLORS = { "#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#666666" }
-- A sweep's method has the same colour in every chart. `registered` and `copy` never share a panel.
local SWEEP_COLOR_INDICES =
  { pageable = 1, pinned = 2, registered = 7, staged = 3, mapped = 4, kernel = 5, svm = 6, copy = 7, memcpy = 8 }
local POINT_TYPES, DASH_TYPE_COUNT = { 7, 4, 9, 12, 1, 2 }, 5

-- A longer key needs a second column, which does not fit beside a panel.
local MAX_KEY_ENTRIES = 12
local UNLISTED_COLOR = "#cccccc"

-- A parameter's values are evenly spaced, and at most this many get a tic.
local MAX_VALUE_TICS = 20
-- Times over a parameter get a logarithmic axis if they span more than this factor.
local MAX_LINEAR_FACTOR = 20

local QUANTITIES = {
  bandwidth = {
    axis = "set ylabel 'GB/s'",
    compute = function(point, seconds) return point.bytes / seconds / 1e9 end,
  },
  time = { axis = "set format y '%.1s %cs'", compute = function(_, seconds) return seconds end },
}

---@class clbuf.Curve: clbuf.Series
---@field style integer which dash and which kind of point
---@field color string

---@class clbuf.Panel
---@field title string
---@field curves clbuf.Curve[]

---A parameter on the x axis, with the values of all the documents.
---@class clbuf.ParameterAxis
---@field name string
---@field labels string[]

---Converts the results over one parameter to results over sizes, in which each value's position stands for a size.
---@param documents clbuf.Measured[]
---@return clbuf.Result[][] results of each document
---@return clbuf.ParameterAxis?
local function project_results(documents)
  local projections, positions, axis = {}, {}, nil
  for i, document in ipairs(documents) do
    projections[i] = document.parameters and {} or document.results
    if document.parameters then
      local parameter = parameters.select_axes(document.parameters)[1]
      axis = axis or { name = parameter.name, labels = {} }
      for _, value in ipairs(parameter.values) do
        local key = parameters.get_value_key(value)
        if not positions[key] then
          positions[key], axis.labels[#axis.labels + 1] =
            #axis.labels + 1, parameters.format_value(value, parameter.unit)
        end
      end
      for index, result in ipairs(document.results) do
        local position = positions[parameters.get_value_key(result.parameters[parameter.name])]
        -- The key ranks the curves by their rates.
        local fields = {
          size = position,
          size_label = axis.labels[position],
          gb_per_s = result.gb_per_s or (1 / result.seconds),
        }
        projections[i][index] = setmetatable(fields, { __index = result })
      end
    end
  end
  return projections, axis
end

---@param documents clbuf.Measured[]
---@param results_by_document clbuf.Result[][]
---@return clbuf.Panel[] panels
---@return string[] styles a name for each dash
local function build_panels(documents, results_by_document)
  local panels, panels_by_title, styles, names = {}, {}, {}, series.get_document_names(documents)
  local colors_by_method, color_count = {}, 0
  for i, document in ipairs(documents) do
    local styles_by_flags = {}
    for _, curve in
      ipairs(series.group_results(results_by_document[i]) --[=[@as clbuf.Curve[]]=])
    do
      local flags = curve.flags or "none"
      if not styles_by_flags[flags] then
        styles[#styles + 1] = flags == "none" and names[i] or flags .. ", " .. names[i]
        styles_by_flags[flags] = #styles
      end
      if not colors_by_method[curve.method] then
        local index = curve.direction and SWEEP_COLOR_INDICES[curve.method] or color_count % #COLORS + 1
        colors_by_method[curve.method], color_count = COLORS[index], color_count + 1
      end
      curve.style, curve.color = styles_by_flags[flags], colors_by_method[curve.method]
      local title = document.name or series.DIRECTION_TITLES[curve.direction] or OTHER_DIRECTIONS_TITLE
      if not panels_by_title[title] then
        panels_by_title[title] = { title = title, curves = {} }
        panels[#panels + 1] = panels_by_title[title]
      end
      table.insert(panels_by_title[title].curves, curve)
    end
  end
  return panels, styles
end

---@param style integer
---@param color string
---@return string
local function format_line_style(style, color)
  local dash, point = (style - 1) % DASH_TYPE_COUNT + 1, POINT_TYPES[(style - 1) % #POINT_TYPES + 1]
  return ("lc rgb '%s' lw 1.8 dt %d pt %d ps 0.6"):format(color, dash, point)
end

---Up to six sizes each get a tic, labelled as in the tables. More get tics at some powers of two.
---@param sizes integer[]
---@param names table<integer, string>
---@return string
local function format_size_axis(sizes, names)
  local tics = {}
  if #sizes <= 6 then
    for i, size in ipairs(sizes) do
      tics[i] = ("%s %d"):format(gnuplot.quote_tic(names[size]), size)
    end
  else
    local first, last = math.floor(math.log(sizes[1], 2)), math.ceil(math.log(sizes[#sizes], 2))
    for power = first, last, math.max(1, (last - first + 3) // 4) do
      tics[#tics + 1] = ("'%s' %d"):format(text.format_size(1 << power), 1 << power)
    end
  end
  local axis = "set logscale x; set xrange [%g:%g]; set xtics (%s)"
  return axis:format(sizes[1] / 1.3, sizes[#sizes] * 1.3, table.concat(tics, ", "))
end

---@param labels string[]
---@return string
local function format_parameter_axis(labels)
  local rotation = gnuplot.select_rotation(labels, MAX_VALUE_TICS)
  local axis = "unset logscale x; set xrange [0.5:%d.5]; set xtics %s %s"
  return axis:format(#labels, rotation, gnuplot.format_tics(labels, MAX_VALUE_TICS))
end

---@param curves clbuf.Curve[]
---@return number factor between the longest time and the shortest
local function compute_time_span(curves)
  local min_seconds, max_seconds = math.huge, 0
  for _, curve in ipairs(curves) do
    for _, point in ipairs(curve.points) do
      min_seconds, max_seconds = math.min(min_seconds, point.seconds), math.max(max_seconds, point.seconds)
    end
  end
  return max_seconds / min_seconds
end

---@param x integer
---@param point clbuf.Result
---@param quantity table
---@return string
local function format_data_line(x, point, quantity)
  local a, b = quantity.compute(point, point.seconds_low), quantity.compute(point, point.seconds_high)
  return ("%d %.6g %.6g %.6g"):format(x, quantity.compute(point, point.seconds), math.min(a, b), math.max(a, b))
end

---Builds a panel's key. With more than MAX_KEY_ENTRIES methods, those with the highest peak rates each get one of
---COLORS and an entry, and all others share UNLISTED_COLOR and one entry.
---@param curves clbuf.Curve[] whose colors are updated to match the key
---@return {title: string, color: string}[]
local function build_key(curves)
  local entries, entries_by_method = {}, {}
  for _, curve in ipairs(curves) do
    local entry = entries_by_method[curve.method]
    if not entry then
      entry = { title = curve.method, color = curve.color, peak = 0 }
      entries[#entries + 1], entries_by_method[curve.method] = entry, entry
    end
    entry.peak = math.max(entry.peak, curve.peak.gb_per_s)
  end
  if #entries <= MAX_KEY_ENTRIES then
    return entries
  end
  table.sort(entries, function(a, b) return a.peak > b.peak or (a.peak == b.peak and a.title < b.title) end)
  for rank, entry in ipairs(entries) do
    entry.color = COLORS[rank] or UNLISTED_COLOR
  end
  for _, curve in ipairs(curves) do
    curve.color = entries_by_method[curve.method].color
  end
  local key = table.move(entries, 1, #COLORS, 1, {})
  key[#key + 1] =
    { title = ("%d others, with lower peak rates"):format(#entries - #COLORS), color = UNLISTED_COLOR }
  return key
end

---Several sizes make a curve for each series. A single size makes a bar for each, since points would hide each other.
---@param add_line fun(line: string)
---@param curves clbuf.Curve[]
---@param quantity table
---@param parameter_axis clbuf.ParameterAxis?
local function plot_panel(add_line, curves, quantity, parameter_axis)
  local sizes, names = series.list_sizes(curves)
  local is_bar_chart, plots, keys = #sizes == 1, {}, {}
  for i, entry in ipairs(build_key(curves)) do
    keys[i] = ("keyentry with lines lc rgb '%s' lw 3 title %s"):format(entry.color, gnuplot.quote(entry.title))
  end
  for i, curve in ipairs(curves) do
    add_line(("$curve%d << END"):format(i))
    for index, point in ipairs(curve.points) do
      -- An empty line breaks the curve, which would otherwise suggest a figure for a value that failed.
      if parameter_axis and index > 1 and point.size > curve.points[index - 1].size + 1 then
        add_line ""
      end
      add_line(format_data_line(is_bar_chart and i or series.get_size(point), point, quantity))
    end
    add_line "END"
    local style = format_line_style(curve.style, curve.color)
    if is_bar_chart then
      plots[#plots + 1] = ("$curve%d using 1:2 with boxes lc rgb '%s' notitle"):format(i, curve.color)
      plots[#plots + 1] = ("$curve%d with yerrorbars %s notitle"):format(
        i,
        format_line_style(curve.style, "#333333")
      )
    else
      -- Unlisted curves are plotted first, so that they do not cover the listed ones.
      local position = curve.color == UNLISTED_COLOR and 1 or #plots + 1
      table.insert(plots, position, ("$curve%d with yerrorlines %s notitle"):format(i, style))
    end
  end
  -- A logarithm would flatten the gaps between the plateaus, which matter most. Within the device or the host,
  -- though, a cache makes the rates span several powers of ten.
  local direction = curves[1].direction
  local is_transfer = direction == nil or direction == "htod" or direction == "dtoh"
  local is_narrow = parameter_axis and compute_time_span(curves) <= MAX_LINEAR_FACTOR
  if is_bar_chart or is_narrow or (quantity == QUANTITIES.bandwidth and is_transfer) then
    add_line "unset logscale y; set yrange [0:*]"
  else
    add_line "set autoscale y; set logscale y"
  end
  if is_bar_chart then
    local axis = "unset logscale x; set xrange [0:%d]; set xtics (%s %g)"
    add_line(axis:format(#curves + 1, gnuplot.quote_tic(names[sizes[1]]), (#curves + 1) / 2))
  else
    add_line(parameter_axis and format_parameter_axis(parameter_axis.labels) or format_size_axis(sizes, names))
  end
  -- A sweep's curves leave a known corner empty, but an experiment's may cover the whole panel.
  if is_bar_chart or not direction then
    add_line "set key outside right top"
  elseif quantity == QUANTITIES.bandwidth and not is_transfer then
    add_line "set key inside bottom right"
  else
    add_line "set key inside top left"
  end
  add_line("plot " .. table.concat(plots, ", ") .. ", " .. table.concat(keys, ", "))
end

---Adds a strip at the bottom that says which dash belongs to which document.
---@param add_line fun(line: string)
---@param styles string[]
---@param height number as a fraction of the image's height
local function plot_styles(add_line, styles, height)
  local keys = {}
  for i, name in ipairs(styles) do
    keys[i] = ("keyentry with linespoints %s title %s"):format(format_line_style(i, "#333333"), gnuplot.quote(name))
  end
  add_line "unset title; unset xlabel; unset ylabel; unset tics; unset border; unset grid; unset logscale"
  add_line "set margins 0,0,0,0"
  add_line(("set size 1,%g; set origin 0,0; set key inside center center samplen 5"):format(height))
  add_line("plot [0:1][0:1] 2 notitle, " .. table.concat(keys, ", "))
end

---@param documents clbuf.Measured[] all over sizes, or all over the same parameter
---@param quantity string bandwidth or time
---@param format string svg or png
---@return string
function chart.draw(documents, quantity, format)
  local results_by_document, parameter_axis = project_results(documents)
  local panels, styles = build_panels(documents, results_by_document)
  if #panels == 0 then
    core.raise("bad_file", "there are no results to draw", "measure something that the device can run")
  end
  local lines = {}
  local function add_line(line) lines[#lines + 1] = line end
  local columns, key_height = math.min(2, #panels), KEY_ROW_HEIGHT * (#styles + 1)
  local _, label_height = gnuplot.select_rotation(parameter_axis and parameter_axis.labels or {}, MAX_VALUE_TICS)
  local panel_height = PANEL_HEIGHT + label_height
  local height = (#panels + 1) // 2 * panel_height + key_height
  add_line "set grid lc rgb '#dddddd' dt 1; set border 3; set tics nomirror out; set errorbars 0.5"
  add_line "set style fill solid 0.8 noborder; set boxwidth 0.7; set key samplen 1.5 reverse Left"
  if parameter_axis then
    add_line("set xlabel " .. gnuplot.quote(parameter_axis.name))
  end
  add_line(QUANTITIES[quantity].axis .. "; set multiplot")
  for index, panel in ipairs(panels) do
    local row, column, height_fraction = (index + 1) // 2, (index - 1) % 2, panel_height / height
    add_line(
      ("set size %g,%g; set origin %g,%g"):format(
        1 / columns,
        height_fraction,
        column / 2,
        1 - row * height_fraction
      )
    )
    add_line("set title " .. gnuplot.quote(panel.title))
    plot_panel(add_line, panel.curves, QUANTITIES[quantity], parameter_axis)
  end
  plot_styles(add_line, styles, key_height / height)
  add_line "unset multiplot"
  return gnuplot.run(table.concat(lines, "\n"), format, WIDTH, height)
end

return chart
