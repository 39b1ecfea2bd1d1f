-- The reference model of the hazard rules: every command keeps the set of all its predecessors, and every access is
-- compared with every prior one. Memory is divided into cells, each of which holds one value.
local Model = {}
Model.__index = Model

local function is_overlapping(a, b) return a.mask & b.mask ~= 0 end

local function add_predecessor(set, command)
  set[command] = true
  for prior in pairs(command.predecessors) do
    set[prior] = true
  end
end

-- A command that is not yet enqueued. A fence with no waits follows its whole queue.
function Model.new_command(_, queue, waits, is_fence)
  local command = { queue = queue, predecessors = {}, accesses = {} }
  for _, prior in ipairs(queue and queue.commands or {}) do
    if not queue.out_of_order or prior.is_barrier or (is_fence and #waits == 0) then
      add_predecessor(command.predecessors, prior)
    end
  end
  for _, prior in ipairs(waits) do
    add_predecessor(command.predecessors, prior)
  end
  return command
end

function Model.add_wait(_, command, prior) add_predecessor(command.predecessors, prior) end

function Model.is_blocked(_, command)
  for prior in pairs(command.predecessors) do
    if prior.is_user_event and not prior.is_host_synchronized then
      return true
    end
  end
  return command.is_user_event and not command.is_host_synchronized
end

function Model.mark_host_synchronized(_, command)
  command.is_host_synchronized = true
  for prior in pairs(command.predecessors) do
    prior.is_host_synchronized = true
  end
end

function Model:commit(command, blocking)
  table.insert(command.queue.commands, command)
  table.move(command.accesses, 1, #command.accesses, #self.accesses + 1, self.accesses)
  if blocking then
    self:mark_host_synchronized(command)
  end
end

local function is_ordered_before(prior, command)
  return prior.is_host_synchronized or (command and command.predecessors[prior])
end

-- Returns the prior accesses to the same memory that do not happen before `command`, where either access writes.
function Model:find_races(access, command)
  local found = {}
  for _, prior in ipairs(self.accesses) do
    local is_conflicting = prior.usage_kind ~= "map"
      and prior.memory == access.memory
      and (prior.writes or access.writes)
    if is_conflicting and not is_ordered_before(prior.command, command) then
      found[#found + 1] = prior
    end
  end
  return found
end

-- A region is a buffer, a mapping or host memory. It has the indices of its cells in `memory`, as a list and a bit
-- mask.
function Model.new_region(memory, first, count, step)
  local region = { memory = memory, mask = 0 }
  for i = 1, count do
    region[i] = first + (i - 1) * (step or 1)
    region.mask = region.mask | 1 << region[i]
  end
  return region
end

-- An access to `part.count` cells of a region, starting at `part.first` with stride `part.step`.
function Model.new_access(command, object, part, writes, usage_kind)
  local access = Model.new_region(object.memory, object[part.first], part.count, part.step)
  access.command, access.object, access.writes, access.usage_kind = command, object, writes, usage_kind
  if command then
    table.insert(command.accesses, access)
  end
  return access
end

local function expect_error_if(expected_errors, name, condition)
  expected_errors[name] = expected_errors[name] or condition or nil
end

local function has_any_cell(access, set)
  for _, cell in ipairs(access) do
    if set[cell] then
      return true
    end
  end
end

local function is_svm_sharing_allowed(a, b)
  return a.memory.is_svm and a.is_kernel and b.is_kernel and a.command.queue.device == b.command.queue.device
end

-- A mapping excludes commands from a whole buffer, but from SVM only in the mapped cells.
local function is_scope_overlapping(a, b)
  if a.memory.is_svm then
    return is_overlapping(a, b)
  end
  return is_overlapping(a.object, b.object)
end

function Model:detect_device_hazards(access, expected_errors)
  for mapping in pairs(access.memory.mappings) do
    expect_error_if(
      expected_errors,
      "use_while_mapped",
      is_scope_overlapping(mapping, access) and (mapping.writes or access.writes)
    )
  end
  for _, prior in ipairs(self:find_races(access, access.command)) do
    expect_error_if(
      expected_errors,
      "unordered_access",
      is_overlapping(prior, access) and not is_svm_sharing_allowed(prior, access)
    )
    expect_error_if(
      expected_errors,
      "use_while_mapped",
      prior.usage_kind == "unmap" and is_scope_overlapping(prior, access)
    )
  end
  expect_error_if(
    expected_errors,
    "unmapped_host_access",
    (access.is_kernel or not access.writes) and has_any_cell(access, access.memory.dirty)
  )
end

function Model:detect_write_back_hazards(access, expected_errors)
  self:detect_device_hazards(access, expected_errors)
  expect_error_if(expected_errors, "unmapped_host_access", has_any_cell(access, access.memory.stale))
end

function Model:detect_map_hazards(access, expected_errors)
  for mapping in pairs(access.memory.mappings) do
    expect_error_if(
      expected_errors,
      "overlapping_maps",
      is_overlapping(mapping, access) and (mapping.writes or access.writes)
    )
  end
  for _, prior in ipairs(self:find_races(access, access.command)) do
    expect_error_if(expected_errors, "unordered_access", is_overlapping(prior, access))
    expect_error_if(
      expected_errors,
      "use_while_mapped",
      prior.usage_kind == "device" and is_scope_overlapping(prior, access)
    )
  end
  expect_error_if(expected_errors, "unmapped_host_access", has_any_cell(access, access.memory.dirty))
end

-- Host memory, accessed by the script or by a transfer.
function Model:detect_host_hazards(access, expected_errors)
  local region = access.object
  expect_error_if(expected_errors, "use_after_unmap", region.unmapped)
  if region.map and not region.unmapped then
    expect_error_if(expected_errors, "map_pending", not is_ordered_before(region.map, access.command))
    expect_error_if(expected_errors, "write_to_read_map", access.writes and not region.writes)
  end
  for _, prior in ipairs(self:find_races(access, access.command)) do
    local name = access.command and "unordered_access" or "transfer_pending"
    expect_error_if(expected_errors, name, prior.usage_kind ~= "unmap" and is_overlapping(prior, access))
  end
end

-- Mappings of a buffer with the same offset have one address, but each mapping of an image is a separate region.
local function is_same_region(host, mapping)
  local is_of_image = mapping.object.tile or host.object and host.object.tile
  return host == mapping or not is_of_image and (not host.map or host[1] == mapping[1])
end

function Model:detect_unmap_hazards(mapping, command, expected_errors)
  for _, prior in ipairs(self:find_races({ memory = mapping.memory, writes = true }, command)) do
    expect_error_if(
      expected_errors,
      "transfer_pending",
      prior.usage_kind == "host" and is_overlapping(prior, mapping) and is_same_region(prior.object, mapping)
    )
  end
end

function Model.is_mapped(_, access)
  for mapping in pairs(access.memory.mappings) do
    if is_overlapping(mapping, access) then
      return true
    end
  end
end

-- The unmapped memory under use_host_ptr, accessed by the script.
function Model:detect_host_pointer_hazards(access, expected_errors)
  expect_error_if(
    expected_errors,
    "unmapped_host_access",
    not access.writes and has_any_cell(access, access.memory.stale)
  )
  for _, prior in ipairs(self.accesses) do
    local is_refreshing = prior.usage_kind == "map"
      and prior.memory == access.memory
      and not prior.command.is_host_synchronized
    expect_error_if(expected_errors, "map_pending", is_refreshing and is_overlapping(prior, access))
  end
  for _, prior in ipairs(self:find_races(access)) do
    local name = access.writes and prior.usage_kind == "device" and "unmapped_host_access" or "transfer_pending"
    expect_error_if(expected_errors, name, prior.usage_kind ~= "unmap" and is_overlapping(prior, access))
  end
end

function Model.new() return setmetatable({ accesses = {} }, Model) end

return Model
