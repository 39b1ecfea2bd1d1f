-- The memory that the sweep and the probes use for one size and one flag set. Each resource is created lazily and
-- written immediately: Linux maps untouched pages to one zero page, which reads faster than real data.
local core = require "clbuf.core"
local flag_rules = require "clbuf.support.flag_rules"
local kernels = require "clbuf.benchmark.kernels"

---@alias clbuf.Memory clbuf.Buffer|clbuf.View

---@class clbuf.Fixture
---@field ctx clbuf.Context
---@field q clbuf.Queue
---@field size integer
---@field flags string of `buffer`
---@field flag_info clbuf.FlagFacts of those flags
---@field host_options table options of cl.host for the pageable memory
---@field buffer clbuf.Buffer the one under test
---@field spare clbuf.Buffer a plain one
---@field resident clbuf.Buffer one that lives on the host
---@field peer_buffer clbuf.Buffer one for the second device
---@field image clbuf.Image of four bytes to a pixel, for a size that has image dimensions
---@field source clbuf.View
---@field sink clbuf.View
---@field backing clbuf.View the host pointer, for flags that take one
---@field pinned clbuf.View
---@field second_pinned clbuf.View
---@field registered clbuf.View
---@field svm clbuf.View
---@field second_queue clbuf.Queue
---@field peer_queue clbuf.Queue on the second device
---@field pinning_seconds number?
---@field registration_seconds number?
local Fixture = {}

-- Every byte of a pattern has PATTERN_BIT set, so a byte that is still cleared was never transferred.
local PATTERN_BIT, CLEARED, FILLER = 1, 0, 0x5A
local seed = 0

---@param fixture clbuf.Fixture
local function create_pageable_view(fixture)
  local host_options = fixture.host_options
  local options = {
    align = host_options.align,
    offset = host_options.offset,
    huge_pages = host_options.huge_pages,
    untouched = true,
  }
  return core.host("uchar", fixture.size, options):fill(FILLER)
end

---@param fixture clbuf.Fixture
local function create_pinned_view(fixture)
  local seconds, view = core.time(fixture.ctx.pinned, fixture.ctx, "uchar", fixture.size)
  fixture.pinning_seconds = seconds
  return view:fill(FILLER)
end

---@param fixture clbuf.Fixture
local function create_registered_view(fixture)
  local seconds, view = core.time(fixture.ctx.register_host_memory, fixture.ctx, create_pageable_view(fixture))
  fixture.registration_seconds = seconds
  return view
end

---@param fixture clbuf.Fixture
local function create_plain_buffer(fixture) return fixture:fill(fixture.ctx:buffer(fixture.size), FILLER) end

---@type table<string, fun(fixture: clbuf.Fixture): any>
local CONSTRUCTORS = {
  source = create_pageable_view,
  sink = create_pageable_view,
  backing = create_pageable_view,
  pinned = create_pinned_view,
  second_pinned = create_pinned_view,
  registered = create_registered_view,
  spare = create_plain_buffer,
  peer_buffer = create_plain_buffer,
  buffer = function(fixture)
    local buffer = fixture:new_buffer()
    return fixture.flag_info.takes_pointer and buffer or fixture:fill(buffer, FILLER)
  end,
  resident = function(fixture)
    return fixture:fill(fixture.ctx:buffer(fixture.size, (core.host_resident(fixture.q.device))), FILLER)
  end,
  image = function(fixture)
    local width, height = fixture:get_image_dimensions()
    local image =
      fixture.ctx:image { order = "rgba", type = "unsigned_int8", width = assert(width), height = height }
    return fixture:fill(image, FILLER)
  end,
  svm = function(fixture) return fixture:fill(fixture.ctx:svm("uchar", fixture.size), FILLER) end,
  second_queue = function(fixture) return fixture.ctx:queue { device = fixture.q.device } end,
  peer_queue = function(fixture) return fixture.ctx:queue { device = fixture:find_peer_device() } end,
}

function Fixture:__index(name)
  if CONSTRUCTORS[name] then
    self[name] = CONSTRUCTORS[name](self)
    return self[name]
  end
  return Fixture[name]
end

function Fixture:__close()
  self.q:finish()
  for name in pairs(CONSTRUCTORS) do
    local resource = rawget(self, name)
    if resource then
      self[name] = nil
      resource:release()
    end
  end
end

---A new buffer with the flags under test, on which no command has run.
---@return clbuf.Buffer
function Fixture:new_buffer()
  return self.ctx:buffer(self.flag_info.takes_pointer and self.backing or self.size, self.flags)
end

---Unregisters and releases `registered`, which its next use creates again.
---@return number seconds that registering and unregistering it took
function Fixture:release_registered_view()
  local view <close> = self.registered
  self.registered = nil
  return self.registration_seconds + core.time(self.ctx.unregister_host_memory, self.ctx, view)
end

---The first device of the context that is not the queue's.
---@return clbuf.Device?
function Fixture:find_peer_device()
  for _, device in ipairs(self.ctx.devices) do
    if device.number ~= self.q.device.number then
      return device
    end
  end
