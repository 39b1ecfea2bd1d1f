-- How do large long and double arrays reach a kernel without a copy?
local cl = require "clbuf"

local QUESTION = "How can large long and double arrays reach a kernel with no copy? (Stack Overflow)"
local lab = cl.lab("zero-copy-input", QUESTION, ...)
local ctx, q = lab.ctx, lab.q
local HAS_DOUBLES = lab.device.extensions:find "cl_khr_fp64"
local NO_DOUBLES = "The device has no double precision."
local COUNTS, WEIGHTS, WEIGHTED_SUM = { 1, 2, 3 }, { 0.5, 0.25, 2.0 }, 7.0

-- The experiments

-- Runs a kernel of layouts.cl on one work-item, and returns the two doubles that it outputs.
local function run_kernel(name, ...)
  local out, values, arguments = ctx:buffer(16), cl.host("double", 2), { ... }
  table.insert(arguments, out)
  q:write(out, values)
  -- These launches make the question's mistakes on purpose, and kernel checks never apply within cl.time.
  cl.time(q.run, q, cl.kernels(ctx, "layouts")[name], 1, table.unpack(arguments))
  q:read(out, values)
  return values[1], values[2]
end

-- 1. Ask for copy_host_ptr with no pointer. Inside ctx:tolerate, clbuf forwards the call to the driver.
local function copy_from_null()
  local function create_buffer() ctx:buffer(16, "read_only|copy_host_ptr") end
  local facts = { clbuf = lab.refusal(create_buffer) }
  ctx:tolerate(function() facts.driver = lab.refusal(create_buffer) end)
  return facts
end

-- 2. Map a buffer that holds one double, and let a kernel read two. The buffer is the start of a larger one that is
-- full of a known value, so that the overrun does no harm.
local function read_past_the_end()
  if not HAS_DOUBLES then
    return { skipped = NO_DOUBLES }
  end
  local parent = ctx:buffer(4096, "alloc_host_ptr")
  q:write(parent, cl.host("double", 512):fill(-1e300))
  local small = parent:sub(0, 8)
  local mapped = q:map(small, "write", { type = "double" })
  mapped[1] = 3.0
  local second_store = lab.refusal(function() mapped[2] = 6.0 end)
  local launch = lab.refusal(function() run_kernel("first_two", small) end)
  local while_mapped
  ctx:tolerate(function() while_mapped = run_kernel("first_two", small) end)
  mapped:unmap()
  local first, second = run_kernel("first_two", small)
  local facts = { garbage = second ~= 6.0, stale_while_mapped = while_mapped ~= 3.0 }
  facts.second_store, facts.launch = second_store, launch
  return facts, while_mapped, first, second
end

