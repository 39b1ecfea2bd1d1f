-- Lays out an experiment over parameters: a column for each case if one parameter varies, a matrix for each case if
-- two do, and otherwise one table sorted by time.
local parameters = require "clbuf.results.parameters"
local statistics = require "clbuf.support.statistics"
local tables = require "clbuf.results.tables"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local parameter_tables = {}

local STOPPED_LEGEND = "^ has fewer samples: sampling stopped early, since it is surely far slower than the best."
local MAX_MATRIX_COLUMNS = 12
-- A sentence names this many points, and the notes list this many errors. The document has all of them.
local MAX_NAMED_POINTS, MAX_LISTED_CAUSES = 4, 10
local MARK_PADDING = tables.MARK_PADDING

---@alias clbuf.FigureFormatter fun(result: clbuf.Result): string?

---@type clbuf.FigureFormatter
local function format_rate(result) return result.gb_per_s and text.format_number(result.gb_per_s) end

---@type clbuf.FigureFormatter
local function format_median(result) return text.format_seconds(result.seconds) end

---@param item any a result, a failure or nil
---@param format_figure clbuf.FigureFormatter
---@param is_best table<clbuf.Result, boolean>
---@return string
local function format_cell(item, format_figure, is_best)
  local figure = item and item.seconds and format_figure(item)
  if not figure then
    return (item and not item.seconds and "failed" or "-") .. MARK_PADDING
  end
  local marks = (is_best[item] and "*" or item.stopped_early and "^" or "") .. (item.noisy and "~" or "")
  return ("%s%-2s"):format(figure, marks)
end

---@param item {method: string, verified: boolean}
---@return string
local function format_case(item) return item.verified and item.method or item.method .. " (unverified)" end

---@param results clbuf.Result[]
---@return boolean
local function has_rates(results)
  for _, result in ipairs(results) do
    if result.gb_per_s then
      return true
    end
  end
  return false
end

---@param axis clbuf.Parameter down the rows
---@param header string[] the names of the columns
---@param get_cell fun(row: integer, column: integer): string
---@return string[][]
local function build_rows(axis, header, get_cell)
  local rows = { { axis.name } }
  for column, name in ipairs(header) do
    rows[1][column + 1] = name .. MARK_PADDING
  end
  for row, value in ipairs(axis.values) do
    rows[row + 1] = { parameters.format_value(value, axis.unit) }
    for column in ipairs(header) do
      rows[row + 1][column + 1] = get_cell(row, column)
    end
  end
  return rows
end

---@param document clbuf.Measured
---@param axes clbuf.Parameter[] one or two
---@param title string
---@param format_figure clbuf.FigureFormatter
---@return clbuf.Block[]
local function build_grid_tables(document, axes, title, format_figure)
  local grids, is_best, header = parameters.build_grids(document, axes), parameters.index_best(document), {}
  if format_figure == format_rate and parameters.has_varying_bytes(document.results) then
    -- The best points have the least time, and need not have the highest rates.
    is_best = {}
  end
  local function get_cell(grid, row, column)
    return format_cell((grid.cells[row] or {})[column], format_figure, is_best)
  end
  if #axes == 1 then
    for i, grid in ipairs(grids) do
      header[i] = format_case(grid)
    end
    local rows = build_rows(axes[1], header, function(row, column) return get_cell(grids[column], row, 1) end)
    return { { caption = title, rows = rows } }
  end
  for i, value in ipairs(axes[2].values) do
    header[i] = parameters.format_value(value, axes[2].unit)
  end
  local layout = {}
  for i, grid in ipairs(grids) do
    layout[i] = {
      caption = ("%s of %s, with %s across"):format(title, format_case(grid), axes[2].name),
      rows = build_rows(axes[1], header, function(row, column) return get_cell(grid, row, column) end),
    }
  end
  return layout
end

