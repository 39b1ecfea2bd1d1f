-- Device, host-resident or pinned memory: which gets a kernel's results to the host soonest?
local cl = require "clbuf"

local QUESTION = "CAL, AMD's interface before OpenCL, had local, remote and pinned memory. They are a plain buffer, a "
  .. "host-resident one, and aligned use_host_ptr. Which is for what? (AMD developer forum)"
local lab = cl.lab("local-remote-pinned", QUESTION, ...)
local ctx, q = lab.ctx, lab.q
local SIZE = lab:size "16MiB"
local RESIDENT_FLAGS, NO_RESIDENT_REASON = cl.host_resident(lab.device)
local READBACK_METHODS = { "loop", "memmove", "stream", "read" }

-- The experiments

local function new_local_buffer() return ctx:buffer(SIZE) end
local function new_remote_buffer() return ctx:buffer(SIZE, RESIDENT_FLAGS) end
local function new_pinned_buffer(offset)
  return ctx:buffer(cl.host("uchar", SIZE, { offset = offset }), "use_host_ptr")
end

-- The short kernel turns these sevens into eights.
local sevens = ctx:buffer(cl.host("uint", SIZE // 4):fill(7), "copy_host_ptr")
local function launch_kernel(results) return lab:add(q, sevens, results, 1) end
local function is_all_eights(view) return view:sum() == 8 * #view end

-- 1. Run the kernel, and get its results into a host array: by a read, or by a map and one of cl.copy's methods.
local function make_readback_case(allocate, method)
  return function()
    local results, array = allocate(), cl.host("uint", SIZE // 4)
    local function run()
      launch_kernel(results)
      if method == "read" then
        q:read(results, array)
      else
        local mapped <close> = q:map(results, "read", { type = "uint" })
        cl.copy(array, mapped, method)
      end
    end
    return { run = run, verify = function() return is_all_eights(array) end }
  end
end

local function time_readbacks()
  local kinds = { { "local", new_local_buffer }, { "pinned", new_pinned_buffer } }
  if RESIDENT_FLAGS then
    table.insert(kinds, { "remote", new_remote_buffer })
  end
  local cases = {}
  for _, kind in ipairs(kinds) do
    for _, method in ipairs(READBACK_METHODS) do
      table.insert(cases, { kind[1] .. " by " .. method, make_readback_case(kind[2], method) })
    end
  end
  local timings = lab:time(SIZE, cases)
  return { timings = { table.unpack(timings) } }, timings, kinds
end

-- 2. Unmap a buffer, run the kernel on it several times, and map it again.
local function make_pass_case(allocate, passes)
  return function()
    local buffer = allocate()
    local function run()
      q:map(buffer, lab:overwriting()):unmap()
      for _ = 1, passes do
        lab:add(q, buffer, buffer, 1)
      end
      q:map(buffer, "read"):unmap()
    end
    return { run = run }
  end
end

local function time_passes()
  if not RESIDENT_FLAGS then
    return { skipped = "There is no remote memory: " .. NO_RESIDENT_REASON .. "." }
  end
  local trials, facts = {}, {}
  for i, passes in ipairs { 1, 2, 3, 4, 8, 16 } do
    local timings = lab:time(SIZE, {
      { "local", make_pass_case(new_local_buffer, passes) },
      { "remote", make_pass_case(new_remote_buffer, passes) },
    })
    trials[i] = { passes = passes, timings = timings, outcome = lab.compare(timings["local"], timings.remote) }
  end
  -- The crossover is where local memory starts to win and goes on winning. A win at the last count alone may be chance.
  for i = #trials - 1, 1, -1 do
    if trials[i].outcome ~= "faster" or trials[i + 1].outcome ~= "faster" then
      break
    end
    facts.crossover_passes = trials[i].passes
  end
  return facts, trials
end

-- 3. Time pinned memory against local memory and at a worse alignment, and read it with no map.
local function test_pinned_claims()
  local timings = lab:time(SIZE, {
    { "local memory", make_readback_case(new_local_buffer, "memmove") },
    { "pinned memory", make_readback_case(new_pinned_buffer, "memmove") },
    { "misaligned pinned memory", make_readback_case(function() return new_pinned_buffer(16) end, "memmove") },
  })
  local memory = cl.host("uint", SIZE // 4)
  local buffer <close> = ctx:buffer(memory, "use_host_ptr")
  launch_kernel(buffer):wait()
  local facts = {}
  local hazards = ctx:tolerate(function() facts.current_without_map = is_all_eights(memory) end)
  facts.hazard = hazards[1].name
  return facts, timings
end

-- 4. Start a copy on a queue of its own, and do other work of about the same length after it or during it.
local function time_overlaps()
  local copy_queue, pinned, target, results =
    ctx:queue(), ctx:pinned("uchar", SIZE), ctx:buffer(SIZE), new_local_buffer()
  local function start_copy()
    local event = copy_queue:write(target, pinned, { blocking = false })
    copy_queue:flush()
    return event
  end
  local copy_seconds = cl.measure(start_copy, { budget = 0.05 }).seconds
  local passes =
    math.ceil(copy_seconds / cl.measure(function() launch_kernel(results) end, { budget = 0.05 }).seconds)

  local function work_on_host()
    local deadline = cl.now() + copy_seconds
    repeat
    until cl.now() >= deadline
  end
  local function work_on_device()
    for _ = 1, passes do
      launch_kernel(results)
    end
    q:flush()
  end
  local function time_overlap(work)
    local function run_sequentially()
      start_copy():wait()
      work()
    end
    local function run_concurrently()
      start_copy()
      work()
    end
    return cl.measure({ { "in turn", run_sequentially }, { "together", run_concurrently } }, { budget = 0.1 })
  end
  return { copy_seconds = copy_seconds }, time_overlap(work_on_host), time_overlap(work_on_device)
end

-- 5. Write an ordinary array as it is and after registering it, beside memory that the driver has pinned.
local function time_registration()
  local function make_write_case(allocate)
    return function()
      local source, target = allocate():random(1), new_local_buffer()
      return {
        run = function() return q:write(target, source) end,
        verify = function()
          return not source:mismatch(q:read(target) --[[@as clbuf.View]])
        end,
      }
    end
  end
  local function new_array() return cl.host("uchar", SIZE) end
  local timings = lab:time(SIZE, {
    { "ordinary", make_write_case(new_array) },
    { "registered", make_write_case(function() return ctx:register_host_memory(new_array()) end) },
    { "alloc_host_ptr", make_write_case(function() return ctx:pinned("uchar", SIZE) end) },
  })
  local array <close> = new_array()
  local seconds = cl.time(function() ctx:unregister_host_memory(ctx:register_host_memory(array)) end)
  return { registration_seconds = seconds, outcome = lab.compare(timings.registered, timings.ordinary) }, timings
end

-- The report

lab:point(
  "There is a fastest way to get a short kernel's results into a host array.",
  "Nothing.",
  time_readbacks,
  function(_, timings, kinds)
    local rows, best_of_each = { { "kernel, then", "map, loop", "map, memmove", "map, stream", "read" } }, {}
    for i, kind in ipairs(kinds) do
      rows[i + 1] = { kind[1] }
      for _, method in ipairs(READBACK_METHODS) do
        local result = timings[kind[1] .. " by " .. method]
        table.insert(rows[i + 1], lab.time_text(result.seconds))
        if not best_of_each[i] or result.seconds < best_of_each[i].seconds then
          best_of_each[i] = result
        end
      end
    end
    local skipped = NO_RESIDENT_REASON and ("\nThere is no remote memory: %s."):format(NO_RESIDENT_REASON) or ""
    return {
      observed = ("For %s:\n%s%s"):format(lab.size_text(SIZE), lab.table(rows), skipped),
      verdict = ("Taking the best way for each kind of memory, %s."):format(lab.best(best_of_each)),
      advice = "Use the results in what clEnqueueMapBuffer returns for CL_MAP_READ if you can, and save the copy out.",
      recipe = "readback",
    }
  end
)

lab:point("Remote memory is never worth it.", "Nothing.", time_passes, function(facts, trials)
  local rows, remote_wins = { { "passes", "local", "remote", "local against remote" } }, false
  for i, trial in ipairs(trials) do
    local times = { lab.time_text(trial.timings["local"].seconds), lab.time_text(trial.timings.remote.seconds) }
    rows[i + 1] = { tostring(trial.passes), times[1], times[2], trial.outcome }
    remote_wins = remote_wins or trial.outcome == "slower"
  end
  local observed = "To hand %s over, run some kernel passes, and take it back:\n%s"
  local conclusion = { observed = observed:format(lab.size_text(SIZE), lab.table(rows)) }
  conclusion.verdict = remote_wins and "No: remote memory wins at some numbers of passes."
    or "Remote memory was not surely faster at any number of passes."
  if facts.crossover_passes then
    conclusion.verdict = conclusion.verdict
      .. (" Local memory wins from %d passes on."):format(facts.crossover_passes)
  end
  if remote_wins then
    conclusion.advice = ("For data that a kernel touches once or only in part, create the buffer with %s, "):format(
      RESIDENT_FLAGS
    ) .. "and reach it with clEnqueueMapBuffer."
    conclusion.recipe = "zero-copy-input"
  end
  return conclusion
end)

lab:point(
  "Pinned memory is the fastest, needs 4 KiB alignment, and needs no map.",
  "use_host_ptr needs only the alignment of the kernel's types, and is current only while mapped.",
  test_pinned_claims,
  function(facts, timings)
    local plain, aligned, misaligned = table.unpack(timings)
    local observed = "A kernel, a map and a copy out gave right results at either alignment:\n%s\n"
      .. "With no map, the results were %s, and clbuf said %s."
    local verdict = "On speed, %s. It works 16 bytes off the alignment, and %s. It does need a map%s."
    local caveat = facts.current_without_map and ", although this device forgives leaving that out" or ""
    return {
      observed = observed:format(timings, facts.current_without_map and "there" or "stale", facts.hazard),
      verdict = verdict:format(lab.best { plain, aligned }, lab.best { aligned, misaligned }, caveat),
      advice = "Give CL_MEM_USE_HOST_PTR memory that is aligned to 4 KiB all the same, since some GPUs share it only "
        .. "then, and always call clEnqueueMapBuffer before you read it.",
      recipe = "zero-copy-input",
    }
  end
)

local function describe_overlap(timings, copy_seconds, work)
  local outcome = lab.compare(timings.together, timings["in turn"])
  if outcome == "faster" then
    local fraction = math.min(1, (timings["in turn"].seconds - timings.together.seconds) / copy_seconds)
    return ("About %.0f%% of the copy hides behind %s."):format(100 * fraction, work), true
  elseif outcome == "cannot tell" then
    return ("The timings vary too much to tell whether it hides behind %s."):format(work), false
  end
  return ("None of it hides behind %s."):format(work), false
end

lab:point(
  "An asynchronous copy hides behind other work.",
  "It may run beside the host and other queues, or not.",
  time_overlaps,
  function(facts, with_host, with_kernels)
    local behind_host, hides_behind_host = describe_overlap(with_host, facts.copy_seconds, "the host's work")
    local behind_kernels, hides_behind_kernels = describe_overlap(with_kernels, facts.copy_seconds, "kernels")
    local observed = "A copy of %s takes %s. With work on the host:\n%s\nWith kernels:\n%s"
    local conclusion = {
      observed = observed:format(lab.size_text(SIZE), lab.time_text(facts.copy_seconds), with_host, with_kernels),
      verdict = behind_host .. " " .. behind_kernels,
    }
    if hides_behind_host or hides_behind_kernels then
      conclusion.advice =
        "Call clEnqueueWriteBuffer with CL_FALSE on pinned memory, on a queue of its own, and then clFlush."
      conclusion.recipe = "overlap"
    end
    return conclusion
  end
)

lab:point(
  "Memory that you allocated yourself can be pinned in place.",
  "Nothing. A use_host_ptr buffer may pin the memory under it, or copy it.",
  time_registration,
  function(facts, timings)
    local observed = "A write of %s:\n%s\nRegistering and unregistering took %s."
    local conclusion =
      { observed = observed:format(lab.size_text(SIZE), timings, lab.time_text(facts.registration_seconds)) }
    if facts.outcome ~= "faster" then
      conclusion.verdict = "Registered memory was not surely faster than ordinary memory."
      return conclusion
    end
    local transfer_count = facts.registration_seconds / (timings.ordinary.seconds - timings.registered.seconds)
    conclusion.verdict = ("Yes, and it pays from transfer %d on."):format(math.floor(transfer_count) + 1)
    conclusion.advice = "Create a CL_MEM_USE_HOST_PTR buffer over an array that you reuse, and go on passing the "
      .. "array to clEnqueueWriteBuffer. Release that buffer before you free the array."
    conclusion.recipe = "register-host-memory"
    return conclusion
  end
)

return lab:finish()
