-- Detects inefficient patterns in a profile from each line's calls, and measures their cost on the device.
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local new_cost_model = require "clbuf.cli.tools.profile.cost_model"
local counters = require "clbuf.cli.tools.profile.counters"
local text = require "clbuf.support.text"

local round_seconds, sum = counters.round_seconds, counters.sum

local KIB, MIB = 1 << 10, 1 << 20
local MAX_MEASURED_COUNT, MIN_SAVED_SECONDS, MIN_SAVED_FRACTION = 12, 1e-3, 0.1
-- Registering changes no allocation, so it is preferred if its saving is at least this fraction of pinning's.
local MIN_REGISTRATION_SAVING_FRACTION = 0.9

---@class clbuf.Pattern
---@field name string
---@field matches fun(part: clbuf.CallSiteCounters, size: number): boolean?
---@field is_frequent fun(parts: clbuf.CallSiteCounters[]): boolean whether there are enough of them
---@field estimate_saving fun(parts: clbuf.CallSiteCounters[], cost_model: clbuf.CostModel): number, integer?
---also gives the transfers after which registering pays, if that is the remedy
---@field format_advice fun(parts: clbuf.CallSiteCounters[], is_unified: boolean?, count: integer?): string, string
---gives the message and the recipe
---@field needs_separate_memory boolean? whether it cannot occur on a device that shares the host's memory
---@field needs_no_device boolean? whether the saving comes from the run alone

---@param part clbuf.CallSiteCounters
local function is_transfer(part) return part.action == "write" or part.action == "read" end

---@param parts clbuf.CallSiteCounters[]
---@return integer min_size
---@return integer max_size
local function get_size_range(parts)
  local min_size, max_size = math.maxinteger, 0
  for _, part in ipairs(parts) do
    min_size, max_size = math.min(min_size, part.min_size), math.max(max_size, part.max_size)
  end
  return min_size, max_size
end

---@param parts clbuf.CallSiteCounters[]
---@return string
local function format_size_range(parts)
  local min_size, max_size = get_size_range(parts)
  local first, last = text.format_size(min_size), text.format_size(max_size)
  return first == last and first or ("%s to %s"):format(first, last)
end

---@param part clbuf.CallSiteCounters
---@return string?
local function get_buffer_flags(part)
  return ({ pinned = "alloc_host_ptr", use_host_ptr = "use_host_ptr" })[part.memory]
end

---Returns the seconds that `step` takes at each part's sizes, multiplied by the part's `count`.
---@param parts clbuf.CallSiteCounters[]
---@param cost_model clbuf.CostModel
---@param step string
---@param count "calls"|"repeats"
---@return number
local function estimate_cost(parts, cost_model, step, count)
  local seconds = 0
  for _, part in ipairs(parts) do
    -- Only sizes that the program used are measured. The sizes between them are interpolated.
    local min_cost, max_cost =
      cost_model:get_cost(step, part.min_size, get_buffer_flags(part)),
      cost_model:get_cost(step, part.max_size, get_buffer_flags(part))
    local fraction = (part.bytes / part.calls - part.min_size) / math.max(1, part.max_size - part.min_size)
    seconds = seconds + part[count] * (min_cost + fraction * (max_cost - min_cost))
  end
  return seconds
end

---Returns the seconds that the calls took, minus the seconds for as many of `step`.
---@param parts clbuf.CallSiteCounters[]
---@param cost_model clbuf.CostModel
---@param step string
---@return number
local function estimate_gain(parts, cost_model, step)
  return sum(parts, "moving") - estimate_cost(parts, cost_model, step, "calls")
end

