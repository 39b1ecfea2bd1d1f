-- May double buffers stay mapped permanently, and what does the legal version cost?
local cl = require "clbuf"

local QUESTION = "Two short programs alternate over two input and two output buffers, while the host fills and reads "
  .. "the other pair. Can the maps and unmaps be left out? (Arm forum, Mali-T628)"
local lab = cl.lab("double-buffering", QUESTION, ...)
local ctx, q = lab.ctx, lab.q
local SIZE, ROUNDS, TIMED_ROUNDS = 64 << 10, 20, 6

-- The experiments

-- A pair has an `input` and an `output` buffer for its program, which adds `amount`. The host accesses them through
-- `input_view` and `output_view`.
local function new_pair(size, amount)
  return { input = ctx:buffer(size, "alloc_host_ptr"), output = ctx:buffer(size, "alloc_host_ptr"), amount = amount }
end

local function launch_kernel(pair, queue) return lab:add(queue, pair.input, pair.output, pair.amount) end

local function map_pair(pair, queue, blocking)
  pair.input_view = queue:map(pair.input, lab:overwriting(), { type = "uint", blocking = blocking })
  pair.output_view = queue:map(pair.output, "read", { type = "uint", blocking = blocking })
  return pair
end

local function unmap_pair(pair)
  pair.input_view:unmap()
  pair.output_view:unmap()
end

-- Alternates over `buffer_pairs`, and counts the rounds with wrong results. `exchange` processes a pair on the device.
local function count_stale(buffer_pairs, exchange)
  local stale = 0
  for round = 1, ROUNDS do
    local pair = buffer_pairs[round % 2 + 1]
    pair.input_view:fill(100 * round)
    exchange(pair)
    if pair.output_view:sum() ~= (100 * round + pair.amount) * #pair.output_view then
      stale = stale + 1
    end
  end
  return stale
end

-- 1. Map once, and launch on the mapped buffers. Inside ctx:tolerate, clbuf forwards the call to the driver.
local function launch_while_mapped()
  local buffer_pairs = { map_pair(new_pair(SIZE, 1), q), map_pair(new_pair(SIZE, 2), q) }
  local facts = { rounds = ROUNDS }
  local hazards = ctx:tolerate(function()
    facts.stale = count_stale(buffer_pairs, function(pair) launch_kernel(pair, q):wait() end)
  end)
  return facts, hazards
end

-- 2. The posted loop ends with the first pair mapped, and then starts over with a launch.
local function run_posted_loop()
  local pair = map_pair(new_pair(SIZE, 1), q)
  local hazard = ctx:tolerate(function() launch_kernel(pair, q):wait() end)[1]
  return { hazard = hazard and hazard.name }, hazard
end

-- 3. The legal loop. If the maps do not block, the host works on one pair while the device has the other.
local function make_legal_loop(queues, blocking)
  return function(size)
    local buffer_pairs = { map_pair(new_pair(size, 1), queues[1]), map_pair(new_pair(size, 2), queues[2]) }
    local function run()
      for round = 1, TIMED_ROUNDS do
        local pair, queue = buffer_pairs[round % 2 + 1], queues[round % 2 + 1]
        pair.output_view.event:wait()
        pair.output_view:sum()
        pair.input_view:fill(round)
        unmap_pair(pair)
        launch_kernel(pair, queue)
        map_pair(pair, queue, blocking)
        queue:flush()
      end
    end
    local function verify()
      return buffer_pairs[1].output_view:sum() == (TIMED_ROUNDS + 1) * #buffer_pairs[1].output_view
    end
    return { run = run, verify = verify, bytes = TIMED_ROUNDS * size }
  end
end

local function make_map_loop(size)
  local pair = map_pair(new_pair(size, 1), q)
  local function run()
    for _ = 1, TIMED_ROUNDS do
      unmap_pair(pair)
      map_pair(pair, q)
    end
  end
  return { run = run }
end

