-- Must pinned staging memory be unmapped between transfers, and what does pinning buy?
local cl = require "clbuf"

local QUESTION = "A port of NVIDIA's bandwidth test fills a mapped alloc_host_ptr buffer, unmaps it, maps it again "
  .. "and times transfers from it. Is all of that needed? (JogAmp forum)"
local lab = cl.lab("pinned-remap", QUESTION, ...)
local ctx, q = lab.ctx, lab.q
local SIZE = 1 << 20
local OVERWRITE = lab:overwriting() -- This is "write_invalidate_region", except on OpenCL 1.1.

-- The experiments

-- 1. Write from a staging buffer while it is mapped, and again after its unmap.
local function write_from_staging()
  local target, readback = ctx:buffer(SIZE), cl.host("uchar", SIZE)
  local staging = q:map(ctx:buffer(SIZE, "alloc_host_ptr"), "write"):random(1)
  q:write(target, staging)
  q:read(target, readback)
  local is_transferred = not readback:mismatch(staging)
  staging:unmap()
  local error_name = lab.refusal(function() q:write(target, staging) end)
  return { works_while_mapped = is_transferred, after_unmap = error_name }
end

-- 2. Map a buffer twice, with some other allocations in between.
local function keeps_address(buffer, allocations)
  local first = q:map(buffer, "write")
  local address = first.address
  first:unmap():wait()
  local others = {}
  while #others < allocations do
    table.insert(others, ctx:pinned("uchar", SIZE))
  end
  local second <close> = q:map(buffer, "write")
  return second.address == address
end

local function compare_addresses()
  return {
    at_once = keeps_address(ctx:buffer(SIZE, "alloc_host_ptr"), 0),
    after_allocations = keeps_address(ctx:buffer(SIZE, "alloc_host_ptr"), 8),
    use_host_ptr = keeps_address(ctx:buffer(cl.host("uchar", SIZE), "use_host_ptr"), 8),
  }
end

-- 3. Change a buffer with a kernel, and see whether a new map shows the change.
local function shows_current_data(access)
  local buffer = ctx:buffer(SIZE, "alloc_host_ptr")
  q:map(buffer, "write", { type = "uint" }):fill(41):unmap()
  lab:add(q, buffer, buffer, 1)
  local remapped <close> = q:map(buffer, access, { type = "uint" })
  return remapped:sum() == 42 * #remapped
end

local function compare_accesses()
  return {
    read = shows_current_data "read",
    write = shows_current_data "write",
    overwrite = shows_current_data(OVERWRITE),
  }
end

-- 4. Time four transfer methods, from pageable memory and from pinned memory.
local function write_buffer(buffer, memory) q:write(buffer, memory) end
local function read_buffer(buffer, memory) q:read(buffer, memory) end

local function write_by_map(buffer, memory)
  local mapped <close> = q:map(buffer, OVERWRITE)
  cl.copy(mapped, memory)
end

local function read_by_map(buffer, memory)
  local mapped <close> = q:map(buffer, "read")
  cl.copy(memory, mapped)
end

local function allocate_pageable(size) return cl.host("uchar", size) end
local function allocate_pinned(size) return ctx:pinned("uchar", size) end

local function make_case(allocate, transfer)
  return function(size)
    local buffer, memory = ctx:buffer(size), allocate(size):random(1)
    q:write(buffer, memory)
    return {
      -- A kernel changes the buffer first, so that the driver cannot reuse a cached copy.
      before = function() lab:add(q, buffer, buffer, 1) end,
      run = function() transfer(buffer, memory) end,
      verify = function()
        local mapped <close> = q:map(buffer, "read")
        return not mapped:mismatch(memory)
      end,
    }
  end
end

local function time_transfers()
  local size = lab:size "16MiB"
  local timings = lab:time(size, {
    { "a pageable write", make_case(allocate_pageable, write_buffer) },
    { "a pinned write", make_case(allocate_pinned, write_buffer) },
    { "a pageable read", make_case(allocate_pageable, read_buffer) },
    { "a pinned read", make_case(allocate_pinned, read_buffer) },
    { "pageable into a map", make_case(allocate_pageable, write_by_map) },
    { "pinned into a map", make_case(allocate_pinned, write_by_map) },
    { "pageable out of a map", make_case(allocate_pageable, read_by_map) },
    { "pinned out of a map", make_case(allocate_pinned, read_by_map) },
  })
  local pinning_seconds = cl.time(allocate_pinned, size)
  return { pinning_seconds = pinning_seconds, timings = { table.unpack(timings) } }, timings, size
