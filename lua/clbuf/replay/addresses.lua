-- Resolves the program's addresses to offsets in the replay's objects: mappings, SVM and blocks of host memory.
local addresses = {}

local PAGE_SIZE = 4096

---@class clbuf.HostRange
---@field address integer
---@field span integer
---@field base table the object that contains it, set by `resolve`
---@field offset integer
---@field is_on_device boolean? whether the device accesses it as SVM, so that `base` cannot be a mapping
---@field uses_host_ptr boolean? whether a use_host_ptr buffer covers it
---@field padded_span integer? the size that a block of host memory must provide for it

---The bytes between the rows of a mapped image may be another mapping's.
---@param object table a mapping or SVM
---@param host_range {address: integer, span: integer}
---@return boolean
function addresses.contains(object, host_range)
  local offset = host_range.address - object.address
  local is_within = offset >= 0 and offset + host_range.span <= object.size
  return is_within and (not object.width or offset % object.pitches[2] % object.pitches[1] < object.width)
end

---Read mappings may share addresses. A mapping scores higher if its map happens before `step`, and its unmap after.
---@param object table
---@param step table
---@param happens_before clbuf.HappensBefore
---@return integer
local function score_base(object, step, happens_before)
  if object.kind == "svm" then
    return 0
  end
  local outlives_step = not (object.unmap and step.queue) or happens_before(step, object.unmap)
  return 1 + (happens_before(object.map, step) and 2 or 0) + (outlives_step and 1 or 0)
end

---@param live_objects table[] the mappings and the SVM that are live at `step`
---@param host_range clbuf.HostRange
---@param step table
---@param happens_before clbuf.HappensBefore
---@return table? base
local function find_base(live_objects, host_range, step, happens_before)
  local best
  for _, object in ipairs(live_objects) do
    if
      addresses.contains(object, host_range)
      and (object.kind == "svm" or not host_range.is_on_device)
      and (not best or score_base(object, step, happens_before) >= score_base(best, step, happens_before))
    then
      best = object
    end
  end
  -- The device may read SVM under a read map, and one side of a copy is the device's.
  local is_source = step.kind == "svm_copy" and step.to.is_on_host and host_range == step.from.host_range
  if is_source and best and best.access == "CL_MAP_READ" and best.memory.kind == "svm" then
    step.from.is_on_host = false
    return best.memory
  end
  return best
end

---Overlapping ranges share a block, so that data written by one command is visible to the next.
---@param unmapped_ranges clbuf.HostRange[]
---@return table[] blocks in the order of their first use
local function make_blocks(unmapped_ranges)
  local sorted, block = table.move(unmapped_ranges, 1, #unmapped_ranges, 1, {}), nil
  table.sort(sorted, function(a, b) return a.address < b.address end)
  for _, host_range in ipairs(sorted) do
    if not block or host_range.address >= block.address + block.size then
      block = { kind = "host", address = host_range.address, size = 0 }
    end
    host_range.base, host_range.offset = block, host_range.address - block.address
    block.size = math.max(block.size, host_range.offset + host_range.span)
    -- Alignment decides whether a driver shares memory or copies it, and how fast it does.
    block.page_offset = (block.page_offset or host_range.uses_host_ptr or block.size >= PAGE_SIZE)
        and block.address % PAGE_SIZE
      or nil
  end
  local blocks = {}
  for _, host_range in ipairs(unmapped_ranges) do
    if not host_range.base.is_listed then
      host_range.base.is_listed = true
      table.insert(blocks, host_range.base)
    end
  end
  return blocks
end

---Sets `base` and `offset` in each host range of every step's `addresses`.
---@param steps table[]
---@param happens_before clbuf.HappensBefore
---@return table[] blocks of host memory
function addresses.resolve(steps, happens_before)
  local live_objects, unmapped_ranges = {}, {}
  for _, step in ipairs(steps) do
    for _, host_range in ipairs(step.addresses or {}) do
      local base = find_base(live_objects, host_range, step, happens_before)
      if base then
        host_range.base, host_range.offset = base, host_range.address - base.address
        -- Past the first row of a mapped image, an offset means the same only with the same pitches.
        base.requires_pitches = base.requires_pitches
          or (base.width and host_range.offset + host_range.span > base.width)
      else
        host_range.span = host_range.padded_span or host_range.span
        table.insert(unmapped_ranges, host_range)
      end
    end
    local object = step.mapping or step.object
    if step.kind == "map" or step.kind == "svm" then
      table.insert(live_objects, object)
    end
    for i = (step.kind == "unmap" or step.kind == "release") and #live_objects or 0, 1, -1 do
      if live_objects[i] == object or live_objects[i].memory == object then
        table.remove(live_objects, i)
      end
    end
  end
  return make_blocks(unmapped_ranges)
end

return addresses
