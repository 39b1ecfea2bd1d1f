-- Random commands wait for three user events and for each other. Then each user event completes, fails or stays unset.
-- The arguments are the first seed and the number of programs.
local cl = require "clbuf"

local COMMANDS = 14
local ctx, kernel

local function new_filled_buffer(letter) return ctx:buffer(cl.host("uchar", 4):fill(letter:byte()), "copy_host_ptr") end

local function make_reader(buffer)
  return function(q) return q:read(buffer):bytes() end
end

-- Each enqueues a command on memory of its own. It returns the event, and a function that must then return "xxxx".
local KINDS = {
  marker = function(q, wait) return q:marker { wait = wait } end,
  barrier = function(q, wait) return q:barrier { wait = wait } end,
  migrate = function(q, wait) return q:migrate(new_filled_buffer "-", "host", { wait = wait }) end,
  fill = function(q, wait)
    local buffer = new_filled_buffer "-"
    return q:fill(buffer, "x", { wait = wait }), make_reader(buffer)
  end,
  write = function(q, wait)
    local buffer = new_filled_buffer "-"
    return q:write(buffer, "xxxx", { wait = wait, blocking = false }), make_reader(buffer)
  end,
  copy = function(q, wait)
    local buffer = new_filled_buffer "-"
    return q:copy(new_filled_buffer "x", buffer, { wait = wait }), make_reader(buffer)
  end,
  launch = function(q, wait)
    local buffer = new_filled_buffer "-"
    return q:run(kernel, { 4, wait = wait }, buffer), make_reader(buffer)
  end,
  read = function(q, wait)
    local view = cl.host("uchar", 4)
    return q:read(new_filled_buffer "x", view, { wait = wait, blocking = false }),
      function() return view:bytes() end
  end,
  map = function(q, wait)
    local view = q:map(new_filled_buffer "x", "read", { wait = wait, blocking = false })
    return view.event, function() return view:bytes() end
  end,
}

local function choose_item(list) return list[math.random(#list)] end

-- Each step has its event, and the set of user events that it follows.
local function enqueue_step(queue, steps)
  local step, waits = { follows = {} }, {}
  local function add_dependency(prior)
    for user_event in pairs(prior.follows) do
      step.follows[user_event] = true
    end
  end
  for i = 1, math.random(0, 3) do
    local prior = choose_item(steps)
    waits[i] = prior.event
    add_dependency(prior)
  end
  step.kind = choose_item { "marker", "barrier", "migrate", "fill", "write", "copy", "launch", "read", "map" }
  local follows_queue = (step.kind == "marker" or step.kind == "barrier") and not waits[1]
  for _, prior in ipairs(queue.steps) do
    if follows_queue or not queue.out_of_order or prior.kind == "barrier" then
      add_dependency(prior)
    end
  end
  step.event, step.result = KINDS[step.kind](queue.q, waits)
  table.insert(queue.steps, step)
  table.insert(steps, step)
end

local function get_expected_status(step, outcomes)
  local status = "complete"
  for user_event in pairs(step.follows) do
    if outcomes[user_event] == "fail" then
      return "failed"
    elseif not outcomes[user_event] then
      status = nil
    end
  end
  return status
end

local function run_program(seed)
  math.randomseed(seed)
  if not ctx then
    ctx = cl.context()
    kernel = ctx:program("kernel void k(global uchar *x) { x[get_global_id(0)] = 'x'; }"):kernel "k"
  end
  local queues, steps, outcomes = {}, {}, {}
  for i = 1, 3 do
    local out_of_order = ctx.device.out_of_order and math.random(3) == 1
    queues[i] = { q = ctx:queue { out_of_order = out_of_order }, out_of_order = out_of_order, steps = {} }
    local user_event = ctx:user_event()
    steps[i] = { event = user_event, follows = { [user_event] = true } }
  end
  for _ = 1, COMMANDS do
    enqueue_step(choose_item(queues), steps)
  end
  local ends_unset = seed % 16 == 0
  for i = 1, ends_unset and math.random(0, 2) or 3 do
    local user_event = steps[(seed + i) % 3 + 1].event
    outcomes[user_event] = choose_item { "complete", "fail" }
    user_event[outcomes[user_event]](user_event)
  end
  local failed, reader = 0, ctx:queue()
  for number, step in ipairs(steps) do
    local expected, label = get_expected_status(step, outcomes), ("seed %d, step %d"):format(seed, number)
    if expected == "complete" then
      step.event:wait()
      assert(not step.result or step.result(reader) == "xxxx", label)
    end
    assert(not expected or step.event:status() == expected, label)
    failed = failed + (expected == "failed" and 1 or 0)
  end
  if ends_unset then
    ctx:release()
    ctx = nil
    return failed
  end
  for _, queue in ipairs(queues) do
    local event, result = KINDS.launch(queue.q)
    event:wait()
    assert(result(queue.q) == "xxxx")
    queue.q:release()
  end
  return failed
end

local first, failed = math.tointeger(arg[1]), 0
for seed = first, first + arg[2] - 1 do
  failed = failed + run_program(seed)
end
print(failed .. " commands failed as they should")
