-- The state of one random program, and the functions that its steps share. A step evaluates the model, makes the real
-- call, and raises an error if the outcomes differ.
local Model = require "spec.model.rules"
local cl = require "clbuf"

local Run = { CELLS = 4 }
Run.__index = Run

function Run.choose_item(list) return list[math.random(#list)] end

function Run.draw_boolean(probability) return math.random() < probability end

-- Chooses `count` cells of `region`. With a step of 2, they are the rows of a rectangle.
function Run.choose_part(region, count, step)
  count = count or math.random(#region)
  return { first = math.random(#region - (count - 1) * (step or 1)), count = count, step = step }
end

function Run.get_full_part(region) return { first = 1, count = #region } end

function Run.format_access(access) return ("%s[%s]"):format(access.object.name, table.concat(access, ",")) end

function Run:get_offset(part) return (part.first - 1) * self.cell end

function Run:new_zeroed_view() return cl.host("uint", Run.CELLS * self.uints_per_cell) end

-- The cells of a mapped column of an image are rows, which the driver may have padded.
function Run.get_max_contiguous_count(region) return region.is_column and 1 or #region end

function Run:get_view(region, part)
  if region.is_column then
    return region.handle:row(part.first - 1)
  end
  return region.handle:slice(
    (part.first - 1) * self.uints_per_cell + 1,
    (part.first + part.count - 1) * self.uints_per_cell
  )
end

-- Returns "accepted" and the result, or else the error's name and its message.
function Run:try_call(expected_errors, call)
  local succeeded, result = pcall(call)
  -- The layer reports a tolerated hazard only once no user event blocks its commands.
  while succeeded and next(expected_errors) and self.pending_user_events[1] do
    table.remove(self.pending_user_events).handle:complete()
  end
  return succeeded and "accepted" or result:match ":%d+: ([%w_]+): " or result, result
end

-- Makes `call`, asserts that its outcome matches `expected_errors`, and returns whether it was accepted.
function Run:check_call(description, expected_errors, call)
  if os.getenv "CLBUF_MODEL_VERBOSE" then
    io.stderr:write(description, " -> ", next(expected_errors) or "accepted", "\n") -- Survives a crash.
  end
  -- A blocking call returns before a blocked command can start. The module rejects such a conflict, but the layer does
  -- not report it, so this marks the call as unsuitable for a tolerated hazard.
  if next(expected_errors) and self.pending_user_events[1] and description:find " blocking" then
    expected_errors.precedes_blocked_commands = true
  end
  local name, result = self:try_call(expected_errors, call, description)
  table.insert(self.log, description .. " -> " .. name)
  self.counters[name] = (self.counters[name] or 0) + 1
  if not expected_errors[name] and (name ~= "accepted" or next(expected_errors)) then
    error(
      ("the model expects %s; clbuf returned %s"):format(
        next(expected_errors) or "accepted",
        name == "accepted" and name or result
      ),
      0
    )
  end
  if name == "accepted" then
    local kind = description:match "(%l[%l_]+) %S*%[" or "other"
    self.counters[kind] = (self.counters[kind] or 0) + 1
  end
  return name == "accepted", result
end

-- Returns a new command with random waits, its real queue, and its real options.
function Run:begin_command(is_fence, queue)
  local waits, events = {}, {}
  for i = 1, #self.events > 0 and Run.choose_item { 0, 0, 1, 1, 2 } or 0 do
    waits[i] = Run.choose_item(self.events)
    events[i] = waits[i].handle
  end
  local command = self.model:new_command(queue or Run.choose_item(self.queues), waits, is_fence)
  command.label = ("#%d q%d"):format(#self.log + 1, command.queue.number)
  for _, wait in ipairs(waits) do
    command.label = command.label .. " after " .. wait.label:match "^%S+"
  end
  return command, command.queue.handle, { wait = events }
end

function Run:enqueue(description, command, expected_errors, blocking, call)
  expected_errors.deadlock = expected_errors.deadlock or blocking and self.model:is_blocked(command) or nil
  local succeeded, result = self:check_call(
    ("%s %s%s"):format(command.label, description, blocking and " blocking" or ""),
    expected_errors,
    call
  )
  if succeeded then
    self.model:commit(command, blocking)
    command.handle = result.event or result
    table.insert(self.events, command)
  end
  return succeeded, result
end

function Run:add_device_access(command, buffer, part, writes, expected_errors, is_kernel)
  local access = Model.new_access(command, buffer, part, writes, "device")
  access.is_kernel = is_kernel
  self.model:detect_device_hazards(access, expected_errors)
  expected_errors.use_after_release = expected_errors.use_after_release or buffer.released
  return access
end

-- Programs that are accepted have no races, so executing each command immediately gives the expected contents.
function Run.copy_cells(from, to, count, amount)
  for i = 1, count or #to do
    to.memory.cells[to[i]] = (from.value or from.memory.cells[from[i]]) + (amount or 0)
  end
  for _, cell in ipairs(to.usage_kind == "device" and to or {}) do
    to.memory.stale[cell], to.memory.dirty[cell] = true, nil
  end
end

-- NVIDIA reads the source of a write at enqueue time, so a blocked command cannot produce that source.
local function triggers_nvidia_fault(run, command, source)
  local map = source.object.map
  return run.is_nvidia
    and run.model:is_blocked(command)
    and (run.model:find_races(source)[1] or map and not map.is_host_synchronized)
end

-- Chooses a call that transfers in the direction of `to_device`, and completes its options.
function Run.choose_transfer_call(options, to_device, blocking)
  if blocking and Run.draw_boolean(0.6) then
    return to_device and "upload" or "download"
  end
  options.blocking = blocking
  return to_device and "write" or "read"
end

-- `complete_options` sets the options, and returns the call's name and the part of the host memory to give it.
function Run:transfer(region, part, host, host_part, complete_options)
  local command, q, options = self:begin_command()
  local to_device, blocking, expected_errors = Run.draw_boolean(0.5), Run.draw_boolean(0.4), {}
  local device_access = self:add_device_access(command, region, part, to_device, expected_errors)
  local host_access = Model.new_access(command, host, host_part, not to_device, "host")
  self.model:detect_host_hazards(host_access, expected_errors)
  if host.memory == region.memory or (to_device and triggers_nvidia_fault(self, command, host_access)) then
    return
  end
  local call, host_argument = complete_options(options, to_device, blocking)
  local function action() return q[call](q, region.handle, self:get_view(host, host_argument), options) end
  local description = ("%s%s %s %s"):format(
    region.tile and "image_" or "",
    call,
    Run.format_access(device_access),
    Run.format_access(host_access)
  )
  if self:enqueue(description, command, expected_errors, blocking, action) then
    Run.copy_cells(to_device and host_access or device_access, to_device and device_access or host_access)
  end
end

-- `complete_options` sets the options, and returns the call's name.
function Run:copy(description, from, from_part, to, to_part, complete_options)
  local command, q, options = self:begin_command()
  local expected_errors, call = {}, complete_options(options)
  local source = self:add_device_access(command, from, from_part, false, expected_errors)
  local target = self:add_device_access(command, to, to_part, true, expected_errors)
  if from.memory == to.memory and source.mask & target.mask ~= 0 then
    expected_errors[from.is_root ~= to.is_root and "unordered_access" or "CL_MEM_COPY_OVERLAP"] = true
  end
  expected_errors.CL_INVALID_MEM_OBJECT = from.backing_buffer == to or to.backing_buffer == from or nil
  local function action() return q[call](q, from.handle, to.handle, options) end
  if
    self:enqueue(
      ("%s %s %s"):format(description, Run.format_access(source), Run.format_access(target)),
      command,
      expected_errors,
      false,
      action
    )
  then
    Run.copy_cells(source, target)
  end
end

-- On NVIDIA, clbuf rejects a map that the driver would confuse with a longer, blocked one.
local function follows_longer_map(run, mapping)
  for _, prior in ipairs(run.is_nvidia and run.hosts or {}) do
    local is_longer = prior.memory == mapping.memory and prior[1] == mapping[1] and #prior > #mapping
    if is_longer and prior.writes and not prior.object.tile and run.model:is_blocked(prior.map) then
      return not (mapping.object.tile or mapping.memory.is_svm or mapping.memory == run.host_pointer.memory)
    end
  end
end

-- `options` select the mapped part. Returns the mapping if it was accepted.
function Run:map(description, region, part, options)
  local command, q, waits = self:begin_command()
  local writes, blocking, expected_errors =
    Run.draw_boolean(0.5), Run.draw_boolean(0.6), { use_after_release = region.released }
  local mapping = Model.new_access(command, region, part, writes, "map")
  self.model:detect_map_hazards(mapping, expected_errors)
  expected_errors.deadlock = follows_longer_map(self, mapping) or nil
  options.type, options.blocking, options.wait = "uint", blocking, waits.wait
  local access = writes and Run.choose_item { "write", "read|write" } or "read"
  local function action() return q:map(region.handle, access, options) end
  local succeeded, view = self:enqueue(
    ("%s %s %s"):format(access, description, Run.format_access(mapping)),
    command,
    expected_errors,
    blocking,
    action
  )
  if succeeded then
    mapping.handle, mapping.map, mapping.name, mapping.part = view, command, "m" .. #self.log, part
    region.memory.mappings[mapping] = true
    table.insert(self.hosts, mapping)
    for _, cell in ipairs(mapping) do
      region.memory.stale[cell] = nil
    end
    return mapping
  end
end

function Run:assert_cells(access, view)
  self.expected = self.expected or cl.host("uint", self.uints_per_cell)
  for i, cell in ipairs(access) do
    local found = view:slice((i - 1) * self.uints_per_cell + 1, i * self.uints_per_cell)
    if found:mismatch(self.expected:fill(access.memory.cells[cell])) then
      error(
        ("cell %d of %s is %s; the model expects %s"):format(i, Run.format_access(access), found, self.expected),
        0
      )
    end
  end
end

return Run
