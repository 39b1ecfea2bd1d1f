-- The bandwidth sweep: an experiment whose cases are the ways to move bytes.
local core = require "clbuf.core"
local engine = require "clbuf.experiments.engine"
local machine = require "clbuf.support.machine"
local methods = require "clbuf.experiments.sweep.methods"
local new_fixture = require "clbuf.benchmark.fixture"
local output = require "clbuf.results.output"
local placement = require "clbuf.benchmark.placement"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local settings = require "clbuf.experiments.sweep.settings"
local statistics = require "clbuf.support.statistics"

local sweep = {}

local DEFAULT_BUDGET = 0.03
-- With the default sizes, a series stops once one transfer takes this long.
local TOO_SLOW_SECONDS = 0.5

---@param direction string
---@param device clbuf.Device
---@param bytes integer
---@return boolean
local function is_cache_resident(direction, device, bytes)
  local on_device = direction == "dtod" and device.type ~= "cpu"
  local shares_cache = direction == "host" or direction == "dtod" or device.unified_memory
  return bytes * (shares_cache and 2 or 1) <= (on_device and device.cache or machine.get_cache_size())
end

---The first run must copy a new pattern to a cleared destination, for each of `path.transfers`.
---@param path clbuf.Path
---@param fixture clbuf.Fixture
---@return clbuf.Trial
local function build_verified_trial(path, fixture)
  local trial, patterns = { run = path.run, arguments = path.arguments, before = path.before }, {}
  function trial.before_verified()
    for i, transfer in ipairs(path.transfers) do
      patterns[i] = fixture:write_pattern(transfer[1])
      fixture:clear(transfer[2])
    end
  end
  function trial.verify()
    for i, transfer in ipairs(path.transfers) do
      local mismatch_offset = fixture:find_mismatch(transfer[2], patterns[i])
      if mismatch_offset then
        local cause = ("delivered a wrong byte at offset %d"):format(mismatch_offset)
        return false, cause, "discard all measurements from this driver, and test its memory"
      end
    end
    return true
  end
  -- The fixture has touched every page, and a processor's own driver has nothing else to prepare at a first use.
  trial.is_warm = fixture.q.device.type == "cpu" and fixture.q.device.unified_memory
  return trial
end

---@param config table
---@param device clbuf.Device
---@param flags string
---@return clbuf.Case[]
local function build_cases(config, device, flags)
  local cases = {}
  for i, method in ipairs(config.methods) do
    cases[i] = {
      identity = { direction = method.direction, method = method.method, flags = flags },
      describe = function(size) return { cached = is_cache_resident(method.direction, device, size.bytes) } end,
      set_up = function(_, fixture)
        local skip_reason = methods.find_skip_reason(method, fixture)
        return skip_reason and { skip = skip_reason }
          or build_verified_trial(method.build_path(fixture, config), fixture)
      end,
    }
  end
  return cases
end

---What the advice needs beside the rates: the cost of pinning, of registering, and of a map that copies nothing
---itself. These are taken in each round of the largest size, from the memory that its methods have just used.
---@param document clbuf.Measured
---@param largest clbuf.NamedSize
---@return fun(size: clbuf.NamedSize, fixture: clbuf.Fixture)
local function new_cost_recorder(document, largest)
  local costs, pinning_samples, registration_samples, mapping_samples = assert(document.costs), {}, {}, {}
  return function(size, fixture)
    if size ~= largest then
      return
    end
    -- An idle link drops to a lower speed, so it is read straight after the work.
    document.link, document.peer_device = machine.get_link_info(fixture.q.device), fixture:find_peer_device()
    costs.bytes = size.bytes
    if fixture.pinning_seconds then
      pinning_samples[#pinning_samples + 1] = fixture.pinning_seconds
      costs.pinning_seconds = statistics.compute_median(pinning_samples)
    end
    if rawget(fixture, "registered") then
      registration_samples[#registration_samples + 1] = fixture:release_registered_view()
      costs.registration_seconds = statistics.compute_median(registration_samples)
    end
    if
      rawget(fixture, "buffer")
      and not fixture:get_denying_flag "host_read"
      and not fixture:get_denying_flag "host_write"
    then
      mapping_samples[#mapping_samples + 1] = placement.run_map_cycle(fixture).seconds
      costs.mapping_seconds, costs.mapping_seconds_low, costs.mapping_seconds_high =
        statistics.compute_median(mapping_samples)
    end
  end
end

---@param options table?
---@return clbuf.Measured
function sweep.run(options, ...)
  check_no_extra_arguments("cl.sweep([options])", ...)
  local config = settings.parse(options)
  local owned_context <close> = not config.context and core.context { device = config.device } or nil
  local ctx = owned_context or config.context
  local q <close> = ctx:queue { device = not owned_context and config.device or nil }
  config.methods = settings.select_methods(config, ctx)
  local sizes, budget = settings.select_sizes(config, q.device), config.budget or DEFAULT_BUDGET
  local document = output.new_document("sweep", {
    label = config.label,
    device = q.device,
    host = { cache = machine.get_cache_size(), threads = core.get_thread_count() },
    settings = { placing = config.placing, budget = budget, map_from_pinned = config.map_from_pinned },
    costs = {},
    results = {},
    skipped = {},
  })
  for set_index, flags in ipairs(config.flags) do
    local plan = { cases = build_cases(config, q.device, flags), points = sizes, budget = budget }
    plan.too_slow_seconds = not config.sizes and TOO_SLOW_SECONDS or nil
    plan.create_shared_state = function(size) return new_fixture(ctx, q, size.bytes, flags, config.placing) end
    plan.after_round = set_index == 1 and new_cost_recorder(document, sizes[#sizes]) or nil
    if config.progress then
      plan.progress = function(fraction, label) config.progress((set_index - 1 + fraction) / #config.flags, label) end
    end
    engine.run(plan, document)
  end
  document.costs.staging_bytes, document.costs.staging_seconds = ctx.staging.bytes, ctx.staging.seconds
  return document
end

return sweep
