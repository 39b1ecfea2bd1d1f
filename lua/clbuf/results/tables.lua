-- Lays out a sweep or an experiment as tables, with sizes down and methods across.
local series = require "clbuf.results.series"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local tables = {}

-- These directions have one or two methods each, so they share a table.
local IS_MINOR = { dtod = true, duplex = true, host = true }
local MINOR_TITLE = "On the device, both ways at once (each way), and on the host"
local LEGEND = "* is the fastest, or not surely slower. ~ is noisy: its 95% interval reaches further than 2%."
-- Every cell is padded to the width of the marks, so that the numbers align.
local MARK_PADDING = "  "

tables.LEGEND, tables.MARK_PADDING = LEGEND, MARK_PADDING

---@param list clbuf.Series[]
---@param size integer
---@return table<clbuf.Result, boolean> fastest those at `size` with competitors, and not significantly slower
local function find_fastest(list, size)
  local fastest, is_visited = {}, {}
  for _, current in ipairs(list) do
    if not is_visited[current.direction or ""] then
      is_visited[current.direction or ""] = true
      local competitors = series.find_competitors(list, current.direction, size)
      for _, competitor in ipairs(competitors) do
        fastest[competitor] = #competitors > 1
          and statistics.compare_intervals(competitor, competitors[1]) ~= "slower"
      end
    end
  end
  return fastest
end

---@param point clbuf.Result
---@param is_fastest boolean
---@return string
local function format_rate_cell(point, is_fastest)
  local marks = is_fastest and "*" or ""
  if point.noisy then
    marks = marks .. "~"
  end
  return ("%s%-2s"):format(text.format_number(point.gb_per_s), marks)
end

---@param point clbuf.Result
---@return string
local function format_time_cell(point) return timings.format_time(point) .. MARK_PADDING end

---@param current clbuf.Series
---@return string
local function format_column_name(current)
  local name = current.method
  if IS_MINOR[current.direction] then
    name = current.direction .. " " .. name
  end
  for _, point in ipairs(current.points) do
    if not point.verified then
      return name .. " (unverified)"
    end
  end
  return name
end

