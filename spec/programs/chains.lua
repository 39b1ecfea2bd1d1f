-- A copy waits for a command of each kind, which follows a fill that is slow to start. The copy must see that fill.
-- This prints the chains in which it does not, and then the number of chains.
local cl = require "clbuf"

local SIZE, LOOPS = 4096, math.tointeger(arg[1])
local NVIDIA_FLAGS = { "location_host_nv", "pinned_nv", "location_host_nv|pinned_nv" }
local ctx = cl.context()
local device = ctx.device
local slow_kernel = ctx
  :program([[kernel void slow(global uint *x, uint loops) {
  for (uint i = 0; i < loops; i++) x[i % 2] = x[0] * 1664525 + (x[1] >> 7);
}]])
  :kernel "slow"
local first, second, third = ctx:queue(), ctx:queue(), ctx:queue()
local out_of_order_queue = device.out_of_order and ctx:queue { out_of_order = true }

local function new_zeroed_view() return cl.host("uchar", SIZE) end

local function new_unmapped_buffer(access)
  local buffer = ctx:buffer(new_zeroed_view(), "copy_host_ptr")
  third:map(buffer, access):unmap():wait()
  return buffer
end

local function new_host_buffer()
  local buffer = ctx:buffer(new_zeroed_view(), "copy_host_ptr")
  third:migrate(buffer, "host"):wait()
  return buffer
end

-- A driver is most likely to skip a command whose data is already at its destination.
local MEMORIES = {
  { "a new buffer", function() return ctx:buffer(SIZE) end },
  { "a buffer", function() return ctx:buffer(new_zeroed_view(), "copy_host_ptr") end },
  { "alloc_host_ptr", function() return ctx:buffer(SIZE, "alloc_host_ptr") end },
  { "use_host_ptr", function() return ctx:buffer(new_zeroed_view(), "use_host_ptr") end },
  { "a buffer that was read in a map", function() return new_unmapped_buffer "read" end },
  { "a buffer that was written in a map", function() return new_unmapped_buffer "write" end },
  { "a buffer on the host", new_host_buffer },
  { "a sub-buffer", function() return ctx:buffer(2 * SIZE):sub(SIZE, SIZE) end },
}
for _, flags in ipairs(device.extensions:find "cl_nv_create_buffer" and NVIDIA_FLAGS or {}) do
  table.insert(MEMORIES, { flags, function() return ctx:buffer(SIZE, flags) end })
end
if device.svm_coarse then
  table.insert(MEMORIES, { "SVM", function() return ctx:svm("uchar", SIZE) end, is_svm = true })
end
if ctx:image_formats()[1] then
  local shape = { order = "rgba", type = "unsigned_int8", width = 32, height = 32 }
  table.insert(MEMORIES, { "an image", function() return ctx:image(shape) end })
end

-- A link prepares some memory, and returns a function that enqueues its command with some options.
local links = {}
local function add_link(name, prepare) table.insert(links, { name = name, prepare = prepare }) end

local function add_blocking_and_non_blocking_links(name, prepare)
  for _, blocking in ipairs { false, true } do
    table.insert(links, { name = (blocking and "blocking " or "") .. name, prepare = prepare, blocking = blocking })
  end
end

local function make_enqueue_function(q, method, ...)
  local arguments = { ... }
  return function(options)
    table.insert(arguments, options)
    local result = q[method](q, table.unpack(arguments))
    return method == "map" and result.event or result
  end
end

add_link("marker", function(q) return make_enqueue_function(q, "marker") end)
add_link("barrier", function(q) return make_enqueue_function(q, "barrier") end)
for _, method in ipairs { "read", "write" } do
  add_blocking_and_non_blocking_links(method .. " in place", function(q)
    local view = new_zeroed_view()
    return make_enqueue_function(q, method, ctx:buffer(view, "use_host_ptr"), view)
  end)
end
for _, memory in ipairs(MEMORIES) do
  local suffix, create = " of " .. memory[1], memory[2]
  for _, access in ipairs { "read", "write", "write_invalidate_region" } do
    add_blocking_and_non_blocking_links(
      "map for " .. access .. suffix,
      function(q) return make_enqueue_function(q, "map", create(), access) end
    )
    add_link("unmap for " .. access .. suffix, function(q)
      local view = q:map(create(), access)
      return function(options) return view:unmap(options) end
    end)
  end
  add_blocking_and_non_blocking_links(
    "write" .. suffix,
    function(q) return make_enqueue_function(q, "write", create(), new_zeroed_view()) end
  )
  add_blocking_and_non_blocking_links(
    "read" .. suffix,
    function(q) return make_enqueue_function(q, "read", create(), new_zeroed_view()) end
  )
  add_link("copy" .. suffix, function(q) return make_enqueue_function(q, "copy", create(), create()) end)
  for _, flags in ipairs(memory.is_svm and {} or { 0, "host", "content_undefined" }) do
    add_link(
      ("migration with %s%s"):format(flags, suffix),
      function(q) return make_enqueue_function(q, "migrate", create(), flags) end
    )
  end
end

-- The link's queue, how it follows the fill, and how the copy follows the link.
local ORDERINGS = {
  { first, "queue", "list" },
  { first, "queue", "host" },
  { second, "list", "list" },
  { second, "list", "queue" },
  { second, "list", "host" },
  out_of_order_queue and { out_of_order_queue, "list", "list" } or nil,
  out_of_order_queue and { out_of_order_queue, "list", "own list" } or nil,
  out_of_order_queue and { out_of_order_queue, "barrier", "list" } or nil,
}

local source, copied, scratch, chain_count =
  ctx:buffer(4), ctx:buffer(4), ctx:buffer(new_zeroed_view(), "copy_host_ptr"), 0

local function is_order_preserved(link, ordering, has_user_event)
  local q, before, after = table.unpack(ordering)
  local enqueue, user_event = link.prepare(q), has_user_event and ctx:user_event() or nil
  chain_count = chain_count + 1
  first:run(slow_kernel, { 1, wait = user_event }, scratch, LOOPS)
  local filled = first:fill(source, chain_count, { type = "int" })
  if before == "barrier" then
    q:barrier { wait = filled }
  end
  local event = enqueue { wait = before == "list" and filled or nil, blocking = link.blocking }
  if after == "host" then
    event:wait()
  end
  local copy_queue = (after == "queue" or after == "own list") and q or third
  local copy = copy_queue:copy(source, copied, { wait = after:find "list" and event or nil })
  copy_queue:flush()
  if user_event then
    user_event:complete()
  end
  copy:wait()
  first:finish()
  q:finish()
  return third:read(copied, { type = "int" })[1] == chain_count
end

for _, link in ipairs(links) do
  local failed_orderings = {}
  for index, ordering in ipairs(ORDERINGS) do
    local host_waits = link.blocking or ordering[3] == "host"
    if
      not is_order_preserved(link, ordering, false) or not (host_waits or is_order_preserved(link, ordering, true))
    then
      table.insert(failed_orderings, index)
    end
  end
  if failed_orderings[1] then
    print(("%s: orderings %s"):format(link.name, table.concat(failed_orderings, " ")))
  end
end
print(chain_count .. " chains")
