-- Where does a buffer live under each host pointer flag, and when is it copied?
local cl = require "clbuf"

local QUESTION = "What do use_host_ptr, copy_host_ptr and alloc_host_ptr really do? (AMD developer forum)"
local lab = cl.lab("host-ptr-flags", QUESTION, ...)
local ctx, q = lab.ctx, lab.q
local SIZE = lab:size "64MiB"
local KINDS = { "none", "use_host_ptr", "copy_host_ptr", "alloc_host_ptr", "alloc_host_ptr|copy_host_ptr" }

-- The experiments

-- 1. For each kind of buffer, see how the times of creation, kernels, a map and an unmap grow with its size.
local function probe_each_kind()
  local placements, probes = {}, {}
  for _, flags in ipairs(KINDS) do
    probes[flags] = cl.placement(ctx, flags, { size = SIZE })
    placements[flags] = probes[flags].placement
  end
  return placements, probes
end

-- 2. Query CL_MEM_HOST_PTR.
local function query_host_pointers()
  local memory = cl.host("uchar", 4096)
  return {
    alloc_host_ptr_is_null = ctx:buffer(4096, "alloc_host_ptr").host_ptr == nil,
    use_host_ptr_is_given = ctx:buffer(memory, "use_host_ptr").host_ptr == memory.address,
  }
end

-- 3. Compare alloc_host_ptr with a plain buffer.
local function probe_alloc_host_ptr()
  local allocated = cl.placement(ctx, "alloc_host_ptr", { size = SIZE })
  local plain = cl.placement(ctx, "none", { size = SIZE })
  return { placement = allocated.placement }, allocated, plain
end

-- 4. Time a map and its unmap for each access, against one write from pinned memory.
local function make_case(access)
  return function(size)
    local buffer, pinned = ctx:buffer(size, "alloc_host_ptr"), not access and ctx:pinned("uchar", size)
    q:write(buffer, cl.host("uchar", size))
    local function map_and_unmap() q:map(buffer, access):unmap() end
    local function write()
      q:write(buffer, pinned --[[@as clbuf.View]])
    end
    -- A kernel changes the buffer first, so that the driver cannot reuse a cached copy.
    return { before = function() lab:add(q, buffer, buffer, 1) end, run = access and map_and_unmap or write }
  end
end

local function time_maps()
  local timings = lab:time(SIZE, {
    { "a write map", make_case "write" },
    { "an overwriting map", make_case(lab:overwriting()) },
    { "a read map", make_case "read" },
    { "a pinned write", make_case(nil) },
  })
  return { timings = { table.unpack(timings) } }, timings
end

-- The report

local function format_step_table(probes)
  local MARKS = { [true] = "+", [false] = " " }
  local rows = { { "", "placement", "create ", "1st kernel ", "map ", "unmap ", "2nd kernel" } }
  for i, flags in ipairs(KINDS) do
    local probe = probes[flags]
    rows[i + 1] = { (flags:gsub("_host_ptr", "")), probe.placement }
    for _, step in ipairs { "create", "first_use", "map", "unmap" } do
      table.insert(rows[i + 1], lab.time_text(probe.seconds[step]) .. (MARKS[probe.copies[step]] or "?"))
    end
    table.insert(rows[i + 1], lab.time_text(probe.seconds.kernel))
  end
  return lab.table(rows, 2)
end

local function format_placement_verdict(placements)
  local common_placement, is_complete = nil, true
  for _, placement in pairs(placements) do
    if placement == "cannot tell" then
      is_complete = false
    elseif common_placement and placement ~= common_placement then
      return "Here the kinds do differ, as the table shows."
    else
      common_placement = placement
    end
  end
  return is_complete and ("No: here every kind is %s."):format(common_placement)
    or "Cannot tell: the timings do not place every kind."
end

