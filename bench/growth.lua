-- Programs whose cost must grow no faster than their size. `growth.lua NAME COUNT` runs one, and prints its processor
-- seconds and its peak memory in MiB. Without arguments, it runs each at two sizes and compares them.
local cl = require "clbuf"

local COUNTS = {
  user_event_each = 3000,
  user_events_out_of_order = 300,
  dropped_read_maps = 10000,
  commands_under_read_maps = 10000,
  out_of_order_each_waited = 10000,
  barriers_behind_a_user_event = 300,
  sequential_host_writes = 50000,
  svm_list = 1000,
  trace = 100000,
}
local cases = {}

local function fill_after_user_events(ctx, q, count)
  local buf, events = ctx:buffer(count), {}
  for i = 1, count do
    events[i] = ctx:user_event()
    q:fill(buf, "x", { offset = i - 1, size = 1, wait = events[i] })
  end
  for _, event in ipairs(events) do
    event:complete()
  end
  q:finish()
end

cases.user_event_each = fill_after_user_events

function cases.user_events_out_of_order(ctx, _, count)
  fill_after_user_events(ctx, ctx:queue { out_of_order = true }, count)
end

function cases.dropped_read_maps(ctx, q, count)
  local buf = ctx:buffer(4096)
  for _ = 1, count do
    q:map(buf, "read"):sum()
  end
end

function cases.commands_under_read_maps(ctx, q, count)
  local buf, other, maps = ctx:buffer(count * 64), ctx:buffer(64), {}
  for i = 1, count do
    maps[i] = q:map(buf, "read", { offset = (i - 1) * 64, size = 64 })
  end
  for _ = 1, #maps do
    q:copy(buf, other, { size = 64 })
  end
end

function cases.out_of_order_each_waited(ctx, q, count)
  local out_of_order_queue = ctx:queue { out_of_order = true }
  for _ = 1, count do
    local buf = ctx:buffer(64)
    q:fill(buf, "y", { wait = out_of_order_queue:fill(buf, "x") })
  end
end

function cases.barriers_behind_a_user_event(ctx, _, count)
  local out_of_order_queue, user_event, buf = ctx:queue { out_of_order = true }, ctx:user_event(), ctx:buffer(64)
  out_of_order_queue:fill(buf, "x", { wait = user_event })
  for _ = 1, count do
    out_of_order_queue:barrier()
    out_of_order_queue:fill(buf, "x")
  end
  user_event:complete()
  out_of_order_queue:finish()
end

function cases.sequential_host_writes(ctx, q, count)
  local view = cl.host("int", 2 * count)
  local buf = ctx:buffer(view, "use_host_ptr")
  for i = 1, count do
    view[2 * i - 1] = 1
    view[2 * i] = 2
  end
  q:write(buf, view)
end

function cases.svm_list(ctx, q, count)
  local head = ctx:svm("ulong", 1)
  for _ = 1, count do
    local node = ctx:svm("ulong", 1)
    q:map(node, "write"):set_pointer(1, head):unmap()
    head = node
  end
end

function cases.trace(ctx, q, count)
  local buf, path = ctx:buffer(64), os.tmpname()
  cl.trace(function()
    for _ = 1, count do
      q:fill(buf, "x")
    end
  end, path)
  os.remove(path)
end

if arg[1] then
  local ctx = cl.context()
  local q, start_time = ctx:queue(), os.clock()
  cases[arg[1]](ctx, q, tonumber(arg[2]))
  q:finish()
  local status <close> = assert(io.open "/proc/self/status")
  print(os.clock() - start_time, (status:read("a"):match "VmHWM:%s*(%d+)" or 0) // 1024)
  return
end

local function measure_case(name, count)
  local run <close> =
    io.popen(("%s/clbuf run %s %s %d"):format(os.getenv "CLBUF_BUILD" or "build", arg[0], name, count))
  return run:read("n", "n")
end

local names = {}
for name in pairs(cases) do
  names[#names + 1] = name
end
table.sort(names)
for _, name in ipairs(names) do
  local small_seconds, large_seconds, peak = measure_case(name, COUNTS[name]), measure_case(name, 10 * COUNTS[name])
  local line = "%-30s %7d: %6.3f s   ten times as many: %6.3f s, %5.1fx, %d MiB"
  print(
    small_seconds
        and large_seconds
        and line:format(name, COUNTS[name], small_seconds, large_seconds, large_seconds / small_seconds, peak)
      or name .. " failed"
  )
end
