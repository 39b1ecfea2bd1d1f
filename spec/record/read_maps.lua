-- Runs random programs, from one seed to another, in which many read maps of one buffer overlap. A call that would be a
-- hazard raises before it reaches the driver, and so is left out.
local cl = require "clbuf"

local CELL, CELLS, STEPS = 128, 4, 30
local random = math.random

local ctx <close> = cl.context()

local function run_program()
  local queues = { ctx:queue(), ctx:queue(), ctx:queue { out_of_order = true } }
  local contents = cl.host("int", CELL * CELLS // 4):iota()
  local buffer = ctx:buffer(contents, random(2) == 1 and "copy_host_ptr" or "use_host_ptr")
  local mappings, events, copies = {}, {}, {}

  local function map(q, wait, access, first, count)
    local options = { offset = CELL * first, size = CELL * count, blocking = random(3) == 1, wait = wait }
    table.insert(mappings, q:map(buffer, access, options))
    return mappings[#mappings].event
  end
  local function map_to_read(q, wait) return map(q, wait, "read", random(4) // 4, random(CELLS - 1)) end
  local function map_to_write(q, wait) return map(q, wait, "read|write", random(CELLS - 1), 1) end
  local function unmap(q, wait)
    local index = random(#mappings)
    local event = mappings[index]:unmap { queue = q, wait = wait }
    table.remove(mappings, index)
    return event
  end
  local function copy(q, wait)
    local mapping = mappings[random(#mappings)]
    local to = ctx:buffer(mapping.size)
    local event = q:write(to, mapping, { blocking = random(2) == 1, wait = wait })
    table.insert(copies, to)
    return event
  end
  local function finish_all()
    for _, q in ipairs(queues) do
      q:finish()
    end
  end

  local actions = { map_to_read, map_to_read, map_to_read, map_to_write, unmap, unmap, copy, copy }
  for _ = 1, STEPS do
    local action = mappings[1] and actions[random(#actions)] or map_to_read
    local is_legal, event = pcall(action, queues[random(#queues)], events[#events - random(0, 7)])
    events[#events + 1] = is_legal and event or nil
  end
  finish_all()
  for _, mapping in ipairs(mappings) do
    mapping:unmap()
  end
  for _, to in ipairs(copies) do
    queues[1]:read(to)
  end
  finish_all()
end

for seed = tonumber(arg[1]), tonumber(arg[2]) do
  math.randomseed(seed)
  run_program()
end