lab:point(
  "The flags say where the memory lives, and when it is copied.",
  "They say only who provides the host's side. Any kind may be cached on the device.",
  probe_each_kind,
  function(placements, probes)
    local legend =
      "At %s. A step marked + copies the contents, and one marked ? may. Others may allocate or fault pages in."
    return {
      observed = legend:format(lab.size_text(SIZE)) .. "\n" .. format_step_table(probes),
      verdict = format_placement_verdict(placements),
      advice = "Time clEnqueueMapBuffer and clEnqueueUnmapMemObject on each device that you ship to. "
        .. "Equal pointers prove nothing.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "CL_MEM_HOST_PTR returns the memory of an alloc_host_ptr buffer.",
  "It is NULL unless the buffer has use_host_ptr.",
  query_host_pointers,
  function(facts)
    return {
      observed = ("With alloc_host_ptr it is %s. With use_host_ptr it is %s."):format(
        facts.alloc_host_ptr_is_null and "NULL" or "an address",
        facts.use_host_ptr_is_given and "the pointer that was given" or "something else"
      ),
      verdict = facts.alloc_host_ptr_is_null and "No: it returns NULL."
        or "Here it does, against the specification.",
      advice = "Call clEnqueueMapBuffer, which is the only way into such a buffer.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "alloc_host_ptr memory stays on the host.",
  "It is host-accessible, which a copy at each map also satisfies.",
  probe_alloc_host_ptr,
  function(_, allocated, plain)
    local conclusion = {
      observed = ("A kernel pass takes %s, against %s on a plain buffer. A map takes %s, and its unmap %s."):format(
        lab.time_text(allocated.seconds.kernel),
        lab.time_text(plain.seconds.kernel),
        lab.time_text(allocated.seconds.map),
        lab.time_text(allocated.seconds.unmap)
      ),
    }
    if allocated.placement == "cannot tell" then
      conclusion.verdict = ("Cannot tell: %s."):format(allocated.reason)
    elseif allocated.placement == "copied at map" then
      conclusion.verdict = "No: here it lives on the device, and a map copies it."
      conclusion.advice =
        "Use the mapping of a CL_MEM_ALLOC_HOST_PTR buffer as pinned memory for clEnqueueWriteBuffer."
      conclusion.recipe = "pinned-staging"
      local resident = cl.host_resident(lab.device)
      if resident and resident ~= "alloc_host_ptr" then
        conclusion.advice = conclusion.advice .. (" Memory stays on the host with %s."):format(resident)
      end
    else
      conclusion.verdict = ("Yes: here it is %s."):format(allocated.placement)
      conclusion.advice =
        "Create it with CL_MEM_ALLOC_HOST_PTR, and produce the data in what clEnqueueMapBuffer returns."
      conclusion.recipe = "zero-copy-input"
    end
    return conclusion
  end
)

lab:point(
  "Map and unmap can cost more than a plain copy.",
  "A write map must show the current data, and its unmap must deliver the new.",
  time_maps,
  function(_, timings)
    local map, write = timings["a write map"], timings["a pinned write"]
    local outcome = lab.compare(map, write)
    local verdict_prefixes =
      { slower = "Yes, since a write map downloads and its unmap uploads", ["cannot tell"] = "Cannot tell" }
    local observed = "These are for %s, and each map has its unmap. The very first map took %s.\n%s"
    local conclusion = {
      observed = observed:format(lab.size_text(SIZE), lab.time_text(map.first_seconds), timings),
      verdict = ("%s: %s."):format(verdict_prefixes[outcome] or "Not here", lab.best { map, write }),
    }
    if outcome == "slower" then
      conclusion.advice = "Give clEnqueueMapBuffer CL_MAP_READ to skip the upload, or CL_MAP_WRITE_INVALIDATE_REGION "
        .. "to skip the download."
      conclusion.recipe = "double-buffering"
    elseif outcome == "faster" then
      conclusion.advice = "Work in what clEnqueueMapBuffer returns, rather than copying."
      conclusion.recipe = "zero-copy-input"
    end
    return conclusion
  end
)

return lab:finish()
