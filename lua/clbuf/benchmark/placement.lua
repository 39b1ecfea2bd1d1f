-- Infers where a buffer lives from how its costs grow with its size. Equal pointers would prove nothing.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local flag_rules = require "clbuf.support.flag_rules"
local inference = require "clbuf.benchmark.placement_inference"
local measure = require "clbuf.benchmark.measure"
local new_fixture = require "clbuf.benchmark.fixture"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local statistics = require "clbuf.support.statistics"

local placement = {}

local SMALL_SIZE, DEFAULT_SIZE, STEP_BUDGET, FRESH_BUFFER_COUNT = 4096, 16 << 20, 0.004, 3
local MAX_STEP_SECONDS = 0.04

---@class clbuf.Placement
---@field flags string
---@field bytes integer
---@field placement string
---@field reason string? why it is "cannot tell"
---@field seconds table<string, number> of create, first_use, kernel, map and unmap
---@field copies table<string, boolean?> whether each step but the kernel copies the contents; nil if unknown

---The largest size up to `max_size` at which a transfer and a kernel are still quick on this device.
---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param max_size integer?
---@return integer
function placement.get_affordable_size(ctx, q, max_size)
  max_size = math.min(max_size or DEFAULT_SIZE, q.device.max_allocation, q.device.memory // 16)
  local size = math.min(16 * SMALL_SIZE, max_size)
  while 4 * size <= max_size do
    local fixture <close> = new_fixture(ctx, q, size)
    local seconds = core.sample(3, nil, function()
      q:write(fixture.buffer, fixture.source)
      fixture:copy_with_kernel(fixture.buffer, fixture.spare)
    end)
    if 4 * math.min(table.unpack(seconds)) > MAX_STEP_SECONDS then
      break
    end
    size = 4 * size
  end
  return size
end

---@param fixture clbuf.Fixture
---@return string? access nil if the host may not map the buffer
local function get_widest_access(fixture)
  if fixture:get_denying_flag "host_read" then
    return not fixture:get_denying_flag "host_write" and "write" or nil
  end
  return fixture:get_denying_flag "host_write" and "read" or "read|write"
end

---Times a map and its unmap together, on a buffer that the device has just changed.
---@param fixture clbuf.Fixture
---@return clbuf.Measurement
function placement.run_map_cycle(fixture)
  local q, buffer, access = fixture.q, fixture.buffer, assert(get_widest_access(fixture))
  local function change_buffer() fixture:change_on_device() end
  return measure.measure(
    function() q:map(buffer, access):unmap() end,
    { budget = STEP_BUDGET, before = change_buffer }
  )
end

---Other processes only add time, so a step's true time is between its minimum sample and its median.
---@param samples number[]
---@return clbuf.Bounds
local function compute_bounds(samples)
  return { low = math.min(table.unpack(samples)), high = (statistics.compute_median(samples)) }
end

---@param run function
---@param before function?
---@return clbuf.Bounds
local function measure_bounds(run, before)
  return compute_bounds(measure.measure(run, { before = before, budget = STEP_BUDGET }).samples)
end

---@param fixture clbuf.Fixture
---@param access string
---@return clbuf.Bounds map
---@return clbuf.Bounds unmap
local function time_mapping(fixture, access)
  local buffer = fixture.buffer
  local function map_buffer() fixture.q:map(buffer, access) end
  local function unmap_buffer() buffer:unmap() end
  local function reset_buffer()
    unmap_buffer()
    fixture:change_on_device()
  end
  return measure_bounds(map_buffer, reset_buffer),
    measure_bounds(unmap_buffer, function()
      reset_buffer()
      map_buffer()
    end)
end

---Times the first kernel on buffers that have been written. Their pages are resident, so no page fault is timed, while
---a copy that the driver defers from the host's write to the first kernel still is.
---@param fixture clbuf.Fixture
---@param run_kernel fun(buffer: clbuf.Buffer)
---@return clbuf.Bounds
local function time_initialized_first_use(fixture, run_kernel)
  local samples = {}
  for i = 1, FRESH_BUFFER_COUNT do
    local fresh <close> = fixture:new_buffer()
    if fixture:get_denying_flag "host_write" then
      fixture:clear(fresh)
    else
      fixture.q:map(fresh, fixture:get_overwrite_access()):fill(0):unmap():wait()
    end
    samples[i] = core.time(run_kernel, fresh)
  end
  return compute_bounds(samples)
end

---@param fixture clbuf.Fixture
---@param access string?
---@return table<string, clbuf.Bounds>
local function time_steps(fixture, access)
  local spare = fixture.spare
  local function run_kernel(buffer)
    if fixture:get_denying_flag "kernel_read" then
      return fixture:copy_with_kernel(spare, buffer)
    end
    return fixture:copy_with_kernel(buffer, spare)
  end
  -- Allocates the host memory now, so that this is not timed as part of the buffer's creation.
  local _ = fixture.flag_info.takes_pointer and fixture.backing
  local creations, first_uses = {}, {}
  for i = 1, FRESH_BUFFER_COUNT do
    local seconds, fresh <close> = core.time(fixture.new_buffer, fixture)
    creations[i], first_uses[i] = seconds, core.time(run_kernel, fresh)
  end
  local steps, buffer =
    { create = compute_bounds(creations), first_use = compute_bounds(first_uses) }, fixture.buffer
  if not fixture.flag_info.takes_pointer then
    steps.initialized_first_use = time_initialized_first_use(fixture, run_kernel)
  end
  steps.kernel = measure_bounds(function() run_kernel(buffer) end)
  if access then
    steps.map, steps.unmap = time_mapping(fixture, access)
  end
  return steps
end

---@param fixture clbuf.Fixture
---@return table<string, clbuf.Bounds>
local function time_references(fixture)
  return {
    transfer = measure_bounds(function() fixture.q:write(fixture.buffer, fixture.pinned) end),
    kernel = measure_bounds(function() fixture:copy_with_kernel(fixture.buffer, fixture.spare) end),
  }
end

---Times a plain buffer once, and returns a function that infers any flag set's placement from that baseline.
---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param size integer
---@return fun(flags: string, access: string?): clbuf.Placement
function placement.new_prober(ctx, q, size)
  local function time_both_sizes(flags, time_fixture)
    local small <close> = new_fixture(ctx, q, SMALL_SIZE, flags)
    local large <close> = new_fixture(ctx, q, size, flags)
    return { small = time_fixture(small), large = time_fixture(large) }
  end
  local baseline = time_both_sizes("none", time_references)
  return function(flags, access)
    local probed = time_both_sizes(
      flags,
      function(fixture) return time_steps(fixture, access or get_widest_access(fixture)) end
    )
    local result = { flags = flags, bytes = size, seconds = {} }
    for step, bounds in pairs(probed.large) do
      result.seconds[step] = bounds.low
    end
    result.seconds.initialized_first_use = nil
    result.copies = inference.infer_copies(probed, baseline)
    result.placement, result.reason = inference.infer_placement(probed, baseline, q.device.unified_memory)
    return result
  end
end

---@param ctx clbuf.Context
---@param flags any
---@param options {size: integer|string?, access: string?}?
---@return clbuf.Placement
function placement.probe(ctx, flags, options, ...)
  check_no_extra_arguments("cl.placement(ctx, flags [, options])", ...)
  local config =
    arguments.check_options(options, { size = arguments.check_positive_size, access = arguments.check_string })
  local canonical_flags = flag_rules.check_legal(flags)
  local q <close> = arguments.make_class_checker "context"(ctx, "the context"):queue()
  return placement.new_prober(ctx, q, config.size or placement.get_affordable_size(ctx, q))(
    canonical_flags,
    config.access
  )
end

return placement