---@param parts clbuf.CallSiteCounters[]
---@param cost_model clbuf.CostModel
---@return number seconds saved by the better of pinned and registered memory
---@return integer? break_even_count of transfers, if that is registered memory
local function estimate_pinning_saving(parts, cost_model)
  local _, max_size = get_size_range(parts)
  local action = parts[1].action
  local pinned_saving = estimate_gain(parts, cost_model, "pinned_" .. action)
    - cost_model:get_cost("pinning", max_size)
  if not core.is_registration_effective(cost_model.device) then
    return pinned_saving
  end
  local gain, cost =
    estimate_gain(parts, cost_model, "registered_" .. action), cost_model:get_cost("registration", max_size)
  if gain <= cost or gain - cost < MIN_REGISTRATION_SAVING_FRACTION * pinned_saving then
    return pinned_saving
  end
  return gain - cost, math.max(1, math.ceil(cost * sum(parts, "calls") / gain))
end

---@type clbuf.Pattern[]
local PATTERNS = {
  {
    name = "pageable_transfer",
    matches = function(part, size) return is_transfer(part) and part.memory == "pageable" and size >= MIB end,
    is_frequent = function() return true end,
    estimate_saving = function(parts, cost_model)
      if cost_model.device.unified_memory then
        return estimate_gain(parts, cost_model, "mapped_" .. parts[1].action)
      end
      return estimate_pinning_saving(parts, cost_model)
    end,
    format_advice = function(parts, is_unified, break_even_count)
      local writes = parts[1].action == "write"
      local message = ("It moves pageable memory, %s at a time. "):format(format_size_range(parts))
      if is_unified then
        message = message .. "This device shares the host's memory, so map the buffer, and %s the data there."
        return message:format(writes and "produce" or "use"), writes and "zero-copy-input" or "readback"
      elseif break_even_count then
        message = message
          .. "Pin the block in place with a CL_MEM_USE_HOST_PTR buffer over it, and release that before freeing "
          .. "the block. That pays after %d transfer%s of one block. "
          .. "`clbuf accelerate` gets much of the gain with no change."
        return message:format(break_even_count, break_even_count == 1 and "" or "s"), "register-host-memory"
      end
      message = message
        .. "Keep the data in a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped, and pass that pointer. "
        .. "`clbuf accelerate` gets much of the gain with no change."
      return message, "pinned-staging"
    end,
  },
  {
    name = "tiny_transfers",
    matches = function(part, size) return is_transfer(part) and size < 16 * KIB end,
    is_frequent = function(parts) return sum(parts, "repeats") >= math.max(64, sum(parts, "calls") / 2) end,
    estimate_saving = function(parts, cost_model)
      local runs = math.max(1, sum(parts, "calls") - sum(parts, "repeats"))
      return sum(parts, "moving")
        - runs * cost_model:get_cost("pageable_" .. parts[1].action, sum(parts, "bytes") / runs)
    end,
    format_advice = function(parts)
      local message = "It moves %s at a time, and %d of its calls come straight after another such. "
        .. "Gather the pieces in one block, and move that with one call."
      return message:format(format_size_range(parts), sum(parts, "repeats")), "pinned-staging"
    end,
  },
  {
    name = "write_map_downloads",
    needs_separate_memory = true,
    matches = function(part, size) return part.action == "write map" and part.memory ~= "svm" and size >= 64 * KIB end,
    -- One map of an alloc_host_ptr buffer is how a program gets pinned memory.
    is_frequent = function(parts) return sum(parts, "calls") > 1 or parts[1].memory ~= "pinned" end,
    estimate_saving = function(parts, cost_model) return estimate_gain(parts, cost_model, "overwriting_map") end,
    format_advice = function(parts)
      local message = "CL_MAP_WRITE fetches the old contents first, %s at a time. "
        .. "If the host overwrites them all, map with CL_MAP_WRITE_INVALIDATE_REGION."
      return message:format(format_size_range(parts)), "zero-copy-input"
    end,
  },
  {
    name = "buffer_made_anew",
    -- A use_host_ptr buffer cannot be kept for other memory.
    matches = function(part) return part.action == "create" and part.memory ~= "use_host_ptr" and part.repeats > 0 end,
    is_frequent = function(parts) return sum(parts, "repeats") >= 4 end,
    estimate_saving = function(parts, cost_model) return estimate_cost(parts, cost_model, "new_buffer", "repeats") end,
    format_advice = function(parts)
      local message = "It makes a buffer of %s in the place of one that was released, %d times. "
        .. "Make the buffer once, and give it new contents each time."
      return message:format(format_size_range(parts), sum(parts, "repeats")), "double-buffering"
    end,
  },
  {
    name = "host_idle",
    needs_no_device = true,
    matches = function(part) return part.stalls > 0 end,
    is_frequent = function(parts) return sum(parts, "stalls") >= 8 end,
    estimate_saving = function(parts) return sum(parts, "overlap") end,
    format_advice = function(parts)
      local message = "The host waits here until the queue is empty, %d times, and the device then waits for the host. "
        .. "If the next frame does not depend on this one, enqueue it before waiting."
      return message:format(sum(parts, "stalls")), "double-buffering"
    end,
  },
}

