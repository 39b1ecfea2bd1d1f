-- The transfer methods that the sweep measures.
local core = require "clbuf.core"
local kernels = require "clbuf.benchmark.kernels"

---@class clbuf.Path: clbuf.Workload
---@field transfers clbuf.Memory[][] pairs of a source and a destination, which the sweep verifies

---@class clbuf.Method
---@field direction string
---@field method string
---@field requirements string[]
---@field build_path fun(fixture: clbuf.Fixture, settings: table): clbuf.Path

---@param fixture clbuf.Fixture
---@return function
local function make_invalidator(fixture)
  return function() return fixture:change_on_device() end
end

---@param method_name "write"|"upload"
---@param view string
---@param to "image"? if not the buffer
local function make_upload_path(method_name, view, to)
  return function(fixture)
    local target = fixture[to or "buffer"]
    return {
      run = fixture.q[method_name],
      arguments = { fixture.q, target, fixture[view] },
      transfers = { { fixture[view], target } },
    }
  end
end

---@param method_name "read"|"download"
---@param view string
---@param from "image"? if not the buffer
local function make_download_path(method_name, view, from)
  return function(fixture)
    local source, change =
      fixture[from or "buffer"], from and fixture.change_image_on_device or fixture.change_on_device
    return {
      run = fixture.q[method_name],
      arguments = { fixture.q, source, fixture[view] },
      transfers = { { source, fixture[view] } },
      before = function() return change(fixture) end,
    }
  end
end

---@param from string
---@param to string
local function make_kernel_path(from, to)
  return function(fixture)
    local copy = kernels.load(fixture.ctx, "memory").copy
    local arguments = { fixture.q, copy, kernels.get_range(fixture.size), fixture[from], fixture[to], fixture.size }
    return { run = fixture.q.run, arguments = arguments, transfers = { { fixture[from], fixture[to] } } }
  end
end

---@param to_device boolean
local function make_mapping_path(to_device)
  return function(fixture, settings)
    local q, buffer, access = fixture.q, fixture.buffer, to_device and fixture:get_overwrite_access() or "read"
    local pageable = to_device and "source" or "sink"
    local view = fixture[settings.map_from_pinned and "pinned" or pageable]
    local function run_transfer()
      local mapped = q:map(buffer, access)
      if to_device then
        core.copy(mapped, view)
      else
        core.copy(view, mapped)
      end
      return mapped.event, mapped:unmap()
    end
    return {
      run = run_transfer,
      transfers = { to_device and { view, buffer } or { buffer, view } },
      before = make_invalidator(fixture),
    }
  end
end

---@param to_device boolean
local function make_svm_path(to_device)
  return function(fixture)
    local q, view = fixture.q, to_device and fixture.source or fixture.sink
    -- SVM may migrate to its last accessor, so a kernel migrates it back to the device.
    local function migrate_to_device() return fixture:copy_with_kernel(fixture.spare, fixture.svm) end
    return {
      run = to_device and q.write or q.read,
      arguments = { q, fixture.svm, view },
      transfers = { to_device and { view, fixture.svm } or { fixture.svm, view } },
      before = not q.device.unified_memory and migrate_to_device or nil,
    }
  end
end

---@param to "buffer"|"image"
local function make_device_copy_path(to)
  return function(fixture)
    local from, target = fixture.spare, fixture[to]
    return { run = fixture.q.copy, arguments = { fixture.q, from, target }, transfers = { { from, target } } }
  end
end

---@param fixture clbuf.Fixture
local function build_duplex_path(fixture)
  local upload_queue, download_queue, nonblocking = fixture.q, fixture.second_queue, { blocking = false }
  local buffer, spare, sent, received = fixture.buffer, fixture.spare, fixture.pinned, fixture.second_pinned
  local function run_transfer()
    local write_event, read_event =
      upload_queue:write(buffer, sent, nonblocking), download_queue:read(spare, received, nonblocking)
    upload_queue:flush()
    download_queue:flush()
    return write_event, read_event
  end
  return { run = run_transfer, transfers = { { sent, buffer }, { spare, received } } }
end

---The second device copies a buffer that the first has just changed, so the driver has to bring the bytes over.
---@param fixture clbuf.Fixture
local function build_peer_copy_path(fixture)
  local from, to = fixture.buffer, fixture.peer_buffer
  local arguments = { fixture.peer_queue, from, to }
  return {
    run = fixture.q.copy,
    arguments = arguments,
    transfers = { { from, to } },
    before = make_invalidator(fixture),
  }
end

