-- Pairs each unmap with a mapping. An unmap has only a pointer, which several read maps of one buffer may have
-- returned. A replay has a view for each, so it selects the pairing with the fewest hazards in the whole program.
local contains = require("clbuf.replay.addresses").contains

-- These bound the cost of a step: the candidate pairings, and the commands examined before and after it.
local MAX_PAIRINGS, MAX_NEIGHBORS = 64, 32

---One way to pair a buffer's unmaps so far with its mappings.
---@class clbuf.Pairing
---@field open_mappings table[] the mappings that it leaves, the oldest first
---@field hazard_count integer
---@field last {unmap: table, mapping: table, previous: table?}?
---@field key string? the same for pairings that leave the same mappings

---A buffer with its sub-buffers.
---@class clbuf.MappedBuffer
---@field pairings clbuf.Pairing[]
---@field transfers {step: table, host_range: clbuf.HostRange}[] those so far whose host memory was one of its mappings
---@field write_maps table[] those that are yet to come, the next last

---@param mapping table
---@param address integer
---@param size integer
---@return boolean
local function has_overlap(mapping, address, size)
  return contains(mapping, { address = address, span = 1 })
    or (address <= mapping.address and mapping.address < address + size)
end

---@param buffer clbuf.MappedBuffer
---@param mapping table
---@param unmap table
---@param happens_before clbuf.HappensBefore
---@return integer
local function count_unmap_hazards(buffer, mapping, unmap, happens_before)
  local count = happens_before(mapping.map, unmap) and 0 or 1
  for i = math.max(1, #buffer.transfers - MAX_NEIGHBORS), #buffer.transfers do
    local step, host_range = buffer.transfers[i].step, buffer.transfers[i].host_range
    count = count
      + (has_overlap(mapping, host_range.address, host_range.span) and not happens_before(step, unmap) and 1 or 0)
  end
  for i = math.max(1, #buffer.write_maps - MAX_NEIGHBORS), #buffer.write_maps do
    local later = buffer.write_maps[i]
    count = count
      + (has_overlap(mapping, later.address, later.size) and not happens_before(unmap, later.map) and 1 or 0)
  end
  return count
end

---Keeps the best pairing for each set of mappings that may be left.
---@param pairings clbuf.Pairing[]
---@return clbuf.Pairing[] best the best first
local function select_best_pairings(pairings)
  local by_key, best = {}, {}
  for _, pairing in ipairs(pairings) do
    local positions = {}
    for i, mapping in ipairs(pairing.open_mappings) do
      positions[i] = ("%09d"):format(mapping.map.position)
    end
    pairing.key = table.concat(positions)
    local index = by_key[pairing.key] or #best + 1
    if not best[index] or pairing.hazard_count < best[index].hazard_count then
      by_key[pairing.key], best[index] = index, pairing
    end
  end
  table.sort(
    best,
    function(a, b) return a.hazard_count < b.hazard_count or (a.hazard_count == b.hazard_count and a.key < b.key) end
  )
  return table.move(best, 1, MAX_PAIRINGS, 1, {})
end

---@param buffer clbuf.MappedBuffer
---@param unmap table whose `mapping` is any with that pointer
---@param happens_before clbuf.HappensBefore
local function add_unmap(buffer, unmap, happens_before)
  local recorded_mapping, pairings, hazard_counts = unmap.mapping, {}, {}
  for _, pairing in ipairs(buffer.pairings) do
    for i, mapping in ipairs(pairing.open_mappings) do
      if
        mapping.memory == recorded_mapping.memory
        and mapping.address == recorded_mapping.address
        and mapping.access == recorded_mapping.access
      then
        local open_mappings = table.move(pairing.open_mappings, 1, #pairing.open_mappings, 1, {})
        local last = { unmap = unmap, mapping = table.remove(open_mappings, i), previous = pairing.last }
        table.insert(pairings, { open_mappings = open_mappings, hazard_count = pairing.hazard_count, last = last })
      end
    end
  end
  if pairings[2] then
    for _, pairing in ipairs(pairings) do
      local mapping = pairing.last.mapping
      hazard_counts[mapping] = hazard_counts[mapping] or count_unmap_hazards(buffer, mapping, unmap, happens_before)
      pairing.hazard_count = pairing.hazard_count + hazard_counts[mapping]
    end
    pairings = select_best_pairings(pairings)
  end
  buffer.pairings = pairings
end

---@param buffer clbuf.MappedBuffer
---@param mapping table
local function add_map(buffer, mapping)
  local is_write = buffer.write_maps[#buffer.write_maps] == mapping and table.remove(buffer.write_maps)
  for _, pairing in ipairs(buffer.pairings) do
    for _, other in ipairs(is_write and pairing.open_mappings or {}) do
      pairing.hazard_count = pairing.hazard_count + (has_overlap(other, mapping.address, mapping.size) and 1 or 0)
    end
    table.insert(pairing.open_mappings, mapping)
  end
end

---An access outside `buffer` adds a hazard to all pairings equally, and so does not affect the selection.
---@param buffer clbuf.MappedBuffer
---@param step table
---@param host_range clbuf.HostRange
---@param happens_before clbuf.HappensBefore
local function add_access(buffer, step, host_range, happens_before)
  local is_mapped = false
  for _, pairing in ipairs(buffer.pairings) do
    local is_covered = false
    for _, mapping in ipairs(pairing.open_mappings) do
      is_covered = is_covered or (contains(mapping, host_range) and happens_before(mapping.map, step))
    end
    pairing.hazard_count, is_mapped = pairing.hazard_count + (is_covered and 0 or 1), is_mapped or is_covered
  end
  if is_mapped and step.queue then
    table.insert(buffer.transfers, { step = step, host_range = host_range })
  end
end

---Sets the `mapping` of each unmap, and the `unmap` of that mapping.
---@param steps table[]
---@param happens_before clbuf.HappensBefore
return function(steps, happens_before)
  local buffers, mapped = {}, {}
  for i = #steps, 1, -1 do
    local mapping = steps[i].kind == "map" and steps[i].mapping
    if mapping then
      local root = mapping.memory.root
      buffers[root] = buffers[root]
        or { pairings = { { open_mappings = {}, hazard_count = 0 } }, transfers = {}, write_maps = {} }
      local write_maps = buffers[root].write_maps
      write_maps[#write_maps + 1] = mapping.access ~= "CL_MAP_READ" and mapping or nil
    end
  end
  for _, step in ipairs(steps) do
    for _, host_range in ipairs(step.addresses or {}) do
      for buffer in pairs(host_range.is_on_device and {} or mapped) do
        add_access(buffer, step, host_range, happens_before)
      end
    end
    local buffer = step.mapping and buffers[step.mapping.memory.root]
    if step.kind == "map" then
      add_map(buffer, step.mapping)
    elseif step.kind == "unmap" then
      add_unmap(buffer, step, happens_before)
    end
    if buffer then
      mapped[buffer] = buffer.pairings[1].open_mappings[1]
    elseif step.kind == "release" and buffers[step.object] then
      mapped[buffers[step.object]] = nil
    end
  end
  for _, buffer in pairs(buffers) do
    local pair = select_best_pairings(buffer.pairings)[1].last
    while pair do
      pair.unmap.mapping, pair.mapping.unmap = pair.mapping, pair.unmap
      pair = pair.previous
    end
  end
end