end

-- The report

lab:point(
  "A staging buffer must be unmapped before its pointer is the source of a write.",
  "A mapped pointer may be the host pointer of a transfer to another buffer. After the unmap it is invalid.",
  write_from_staging,
  function(facts)
    local outcome = facts.works_while_mapped and "arrived" or "did not arrive"
    return {
      observed = ("While it was mapped, the data %s. After the unmap, clbuf said %s."):format(
        outcome,
        facts.after_unmap
      ),
      verdict = facts.works_while_mapped and "No: it must stay mapped." or "This driver breaks the rule.",
      advice = "Call clEnqueueMapBuffer once on a CL_MEM_ALLOC_HOST_PTR buffer, and keep it mapped for as long as you "
        .. "transfer from it (ctx:pinned).",
      recipe = "pinned-staging",
    }
  end
)

lab:point(
  "A second map returns the same address.",
  "Only use_host_ptr fixes the address.",
  compare_addresses,
  function(facts)
    local labels = { [true] = "the same", [false] = "different" }
    local observed = "With alloc_host_ptr it was %s at once, and %s after 8 other allocations. "
      .. "With use_host_ptr it was %s."
    return {
      observed = observed:format(
        labels[facts.at_once],
        labels[facts.after_allocations],
        labels[facts.use_host_ptr]
      ),
      verdict = facts.at_once and facts.after_allocations and "Here it does, but only by luck." or "No: it moved.",
      advice = "Use the pointer that each clEnqueueMapBuffer returns, and keep none after clEnqueueUnmapMemObject.",
      recipe = "double-buffering",
    }
  end
)

lab:point(
  "The data is still there after an unmap and a new map.",
  "Yes for read and write maps. With write_invalidate_region the contents are undefined.",
  compare_accesses,
  function(facts)
    local labels = { [true] = "current", [false] = "lost" }
    local observed = "After a kernel, the data was %s in a read map, %s in a write map, and %s with %s."
    return {
      observed = observed:format(labels[facts.read], labels[facts.write], labels[facts.overwrite], OVERWRITE),
      verdict = facts.read and facts.write and "Yes, except that write_invalidate_region may drop it."
        or "No, which is a fault of this driver.",
      advice = "Give clEnqueueMapBuffer CL_MAP_WRITE_INVALIDATE_REGION only when you will write every byte.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "Pinning makes transfers faster.",
  "Nothing: OpenCL has no word for pinning.",
  time_transfers,
  function(facts, timings, size)
    local pinned_write, pageable_write = timings["a pinned write"], timings["a pageable write"]
    local write_verdict = lab.best { pageable_write, pinned_write }
    local read_verdict = lab.best { timings["a pageable read"], timings["a pinned read"] }
    local conclusion = {
      observed = ("Pinning %s took %s.\n%s"):format(
        lab.size_text(size),
        lab.time_text(facts.pinning_seconds),
        timings
      ),
      verdict = ("To the device, %s. From the device, %s."):format(write_verdict, read_verdict),
    }
    local outcome = lab.compare(pinned_write, pageable_write)
    if outcome == "faster" then
      local writes = math.ceil(facts.pinning_seconds / (pageable_write.seconds - pinned_write.seconds))
      conclusion.advice = ("For memory that you will send about %.0f times or more, "):format(writes)
        .. "pass clEnqueueWriteBuffer the mapping of a CL_MEM_ALLOC_HOST_PTR buffer."
      conclusion.recipe = "pinned-staging"
    elseif outcome ~= "cannot tell" then
      conclusion.advice =
        "Do not pin for this device: pass ordinary memory to clEnqueueWriteBuffer, or avoid the copy."
      conclusion.recipe = "zero-copy-input"
    end
    return conclusion
  end
)

return lab:finish()
