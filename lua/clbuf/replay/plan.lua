-- Converts a recording to the objects and steps of a replay, from which the exporters generate code.
local commands = require "clbuf.replay.commands"
local entries = require "clbuf.replay.entries"
local assign_names = require "clbuf.replay.names"
local build_order = require "clbuf.replay.order"
local pair_unmaps = require "clbuf.replay.unmaps"
local addresses = require "clbuf.replay.addresses"

---@class clbuf.Plan
---@field steps table[] each has a `kind`, the `site` of its call, and the host ranges (`addresses`) that it uses
---@field objects table[] each has a `kind`, and a `name` unless `is_used` is false
---@field queues table[]
---@field programs table[] each with its `kernels`
---@field blocks table[] of host memory
---@field device_names string[]
---@field command_count integer
---@field check_count integer
---@field is_cut boolean? whether the program went on after the recording had ended
---@field is_blind boolean? whether it had by then made calls that the layer cannot follow
---@field [string] table maps from the recording's handles to the current objects and pending calls
local Plan = {}
Plan.__index = Plan

---@param object table
---@return table object
function Plan:add_object(object)
  table.insert(self.objects, object)
  return object
end

---@param step table
function Plan:add_step(step) table.insert(self.steps, step) end

---@type table<string, fun(plan: clbuf.Plan, entry: table)>
local READERS = {}

---The layer writes `why` as "reason" or "reason; hint".
function READERS.read_refusal(_, entry)
  local reason, hint = entry.why:match "^(.-); (.*)"
  entries.raise_unrecordable(entry.site, reason or entry.why, hint)
end

function READERS.read_cut(plan, entry)
  plan.is_cut, plan.is_blind = true, entry.is_blind == 1
end

function READERS.read_queue(plan, entry)
  local queue = { kind = "queue", out_of_order = entry.out_of_order == 1, profiling = entry.profiling == 1 }
  plan.queue_numbers[entry.queue] = plan:add_object(queue)
  table.insert(plan.queues, queue)
  if not plan.devices[entry.device] then
    plan.devices[entry.device] = true
    table.insert(plan.device_names, entry.device_name)
  end
end

function READERS.read_buffer(plan, entry)
  local memory = plan:add_object(entry)
  plan.memories[entry.memory], memory.memory = memory, nil
  memory.parent, memory.last_uses, memory.sub_buffers = plan.memories[entry.parent], {}, {}
  memory.root = memory.parent and memory.parent.root or memory
  memory.uses_host_ptr = (memory.root.flags):find "USE_HOST_PTR" ~= nil
  if memory.parent and memory.kind == "buffer" then
    memory.parent.sub_buffers[memory] = true
  elseif memory.address and memory.kind ~= "svm" then
    memory.host = { address = memory.address, span = memory.size, uses_host_ptr = memory.uses_host_ptr }
    -- A driver may take the padding after an image's last row too.
    memory.host.padded_span = memory.kind == "image" and memory.pitches[2] * memory.sizes[3] or nil
  end
  plan:add_step { kind = memory.kind, object = memory, site = memory.site, addresses = { memory.host } }
end
READERS.read_image, READERS.read_svm = READERS.read_buffer, READERS.read_buffer

function READERS.read_release(plan, entry)
  local memory = plan.memories[entry.memory]
  if memory.parent then
    memory.parent.sub_buffers[memory] = nil
  end
  plan:add_step { kind = "release", object = memory, site = entry.site }
end

function READERS.read_sampler(plan, entry)
  entry.is_used = false
  plan.samplers[entry.sampler] = plan:add_object(entry)
  plan:add_step { kind = "sampler", object = entry, site = entry.site }
end

function READERS.read_kernel(plan, entry)
  local key = ("%d %s"):format((entry.source or entry.binary).offset, entry.options)
  if not plan.program_keys[key] then
    local program = { kind = "program", options = entry.options, binary = entry.binary, kernels = {} }
    program.source, program.site = entry.source and entries.read_contents(entry.source), entry.site
    plan.program_keys[key] = plan:add_object(program)
    table.insert(plan.programs, program)
  end
  plan.last_kernel =
    plan:add_object { kind = "kernel", stem = entry.name, function_name = entry.name, parameters = {} }
  plan.signatures[entry.signature] = plan.last_kernel
  table.insert(plan.program_keys[key].kernels, plan.last_kernel)
end

function READERS.read_parameter(plan, entry) table.insert(plan.last_kernel.parameters, entry) end

---@param plan clbuf.Plan
---@param kernel integer
---@return table<integer, table>
local function copy_arguments(plan, kernel)
  local copy = {}
  for index, argument in pairs(plan.arguments[kernel] or {}) do
    copy[index] = argument
  end
  return copy
end

function READERS.read_argument(plan, entry)
  plan.arguments[entry.kernel] = plan.arguments[entry.kernel] or {}
  plan.arguments[entry.kernel][entry.index] = entry
end

function READERS.read_clone(plan, entry) plan.arguments[entry.kernel] = copy_arguments(plan, entry.original) end