---@param fixture clbuf.Fixture
local function build_peer_staged_path(fixture)
  local q, peer_queue, from, to, pinned =
    fixture.q, fixture.peer_queue, fixture.buffer, fixture.peer_buffer, fixture.pinned
  local function run_transfer() return q:read(from, pinned), peer_queue:write(to, pinned) end
  return { run = run_transfer, transfers = { { from, to } }, before = make_invalidator(fixture) }
end

---@param fixture clbuf.Fixture
local function build_host_copy_path(fixture)
  return {
    run = core.copy,
    arguments = { fixture.sink, fixture.source },
    transfers = { { fixture.source, fixture.sink } },
  }
end

-- Each row has the direction, the method, the constructor of its path, and then its requirements.
---@type clbuf.Method[]
local ALL = {}
for i, row in ipairs {
  { "htod", "pageable", make_upload_path("write", "source"), "host_write" },
  { "htod", "pinned", make_upload_path("write", "pinned"), "host_write" },
  { "htod", "registered", make_upload_path("write", "registered"), "host_write" },
  { "htod", "staged", make_upload_path("upload", "source"), "host_write" },
  { "htod", "mapped", make_mapping_path(true), "host_write" },
  { "htod", "kernel", make_kernel_path("resident", "buffer"), "kernel_write", "resident", "aligned" },
  { "htod", "svm", make_svm_path(true), "svm" },
  { "htod", "image", make_upload_path("write", "source", "image"), "image" },
  { "htod", "pinned_image", make_upload_path("write", "pinned", "image"), "image" },
  { "htod", "staged_image", make_upload_path("upload", "source", "image"), "image" },
  { "dtoh", "pageable", make_download_path("read", "sink"), "host_read" },
  { "dtoh", "pinned", make_download_path("read", "pinned"), "host_read" },
  { "dtoh", "registered", make_download_path("read", "registered"), "host_read" },
  { "dtoh", "staged", make_download_path("download", "sink"), "host_read" },
  { "dtoh", "mapped", make_mapping_path(false), "host_read" },
  { "dtoh", "kernel", make_kernel_path("buffer", "resident"), "kernel_read", "resident", "aligned" },
  { "dtoh", "svm", make_svm_path(false), "svm" },
  { "dtoh", "image", make_download_path("read", "sink", "image"), "image" },
  { "dtoh", "pinned_image", make_download_path("read", "pinned", "image"), "image" },
  { "dtoh", "staged_image", make_download_path("download", "sink", "image"), "image" },
  { "dtod", "copy", make_device_copy_path "buffer" },
  { "dtod", "kernel", make_kernel_path("spare", "buffer"), "kernel_write", "aligned" },
  { "dtod", "image", make_device_copy_path "image", "image" },
  { "peer", "copy", build_peer_copy_path, "peer" },
  { "peer", "pinned", build_peer_staged_path, "peer", "host_read" },
  { "duplex", "pinned", build_duplex_path, "host_write" },
  { "host", "memcpy", build_host_copy_path },
} do
  ---@cast row any[]
  ALL[i] = { direction = row[1], method = row[2], build_path = row[3], requirements = { table.unpack(row, 4) } }
end

---@param requirement string
---@param fixture clbuf.Fixture
---@return string? reason
local function check_requirement(requirement, fixture)
  local device = fixture.q.device
  if requirement == "svm" then
    return not device.svm_coarse and "the device has no SVM" or nil
  elseif requirement == "image" then
    if not device:info "image_support" then
      return "the device has no images"
    end
    return not fixture:get_image_dimensions() and "no image with pixels of 4 bytes has this size here" or nil
  elseif requirement == "peer" then
    return not fixture:find_peer_device() and "the context has only one device" or nil
  elseif requirement == "resident" then
    return select(2, core.host_resident(device))
  elseif requirement == "aligned" then
    local is_misaligned = fixture.flags:find "use_host_ptr" and fixture.backing.address % 16 ~= 0
    return is_misaligned and "the kernel needs host memory aligned to 16 bytes" or nil
  end
  local flag = fixture:get_denying_flag(requirement --[[@as any]])
  return flag and flag .. " forbids it"
end

return {
  ALL = ALL,
  NAMES = { "pageable", "pinned", "registered", "staged", "mapped", "kernel", "svm", "copy", "memcpy" },
  -- These run only if they are asked for by name, or all together as "images".
  IMAGE_NAMES = { "image", "pinned_image", "staged_image" },

  ---@param method clbuf.Method
  ---@param fixture clbuf.Fixture
  ---@return string? reason why it cannot run here
  find_skip_reason = function(method, fixture)
    for _, requirement in ipairs(method.requirements) do
      local reason = check_requirement(requirement, fixture)
      if reason then
        return reason
      end
    end
  end,
}
