-- Each implementation maps a row name to a timer: a function of `size` and `count` that returns seconds per operation.
local cl = require "clbuf"
local plain = require "plain"

local SOURCE = "kernel void idle(global int *x, int n, float f) {}"
local ctx = cl.context { device = 1 }
local q = ctx:queue()
local implementations = { context = ctx, device = ctx.device }

-- Each of `rows` takes a size and returns a function that performs the operation `count` times.
local function make_timers(rows, finish)
  local timers = {}
  for name, prepare in pairs(rows) do
    timers[name] = function(size, count)
      local loop = prepare(size)
      collectgarbage()
      local start_time = cl.now()
      loop(count)
      finish()
      return (cl.now() - start_time) / count
    end
  end
  return timers
end

local function memoize_last(create)
  local cached_size, cached_values
  return function(size)
    if size ~= cached_size then
      cached_values = nil -- luacheck: ignore 311
      collectgarbage()
      cached_size, cached_values = size, { create(size) }
    end
    return table.unpack(cached_values)
  end
end

local get_float_table = memoize_last(function(size) return cl.host("float", size // 4):iota(0.5):totable() end)

local function build_element_rows(get_view)
  return {
    get = function(size)
      local view = get_view(size)
      return function(count)
        for _ = 1, count do
          for j = 1, size // 4 do
            local _ = view[j]
          end
        end
      end
    end,
    put = function(size)
      local view = get_view(size)
      return function(count)
        for _ = 1, count do
          for j = 1, size // 4 do
            view[j] = 1.5
          end
        end
      end
    end,
  }
end

local function make_loop(call, a, b, c, d)
  return function(count)
    for _ = 1, count do
      call(a, b, c, d)
    end
  end
end

do
  local small, small_view, non_blocking = ctx:buffer(4096), cl.host("uchar", 64), { blocking = false }
  local kernel = ctx:program(SOURCE):kernel "idle"
  local get_float_views = memoize_last(
    function(size) return cl.host("float", size // 4):fill(1), cl.host("float", size // 4):fill(1) end
  )
  local get_buffer_and_view = memoize_last(function(size)
    local buffer, view = ctx:buffer(size), cl.host("uchar", size, { offset = size % 4096 }):fill(1)
    q:write(buffer, view)
    return buffer, view
  end)
  local get_string = memoize_last(function(size) return ("x"):rep(size) end)
  local get_file_view = memoize_last(function(size)
    local path = os.tmpname()
    assert(io.open(path, "wb")):write(get_string(size)):close()
    return cl.file("uchar", path), os.remove(path)
  end)
  local rows = build_element_rows(
    memoize_last(function(size) return q:map(ctx:buffer(size), "read|write", { type = "float" }):fill(1) end)
  )
  for _, name in ipairs { "write", "read", "upload", "download" } do
    rows[name] = function(size) return make_loop(q[name], q, get_buffer_and_view(size)) end
  end
  function rows.sum(size) return make_loop(get_float_views(size).sum, (get_float_views(size))) end
  for _, name in ipairs { "set", "mismatch" } do
    rows[name] = function(size) return make_loop(get_float_views(size)[name], get_float_views(size)) end
  end
  function rows.upload_string(size) return make_loop(q.upload, q, get_buffer_and_view(size), get_string(size)) end
  function rows.upload_file(size) return make_loop(q.upload, q, get_buffer_and_view(size), (get_file_view(size))) end
  function rows.fill(size) return make_loop(get_float_views(size).fill, get_float_views(size), 1) end
  function rows.from_table(size)
    return make_loop(get_float_views(size).set, get_float_views(size), get_float_table(size))
  end
  function rows.to_table(size) return make_loop(get_float_views(size).totable, (get_float_views(size))) end
  function rows.timestamps()
    local event = q:write(small, small_view)
    local timestamps = event.timestamps
    return function(count)
      for _ = 1, count do
        timestamps(event)
      end
    end
  end
  function rows.write_later() return make_loop(q.write, q, small, small_view, non_blocking) end
  function rows.create()
    return function(count)
      for _ = 1, count do
        ctx:buffer(4096):release()
      end
    end
  end
  function rows.map()
    return function(count)
      for _ = 1, count do
        q:map(small, "write"):unmap()
      end
    end
  end
  function rows.launch()
    return function(count)
      for i = 1, count do
        q:run(kernel, 1, small, i, 2.0)
      end
    end
  end
  implementations.clbuf = make_timers(rows, function() q:finish() end)
end

plain.open_device(SOURCE)
implementations.C = plain
do
  local rows = build_element_rows(memoize_last(function(size) return plain.new_unchecked(size // 4) end))
  function rows.create()
    local class = { __gc = plain.release_unchecked, __index = { release = plain.release_unchecked } }
    return function(count)
      for _ = 1, count do
        plain.create_unchecked(class):release()
      end
    end
  end
  implementations.unchecked = make_timers(rows, os.clock)
end

-- Starts bench/peer.py. Without PyOpenCL it times only the NumPy rows, and without NumPy none.
function implementations.open_python()
  local fifo_path = os.tmpname()
  os.execute(("rm %s && mkfifo %s"):format(fifo_path, fifo_path))
  local vendors = os.getenv "OCL_ICD_VENDORS" or "/etc/OpenCL/vendors"
  local requests =
    io.popen(("OCL_ICD_VENDORS='%s' \"$PYTHON\" bench/peer.py '%s' >%s"):format(vendors, SOURCE, fifo_path), "w")
  local responses = io.open(fifo_path)
  os.remove(fifo_path)
  implementations.python_versions = responses:read "l"
  if not implementations.python_versions then
    return
  end
  implementations.PyOpenCL = setmetatable({}, {
    __index = function(_, row)
      return function(size, count)
        requests:write(("%s %d %d\n"):format(row, size, count)):flush()
        return tonumber((assert(responses:read "l", "bench/peer.py exited without a response")))
      end
    end,
  })
end

if package.searchpath("mooncl", package.cpath) then
  local moon = require "mooncl"
  local platform = moon.get_platform_ids()[1]
  local device = moon.get_device_ids(platform, moon.DEVICE_TYPE_ALL)[1]
  local context = moon.create_context(platform, { device })
  local queue = moon.create_command_queue(context, device, { properties = moon.QUEUE_PROFILING_ENABLE })
  local get_blocks = memoize_last(function(size) return moon.malloc(size), moon.malloc(size) end)
  implementations.MoonCL = make_timers({
    get = function(size)
      local block = get_blocks(size)
      return function(count)
        for _ = 1, count do
          for offset = 0, size - 4, 4 do
            local _ = block:read(offset, 4, "float")[1]
          end
        end
      end
    end,
    put = function(size)
      local block = get_blocks(size)
      return function(count)
        for _ = 1, count do
          for offset = 0, size - 4, 4 do
            block:write(offset, "float", 1.5)
          end
        end
      end
    end,
    from_table = function(size)
      return make_loop(get_blocks(size).write, get_blocks(size), 0, "float", get_float_table(size))
    end,
    to_table = function(size) return make_loop(get_blocks(size).read, get_blocks(size), 0, size, "float") end,
    create = function()
      local create, release, flags =
        moon.create_buffer, moon.release_mem_object or moon.release_buffer, moon.MEM_READ_WRITE
      return function(count)
        for _ = 1, count do
          release(create(context, flags, 4096))
        end
      end
    end,
    timestamps = function()
      local event, get_profiling_info = moon.enqueue_marker(queue, nil, true), moon.get_event_profiling_info
      moon.finish(queue)
      return function(count)
        for _ = 1, count do
          get_profiling_info(event, "command queued")
          get_profiling_info(event, "command submit")
          get_profiling_info(event, "command start")
          get_profiling_info(event, "command end")
        end
      end
    end,
  }, os.clock)
end

return implementations