---@param list clbuf.Series[]
---@param corner_label string
---@param format_cell fun(point: clbuf.Result, is_fastest: boolean): string
---@return string[][]
local function build_grid(list, corner_label, format_cell)
  local rows = { { corner_label } }
  for i, current in ipairs(list) do
    rows[1][i + 1] = format_column_name(current) .. MARK_PADDING
  end
  local sizes, names = series.list_sizes(list)
  for _, size in ipairs(sizes) do
    local row, cached, fastest = {}, false, find_fastest(list, size)
    for i, current in ipairs(list) do
      local point = current.points_by_size[size]
      row[i + 1] = point and format_cell(point, fastest[point]) or "-" .. MARK_PADDING
      cached = cached or (point ~= nil and point.cached == true)
    end
    row[1] = ("%8s %s"):format(names[size], cached and "c" or " ")
    rows[#rows + 1] = row
  end
  return rows
end

---@param list clbuf.Series[]
---@return string[][]
local function build_sweep_rows(list)
  local latency, peak, half = { "latency" }, { "peak" }, { "half peak at" }
  for i, current in ipairs(list) do
    latency[i + 1] = text.format_seconds(current.points[1].seconds) .. MARK_PADDING
    peak[i + 1] = text.format_number(current.peak.gb_per_s) .. MARK_PADDING
    half[i + 1] = text.format_size(current.half_peak.bytes) .. MARK_PADDING
  end
  local rows = build_grid(list, "GB/s", format_rate_cell)
  return table.move({ latency, peak, half }, 1, 3, #rows + 1, rows)
end

---@param current clbuf.Series
---@return string
local function format_table_title(current)
  local title = IS_MINOR[current.direction] and MINOR_TITLE or series.DIRECTION_TITLES[current.direction]
  return current.flags == "none" and title or title .. ", flags " .. current.flags
end

---Appends how precise the results are, and whether they were verified.
---@param notes string[]
---@param results clbuf.Result[]
function tables.append_quality_notes(notes, results)
  local relative_widths, unverified_count = {}, 0
  for i, result in ipairs(results) do
    relative_widths[i] = statistics.compute_relative_width(result)
    unverified_count = unverified_count + (result.verified and 0 or 1)
  end
  if #relative_widths > 0 then
    local note = "Times are by the wall clock. Half of the intervals are within +-%.0f%%."
    notes[#notes + 1] = note:format(100 * statistics.compute_median(relative_widths))
    notes[#notes + 1] = unverified_count == 0 and "Every result was verified."
      or ("%d of the %d results are unverified: nothing checked that their work was done."):format(
        unverified_count,
        #relative_widths
      )
  end
end

---@param document clbuf.Measured
---@param notes string[] those that come first
---@return clbuf.Block
local function build_notes_block(document, notes)
  tables.append_quality_notes(notes, document.results)
  for _, skipped in ipairs(document.skipped) do
    local size_suffix = skipped.size and " at " .. series.format_size_label(skipped) or ""
    notes[#notes + 1] = ("Skipped %s%s: %s."):format(
      series.format_name(skipped),
      size_suffix,
      (skipped.reason:gsub("%.$", ""))
    )
  end
  return { notes = notes }
end

---@param document clbuf.Measured
---@return string
local function format_device_heading(document)
  return text.format_device(document.device) .. (document.label and ": " .. text.sanitize(document.label) or "")
end

---@param document clbuf.Measured
---@return clbuf.Block[]
function tables.build_sweep_tables(document)
  local titles, by_title = {}, {}
  for _, current in ipairs((series.group_results(document.results))) do
    local title = format_table_title(current)
    if not by_title[title] then
      titles[#titles + 1], by_title[title] = title, {}
    end
    table.insert(by_title[title], current)
  end
  local layout = { { heading = format_device_heading(document) } }
  for i, title in ipairs(titles) do
    layout[i + 1] = { caption = title, rows = build_sweep_rows(by_title[title]) }
  end
  local notes, costs =
    { LEGEND, "c fits a cache. Latency is the time of the smallest size." }, assert(document.costs)
  if document.peer_device then
    notes[#notes + 1] = "The second device is " .. text.format_device(document.peer_device) .. "."
  end
  if (costs.staging_bytes or 0) > 0 then
    local note = "The staged method pinned %s, once, in %s."
    notes[#notes + 1] =
      note:format(text.format_size(costs.staging_bytes), text.format_seconds(costs.staging_seconds))
  end
  layout[#layout + 1] = build_notes_block(document, notes)
  return layout
end

---A sentence for each size at which at least two cases were measured.
---@param document clbuf.Measured
---@return string[]
function tables.build_conclusions(document)
  local list, conclusions = series.group_results(document.results), {}
  local sizes, names = series.list_sizes(list)
  for _, size in ipairs(sizes) do
    local competitors = series.find_competitors(list, nil, size)
    if #competitors > 1 then
      conclusions[#conclusions + 1] = ("At %s, %s."):format(names[size], timings.describe_fastest(competitors))
    end
  end
  return conclusions
end

---@param document clbuf.Measured
---@return clbuf.Block
function tables.build_experiment_heading(document)
  return { heading = ("%s, on %s"):format(document.name, format_device_heading(document)) }
end

---@param document clbuf.Measured
---@return clbuf.Block[]
function tables.build_experiment_tables(document)
  local list = series.group_results(document.results)
  local layout = { tables.build_experiment_heading(document) }
  if #list > 0 then
    layout[2] = { rows = build_grid(list, "GB/s", format_rate_cell) }
    layout[3] = { rows = build_grid(list, "time", format_time_cell) }
  end
  layout[#layout + 1] = build_notes_block(document, { LEGEND })
  return layout
end

return tables
