-- Turns the entry of a command into a step, in which handles and addresses have become the replay's objects.
local entries = require "clbuf.replay.entries"

local commands = {}

---@param plan clbuf.Plan
---@param handles integer[]
---@param site string?
---@return table[]
function commands.resolve_events(plan, handles, site)
  local events = {}
  for i, handle in ipairs(handles) do
    events[i] = plan.events[handle]
      or entries.raise_unrecordable(site, "it waits for an event that an extension has made")
  end
  return events
end

---Intersects the sub-buffers of `buffer` that contain `bounds`. A command on the result conflicts with no more than the
---original did, whichever sub-buffer that used.
---@param buffer table
---@param bounds integer[]
---@return {offset: integer, size: integer, start: integer}? intersection in which the range begins at `start`
local function intersect_sub_buffers(buffer, bounds)
  local first, last = 0, math.huge
  for sub_buffer in pairs(buffer.sub_buffers) do
    if sub_buffer.offset <= bounds[1] and bounds[2] <= sub_buffer.offset + sub_buffer.size then
      first, last = math.max(first, sub_buffer.offset), math.min(last, sub_buffer.offset + sub_buffer.size)
    end
  end
  return last < math.huge and { offset = first, size = last - first, start = bounds[1] - first } or nil
end

---One side of a transfer has `memory` or `host_range`. It also has `sub_buffer_range` if a workaround may have
---substituted that memory for a sub-buffer.
---@param plan clbuf.Plan
---@param step table
---@param entry table
---@param name "from"|"to"
---@return table
local function build_side(plan, step, entry, name)
  local side = { origin = entry[name .. "_origin"], pitches = entry[name .. "_pitches"] }
  local address, span = entry[name .. "_address"], entry[name .. "_span"]
  side.memory, side.is_on_host = plan.memories[entry[name]], entry[name .. "_on_host"] == 1
  if address then
    local start_offset = entry.size and side.origin[1] or 0
    side.host_range =
      { address = address + start_offset, span = span - start_offset, is_on_device = not side.is_on_host }
    table.insert(step.addresses, side.host_range)
  elseif entry[name .. "_bounds"] then
    side.sub_buffer_range = intersect_sub_buffers(side.memory, entry[name .. "_bounds"])
  end
  return side
end

---@param plan clbuf.Plan
---@param entry table
---@param parameter table
---@param index integer from 0
---@return table argument with one of `memory`, `sampler`, `local_size`, `is_null` and `value`
local function build_argument(plan, entry, parameter, index)
  local memory_argument, recorded_argument = entry["memory_" .. index], entry.arguments[index]
  if memory_argument then
    local memory = plan.memories[memory_argument[1]]
    memory.stem = memory.stem or parameter.name
    return { memory = memory, offset = memory_argument[2] }
  elseif not recorded_argument then
    return entries.raise_unrecordable(
      entry.site,
      ("argument %d of its kernel has not been set"):format(index),
      "call clSetKernelArg for it"
    )
  elseif parameter.role == "local" or (parameter.role == "unknown" and not recorded_argument.value) then
    return { local_size = recorded_argument.size }
  end
  local value = recorded_argument.value and entries.read_contents(recorded_argument.value) or ""
  local sampler = parameter.role ~= "value" and #value == ("T"):packsize() and plan.samplers[("T"):unpack(value)]
  if sampler then
    sampler.is_used = true
    return { sampler = sampler }
  elseif parameter.role == "value" or parameter.role == "unknown" then
    return { value = value, type = parameter.type, components = parameter.components }
  elseif parameter.role == "pointer" and not value:find "[^\0]" then
    return { is_null = true }
  end
  local reason =
    "argument %d of its kernel is a pipe, a queue, plain host memory, or memory that an extension has made"
  return entries.raise_unrecordable(entry.site, reason:format(index))
end

---@type table<string, fun(plan: clbuf.Plan, step: table, entry: table, outcome: table)>
local OPERATIONS = {}

function OPERATIONS.build_transfer(plan, step, entry)
  step.from, step.to = build_side(plan, step, entry, "from"), build_side(plan, step, entry, "to")
  if step.from.memory then
    step.kind = step.to.memory and "copy" or "read"
    step.on_device, step.on_host = step.from, step.to
  else
    step.kind = step.to.memory and "write" or "svm_copy"
    step.on_device, step.on_host = step.to, step.from
  end
end

function OPERATIONS.build_fill(plan, step, entry)
  step.to, step.pattern = build_side(plan, step, entry, "to"), entries.read_contents(entry.pattern)
end

function OPERATIONS.build_map(plan, step, entry, outcome)
  step.to = build_side(plan, step, entry, "to")
  local memory = plan.memories[entry.target]
  step.mapping = plan:add_object { kind = "mapping", memory = memory, queue = step.queue, region = entry.region }
  step.mapping.address, step.mapping.size = outcome.address or 0, outcome.span or 0
  step.mapping.access, step.mapping.map = entry.flags, step
  if entry.region then
    local width = entry.region[1] * memory.pixel_size
    step.mapping.width, step.mapping.pitches = width, outcome.pitches or { width, width * entry.region[2] }
  end
  plan.mappings[entry.mapping] = step.mapping
end

function OPERATIONS.build_unmap(plan, step, entry) step.mapping = plan.mappings[entry.mapping] end

function OPERATIONS.build_migrate(plan, step, entry)
  step.arguments = {}
  while entry["memory_" .. #step.arguments] do
    table.insert(step.arguments, { memory = plan.memories[entry["memory_" .. #step.arguments]] })
  end
end

function OPERATIONS.build_launch(plan, step, entry)
  step.kernel, step.arguments = plan.signatures[entry.signature], {}
  step.global, step.group, step.offset = entry.global, entry.group, entry.offset
  for i, parameter in ipairs(step.kernel.parameters) do
    step.arguments[i] = build_argument(plan, entry, parameter, i - 1)
  end
end

---@param step table
local function record_last_uses(step)
  for _, operands in ipairs { { step.from }, { step.to }, step.arguments } do
    for _, operand in ipairs(operands) do
      if operand.memory then
        operand.memory.root.last_uses[step.queue] = step
      end
    end
  end
end

---@param plan clbuf.Plan
---@param entry table
---@param outcome table
---@return table step
function commands.build_step(plan, entry, outcome)
  if not entry.operation then
    entries.raise_unrecordable(
      entry.site,
      ("the %s, or something that it is given, is beyond what a replay can do"):format(entry.what)
    )
  end
  local step = {
    kind = entry.operation,
    site = entry.site,
    addresses = {},
    queue = plan.queue_numbers[entry.queue],
    wait_list = commands.resolve_events(plan, entry.waits, entry.site),
    blocking = entry.blocking == 1,
    size = entry.size,
    region = entry.region,
    flags = entry.flags,
    event = plan:add_object { kind = "event", is_used = false },
  }
  for _, event in ipairs(step.wait_list) do
    event.is_used = true
  end
  local build_operation = OPERATIONS["build_" .. step.kind]
  if build_operation then
    build_operation(plan, step, entry, outcome)
  end
  -- A blocking call that reads host memory may return before its command is complete, so a wait for it must be kept.
  step.event.is_awaited = step.blocking and (step.kind == "read" or step.kind == "map")
  if outcome.event then
    plan.events[outcome.event] = step.event
  end
  record_last_uses(step)
  return step
end

return commands
