-- The kinds of document. A new kind needs a function here that builds its layout, and a schema in saved/schemas.lua.
local advice = require "clbuf.results.advice"
local comparison = require "clbuf.results.comparison"
local devices = require "clbuf.results.devices"
local experiments = require "clbuf.results.experiments"
local findings = require "clbuf.results.findings"
local flags = require "clbuf.results.flags"
local json = require "clbuf.results.json"
local profile = require "clbuf.results.profile"
local scenarios = require "clbuf.results.scenarios"
local tables = require "clbuf.results.tables"
local timeline = require "clbuf.results.timeline"
local trace_events = require "clbuf.results.trace_events"

---@class clbuf.DocumentKind
---@field layout fun(document: any): clbuf.Block[] from which both the text and the page are made
---@field json (fun(document: any): table)? needed only where the JSON is not the document itself
---@field is_measured boolean? whether it has `results`, and so CSV, charts and comparison

---@type table<string, clbuf.DocumentKind>
return {
  advice = { layout = advice.build_layout },
  check = { layout = findings.build_layout },
  comparison = { layout = comparison.build_layout },
  devices = { layout = devices.build_layout },
  experiment = {
    layout = experiments.build_layout,
    json = json.render_measurements,
    is_measured = true,
  },
  flag_set = { layout = flags.build_set_layout },
  flags = { layout = flags.build_layout },
  profile = { layout = profile.build_layout },
  scenario = { layout = scenarios.build_layout },
  scenarios = { layout = scenarios.build_list_layout },
  sweep = { layout = tables.build_sweep_tables, json = json.render_measurements, is_measured = true },
  trace = {
    layout = function(trace) return { { verbatim = timeline.render(trace) } } end,
    json = trace_events.render_document,
  },
}
