-- The steps of a random program that map, order and release.
local Model = require "spec.model.rules"
local Run = require "spec.model.run"

local choose_item, draw_boolean, choose_part = Run.choose_item, Run.draw_boolean, Run.choose_part

local MAX_PENDING_USER_EVENTS = 3

local steps = {}

function steps.map(run)
  local buffer = choose_item(run.buffers)
  local part = choose_part(buffer)
  run:map("map", buffer, part, { offset = run:get_offset(part), size = part.count * run.cell })
end

local function add_unmap(run, mapping, command, expected_errors)
  run.model:add_wait(command, mapping.map)
  run.model:detect_unmap_hazards(mapping, command, expected_errors)
  Model.new_access(command, mapping.object, mapping.part, mapping.writes, "unmap")
end

function steps.unmap(run)
  local mapping = run.hosts[#run.hosts - math.random(0, math.min(3, #run.hosts - 1))]
  if not mapping.map then
    return
  end
  local command, _, options = run:begin_command(false, mapping.map.queue)
  local expected_errors = { use_after_unmap = mapping.unmapped }
  add_unmap(run, mapping, command, expected_errors)
  if
    run:enqueue(
      "unmap " .. mapping.name,
      command,
      expected_errors,
      false,
      function() return mapping.handle:unmap(options) end
    )
  then
    mapping.unmapped, mapping.memory.mappings[mapping] = true, nil
  end
end

function steps.fence(run)
  local command, q, options = run:begin_command(true)
  command.is_barrier = draw_boolean(0.5)
  local call = command.is_barrier and "barrier" or "marker"
  run:enqueue(call, command, {}, false, function() return q[call](q, options) end)
end

function steps.wait(run)
  local queue = draw_boolean(0.4) and choose_item(run.queues)
  local command = queue and run.model:new_command(queue, {}, true) or run.events[1] and choose_item(run.events)
  if not command then
    return
  end
  local description = queue and "finish q" .. queue.number or "wait " .. command.label
  local function action() return queue and { queue.handle:finish() } or command.handle:wait() end
  if run:check_call(description, { deadlock = run.model:is_blocked(command) or nil }, action) then
    run.model:mark_host_synchronized(command)
  end
end

function steps.user_event(run)
  if math.random(MAX_PENDING_USER_EVENTS) <= #run.pending_user_events then
    local event = table.remove(run.pending_user_events, math.random(#run.pending_user_events))
    run:check_call("complete " .. event.label, {}, function() event.handle:complete() end)
    event.is_host_synchronized = true
    return
  end
  run.user_event_count = run.user_event_count + 1
  local event =
    { is_user_event = true, predecessors = {}, handle = run.ctx:user_event(), label = "u" .. run.user_event_count }
  table.insert(run.pending_user_events, event)
  table.insert(run.events, event)
  run.counters.max_pending_user_events =
    math.max(run.counters.max_pending_user_events or 0, #run.pending_user_events)
end

function steps.sub(run)
  local root = run.buffers[math.random(3)]
  local part = choose_part(root)
  local sub = Model.new_region(root.memory, part.first, part.count)
  sub.name = ("%s.%d"):format(root.name, #run.buffers)
  local function action() return root.handle:sub(run:get_offset(part), part.count * run.cell) end
  local succeeded, handle = run:check_call(
    ("sub %s[%s]"):format(sub.name, table.concat(sub, ",")),
    { use_after_release = root.released },
    action
  )
  if succeeded then
    sub.handle = handle
    table.insert(run.buffers, sub)
  end
end

-- Releasing unmaps. The first two buffers and the SVM stay, to be read at the end.
function steps.release(run)
  local buffer, buffer_mappings = run.buffers[math.random(3, #run.buffers)], {}
  for mapping in pairs(buffer.memory.mappings) do
    buffer_mappings[#buffer_mappings + 1] = mapping.object == buffer and mapping or nil
  end
  local mapping, expected_errors = buffer_mappings[1], {}
  local command = mapping and run.model:new_command(mapping.map.queue, {})
  if mapping then
    add_unmap(run, mapping, command, expected_errors)
  end
  if buffer.is_svm or #buffer_mappings > 1 or next(expected_errors) then
    return
  end
  run:check_call("release " .. buffer.name, {}, function() buffer.handle:release() end)
  buffer.released = true
  if mapping then
    run.model:commit(command)
    mapping.unmapped, mapping.memory.mappings[mapping] = true, nil
  end
end

function steps.free_event(run)
  local command = #run.events > 0 and table.remove(run.events, math.random(#run.events))
  if command and not command.is_user_event then
    command.handle = draw_boolean(0.5) and command.handle:release() or nil
  end
  run:check_call("collect", {}, function() collectgarbage(draw_boolean(0.1) and "collect" or "step") end)
end

return steps
