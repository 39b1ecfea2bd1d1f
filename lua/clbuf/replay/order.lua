-- Computes the happens-before relation of a replay's steps, and sets each step's `position` in the list.

---Computes the direct predecessors of each step.
---@param steps table[]
---@return table<table, table[]> earlier_of
---@return table<table, boolean> waits the steps at which the host synchronizes with all their predecessors
local function build_dependency_graph(steps)
  local predecessors_by_step, is_host_wait, last_wait, producers, unfenced, barriers = {}, {}, nil, {}, {}, {}
  for position, step in ipairs(steps) do
    local predecessors, queue, kind = { last_wait }, step.queue, step.kind
    for _, event in ipairs(step.wait_list or {}) do
      predecessors[#predecessors + 1] = producers[event]
    end
    if queue and kind ~= "flush" then
      local is_fence = kind == "finish" or ((kind == "marker" or kind == "barrier") and not step.wait_list[1])
      local unfenced_steps = unfenced[queue] or {}
      if is_fence or not queue.out_of_order then
        table.move(unfenced_steps, 1, #unfenced_steps, #predecessors + 1, predecessors)
        unfenced_steps = {}
      end
      predecessors[#predecessors + 1], unfenced_steps[#unfenced_steps + 1] = barriers[queue], step
      unfenced[queue], barriers[queue] = unfenced_steps, kind == "barrier" and step or barriers[queue]
    end
    if step.event then
      producers[step.event] = step
    end
    if step.blocking or kind == "wait" or kind == "finish" then
      is_host_wait[step], last_wait = true, step
    end
    step.position, predecessors_by_step[step] = position, predecessors
  end
  return predecessors_by_step, is_host_wait
end

---@alias clbuf.HappensBefore fun(command: table, step: table): boolean

---@param steps table[]
---@return clbuf.HappensBefore
return function(steps)
  local predecessors_by_step, is_host_wait = build_dependency_graph(steps)
  local searches = {}
  return function(command, step)
    local search = searches[command] or { position = command.position, followers = { [command] = true } }
    searches[command] = search
    local successors = search.followers
    -- Once the host has synchronized with `command`, it happens before every later step, so the search ends.
    local function is_host_synchronized()
      return successors[steps[search.position]] and is_host_wait[steps[search.position]]
    end
    while search.position < step.position and not is_host_synchronized() do
      search.position = search.position + 1
      for _, predecessor in ipairs(predecessors_by_step[steps[search.position]]) do
        successors[steps[search.position]] = successors[steps[search.position]] or successors[predecessor]
      end
    end
    return step.position > search.position or successors[step] == true
  end
end