-- 3. Produce a large array and pass it to a kernel, by three methods.
local function make_write_step(size, out)
  local data, input = cl.host("long", size // 8), ctx:buffer(size)
  return function()
    q:write(input, data:iota())
    lab:add(q, input, out, 0)
  end
end

local function make_use_host_ptr_step(size, out)
  local data = cl.host("long", size // 8)
  return function()
    local input <close> = ctx:buffer(data:iota(), "read_only|use_host_ptr")
    lab:add(q, input, out, 0):wait()
  end
end

local function make_mapping_step(size, out)
  local input = ctx:buffer(size, "alloc_host_ptr")
  return function()
    q:map(input, lab:overwriting(), { type = "long" }):iota():unmap()
    lab:add(q, input, out, 0)
  end
end

local function make_case(method)
  return function(size)
    local out = ctx:buffer(size)
    local function verify()
      local mapped <close> = q:map(out, "read", { type = "long" })
      return not mapped:mismatch(cl.host("long", #mapped):iota())
    end
    return { run = method(size, out), verify = verify }
  end
end

local function time_input_methods()
  local size = lab:size "64MiB"
  local timings = lab:time(size, {
    { "a plain write", make_case(make_write_step) },
    { "use_host_ptr", make_case(make_use_host_ptr_step) },
    { "producing in a mapping", make_case(make_mapping_step) },
  })
  return { timings = { table.unpack(timings) } }, timings, size
end

-- 4. Put both arrays in one buffer, and reach them by offsets and by sub-buffers.
local function share_one_buffer()
  if not HAS_DOUBLES then
    return { skipped = NO_DOUBLES }
  end
  local bytes, alignment = 8 * #COUNTS, lab.device.alignment
  local weights_offset = (bytes + alignment - 1) // alignment * alignment
  local block = ctx:buffer(weights_offset + bytes, "alloc_host_ptr")
  local mapped = q:map(block, "write")
  mapped:as("long"):set(COUNTS)
  mapped:as("double", weights_offset):set(WEIGHTS)
  mapped:unmap()
  local counts, weights = block:sub(0, bytes), block:sub(weights_offset, bytes)
  local facts = {
    by_offsets = run_kernel("from_offsets", block, weights_offset, #COUNTS) == WEIGHTED_SUM,
    by_sub_buffers = run_kernel("from_two_buffers", counts, weights, #COUNTS) == WEIGHTED_SUM,
    packed = lab.refusal(function() block:sub(bytes, bytes) end),
  }
  return facts, weights_offset, bytes
end

-- 5. Store pointers to both arrays in shared virtual memory, and let a kernel follow them.
local function follow_pointers()
  if not lab.device.svm_coarse then
    return { skipped = "The device has no SVM: store offsets instead." }
  elseif not HAS_DOUBLES then
    return { skipped = NO_DOUBLES }
  end
  local pointers = ctx:svm("ulong", 2)
  local mapped = q:map(pointers, "write")
  mapped:set_pointer(1, ctx:svm("long", COUNTS))
  mapped:set_pointer(2, ctx:svm("double", WEIGHTS))
  mapped:unmap()
  return { pointers_work = run_kernel("from_pointers", pointers, #COUNTS) == WEIGHTED_SUM }
end

-- The report

local CORRECTNESS_LABELS = { [true] = "right", [false] = "wrong" }

lab:point(
  "First try: read_only|copy_host_ptr, with a NULL pointer.",
  "CL_INVALID_HOST_PTR.",
  copy_from_null,
  function(facts)
    return {
      observed = ("The driver answers %s, and clbuf %s."):format(facts.driver, facts.clbuf),
      verdict = facts.driver == "no error" and "It is illegal, although this driver lets it pass."
        or "It fails, since there is nothing to copy from.",
      advice = "Give clCreateBuffer the data with CL_MEM_COPY_HOST_PTR, or drop that flag and call clEnqueueMapBuffer.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "Second try, for {3.0, 6.0}: map a buffer the size of one pointer, store one element, and launch.",
  "A kernel that reads past its buffer, or uses a mapped one, is undefined.",
  read_past_the_end,
  function(facts, while_mapped, first, second)
    local observed = "The kernel saw %g while the buffer was mapped, and %g and %g after an unmap. "
      .. "clbuf says %s to the second store, and %s to the launch."
    return {
      observed = observed:format(while_mapped, first, second, facts.second_store, facts.launch),
      verdict = facts.garbage and "The second value is garbage, since the buffer has room for only one."
        or "The second value is right by chance.",
      advice = "Give clCreateBuffer the count times the element's size, store every element, and call "
        .. "clEnqueueUnmapMemObject before the launch.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "The right ways beat a plain write.",
  "use_host_ptr and mapping allow zero copy, and promise none.",
  time_input_methods,
  function(_, timings, size)
    local write, use_host_ptr, mapping = table.unpack(timings)
    local verdict = "For data that exists already, %s. For data that you produce, %s."
    local conclusion = {
      observed = ("To produce %s and run a kernel on it:\n%s"):format(lab.size_text(size), timings),
      verdict = verdict:format(lab.best { write, use_host_ptr }, (lab.best { write, mapping })),
    }
    local advice = {}
    if lab.compare(mapping, write) == "faster" then
      table.insert(
        advice,
        "Produce new data in what clEnqueueMapBuffer returns for a CL_MEM_ALLOC_HOST_PTR buffer."
      )
    end
    if lab.compare(use_host_ptr, write) == "faster" then
      table.insert(advice, "Lend existing data to clCreateBuffer with CL_MEM_USE_HOST_PTR.")
    end
    if #advice > 0 then
      conclusion.advice, conclusion.recipe = table.concat(advice, " "), "zero-copy-input"
    end
    return conclusion
  end
)

lab:point(
  "A long and a double array can share one allocation.",
  "Yes. A sub-buffer must start at a multiple of the device's alignment.",
  share_one_buffer,
  function(facts, aligned_offset, packed_offset)
    local observed =
      "The sum is %s by offsets, and %s by sub-buffers at 0 and %d. To a sub-buffer at %d, clbuf says %s."
    return {
      observed = observed:format(
        CORRECTNESS_LABELS[facts.by_offsets],
        CORRECTNESS_LABELS[facts.by_sub_buffers],
        aligned_offset,
        packed_offset,
        facts.packed
      ),
      verdict = facts.by_offsets and facts.by_sub_buffers and "Yes, in either way." or "This driver gets it wrong.",
      advice = "Pass an offset with clSetKernelArg, which needs only the element's alignment. "
        .. "For clCreateSubBuffer, pad to CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits.",
      recipe = "zero-copy-input",
    }
  end
)

lab:point(
  "The data can hold real pointers.",
  "Only in shared virtual memory, from OpenCL 2.0.",
  follow_pointers,
  function(facts)
    return {
      observed = ("A kernel followed two pointers that the host stored, and its sum was %s."):format(
        CORRECTNESS_LABELS[facts.pointers_work]
      ),
      verdict = facts.pointers_work and "Yes, in shared virtual memory." or "This driver gets it wrong.",
      advice = "Where every device has it, use clSVMAlloc, and name the blocks that are pointed to with "
        .. "clSetKernelExecInfo. Elsewhere, store offsets in one buffer.",
      recipe = "zero-copy-input",
    }
  end
)

return lab:finish()
