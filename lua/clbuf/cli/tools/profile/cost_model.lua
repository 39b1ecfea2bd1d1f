-- Measures the cost of the recommended methods on a device, once the program has ended.
local core = require "clbuf.core"
local measure = require "clbuf.benchmark.measure"
local new_fixture = require "clbuf.benchmark.fixture"
local statistics = require "clbuf.support.statistics"

-- A size above MAX_MEASURED_SIZE is extrapolated from it.
local MAX_MEASURED_SIZE, BUDGET_SECONDS = 64 << 20, 0.05
local PAGE_SIZE, BLOCK_COUNT = 4096, 3

---@param run function
---@param before function?
---@return number seconds
local function time_function(run, before)
  return measure.measure(run, { budget = BUDGET_SECONDS, before = before }).seconds
end

---@param fixture clbuf.Fixture
---@param call "write"|"read"
---@param view clbuf.View
local function time_transfer(fixture, call, view)
  local q, buffer = fixture.q, fixture.buffer
  return time_function(function() return q[call](q, buffer, view) end)
end

---Only the map is timed if `excludes_unmap`, since the program's unmap stays as it is.
---@param fixture clbuf.Fixture
---@param access string
---@param excludes_unmap boolean?
local function time_mapping(fixture, access, excludes_unmap)
  local q, buffer, mapped = fixture.q, fixture.buffer, nil
  local function unmap()
    local event = mapped and mapped:unmap()
    mapped = nil
    return event
  end
  local function before() return unmap(), fixture:change_on_device() end
  local seconds = time_function(function()
    mapped = q:map(buffer, access)
    return not excludes_unmap and unmap() or nil
  end, before)
  unmap()
  return seconds
end

---A program touches its new memory on one thread, where cl.host would use them all.
---@param size integer
---@return clbuf.View
local function allocate_touched_pages(size)
  local view = core.host("uchar", size, { untouched = true })
  for index = 1, size, PAGE_SIZE do
    view[index] = 1
  end
  return view
end

---The blocks are all kept until the end, since a driver may reuse a released one at no cost.
---@param allocate fun(): clbuf.View
---@return number seconds for one block
local function time_allocation(allocate)
  local blocks, seconds = {}, {}
  for i = 1, BLOCK_COUNT do
    seconds[i] = core.time(function() blocks[i] = allocate() end)
  end
  for _, block in ipairs(blocks) do
    block:release()
  end
  return (statistics.compute_median(seconds))
end

---@type table<string, fun(fixture: clbuf.Fixture): number>
local STEPS = {
  pageable_write = function(fixture) return time_transfer(fixture, "write", fixture.source) end,
  pageable_read = function(fixture) return time_transfer(fixture, "read", fixture.sink) end,
  pinned_write = function(fixture) return time_transfer(fixture, "write", fixture.pinned) end,
  pinned_read = function(fixture) return time_transfer(fixture, "read", fixture.pinned) end,
  -- Pinned memory replaces pageable memory, whose first use also has a cost.
  pinning = function(fixture)
    local pinned = time_allocation(function() return fixture.ctx:pinned("uchar", fixture.size) end)
    return pinned - time_allocation(function() return allocate_touched_pages(fixture.size) end)
  end,
  registered_write = function(fixture) return time_transfer(fixture, "write", fixture.registered) end,
  registered_read = function(fixture) return time_transfer(fixture, "read", fixture.registered) end,
  registration = function(fixture)
    local seconds = {}
    for i = 1, BLOCK_COUNT do
      seconds[i] = fixture:release_registered_view()
    end
    return (statistics.compute_median(seconds))
  end,
  mapped_write = function(fixture) return time_mapping(fixture, fixture:get_overwrite_access()) end,
  mapped_read = function(fixture) return time_mapping(fixture, "read") end,
  overwriting_map = function(fixture) return time_mapping(fixture, fixture:get_overwrite_access(), true) end,
  -- Drivers defer the real allocation until the first use, so a new buffer is compared with a reused one.
  new_buffer = function(fixture)
    local q, source = fixture.q, fixture.pinned
    local new_buffer_seconds = time_function(function()
      local buffer <close> = fixture:new_buffer()
      q:write(buffer, source):wait()
    end)
    return new_buffer_seconds - time_transfer(fixture, "write", source)
  end,
}

---@class clbuf.CostModel
---@field device clbuf.Device
---@field private ctx clbuf.Context
---@field private q clbuf.Queue
---@field private costs table<string, number>
local CostModel = {}
CostModel.__index = CostModel

---@param step string a key of STEPS
---@param bytes number
---@param flags string? of the buffer
---@return number seconds for one such step
function CostModel:get_cost(step, bytes, flags)
  local size = math.max(1, math.min(math.floor(bytes), MAX_MEASURED_SIZE))
  local key = ("%s %d %s"):format(step, size, flags)
  if not self.costs[key] then
    local fixture <close> = new_fixture(self.ctx, self.q, size, flags)
    self.costs[key] = STEPS[step](fixture)
  end
  return self.costs[key] * math.max(1, bytes / MAX_MEASURED_SIZE)
end

---@param name string the device's, in full
---@return clbuf.CostModel
return function(name)
  for _, device in ipairs(core.devices()) do
    if device.name == name then
      local ctx = core.context { device = device }
      return setmetatable({ device = device, ctx = ctx, q = ctx:queue(), costs = {} }, CostModel)
    end
  end
  return core.raise(
    "CL_DEVICE_NOT_FOUND",
    ('clbuf sees no device "%s"'):format(name),
    "give it the program's drivers"
  )
end
