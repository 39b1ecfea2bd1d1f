-- Converts the devices' timestamps to the host's clock.

-- A batch with fewer timed commands than this does not update an existing offset.
local MIN_OFFSET_SAMPLES = 16

---A command's `queued_ns` lies within the host's call, which gives the offset between the two clocks. Some of these
---timestamps are stale or 0, so the median offset is used. The clocks drift, so it is recomputed for each batch.
---@return fun(entries: clbuf.TraceEntry[]) align gives each command that has timestamps its `started` and `ended`
return function()
  -- Counting from a device's first timestamp keeps its nanoseconds exact in a float.
  local base_timestamps, offsets = {}, {}
  local function to_seconds(device, timestamp) return 1e-9 * (timestamp - base_timestamps[device]) end
  return function(entries)
    local samples = {}
    for _, entry in ipairs(entries) do
      if entry.start_ns then
        local device = entry.device --[[@as integer]]
        base_timestamps[device] = base_timestamps[device] or entry.start_ns
        samples[device] = samples[device] or {}
        local timestamp = entry.queued_ns > 0 and entry.queued_ns or entry.start_ns
        table.insert(samples[device], entry.called - to_seconds(device, timestamp))
      end
    end
    for device, device_samples in pairs(samples) do
      if not offsets[device] or #device_samples >= MIN_OFFSET_SAMPLES then
        table.sort(device_samples)
        offsets[device] = device_samples[#device_samples // 2 + 1]
      end
    end
    for _, entry in ipairs(entries) do
      if entry.start_ns then
        entry.started = math.max(entry.called, offsets[entry.device] + to_seconds(entry.device, entry.start_ns))
        entry.ended = entry.started + 1e-9 * (entry.end_ns - entry.start_ns)
      end
    end
  end
end
