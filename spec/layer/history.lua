-- Follows one random program step by step, and keeps what the layer has seen otherwise than the model has it. The
-- queries concern the step that was recorded last.
local History = {}
History.__index = History

-- With each of these workarounds, the layer sees the module wait for earlier commands.
local WAITING = { "unmap_after_other_maps", "unmap_tried_again", "source_awaited" }
-- Each of these gives the driver a parent in place of a sub-buffer.
local WIDENING = { "parent_for_sub_buffer", "rectangle_on_parents", "sub_buffer_copied" }

local function has_match(list, predicate)
  for _, item in ipairs(list) do
    if predicate(item) then
      return true
    end
  end
  return false
end

local function overlap(a, b) return a.memory == b.memory and a.mask & b.mask ~= 0 end
local function is_pending(access) return not access.command.is_host_synchronized end
local function is_sub_buffer(region) return not (region.is_root or region.map or region.tile) end

local function count_workarounds(ctx)
  local counts = {}
  for _, fired in ipairs(ctx:workarounds()) do
    counts[fired.name] = fired.count
  end
  return counts
end

local function find_region(run, name)
  for _, regions in ipairs { run.buffers, run.hosts, run.images, { run.host_pointer } } do
    for _, region in ipairs(regions) do
      if region.name == name then
        return region
      end
    end
  end
end

-- A step describes each of its accesses as in "m7[2,3]".
local function parse_accesses(run, what)
  local accesses = {}
  for name, cells in what:gmatch "(%S+)%[([%d,]+)%]" do
    local object, mask = find_region(run, name), 0
    for cell in cells:gmatch "%d+" do
      mask = mask | 1 << tonumber(cell)
    end
    accesses[#accesses + 1] = object and { object = object, memory = object.memory, mask = mask }
  end
  return accesses
end

function History.new(ctx)
  return setmetatable({
    counts = count_workarounds(ctx),
    recorded_count = 0,
    -- These are sets of the model's accesses.
    unguarded = {},
    was_pending = {},
    awaited = {},
    ambiguous = {},
    launched_on_parent = {},
    -- This is a set of sub-buffers.
    widened = {},
    -- This is a mask of the cells under use_host_ptr whose last edit the layer may not have detected.
    unseen_edits = 0,
  }, History)
end

function History:has_fired(names)
  return has_match(names, function(name) return self.fired[name] end)
end

function History:any_access(predicate) return has_match(self.accesses, predicate) end

function History:widens(access) return self:has_fired(WIDENING) and is_sub_buffer(access.object) end

-- Whether the step touches bytes of an earlier access for which the condition holds.
function History:meets(predicate)
  return has_match(self.run.model.accesses, function(earlier)
    return predicate(earlier) and self:any_access(function(access) return overlap(access, earlier) end)
  end)
end

-- The same, for any bytes of the same memory.
function History:shares_memory_with(predicate)
  return has_match(self.run.model.accesses, function(earlier)
    return predicate(earlier) and self:any_access(function(access) return access.memory == earlier.memory end)
  end)
end

-- The layer guards neither of two pending transfers that conflict on the host, nor one through a pending map.
function History:record_conflicts(accesses, index)
  local access = accesses[index]
  for i = 1, index - 1 do
    local earlier = accesses[i]
    if
      self.was_pending[earlier]
      and overlap(access, earlier)
      and (access.writes or earlier.writes or earlier.usage_kind == "map")
    then
      self.unguarded[access], self.unguarded[earlier] = true, true
    end
  end
end

-- The model takes in a step's accesses only after the step, so these belong to the one that was recorded last.
function History:record_accesses(run)
  local accesses, host_pointer = run.model.accesses, run.host_pointer.memory
  for i = self.recorded_count + 1, #accesses do
    local access = accesses[i]
    -- In an out-of-order queue, the module may make a blocking call as a plain one and a wait.
    local is_unguarded = self.had_unset_event and (is_pending(access) or access.command.queue.out_of_order)
    self.unguarded[access] = is_unguarded and (access.usage_kind ~= "device" or access.memory == host_pointer)
    self.awaited[access] = self:has_fired(WAITING)
    self.launched_on_parent[access] = access.is_kernel and self:widens(access)
    if access.usage_kind == "host" then
      self:record_conflicts(accesses, i)
    end
  end
  self.recorded_count, self.had_unset_event = #accesses, #run.pending_user_events > 0
  self.is_lent_in_use = false
  for _, access in ipairs(accesses) do
    self.was_pending[access] = is_pending(access)
    self.is_lent_in_use = self.is_lent_in_use or access.memory == host_pointer and is_pending(access)
  end
end

function History:has_own_pages(mapping)
  return not (self.unguarded[mapping] or mapping.memory.is_svm or mapping.memory == self.run.host_pointer.memory)
end

-- Mappings that get no pages of the layer's own share the addresses of the cells that they share.
function History:record_unmap(ended)
  for other in pairs(ended.memory.mappings) do
    if other ~= ended and other.mask & ended.mask ~= 0 and not self:has_own_pages(other) then
      self.ambiguous[other], self.ambiguous[ended] = true, true
    end
  end
end

-- Call this as soon as the module has taken or refused a step.
function History:record_step(run, what, is_taken)
  self:record_accesses(run)
  local counts = count_workarounds(run.ctx)
  self.fired = {}
  for name, count in pairs(counts) do
    self.fired[name] = count ~= self.counts[name]
  end
  self.run, self.what, self.counts, self.accesses = run, what, counts, parse_accesses(run, what)
  for _, earlier in ipairs(self:has_fired(WAITING) and run.model.accesses or {}) do
    self.awaited[earlier] = true
  end
  self.has_blocked_widening = self.has_blocked_widening or self:has_fired(WIDENING) and #run.pending_user_events > 0
  for _, access in ipairs(self.accesses) do
    self.widened[access.object] = self.widened[access.object] or self:widens(access)
  end
  local ended = is_taken and find_region(run, what:match " unmap (%S+)")
  if ended then
    self:record_unmap(ended)
  elseif is_taken and what:find "^edit" then
    local mask = self.accesses[1].mask
    local is_stale = run.host_pointer.memory.stale[tonumber(what:match "%d+")]
    local is_unseen = self.is_lent_in_use or is_stale
    self.unseen_edits = self.unseen_edits & ~mask | (is_unseen and mask or 0)
  end
end

function History:touches_lent(mask)
  local cells = { memory = self.run.host_pointer.memory, mask = mask }
  return self:any_access(function(access) return overlap(access, cells) end)
end

function History:overlaps_itself() return self.accesses[2] and overlap(self.accesses[1], self.accesses[2]) end

return History