---@param document clbuf.Measured
---@param axes clbuf.Parameter[]
---@return clbuf.Block
local function build_sorted_table(document, axes)
  local rows, is_best, shows_rates = { { "case" } }, parameters.index_best(document), has_rates(document.results)
  for i, axis in ipairs(axes) do
    rows[1][i + 1] = axis.name
  end
  rows[1][#axes + 2], rows[1][#axes + 3] = "time" .. MARK_PADDING, shows_rates and "GB/s" or nil
  for rank, result in ipairs(statistics.rank_timings(document.results)) do
    local row = { format_case(result) }
    for i, axis in ipairs(axes) do
      row[i + 1] = parameters.format_value(result.parameters[axis.name], axis.unit)
    end
    row[#axes + 2] = format_cell(result, timings.format_time, is_best)
    row[#axes + 3] = shows_rates and (format_rate(result) or "-") or nil
    rows[rank + 1] = row
  end
  return { rows = rows, left = #axes + 1 }
end

---@param items table[] results, failures or skips
---@param format_item fun(item: table): string
---@return string list of the first MAX_NAMED_POINTS, and the count of the others
local function format_item_list(items, format_item)
  local names = {}
  for i = 1, math.min(#items, MAX_NAMED_POINTS) do
    names[i] = format_item(items[i])
  end
  names[#names + 1] = #items > #names and ("and %d more"):format(#items - #names) or nil
  return table.concat(names, "; ")
end

---Appends a line for each case and cause.
---@param notes string[]
---@param document clbuf.Measured
---@param list_key "failed"|"skipped"
---@param cause_key "message"|"reason"
local function append_causes(notes, document, list_key, cause_key)
  local groups, groups_by_key = {}, {}
  for _, item in ipairs(document[list_key]) do
    local key = item.method .. "\n" .. item[cause_key]
    if not groups_by_key[key] then
      groups_by_key[key] = {}
      groups[#groups + 1] = groups_by_key[key]
    end
    table.insert(groups_by_key[key], item)
  end
  local verb, unlisted_count = list_key:gsub("^.", string.upper), 0
  for i, group in ipairs(groups) do
    if i > MAX_LISTED_CAUSES then
      unlisted_count = unlisted_count + #group
    else
      local points = group[1].parameters
        and " at "
          .. format_item_list(
            group,
            function(item) return parameters.format_point(item.parameters, document.parameters) end
          )
      notes[#notes + 1] = ("%s %s%s: %s."):format(
        verb,
        group[1].method,
        points or "",
        (group[1][cause_key]:gsub("%.$", ""))
      )
    end
  end
  if unlisted_count > 0 then
    notes[#notes + 1] = ("%s %d more, which the result lists under `%s`."):format(verb, unlisted_count, list_key)
  end
end

---Names the best points.
---@param document clbuf.Measured
---@return string[]
function parameter_tables.build_conclusions(document)
  local best, results, conclusions = assert(document.best), document.results, {}
  if #results == 0 then
    return conclusions
  end
  local has_several_cases = false
  for _, result in ipairs(results) do
    has_several_cases = has_several_cases or result.method ~= results[1].method
  end
  local function format_name(result)
    local point = parameters.format_point(result.parameters, document.parameters)
    return has_several_cases and result.method .. " at " .. point or point
  end
  local rate = best[1].gb_per_s and ", " .. text.format_rate(best[1].gb_per_s) or ""
  conclusions[1] = ("Fastest: %s (%s%s)."):format(format_name(best[1]), timings.format_time(best[1]), rate)
  local ranked = statistics.rank_timings(results)
  if #best > 1 then
    conclusions[2] = ("Not surely slower: %s."):format(
      format_item_list(table.move(best, 2, #best, 1, {}), format_name)
    )
  elseif #ranked > 1 then
    local runner_up = ranked[2]
    conclusions[2] = ("It is %s the next, %s."):format(
      timings.format_speedup(best[1], runner_up),
      format_name(runner_up)
    )
  end
  if parameters.has_varying_bytes(results) then
    table.sort(ranked, function(a, b) return a.gb_per_s > b.gb_per_s end)
    local sentence = "The points move different numbers of bytes. The highest rate is that of %s: %s %s."
    conclusions[3] = sentence:format(
      format_name(ranked[1]),
      text.format_rate(ranked[1].gb_per_s),
      timings.format_interval(ranked[1])
    )
  end
  return conclusions
end

---@param document clbuf.Measured
---@return clbuf.Block[] layout whose last block holds the notes
function parameter_tables.build_tables(document)
  local layout, axes = { tables.build_experiment_heading(document) }, parameters.select_axes(document.parameters)
  local function add_blocks(blocks) table.move(blocks, 1, #blocks, #layout + 1, layout) end
  if #axes > 2 or (#axes == 2 and #axes[2].values > MAX_MATRIX_COLUMNS) then
    add_blocks { document.results[1] and build_sorted_table(document, axes) }
  elseif document.results[1] then
    add_blocks(build_grid_tables(document, axes, "Time", #axes == 1 and timings.format_time or format_median))
    add_blocks(has_rates(document.results) and build_grid_tables(document, axes, "GB/s", format_rate) or {})
  end
  local notes = { tables.LEGEND }
  for _, result in ipairs(document.results) do
    notes[2] = notes[2] or result.stopped_early and STOPPED_LEGEND or nil
  end
  tables.append_quality_notes(notes, document.results)
  append_causes(notes, document, "skipped", "reason")
  append_causes(notes, document, "failed", "message")
  add_blocks { { notes = notes } }
  return layout
end

return parameter_tables