end

---The width and height of the squarest image of this size, or nil if the device has none.
---@return integer? width
---@return integer? height
function Fixture:get_image_dimensions()
  local device, pixels = self.q.device, self.size // 4
  if self.size % 4 ~= 0 or not device:info "image_support" then
    return nil
  end
  local max_width, max_height = device:info "image2d_max_width", device:info "image2d_max_height"
  for height = math.min(max_height, math.floor(math.sqrt(pixels))), math.max(1, pixels // max_width), -1 do
    if pixels % height == 0 and pixels // height <= max_width then
      return pixels // height, height
    end
  end
end

---@param access "host_write"|"host_read"|"kernel_write"|"kernel_read"
---@return string? flag the one that forbids it
function Fixture:get_denying_flag(access) return self.flag_info[access] end

---The access for a map whose bytes will all be written.
---@return string
function Fixture:get_overwrite_access() return flag_rules.get_overwrite_access(self.q.device) end

---@param from clbuf.Memory
---@param to clbuf.Memory
---@return clbuf.Event
function Fixture:copy_with_kernel(from, to) return kernels.copy(self.ctx, self.q, from, to, self.size) end

---Modifies the buffer on the device, to invalidate any host copy that the driver has cached.
---@return clbuf.Event
function Fixture:change_on_device()
  return self.q:copy(self.spare, self.buffer, { size = self.q.device.unified_memory and 1 or self.size })
end

---As change_on_device, for the image.
---@return clbuf.Event
function Fixture:change_image_on_device()
  return self.q:copy(self.spare, self.image, { region = self.q.device.unified_memory and { 1, 1 } or nil })
end

---@param memory clbuf.Memory
---@return boolean
local function is_image(memory) return getmetatable(memory) == "clbuf.image" end

---@param memory clbuf.Memory
---@return boolean
local function is_on_host(memory) return getmetatable(memory) == "clbuf.view" and memory.state ~= "svm" end

---@param memory clbuf.Memory
---@param view clbuf.View
function Fixture:store(memory, view)
  if memory == rawget(self, "buffer") and self:get_denying_flag "host_write" then
    local staging <close> = self.ctx:buffer(self.size)
    self.q:upload(staging, view)
    self.q:copy(staging, memory):wait()
  else
    self.q:upload(memory, view)
  end
end

---@param memory clbuf.Memory
---@return clbuf.View
function Fixture:read_contents(memory)
  if is_on_host(memory) then
    return memory --[[@as clbuf.View]]
  elseif self.q.device.unified_memory and not self:get_denying_flag "host_read" and not is_image(memory) then
    return self.q:map(memory, "read")
  elseif memory == rawget(self, "buffer") and self:get_denying_flag "host_read" then
    local staging <close> = self.ctx:buffer(self.size)
    self.q:copy(memory, staging)
    self.q:download(staging, self.sink)
  else
    self.q:download(memory, self.sink)
  end
  return self.sink
end

---@param memory clbuf.Memory
---@param byte integer
---@return any memory
function Fixture:fill(memory, byte)
  if is_on_host(memory) then
    (memory --[[@as clbuf.View]]):fill(byte)
  elseif is_image(memory) then
    self:store(memory, self.sink:fill(byte))
  elseif self.q.device.unified_memory and not self:get_denying_flag "host_write" then
    -- This fills on all threads, where the driver would touch the fresh pages on one.
    self.q:map(memory, self:get_overwrite_access()):fill(byte):unmap():wait()
  elseif self.q.device.opencl >= 1.2 then
    self.q:fill(memory, string.char(byte)):wait()
  else
    self:store(memory, self.sink:fill(byte))
  end
  return memory
end

---Fills `memory` with a byte that no pattern contains.
---@param memory clbuf.Memory
function Fixture:clear(memory) self:fill(memory, CLEARED) end

---Writes a new random pattern to `memory`.
---@param memory clbuf.Memory
---@return clbuf.View pattern
function Fixture:write_pattern(memory)
  seed = seed + 1
  local view = (is_on_host(memory) and memory or self.source) --[[@as clbuf.View]]
  view:random(seed, PATTERN_BIT)
  if view ~= memory then
    self:store(memory, view)
  end
  return view
end

---@param memory clbuf.Memory
---@param pattern clbuf.View
---@return integer? offset of the first byte that differs
function Fixture:find_mismatch(memory, pattern)
  local contents = self:read_contents(memory)
  local mismatch_index = contents:mismatch(pattern)
  if contents.state == "mapped" then
    contents:unmap():wait()
  end
  return mismatch_index and mismatch_index - 1
end

---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param size integer
---@param flags string?
---@param host_options table?
---@return clbuf.Fixture
return function(ctx, q, size, flags, host_options)
  flags = flags or "none"
  local fixture = {
    ctx = ctx,
    q = q,
    size = size,
    flags = flags,
    flag_info = core.get_flag_info(flags),
    host_options = host_options or {},
  }
  return setmetatable(fixture, Fixture)
end
