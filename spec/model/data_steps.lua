-- The steps of a random program that move data.
local Model = require "spec.model.rules"
local Run = require "spec.model.run"

local choose_item, draw_boolean, choose_part, get_full_part, format_access, copy_cells =
  Run.choose_item, Run.draw_boolean, Run.choose_part, Run.get_full_part, Run.format_access, Run.copy_cells

local steps = {}

-- Chooses parts of `a` and `b` with equal cell counts, which are sometimes the rows of rectangles.
local function choose_matching_parts(a, b)
  local max_count = math.min(#a, Run.get_max_contiguous_count(b))
  if max_count < 2 or a.is_svm or b.is_svm or draw_boolean(0.7) then
    local count = math.random(max_count)
    return choose_part(a, count), choose_part(b, count)
  end
  local a_step = math.random(#a - 1)
  return choose_part(a, 2, a_step), choose_part(b, 2, a == b and a_step or math.random(#b - 1))
end

local function add_rectangle(run, options, from, to)
  options.region = { run.cell, from.count }
  options.src_origin, options.src_pitch = { run:get_offset(from) }, { from.step * run.cell }
  options.dst_origin, options.dst_pitch = { run:get_offset(to) }, { to.step * run.cell }
end

function steps.transfer(run)
  local buffer, host = choose_item(run.buffers), choose_item(run.hosts)
  local part, host_part = choose_matching_parts(buffer, host)
  run:transfer(buffer, part, host, host_part, function(options, to_device, blocking)
    local call = Run.choose_transfer_call(options, to_device, blocking)
    if not part.step then
      options.offset = run:get_offset(part)
      return call, host_part
    end
    add_rectangle(run, options, to_device and host_part or part, to_device and part or host_part)
    return call .. "_rect", get_full_part(host)
  end)
end

function steps.fill(run)
  local command, q, options = run:begin_command()
  local buffer, value, expected_errors = choose_item(run.buffers), math.random(1000), {}
  local part = choose_part(buffer)
  local access = run:add_device_access(command, buffer, part, true, expected_errors)
  options.offset, options.size, options.type = run:get_offset(part), part.count * run.cell, "uint"
  if
    run:enqueue(
      "fill " .. format_access(access),
      command,
      expected_errors,
      false,
      function() return q:fill(buffer.handle, value, options) end
    )
  then
    copy_cells({ value = value }, access)
  end
end

function steps.copy(run)
  local from, to = choose_item(run.buffers), choose_item(run.buffers)
  if from.is_svm ~= to.is_svm then
    return
  end
  local from_part, to_part = choose_matching_parts(from, to)
  local call = from_part.step and "copy_rect" or "copy"
  run:copy(call, from, from_part, to, to_part, function(options)
    if from_part.step then
      add_rectangle(run, options, from_part, to_part)
    else
      options.src_offset, options.dst_offset = run:get_offset(from_part), run:get_offset(to_part)
      options.size = from_part.count * run.cell
    end
    return call
  end)
end

function steps.launch(run)
  local command, q, range = run:begin_command()
  local from, to, expected_errors = choose_item(run.buffers), choose_item(run.buffers), {}
  local source = run:add_device_access(command, from, get_full_part(from), false, expected_errors, true)
  local target = run:add_device_access(command, to, get_full_part(to), true, expected_errors, true)
  if from ~= to and from.memory == to.memory and from.mask & to.mask ~= 0 then
    expected_errors.unordered_access = true
  end
  -- Kernels may race on SVM. A racing launch accesses no cell, so that the contents do not depend on timing.
  local is_racing = run.model:find_races(source, command)[1] or run.model:find_races(target, command)[1]
  local count = is_racing and (from.is_svm or to.is_svm) and 0 or math.min(#from, #to)
  range[1], range.group = math.max(count, 1) * run.uints_per_cell // 4, 8
  local function action()
    return q:run(choose_item(run.kernels), range, from.handle, to.handle, count * run.uints_per_cell // 4)
  end
  if
    run:enqueue(
      ("launch %s %s"):format(format_access(source), format_access(target)),
      command,
      expected_errors,
      false,
      action
    )
  then
    copy_cells(source, target, count, 1)
  end
end

function steps.touch_host(run)
  local host, writes, value, expected_errors = choose_item(run.hosts), draw_boolean(0.5), math.random(1000), {}
  local part = choose_part(host, math.random(Run.get_max_contiguous_count(host)))
  local access = Model.new_access(nil, host, part, writes, "host")
  run.model:detect_host_hazards(access, expected_errors)
  local function action() return writes and run:get_view(host, part):fill(value) or run:get_view(host, part):sum() end
  if run:check_call((writes and "store " or "load ") .. format_access(access), expected_errors, action) then
    if writes then
      copy_cells({ value = value }, access)
    end
    run:assert_cells(access, run:get_view(host, part))
  end
end

-- The script accesses the use_host_ptr memory directly, without a mapping.
function steps.touch_host_pointer(run)
  local part, writes, value, expected_errors =
    choose_part(run.host_pointer, 1), draw_boolean(0.4), math.random(1000), {}
  local access, view =
    Model.new_access(nil, run.host_pointer, part, writes, "host"), run:get_view(run.host_pointer, part)
  if run.model:is_mapped(access) then
    return
  end
  run.model:detect_host_pointer_hazards(access, expected_errors)
  local function action() return writes and view:fill(value) or view:sum() end
  if
    run:check_call((writes and "edit " or "peek ") .. format_access(access), expected_errors, action) and writes
  then
    copy_cells({ value = value }, access)
    access.memory.dirty[access[1]], access.memory.stale[access[1]] = true, nil
  end
end

-- A write in place sends a dirty cell to the driver.
function steps.dirty_write_back(run)
  local command, q, options = run:begin_command()
  local part, expected_errors = choose_part(run.host_pointer, 1), {}
  for cell = 1, Run.CELLS do
    part.first = run.host_pointer.memory.dirty[cell] and cell or part.first
  end
  local access = Model.new_access(command, run.buffers[2], part, true, "device")
  run.model:detect_write_back_hazards(access, expected_errors)
  options.offset = run:get_offset(part)
  local function action() return q:write(run.buffers[2].handle, run:get_view(run.host_pointer, part), options) end
  if run:enqueue("deliver " .. format_access(access), command, expected_errors, true, action) then
    access.memory.dirty[access[1]] = nil
  end
end

return steps