---@param pattern clbuf.Pattern
---@param line_parts clbuf.CallSiteCounters[]
---@return clbuf.CallSiteCounters[]? parts those that show the pattern
local function select_matching_parts(pattern, line_parts)
  local parts = {}
  for _, part in ipairs(line_parts) do
    parts[#parts + 1] = pattern.matches(part, part.min_size) and part or nil
  end
  return parts[1] and pattern.is_frequent(parts) and parts or nil
end

---@return fun(pattern: clbuf.Pattern, parts: clbuf.CallSiteCounters[]): number?, string?, boolean?, integer? forecast
---gives the saving or why it is not known, whether the device shares the host's memory, and a break-even count
local function new_forecaster()
  local cost_models, measured = {}, 0
  return function(pattern, parts)
    local device, saving, break_even_count = parts[1].device, nil, nil
    if pattern.needs_no_device then
      return (pattern.estimate_saving(parts, cost_models[device]))
    end
    measured = measured + 1
    local why = not parts[1].is_timed and "its commands gave no times"
      or measured > MAX_MEASURED_COUNT and ("only the first %d are measured"):format(MAX_MEASURED_COUNT)
      or nil
    local refusal = errors.catch_error(function()
      cost_models[device] = cost_models[device] or new_cost_model(device)
      if not why then
        saving, break_even_count = pattern.estimate_saving(parts, cost_models[device])
      end
    end)
    local is_unified = cost_models[device] and cost_models[device].device.unified_memory
    return saving, refusal and text.sanitize(refusal.cause) or why, is_unified, break_even_count
  end
end

---@param lines clbuf.ProfileLine[] the longest first
---@param counters_by_line table<clbuf.ProfileLine, clbuf.CallSiteCounters[]>
---@return clbuf.Waste[] waste the costliest first
return function(lines, counters_by_line)
  local waste, forecast = {}, new_forecaster()
  local function add_finding(pattern, line, parts)
    local saving, unmeasured, is_unified, break_even_count = forecast(pattern, parts)
    if is_unified and pattern.needs_separate_memory then
      return
    end
    local spent = sum(parts, pattern.needs_no_device and "in_call" or "moving")
    local found = { name = pattern.name, file = line.file, line = line.line, unmeasured = unmeasured }
    found.message, found.recipe = pattern.format_advice(parts, is_unified, break_even_count)
    found.seconds = saving and round_seconds(math.max(saving, 0))
    found.matters = not saving or saving >= math.max(MIN_SAVED_SECONDS, MIN_SAVED_FRACTION * spent)
    waste[#waste + 1] = found
  end
  for _, line in ipairs(lines) do
    for _, pattern in ipairs(PATTERNS) do
      local parts = select_matching_parts(pattern, counters_by_line[line])
      if parts then
        add_finding(pattern, line, parts)
      end
    end
  end
  table.sort(waste, function(a, b) return (a.seconds or 0) > (b.seconds or 0) end)
  return waste
end
