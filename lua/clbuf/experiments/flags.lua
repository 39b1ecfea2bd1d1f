-- `clbuf flags`: what the driver accepts, how each legal flag set behaves, and what alignment does.
local arguments = require "clbuf.support.arguments"
local check_conformance = require "clbuf.experiments.flags.conformance"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local flag_rules = require "clbuf.support.flag_rules"
local new_fixture = require "clbuf.benchmark.fixture"
local output = require "clbuf.results.output"
local placement = require "clbuf.benchmark.placement"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local check_round_trips = require "clbuf.experiments.flags.round_trip"
local statistics = require "clbuf.support.statistics"
local sweep = require "clbuf.experiments.sweep"

local probes = {}

local KERNEL_ACCESS = { "none", "read_write", "write_only", "read_only" }
local HOST_ACCESS = { "none", "host_write_only", "host_read_only", "host_no_access" }
local SET_COUNT = #flag_rules.ALLOCATION_KINDS * #HOST_ACCESS * #KERNEL_ACCESS
local ALIGNMENTS = {
  { name = "4 KiB" },
  { name = "2 MiB, huge pages", huge_pages = true },
  { name = "128 B", offset = 128 },
  { name = "64 B", offset = 64 },
  { name = "16 B", offset = 16 },
  { name = "1 B", offset = 1 },
}

---What all the probes of one run share.
---@class clbuf.ProbeState
---@field ctx clbuf.Context
---@field q clbuf.Queue
---@field size integer
---@field probe_placement fun(flags: string): clbuf.Placement

---@param state clbuf.ProbeState
---@param flags string
---@return table
local function probe_behavior(state, flags)
  local row = state.probe_placement(flags) --[[@as table]]
  row.ways_in, row.ways_out = check_round_trips(state.ctx, state.q, flags)
  row.verified = true
  return row
end

---@param state clbuf.ProbeState
---@param progress function
---@return table[]
local function probe_all_behaviors(state, progress)
  local rows = {}
  for _, allocation in ipairs(flag_rules.ALLOCATION_KINDS) do
    for _, host in ipairs(state.q.device.opencl >= 1.2 and HOST_ACCESS or { "none" }) do
      for _, kernel in ipairs(KERNEL_ACCESS) do
        local flags = core.check_flags { allocation, host, kernel }
        progress(#rows / SET_COUNT, flags)
        local row = probe_behavior(state, flags)
        row.allocation, row.host_access, row.kernel_access = allocation, host, kernel
        rows[#rows + 1] = row
      end
    end
  end
  return rows
end

---@param state clbuf.ProbeState
---@return table[]
local function probe_alignments(state)
  local rows = {}
  for i, alignment in ipairs(ALIGNMENTS) do
    local host_options = { offset = alignment.offset, huge_pages = alignment.huge_pages }
    local sweep_result = sweep.run {
      budget = 0,
      context = state.ctx,
      method = "pageable",
      sizes = state.size,
      offset = host_options.offset,
      huge_pages = host_options.huge_pages,
    }
    local fixture <close> = new_fixture(state.ctx, state.q, state.size, "use_host_ptr", host_options)
    rows[i] = {
      alignment = alignment.name,
      write_gb_per_s = sweep_result.results[1].gb_per_s,
      write_spread = statistics.compute_relative_width(sweep_result.results[1]),
      read_gb_per_s = sweep_result.results[2].gb_per_s,
      read_spread = statistics.compute_relative_width(sweep_result.results[2]),
      use_host_ptr_map_seconds = placement.run_map_cycle(fixture).seconds,
    }
  end
  return rows
end

local OPTIONS = {
  device = arguments.accept_any,
  flags = arguments.accept_any,
  size = arguments.check_positive_size,
  progress = arguments.check_function,
}

---@param options table|string? a string is one flag set to explain
---@return table
function probes.run(options, ...)
  check_no_extra_arguments("cl.flags([options_or_flags])", ...)
  options = arguments.check_options(type(options) == "string" and { flags = options } or options, OPTIONS)
  local document = output.new_document(options.flags and "flag_set" or "flags", {})
  if options.flags then
    document.flags, document.bits, document.code, document.why = core.check_flags(options.flags)
  end
  local ctx <close> = core.context { device = options.device }
  local q <close> = ctx:queue()
  document.device = ctx.device
  if document.code then
    local memory = core.get_flag_info(document.flags).takes_pointer and core.host("uchar", 4096) or 4096
    ctx:tolerate(
      function() document.driver_accepts = not errors.catch_error(ctx.buffer, ctx, memory, document.flags) end
    )
    return document
  end
  local size = options.size or placement.get_affordable_size(ctx, q)
  local state = { ctx = ctx, q = q, size = size, probe_placement = placement.new_prober(ctx, q, size) }
  document.bytes = size
  if options.flags then
    document.behaviour = { probe_behavior(state, document.flags) }
  else
    document.conformance = check_conformance(ctx, q)
    document.behaviour = probe_all_behaviors(state, options.progress or arguments.accept_any)
    document.alignment = probe_alignments(state)
  end
  return document
end

return probes
