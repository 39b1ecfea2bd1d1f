-- Sets up a random program, runs its steps, and checks the final bytes against the model.
local Model = require "spec.model.rules"
local Run = require "spec.model.run"
local data_steps = require "spec.model.data_steps"
local images = require "spec.model.image_steps"
local order_steps = require "spec.model.order_steps"

local CELLS, STEP_COUNT = Run.CELLS, 50

local WEIGHTS = {
  transfer = 7,
  fill = 2,
  copy = 4,
  launch = 3,
  map = 4,
  unmap = 6,
  touch_host = 5,
  touch_host_pointer = 2,
  dirty_write_back = 2,
  fence = 2,
  wait = 5,
  user_event = 3,
  sub = 2,
  release = 1,
  free_event = 1,
  image_transfer = 3,
  image_fill = 1,
  image_copy = 2,
  image_map = 2,
  image_launch = 1,
}
local STEP_NAMES = {}
for name, weight in pairs(WEIGHTS) do
  for _ = 1, weight do
    table.insert(STEP_NAMES, name)
  end
end
table.sort(STEP_NAMES)

-- The second kernel only reads `from` too, which clbuf has to infer with the compiler.
local SOURCE = [[
  kernel void declared(global const uint4 *from, global uint4 *to, uint count) {
    if (get_global_id(0) < count) to[get_global_id(0)] = from[get_global_id(0)] + 1;
  }
  kernel void undeclared(global uint4 *from, global uint4 *to, uint count) {
    if (get_global_id(0) < count) to[get_global_id(0)] = from[get_global_id(0)] + 1;
  }]]

local kernel_cache = setmetatable({}, { __mode = "k" })

local function get_kernels(ctx)
  if not kernel_cache[ctx] then
    local program = ctx:program(SOURCE)
    kernel_cache[ctx] = { program:kernel "declared", program:kernel "undeclared" }
  end
  return kernel_cache[ctx]
end

local function new_root_region(name, handle, is_svm)
  local memory = { cells = { 0, 0, 0, 0 }, mappings = {}, stale = {}, dirty = {}, is_svm = is_svm }
  local region = Model.new_region(memory, 1, CELLS)
  region.name, region.handle, region.is_root, region.is_svm = name, handle, true, is_svm
  return region
end

local function create_objects(run)
  local ctx, devices, count = run.ctx, run.ctx.devices, CELLS * run.uints_per_cell
  for number = 1, 3 do
    local out_of_order, device = number == 3 and ctx.device.out_of_order, devices[(number - 1) % #devices + 1]
    local handle = ctx:queue { out_of_order = out_of_order, device = device }
    run.queues[number] =
      { number = number, commands = {}, out_of_order = out_of_order, device = device, handle = handle }
  end
  local host_pointer = run:new_zeroed_view()
  run.buffers = {
    new_root_region("a", ctx:buffer(run:new_zeroed_view(), "copy_host_ptr")),
    new_root_region("b", ctx:buffer(host_pointer, "use_host_ptr")),
    new_root_region("c", ctx:buffer(run:new_zeroed_view(), "alloc_host_ptr|copy_host_ptr")),
  }
  if ctx.device.svm_coarse and Run.draw_boolean(0.5) then
    run.buffers[4] = new_root_region("svm", ctx:svm("uint", count), true)
  end
  run.host_pointer = Model.new_region(run.buffers[2].memory, 1, CELLS)
  run.host_pointer.name, run.host_pointer.handle = "lent", host_pointer
  run.hosts = { new_root_region("h1", run:new_zeroed_view()), new_root_region("h2", ctx:pinned("uint", count)) }
  images.create_images(run, new_root_region)
end

local function finish_all(run)
  for _, queue in ipairs(run.queues) do
    queue.handle:finish()
  end
end

local function complete_all_commands(run)
  for _, event in ipairs(run.pending_user_events) do
    event.handle:complete()
  end
  finish_all(run)
end

local function check_final_bytes(run)
  for _, host in ipairs(run.hosts) do
    for cell = 1, host.unmapped and 0 or #host do
      local part = { first = cell, count = 1 }
      run:assert_cells(Model.new_access(nil, host, part), run:get_view(host, part))
    end
    if host.map then
      host.handle:release()
    end
  end
  finish_all(run)
  local q = run.queues[1].handle
  for cell in pairs(run.host_pointer.memory.dirty) do
    local part = { first = cell, count = 1 }
    q:write(run.buffers[2].handle, run:get_view(run.host_pointer, part), { offset = run:get_offset(part) })
  end
  for _, buffer in ipairs(table.move(run.images, 1, #run.images, #run.buffers + 1, { table.unpack(run.buffers) })) do
    if not buffer.released then
      run:assert_cells(
        Model.new_access(nil, buffer, Run.get_full_part(buffer)),
        q:read(buffer.handle, { type = "uint" })
      )
    end
  end
end

-- `settings` has `ctx`, `tally`, which counts the outcomes by name, and `cell`, the cell size in bytes. An optional
-- `try` replaces Run.try, and may set `is_aborted` to end the program. Returns the operation count.
return function(seed, settings)
  math.randomseed(seed)
  local ctx = settings.ctx
  local run = setmetatable({
    ctx = ctx,
    counters = settings.counters,
    try_call = settings.try_call,
    cell = settings.cell,
    uints_per_cell = settings.cell // 4,
    model = Model.new(),
    kernels = get_kernels(ctx),
    is_nvidia = ctx.device.platform:find "NVIDIA",
    log = {},
    queues = {},
    events = {},
    pending_user_events = {},
    user_event_count = 0,
  }, Run)
  local succeeded, message = pcall(function()
    create_objects(run)
    while #run.log < STEP_COUNT and not run.is_aborted do
      local name = Run.choose_item(STEP_NAMES)
      local step = data_steps[name] or order_steps[name] or run.images[1] and images.steps[name]
      if step then
        step(run)
      end
    end
    complete_all_commands(run)
    if not run.is_aborted then
      check_final_bytes(run)
    end
  end)
  if not succeeded then
    error(("seed %d: %s\n%s"):format(seed, message, table.concat(run.log, "\n")), 0)
  end
  return #run.log
end
