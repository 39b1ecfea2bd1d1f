-- Lays out sweeps, or experiments, as one page: the charts, the conclusions, the tables and the method.
local advice = require "clbuf.results.advice"
local experiments = require "clbuf.results.experiments"
local figures = require "clbuf.results.figures"
local series = require "clbuf.results.series"
local tables = require "clbuf.results.tables"

local page = {}

local TIMING_DESCRIPTION = "Each point was measured in several rounds, with new memory in each, "
  .. "and the methods took turns. "
  .. "A figure is the median of the rounds, by the wall clock, until all the work was complete. "
  .. "Any bars show its 95% interval. GB is 10^9 bytes."

local SECTIONS_BY_KIND = {
  sweep = {
    conclusions_title = "How to move data",
    build_conclusions = function(sweep) return advice.build_blocks(advice.build_findings(sweep)) end,
    build_tables = tables.build_sweep_tables,
    method = {
      "pageable: one write or read of ordinary memory. pinned: the same from a mapped alloc_host_ptr buffer. "
        .. "registered: the same from ordinary memory that is pinned in place. "
        .. "staged: clbuf's threaded upload or download of ordinary memory. mapped: map, copy and unmap. "
        .. "kernel: a kernel copies to or from memory that lives on the host. "
        .. "svm: one copy to or from shared virtual memory.",
      "Each point moved a fresh pattern into a cleared destination, and every byte was checked outside the timing.",
      "Bytes count once, on the device too. A size that fits a cache can beat the memory behind it.",
    },
  },
  experiment = {
    conclusions_title = "Which is fastest",
    build_conclusions = function(experiment) return { { items = experiments.build_conclusions(experiment) } } end,
    build_tables = experiments.build_tables,
    method = {
      "Each case was checked by its own verify function outside the timing, unless it is marked unverified.",
    },
  },
}

---@param documents clbuf.Measured[]
---@return boolean
local function has_rounds_in_all(documents)
  for _, document in ipairs(documents) do
    local first = document.results[1] --[[@as table?]]
    if first and not first.rounds then
      return false
    end
  end
  return true
end

---@param documents clbuf.Measured[]
---@return clbuf.PageBlock[]
local function build_conclusions_section(documents)
  local sections, names = SECTIONS_BY_KIND[documents[1].kind], series.get_document_names(documents)
  local layout = { { section = sections.conclusions_title } }
  for i, document in ipairs(documents) do
    local description = ("%s, driver %s"):format(document.device.platform or "?", document.device.driver or "?")
    if document.created then
      description = description .. ", measured " .. tostring(document.created)
    end
    local blocks =
      { { heading = names[i] }, { paragraph = description }, table.unpack(sections.build_conclusions(document)) }
    table.move(blocks, 1, #blocks, #layout + 1, layout)
  end
  return layout
end

---@param documents clbuf.Measured[] all of one kind
---@return string title
---@return clbuf.PageBlock[] layout
function page.build_layout(documents)
  local sections = SECTIONS_BY_KIND[documents[1].kind]
  local layout = {}
  local function add_blocks(blocks) table.move(blocks, 1, #blocks, #layout + 1, layout) end
  add_blocks(figures.build_blocks(documents, 1))
  add_blocks(build_conclusions_section(documents))
  add_blocks(figures.build_blocks(documents, 2))
  add_blocks { { section = "Tables" } }
  for _, document in ipairs(documents) do
    add_blocks(sections.build_tables(document))
  end
  local method = { TIMING_DESCRIPTION, table.unpack(sections.method) }
  if not has_rounds_in_all(documents) then
    method[#method + 1] = "Some of these results were saved without rounds. Their intervals cover only the samples "
      .. "of one allocation, and are too narrow."
  end
  add_blocks { { section = "Method" }, { items = method } }
  return documents[1].name or "OpenCL transfer rates", layout
end

return page