function READERS.read_store(plan, entry)
  local mapping = plan.mappings[entry.mapping]
  local step = { kind = entry.kind, data = entry.data, site = entry.kind == "check" and entry.site or nil }
  step.host_range = mapping and { base = mapping, offset = 0, span = mapping.size }
    or { address = entry.address, span = entry.span }
  step.addresses = { not mapping and step.host_range or nil }
  if mapping then
    step.rows = { width = mapping.width, count = mapping.region[2] }
  elseif entry.rows then
    step.rows = { width = entry.rows[1], count = entry.rows[2], pitches = { entry.rows[3], entry.rows[4] } }
  end
  plan.check_count = plan.check_count + (entry.kind == "check" and 1 or 0)
  plan:add_step(step)
end
READERS.read_check = READERS.read_store

function READERS.read_command(plan, entry)
  entry.arguments = entry.kernel and copy_arguments(plan, entry.kernel)
  plan.calls[entry.call] = entry
end

---A command is ordered by its return, since a blocking one may depend on other threads' calls until then.
function READERS.read_outcome(plan, outcome)
  local entry = plan.calls[outcome.call]
  plan.calls[outcome.call] = nil
  if outcome.error then
    local note = ("The driver refused the %s with %s, so it is omitted."):format(entry.what, outcome.error)
    return plan:add_step { kind = "note", text = note, site = entry.site }
  end
  local step = commands.build_step(plan, entry, outcome)
  plan.command_count = plan.command_count + 1
  step.number = plan.command_count
  step.queue.needs_flush = true
  plan:add_step(step)
end

---Polling an event, querying its timestamps and receiving its callback all count as waiting for it.
function READERS.read_wait(plan, entry)
  local step = { kind = "wait", wait_list = {}, site = entry.site }
  for _, event in ipairs(commands.resolve_events(plan, entry.events, entry.site)) do
    if not event.is_awaited then
      event.is_used, event.is_awaited = true, true
      table.insert(step.wait_list, event)
    end
  end
  if step.wait_list[1] then
    plan:add_step(step)
  end
end

---A destructor callback tells the program that the last commands on that memory are complete.
function READERS.read_destruction(plan, entry)
  for _, queue in ipairs(plan.queues) do
    local last = plan.memories[entry.memories[1]].last_uses[queue]
    if last and not (last.event.is_awaited or last.number <= (queue.finished or 0)) then
      last.event.is_used, last.event.is_awaited = true, true
      plan:add_step { kind = "wait", wait_list = { last.event }, site = entry.site }
    end
  end
end

function READERS.read_finish(plan, entry)
  local queue = plan.queue_numbers[entry.queues[1]]
  if queue then
    queue.needs_flush, queue.finished = false, plan.command_count
    plan:add_step { kind = "finish", queue = queue, site = entry.site }
  end
end

function READERS.read_flush(plan, entry)
  local queue = plan.queue_numbers[entry.queue]
  if queue and queue.needs_flush then
    queue.needs_flush = false
    plan:add_step { kind = "flush", queue = queue, site = entry.site }
  end
end

function READERS.read_user_event(plan, entry)
  local event = plan:add_object { kind = "user_event", is_incomplete = true }
  plan.events[entry.event] = event
  plan:add_step { kind = "user_event", object = event, site = entry.site }
end

function READERS.read_set(plan, entry)
  local event = plan.events[entry.event]
  if event and event.is_incomplete then
    if entry.has_failed == 1 then
      entries.raise_unrecordable(
        entry.site,
        "it fails a user event, and drivers do not agree on what follows from that"
      )
    end
    event.is_incomplete = false
    plan:add_step { kind = "set", wait_list = { event }, site = entry.site }
  end
end

---A replay completes all its commands, even if the program did not.
---@param plan clbuf.Plan
---@param recorded_entries table[]
local function add_final_steps(plan, recorded_entries)
  for _, event in ipairs(plan.objects) do
    if event.is_incomplete then
      plan:add_step { kind = "note", text = "This event was still unset when the recording ended." }
      plan:add_step { kind = "set", wait_list = { event } }
    end
  end
  for _, entry in ipairs(recorded_entries) do
    if entry.kind == "command" and plan.calls[entry.call] == entry then
      plan:add_step { kind = "note", text = "The next call had not returned when the recording ended." }
      READERS.read_outcome(plan, { call = entry.call })
    end
  end
  for _, queue in ipairs(plan.queues) do
    if queue.finished ~= plan.command_count then
      plan:add_step { kind = "finish", queue = queue }
    end
  end
end

-- stylua: ignore
local TABLE_FIELDS = {
  "steps", "objects", "queues", "programs", "device_names", "queue_numbers", "program_keys",
  "memories", "mappings", "events", "samplers", "signatures", "arguments", "calls", "devices",
}

---Raises `cannot_record` rather than give a plan that would do something else than the program did.
---@param recorded_entries table[] the entries, which become parts of the plan
---@return clbuf.Plan
return function(recorded_entries)
  local fields = { command_count = 0, check_count = 0 }
  for _, key in ipairs(TABLE_FIELDS) do
    rawset(fields, key, {})
  end
  local plan = setmetatable(fields, Plan)
  for _, entry in ipairs(recorded_entries) do
    READERS["read_" .. entry.kind](plan, entry)
  end
  add_final_steps(plan, recorded_entries)
  local happens_before = build_order(plan.steps)
  pair_unmaps(plan.steps, happens_before)
  plan.blocks = addresses.resolve(plan.steps, happens_before)
  assign_names(plan.objects, plan.blocks)
  return plan
end
