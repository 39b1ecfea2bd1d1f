-- Says where the layer may diverge from the model. Each divergence holds for one step and the memory that it touches,
-- and is either a limit in docs/check.md or a call that the module makes differently from the model.
local expected_divergences = {}

-- Each of these workarounds follows a refusal by the driver.
local RETRYING = {
  "unmap_tried_again",
  "unmap_taken_as_done",
  "refused_rectangle_by_rows",
  "refused_copy_by_buffer",
  "rejected_copy_staged",
  "kernel_made_anew",
}
local HOST_STEPS = { store = true, load = true, edit = true, peek = true }

local function is_pending(access) return not access.command.is_host_synchronized end
local function is_live(access) return is_pending(access) or access.usage_kind == "map" and not access.unmapped end
local function is_read_mapping_of_svm(region) return region.map and region.memory.is_svm and not region.writes end

local function is_in_mapped_svm(access)
  local mapped = 0
  for mapping in pairs(access.memory.mappings) do
    mapped = mapped | mapping.mask
  end
  return access.object.is_svm and access.mask & ~mapped == 0 or is_read_mapping_of_svm(access.object)
end

local function widens_a_region(history)
  return history:any_access(function(access) return history:widens(access) end)
end

local function explain_host_step(history)
  local region = history.accesses[1].object
  local function has_removed_guard(other)
    return history.unguarded[other]
      and (other == region or other.object == region)
      and (is_pending(other) or region.map)
  end
  if region.memory.is_svm then
    return "the host's own access to SVM"
  elseif region.memory == history.run.host_pointer.memory then
    return "use_host_ptr memory, which is compared later and never guarded"
  end
  return history:shares_memory_with(has_removed_guard) and "a command behind a user event or a conflicting transfer"
end

local function explain_command(history, hazard)
  local is_copy = #history.accesses == 2 and not history.what:find "launch"
  if is_copy and history:any_access(is_in_mapped_svm) then
    return "a copy in mapped SVM"
  elseif widens_a_region(history) and history:overlaps_itself() then
    return "a workaround for sub-buffers"
  elseif hazard == "unmapped_host_access" and history.what:find " deliver " then
    return "a write in place"
  elseif hazard == "unmapped_host_access" then
    return history:touches_lent(history.unseen_edits) and "an edit of stale bytes, or under a pending command"
  end
end

local function explain_earlier_step(history, hazard)
  local rests_on_order = hazard ~= "overlapping_maps" and hazard ~= "write_to_read_map"
  -- A mapping bars commands from all of its buffer.
  local meets = hazard == "use_while_mapped" and history.shares_memory_with or history.meets
  local function was_awaited(other) return history.awaited[other] and is_pending(other) end
  local function reads_mapped_svm(other) return is_read_mapping_of_svm(other.object) and is_pending(other) end
  local function is_ambiguous(other) return history.ambiguous[other] and is_live(other) end
  local function is_complete_too(other)
    return other.usage_kind == "map" and not (other.unmapped or is_pending(other) or history:has_own_pages(other))
  end
  return rests_on_order and meets(history, was_awaited) and "a workaround that waits"
    or rests_on_order and meets(history, reads_mapped_svm) and "a copy in mapped SVM"
    or history:meets(is_ambiguous) and "two mappings of one address"
    or hazard == "map_pending" and history:meets(is_complete_too) and "two mappings of one address"
end

-- Returns why the layer need not name this hazard in the step, if there is a reason.
function expected_divergences.for_miss(history, hazard)
  local explain_step = HOST_STEPS[history.what:match "^%l+"] and explain_host_step or explain_command
  return explain_step(history, hazard) or explain_earlier_step(history, hazard)
end

function expected_divergences.is_unread_result(finding)
  return not finding.certain and finding.message:find "no map or read ever brings the result"
end

-- Returns why the layer may make this finding in a step in which the model has none, if there is a reason.
function expected_divergences.for_finding(history, finding)
  if finding.message:find "the driver refused" then
    return history:has_fired(RETRYING) and "a refusal that a workaround answers"
  elseif expected_divergences.is_unread_result(finding) then
    return "a result that the random program never reads"
  elseif history.has_blocked_widening and history.what:find "^the end" then
    return "a workaround for sub-buffers, whose finding waited for a user event"
  end
  -- A mapping bars more of a parent than of its sub-buffer. A kernel is taken to use all of a parent, or else it gets a
  -- copy, which is written back even if it was only read.
  local is_of_mapping = finding.name == "use_while_mapped"
  local function still_widens(other)
    if history.launched_on_parent[other] then
      return is_pending(other) or finding.name == "unmapped_host_access"
    end
    return is_of_mapping and history.widened[other.object] and is_live(other)
  end
  local widens_now = (is_of_mapping or history.what:find "launch") and widens_a_region(history)
  return (widens_now or history:shares_memory_with(still_widens)) and "a workaround for sub-buffers"
end

return expected_divergences
