-- Times the public calls that no other section covers, on small and large inputs. Driver calls are compared with plain
-- C, and calls on host memory with NumPy or Python. Each command is waited for.
local cl = require "clbuf"
local implementations = require "bench.implementations"
local harness = require "bench.harness"
local text = require "clbuf.support.text"

local SMALL, LARGE, SAMPLE_SECONDS = 4096, 16 << 20, 0.01
local SOURCE = "kernel void idle(global int *x, int n, float f) {}"
local ctx = implementations.context
local q = ctx:queue()

-- Returns each call by its row's name. A frame has rows of 4096 bytes, of which a rectangle takes half.
local function build_calls(size)
  local a, b, small = ctx:buffer(size), ctx:buffer(size), ctx:buffer(SMALL)
  local bytes, floats = cl.host("uchar", size):random(1), cl.host("float", size // 4):fill(1)
  local other, changed, as_string = cl.host("uchar", size):fill(1), cl.host("uchar", size):random(1), bytes:bytes()
  local image = ctx:image { order = "rgba", type = "unsigned_int8", width = 1024, height = size // 4096 }
  local rectangle = { region = { 2048, size // 4096 }, src_pitch = 4096, dst_pitch = 4096 }
  local program, path = ctx:program(SOURCE), os.tmpname()
  local temporary_file = setmetatable({ path = path }, { __gc = function() os.remove(path) end })
  changed[size // 2] = changed[size // 2] ~ 1
  bytes:save(path)
  q:write(a, bytes)
  q:write(b, bytes)
  q:write(image, bytes)
  local completed_event = q:write(small, "a")
  return {
    copy = function() q:copy(a, b):wait() end,
    fill_buffer = function() q:fill(a, "abcd"):wait() end,
    migrate = function() q:migrate(a):wait() end,
    write_rect = function() q:write_rect(a, bytes, rectangle) end,
    read_rect = function() q:read_rect(a, other, rectangle) end,
    copy_rect = function() q:copy_rect(a, b, rectangle):wait() end,
    write_image = function() q:write(image, bytes) end,
    read_image = function() q:read(image, other) end,
    copy_to_image = function() q:copy(a, image):wait() end,
    fill_image = function() q:fill(image, 1):wait() end,
    map_image = function() q:map(image, "read"):unmap():wait() end,
    read_new = function() q:read(a):release() end,
    pinned = function() ctx:pinned("uchar", size):release() end,
    buffer_copy = function() ctx:buffer(bytes, "copy_host_ptr"):release() end,
    image = function() ctx:image({ order = "rgba", type = "unsigned_int8", width = 32, height = 32 }):release() end,
    sampler = function() ctx:sampler():release() end,
    sub = function() small:sub(0, 64):release() end,
    queue = function() ctx:queue():release() end,
    kernel = function() program:kernel("idle"):release() end,
    user_event = function() ctx:user_event():complete() end,
    marker = function() q:marker():wait() end,
    barrier = function() q:barrier():wait() end,
    finish = function() q:finish() end,
    flush = function() q:flush() end,
    status = function() completed_event:status() end,
    info = function() small:info "size" end,
    host = function() cl.host("uchar", size):release() end,
    file = function() cl.file("uchar", temporary_file.path):release() end,
    iota = function() floats:iota() end,
    random = function() floats:random(1) end,
    bytes = function() bytes:bytes() end,
    from_string = function() other:set(as_string) end,
    host_copy = function() cl.copy(other, bytes) end,
    snapshot = function() bytes:snapshot():release() end,
    diff = function() changed:diff(bytes) end,
    slice = function() bytes:slice(2, 9) end,
    as = function() bytes:as "int" end,
    hexdump = function() bytes:hexdump(0, 256) end,
  }
end

-- Each is { title, row name, whether the cost depends on the size }.
local ROWS = {
  { "q:copy", "copy", true },
  { "q:fill", "fill_buffer", true },
  { "q:migrate", "migrate", true },
  { "q:write_rect", "write_rect", true },
  { "q:read_rect", "read_rect", true },
  { "q:copy_rect", "copy_rect", true },
  { "q:write, image", "write_image", true },
  { "q:read, image", "read_image", true },
  { "q:copy, to an image", "copy_to_image", true },
  { "q:fill, image", "fill_image", true },
  { "q:map, image", "map_image", true },
  { "q:read, new view", "read_new", true },
  { "ctx:pinned", "pinned", true },
  { "ctx:buffer, copied", "buffer_copy", true },
  { "ctx:image", "image" },
  { "ctx:sampler", "sampler" },
  { "buf:sub", "sub" },
  { "ctx:queue", "queue" },
  { "program:kernel", "kernel" },
  { "ctx:user_event", "user_event" },
  { "q:marker", "marker" },
  { "q:barrier", "barrier" },
  { "q:finish", "finish" },
  { "q:flush", "flush" },
  { "event:status", "status" },
  { "object:info", "info" },
  { "cl.host", "host", true },
  { "cl.file", "file", true },
  { "v:iota", "iota", true },
  { "v:random", "random", true },
  { "v:bytes", "bytes", true },
  { "v:set, string", "from_string", true },
  { "cl.copy", "host_copy", true },
  { "v:snapshot", "snapshot", true },
  { "v:diff", "diff", true },
  { "v:slice", "slice" },
  { "v:as", "as" },
  { "v:hexdump", "hexdump" },
}

local function time_row(title, name, size, call)
  implementations.calls = {
    [name] = function(_, count)
      local start_time = cl.now()
      for _ = 1, count do
        call()
      end
      return (cl.now() - start_time) / count
    end,
  }
  local count = math.ceil(SAMPLE_SECONDS / math.max(implementations.calls[name](size, 3), 1e-6))
  local peer = implementations.C[name] and "C" or "PyOpenCL"
  local times = harness.measure({ "calls." .. name, peer .. "." .. name }, size, count, 5)
  local clbuf_seconds, peer_seconds = times["calls." .. name], times[peer .. "." .. name]
  local row = {
    title,
    text.format_seconds(clbuf_seconds),
    peer == "C" and peer or "NumPy",
    text.format_seconds(peer_seconds),
    harness.format_ratio(peer_seconds, clbuf_seconds),
  }
  row.slowdown = peer_seconds and clbuf_seconds / peer_seconds or 0
  return row
end

return function()
  local rows = {}
  for _, size in ipairs { SMALL, LARGE } do
    local calls = build_calls(size)
    for _, row in ipairs(ROWS) do
      local title, name, has_size = table.unpack(row)
      if has_size or size == SMALL then
        table.insert(
          rows,
          time_row(has_size and title .. ", " .. text.format_size(size) or title, name, size, calls[name])
        )
      end
    end
  end
  table.sort(rows, function(a, b) return a.slowdown > b.slowdown end)
  table.insert(rows, 1, { "", "clbuf", "peer", "", "" })
  harness.print_table("The other calls, lowest speedup first (ratios: clbuf's speedup)", rows)
end
