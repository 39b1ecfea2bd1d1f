-- Infers a buffer's placement from the times of its steps, or reports that they are inconclusive.
local inference = {}

-- A step copies the buffer if its time grows with the size by this fraction of a pinned transfer's growth.
local MIN_COPY_FRACTION = 0.4
-- A growth of less than this could come from waking a thread, and so proves nothing.
local THREAD_WAKEUP_SECONDS = 100e-6
-- Memory is across the link if a kernel takes this many times as long on it.
local LINK_SLOWDOWN = 3

local TOO_SMALL = "a copy of this size would be too quick to see; give a larger size"
local TOO_NOISY = "the timings vary too much; give a larger size, or try on a quieter machine"

---@class clbuf.Bounds
---@field low number seconds
---@field high number

---The times of some steps, at a small size and at the size under test.
---@class clbuf.StepTimes
---@field small table<string, clbuf.Bounds>
---@field large table<string, clbuf.Bounds>

---@param times clbuf.StepTimes
---@param step string
---@return number low
---@return number high
local function compute_growth(times, step)
  local small, large = times.small[step], times.large[step]
  return large.low - small.high, large.high - small.low
end

---@param baseline clbuf.StepTimes
---@return boolean
local function is_copy_detectable(baseline)
  return MIN_COPY_FRACTION * compute_growth(baseline, "transfer") > THREAD_WAKEUP_SECONDS
end

---A buffer without a host pointer has no contents at first, so its creation and its first use grow with allocation and
---page faults. It has the extra step `initialized_first_use`, which shows whether the first use copies contents.
---@param probed clbuf.StepTimes
---@param baseline clbuf.StepTimes of a transfer and a kernel on a plain buffer
---@return table<string, boolean?> copies nil for a step that may or may not copy
function inference.infer_copies(probed, baseline)
  local copies, transfer_low, transfer_high = {}, compute_growth(baseline, "transfer")
  local starts_empty = probed.large.initialized_first_use ~= nil
  for _, step in ipairs { "create", "first_use", "map", "unmap" } do
    if step == "create" and starts_empty then
      copies.create = false
    elseif probed.large[step] then
      local low, high =
        compute_growth(probed, step == "first_use" and starts_empty and "initialized_first_use" or step)
      if step == "first_use" then
        local kernel_low, kernel_high = compute_growth(probed, "kernel")
        low, high = low - kernel_high, high - kernel_low
      end
      if low > math.max(MIN_COPY_FRACTION * transfer_high, THREAD_WAKEUP_SECONDS) then
        copies[step] = true
      elseif is_copy_detectable(baseline) and high < MIN_COPY_FRACTION * transfer_low then
        copies[step] = false
      end
    end
  end
  return copies
end

---@param probed clbuf.StepTimes
---@param baseline clbuf.StepTimes
---@param is_unified boolean whether the device says that it shares the host's memory, so that there is no link
---@return string placement
---@return string? reason why it is "cannot tell"
function inference.infer_placement(probed, baseline, is_unified)
  local copies, can_map = inference.infer_copies(probed, baseline), probed.large.map ~= nil
  local reason = is_copy_detectable(baseline) and TOO_NOISY or TOO_SMALL
  if copies.map or copies.unmap then
    return "copied at map"
  elseif can_map and (copies.map == nil or copies.unmap == nil) then
    return "cannot tell", reason
  end
  if not is_unified then
    local kernel, plain_kernel = probed.large.kernel, baseline.large.kernel
    if kernel.low > LINK_SLOWDOWN * plain_kernel.high then
      return "read over the link"
    elseif kernel.high >= LINK_SLOWDOWN * plain_kernel.low or not is_copy_detectable(baseline) then
      return "cannot tell", reason
    end
  end
  return can_map and "shared with the host" or "closed to the host"
end

return inference