local function time_loops()
  local max_size, by_size = lab:size "16MiB", {}
  local overlapped = make_legal_loop({ q, ctx:queue() }, false)
  for i, size in ipairs { max_size // 256, max_size // 16, max_size } do
    by_size[i] = lab:time(size, {
      { "the maps alone", make_map_loop },
      { "the blocking loop", make_legal_loop({ q, q }, true) },
      { "the non-blocking loop", make_legal_loop({ q, q }, false) },
      { "the loop on two queues", overlapped },
    })
  end
  local run = overlapped(max_size).run
  cl.time(run) -- The first run includes the new buffers' page faults, so the second is traced.
  local trace = cl.trace(function() cl.time(run) end)
  local overlap = trace.hidden_seconds / math.max(trace.busy_seconds, 1e-9)
  return { overlap = overlap, timings = { table.unpack(by_size[#by_size]) } }, by_size, trace
end

-- 4. Two legal ways to map only once: transfers from pinned memory, and fine-grained shared virtual memory.
local function add_staging(pair)
  pair.input_view, pair.output_view = ctx:pinned("uint", SIZE // 4), ctx:pinned("uint", SIZE // 4)
  return pair
end

local function new_svm_pair(amount)
  local input = ctx:svm("uint", SIZE // 4, "svm_fine_grain_buffer")
  local output = ctx:svm("uint", SIZE // 4, "svm_fine_grain_buffer")
  return { input = input, output = output, input_view = input, output_view = output, amount = amount }
end

local function map_only_once()
  local facts = {}
  facts.stale_with_staging = count_stale(
    { add_staging(new_pair(SIZE, 1)), add_staging(new_pair(SIZE, 2)) },
    function(pair)
      q:write(pair.input, pair.input_view, { blocking = false })
      launch_kernel(pair, q)
      q:read(pair.output, pair.output_view)
    end
  )
  if lab.device.svm_fine then
    facts.stale_with_svm = count_stale(
      { new_svm_pair(1), new_svm_pair(2) },
      function(pair) launch_kernel(pair, q):wait() end
    )
  end
  return facts
end

-- The report

lab:point(
  "The buffers may stay mapped for good.",
  "Undefined: no kernel may use a buffer that is mapped for writing, or write a mapped one.",
  launch_while_mapped,
  function(facts, hazards)
    local observed = "%d of %d results were stale, with no error from the driver. clbuf saw %s %d times."
    return {
      observed = observed:format(facts.stale, ROUNDS, hazards[1].name, #hazards),
      verdict = facts.stale > 0 and "No: neither side sees the other's writes."
        or "It works here by luck, and breaks on other devices.",
      advice = "Call clEnqueueUnmapMemObject before each launch. On Mali, that is what flushes the CPU's caches.",
      recipe = "double-buffering",
    }
  end
)

lab:point(
  "The loop as posted is right.",
  "The same rule holds for the last launch as for the others.",
  run_posted_loop,
  function(_, hazard)
    return {
      observed = hazard and hazard.message:gsub("\n%s*", "\n") or "There was no hazard.",
      verdict = hazard and "No: it comes round with the first pair still mapped." or "Yes.",
      advice = "Make every round the same: clEnqueueUnmapMemObject, clEnqueueNDRangeKernel, clEnqueueMapBuffer.",
      recipe = "double-buffering",
    }
  end
)

local function format_round_table(by_size)
  local rows = { { "each round", "maps alone", "blocking", "non-blocking", "two queues" } }
  for i, timings in ipairs(by_size) do
    rows[i + 1] = { lab.size_text(timings[1].size) }
    for _, loop in ipairs(timings) do
      table.insert(rows[i + 1], lab.time_text(loop.seconds / TIMED_ROUNDS))
    end
  end
  return lab.table(rows)
end

lab:point(
  "Map and unmap cost too much to do in every round.",
  "Nothing. Non-blocking maps let the host work meanwhile.",
  time_loops,
  function(facts, by_size, trace)
    local maps, blocking, non_blocking, two_queues = table.unpack(by_size[#by_size])
    local observed = "%s\nWith two queues, the host was at work for %.0f%% of the device's time:\n%s"
    local conclusion = {
      observed = observed:format(format_round_table(by_size), 100 * facts.overlap, trace),
      verdict = ("At %s, %s. With a second queue, %s."):format(
        lab.size_text(maps.size),
        lab.best { blocking, non_blocking },
        (lab.best { blocking, two_queues })
      ),
    }
    if lab.compare(non_blocking, blocking) == "faster" or lab.compare(two_queues, blocking) == "faster" then
      conclusion.advice =
        "Call clEnqueueMapBuffer with CL_FALSE, and clWaitForEvents only when you need the memory."
      conclusion.recipe = "double-buffering"
    end
    return conclusion
  end
)

lab:point(
  "There is a legal way to map only once.",
  "Two: transfers from pinned memory that stays mapped, and fine-grained SVM, which needs no map.",
  map_only_once,
  function(facts)
    local svm = "The device has no fine-grained SVM."
    if facts.stale_with_svm then
      svm = ("With fine-grained SVM, %d were."):format(facts.stale_with_svm)
    end
    local is_correct = facts.stale_with_staging + (facts.stale_with_svm or 0) == 0
    return {
      observed = ("With pinned staging, %d of %d results were stale. %s"):format(
        facts.stale_with_staging,
        ROUNDS,
        svm
      ),
      verdict = is_correct and "Yes, and with no hazard." or "This driver gets it wrong.",
      advice = "Keep a CL_MEM_ALLOC_HOST_PTR buffer mapped, and pass its pointer to clEnqueueWriteBuffer and "
        .. "clEnqueueReadBuffer. That works everywhere.",
      recipe = "pinned-staging",
    }
  end
)

return lab:finish()
