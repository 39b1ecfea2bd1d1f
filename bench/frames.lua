-- The sections for the sizes and shapes of video: images, padded rows, transfers after a pause, and fewer cores.
local cl = require "clbuf"
local implementations = require "bench.implementations"
local plain = require "plain"
local harness = require "bench.harness"
local text = require "clbuf.support.text"

local MB, MIB, PAUSE = 1000000, 1 << 20, 0.01
local ctx = implementations.context
local q = ctx:queue()
local format_ratio, format_rate, format_efficiency =
  harness.format_ratio, harness.format_rate, harness.format_efficiency
local DIRECTIONS = { { fast = "upload", plain = "write" }, { fast = "download", plain = "read" } }

local sections = {}

local function get_iteration_count(size) return math.max(1, 32 * MIB // size) end

-- Times `calls`, which take no arguments, and returns their median seconds in order. `setup` is not timed.
local function measure_calls(calls, count, rounds, setup)
  local entries = {}
  implementations.frames = {}
  for i, call in ipairs(calls) do
    entries[i] = "frames." .. i
    implementations.frames[tostring(i)] = function(_, times)
      local _ = setup and setup()
      local start_time = cl.now()
      for _ = 1, times do
        call()
      end
      return (cl.now() - start_time) / times
    end
  end
  local medians, ordered = harness.measure(entries, 0, count, rounds), {}
  for i, entry in ipairs(entries) do
    ordered[i] = medians[entry]
  end
  implementations.frames = nil
  return table.unpack(ordered)
end

local function make_transfer(name, target, view, options)
  return function() q[name](q, target, view, options) end
end

local function measure_shapes(direction, width, height)
  local size, pitch = 4 * width * height, 4 * width + 200
  local image <close> = ctx:image { order = "rgba", type = "unorm_int8", width = width, height = height }
  local buffer <close> = ctx:buffer(pitch * height)
  local padded <close> = cl.host("uchar", pitch * height):random(1)
  local packed, rectangle =
    padded:slice(1, size), { region = { 4 * width, height }, src_pitch = pitch, dst_pitch = pitch }
  q:write(buffer, padded)
  q:write(image, packed)
  -- A count above 1 gets a warm-up call. Without it, clbuf's worker threads would be asleep after a driver call.
  local contiguous, fast_image, plain_image, fast_rows, plain_rows = measure_calls({
    make_transfer(direction.fast, buffer, packed),
    make_transfer(direction.fast, image, packed),
    make_transfer(direction.plain, image, packed),
    make_transfer(direction.fast .. "_rect", buffer, padded, rectangle),
    make_transfer(direction.plain .. "_rect", buffer, padded, rectangle),
  }, math.max(2, get_iteration_count(size)))
  local row = { ("%d x %d"):format(width, height), ("%.0f"):format(size / MB), format_rate(size, contiguous) }
  for _, times in ipairs { { fast_image, plain_image }, { fast_rows, plain_rows } } do
    local fast, driver = table.unpack(times)
    table.move(
      { format_rate(size, fast), format_efficiency(contiguous, fast), format_ratio(driver, fast) },
      1,
      3,
      #row + 1,
      row
    )
  end
  return row
end

function sections.measure_shapes()
  for _, direction in ipairs(#ctx:image_formats() > 0 and DIRECTIONS or {}) do
    local rows =
      { { "GB/s", "MB", "contiguous", "image", "of that", "x driver", "padded rows", "of that", "x driver" } }
    for _, dimensions in ipairs {
      { 640, 480 },
      { 1920, 1080 },
      { 3023, 1511 },
      { 3840, 2160 },
      { 4999, 3001 },
      { 7680, 4320 },
    } do
      table.insert(rows, measure_shapes(direction, table.unpack(dimensions)))
    end
    harness.print_table(
      ("q:%s of RGBA8 frames, and of rows with 200 bytes between them on both sides"):format(direction.fast),
      rows
    )
  end
end

-- Returns a row of a table. With `is_paused`, each transfer follows a sleep, after which the caller writes the frame.
local function measure_frame(size, is_paused)
  local buffer <close> = ctx:buffer(size)
  local frame <close> = cl.host("uchar", size, { offset = size % 4096 }):random(1)
  local pinned <close> = ctx:pinned("uchar", size):fill(1)
  local camera <close> = cl.host("uchar", size):random(2)
  local function produce_frame()
    plain.sleep(PAUSE)
    cl.copy(frame, camera)
  end
  local row = { size % MIB == 0 and text.format_size(size) or ("%.1f MB"):format(size / MB) }
  q:write(buffer, frame)
  for _, direction in ipairs(DIRECTIONS) do
    local fast, driver, best = measure_calls({
      make_transfer(direction.fast, buffer, frame),
      make_transfer(direction.plain, buffer, frame),
      make_transfer(direction.plain, buffer, pinned),
    }, is_paused and 1 or get_iteration_count(size), is_paused and 21 or nil, is_paused and produce_frame)
    table.move({
      format_rate(size, fast),
      format_ratio(driver, fast),
      format_efficiency(best, fast),
      format_ratio(driver, best),
    }, 1, 4, #row + 1, row)
  end
  return row
end

local function print_frame_table(title, sizes, is_paused)
  local rows = { { "GB/s" } }
  for _, direction in ipairs(DIRECTIONS) do
    table.move({ direction.fast, "x driver", "of pinned", "pinned x driver" }, 1, 4, #rows[1] + 1, rows[1])
  end
  for i, size in ipairs(sizes) do
    rows[i + 1] = measure_frame(size, is_paused)
  end
  harness.print_table(title, rows)
end

function sections.measure_frames()
  local sizes = { MIB - 1, MIB, 1382400, 3 * MB, 4147213, 6220800, 8 * MB }
  print_frame_table("Frames of pageable memory, back to back", sizes)
  print_frame_table("Frames that the caller has just written, after a pause of 10 ms", sizes, true)
end

-- The driver's threads must have the same affinity, so each processor count runs in a new process.
local function run_confined(processor_count, section_name)
  if plain.set_processor_count(processor_count) then
    os.execute("lua5.4 bench/run.lua " .. section_name)
    plain.set_processor_count()
  end
end

function sections.measure_cores()
  run_confined(2, "confined")
  run_confined(4, "confined")
end

function sections.measure_confined()
  local title = ("Pageable memory on %d cores, "):format(require("clbuf.core").get_thread_count())
  print_frame_table(title .. "back to back", { MIB, 8 * MB, 64 * MIB, 256 * MIB })
  print_frame_table(title .. "after a pause", { MIB, 8 * MB }, true)
end

-- Returns the seconds of a transfer of registered memory and of pinned memory. Each has the same pause before it, in
-- which its own block is written.
local function time_after_pause(direction, buffer, registered, pinned)
  local function make_timer(name, view)
    return function()
      plain.sleep(PAUSE)
      view:fill(1)
      return (cl.time(q[name], q, buffer, view))
    end
  end
  implementations.paused =
    { registered = make_timer(direction.fast, registered), pinned = make_timer(direction.plain, pinned) }
  local medians =
    harness.measure({ "paused.registered", "paused.pinned" }, 0, 1, buffer.size > 16 * MIB and 9 or 41)
  implementations.paused = nil
  return medians["paused.registered"], medians["paused.pinned"]
end

local function measure_registered_block(size)
  local buffer <close>, row =
    ctx:buffer(size), { size % MIB == 0 and text.format_size(size) or size // MB .. " MB" }
  local block <close> = cl.host("uchar", size)
  local pinned <close> = ctx:pinned("uchar", size)
  local registration_seconds = cl.time(ctx.register_host_memory, ctx, block)
  local function add_cells(seconds, pinned_seconds)
    table.move({ format_rate(size, seconds), format_efficiency(pinned_seconds, seconds) }, 1, 2, #row + 1, row)
  end
  q:write(buffer, pinned)
  for _, direction in ipairs(DIRECTIONS) do
    local calls = { make_transfer(direction.fast, buffer, block), make_transfer(direction.plain, buffer, pinned) }
    add_cells(measure_calls(calls, get_iteration_count(size), size > 16 * MIB and 9 or 41))
    add_cells(time_after_pause(direction, buffer, block, pinned))
  end
  q:upload(buffer, block:random(size))
  q:read(buffer, pinned)
  assert(not block:mismatch(pinned), "the upload delivered a wrong byte")
  q:write(buffer, pinned:random(size + 1))
  q:download(buffer, block)
  assert(not block:mismatch(pinned), "the download delivered a wrong byte")
  row[#row + 1] = text.format_seconds(registration_seconds + cl.time(ctx.unregister_host_memory, ctx, block))
  return row
end

function sections.measure_registered_blocks()
  local rows =
    { { "GB/s", "upload", "", "after a pause", "", "download", "", "after a pause", "", "registration" } }
  for _, size in ipairs { MIB, 8 * MB, 64 * MIB, 1024 * MIB } do
    table.insert(rows, measure_registered_block(size))
  end
  local title = "Registered memory on %d cores, and its share of the pinned rate"
  harness.print_table(title:format(require("clbuf.core").get_thread_count()), rows)
end

function sections.measure_registered()
  sections.measure_registered_blocks()
  run_confined(2, "registered_blocks")
end

return sections
