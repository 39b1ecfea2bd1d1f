-- `make bench`: times clbuf, plain C, PyOpenCL and MoonCL in interleaved rounds. The arguments select sections.
local cl = require "clbuf"
local median = require("clbuf.support.statistics").compute_median
local text = require "clbuf.support.text"

local BUILD, MIB = os.getenv "CLBUF_BUILD", 1 << 20
local implementations = require "bench.implementations"
local harness = require "bench.harness"
local measure, format_ratio, print_table = harness.measure, harness.format_ratio, harness.print_table

-- Each of `operations` is { title, row name, size, iteration count, divisor of the time }.
local function compare_with_peers(title, operations)
  local rows = { { "", "clbuf", "C baseline", "", "PyOpenCL", "", "MoonCL", "" } }
  for i, operation in ipairs(operations) do
    local name, row, size, count, divisor = table.unpack(operation)
    local baseline = (implementations.unchecked[row] and "unchecked." or "C.") .. row
    local times = measure({ "clbuf." .. row, baseline, "PyOpenCL." .. row, "MoonCL." .. row }, size, count)
    local clbuf_seconds = times["clbuf." .. row]
    rows[i + 1] = { name, text.format_seconds(clbuf_seconds / (divisor or 1)) }
    for _, peer in ipairs { baseline, "PyOpenCL." .. row, "MoonCL." .. row } do
      table.insert(rows[i + 1], text.format_seconds(times[peer] and times[peer] / (divisor or 1)))
      table.insert(rows[i + 1], format_ratio(times[peer], clbuf_seconds))
    end
  end
  print_table(title .. " (ratios: clbuf's speedup)", rows)
end

local sections = require "bench.frames"
sections.measure_calls = require "bench.calls"

function sections.measure_binding()
  local operations = {}
  for _, elements in ipairs { 1000, 700001 } do
    for _, row in ipairs {
      { "read an element", "get" },
      { "write an element", "put" },
      { "table to view", "from_table" },
      { "view to table", "to_table" },
    } do
      table.insert(
        operations,
        { ("%s, of %d"):format(row[1], elements), row[2], 4 * elements, 700001 // elements, elements }
      )
    end
  end
  table.insert(operations, { "create and release a buffer", "create", 4096, 100000 })
  table.insert(operations, { "four timestamps", "timestamps", 4096, 100000 })
  compare_with_peers("The binding", operations)
end

function sections.measure_bulk()
  local operations = {}
  for _, size in ipairs { 100000, 11 * MIB + 8, 64 * MIB, 200 * MIB + 24 } do
    for _, row in ipairs { "sum", "mismatch", "fill", "set" } do
      table.insert(
        operations,
        { ("%s, %s"):format(row, text.format_size(size)), row, size, math.max(2, 32 * MIB // size) }
      )
    end
  end
  compare_with_peers("Whole views of floats; C has a pool of threads on every core", operations)
end

function sections.measure_data() dofile "bench/data.lua" end

function sections.measure_structs() dofile "bench/structs.lua" end

function sections.measure_overhead()
  os.execute(("LD_PRELOAD=%s/bench/idle.so lua5.4 bench/run.lua idle"):format(BUILD))
end

function sections.measure_idle()
  local rows = { { "", "C", "clbuf adds", "PyOpenCL adds", "" } }
  for i, row in ipairs { "write_later", "map", "launch" } do
    local times = measure({ "clbuf." .. row, "C." .. row, "PyOpenCL." .. row }, 4096, 50000)
    local clbuf_seconds, peer_seconds = times["clbuf." .. row] - times["C." .. row], times["PyOpenCL." .. row]
    peer_seconds = peer_seconds and peer_seconds - times["C." .. row]
    rows[i + 1] = {
      ({ "write", "map and unmap", "launch" })[i],
      text.format_seconds(times["C." .. row]),
      text.format_seconds(clbuf_seconds),
      text.format_seconds(peer_seconds),
      format_ratio(peer_seconds, clbuf_seconds),
    }
  end
  print_table("The binding's own cost, with commands that do nothing", rows)
end

function sections.measure_start()
  local commands = {
    { "C", BUILD .. "/bench/start" },
    { "clbuf", [[lua5.4 -e 'require("clbuf").context()']] },
    {
      "PyOpenCL",
      [[OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-/etc/OpenCL/vendors} "$PYTHON" -c 'import pyopencl as cl]]
        .. [[; cl.Context(cl.get_platforms()[0].get_devices()[:1])']],
    },
  }
  commands[3] = (implementations.python_versions or ""):find "^PyOpenCL %d" and commands[3] or nil
  for _, command in ipairs(commands) do
    local line = command[2]
    command[2] = function() assert(os.execute(line)) end
  end
  local rows = {}
  for i, measurement in ipairs(cl.measure(commands, { budget = 1 })) do
    rows[i] = { measurement.name, tostring(measurement) }
  end
  print_table("Process start, first context and exit", rows)
end

function sections.measure_transfers()
  local max_size = implementations.device.unified_memory and 256 * MIB or 1024 * MIB
  for _, direction in ipairs { { "upload", "write" }, { "download", "read" } } do
    local staged_entry, call = "clbuf." .. direction[1], direction[2]
    local entries = {
      staged_entry,
      "clbuf." .. call,
      "C." .. call,
      "PyOpenCL." .. call,
      "C.pinned_" .. call,
      call == "write" and "clbuf.upload_string" or nil,
    }
    entries[#entries + 1] = entries[6] and "clbuf.upload_file"
    local rows = {
      { "GB/s", direction[1], call, "C", "PyOpenCL", "C pinned", entries[6] and "string", entries[6] and "file" },
    }
    table.move({ "x " .. call, "of pinned" }, 1, 2, #entries + 2, rows[1])
    for _, size in ipairs {
      4096,
      300001,
      3 * MIB + 4,
      4 * MIB,
      7 * MIB + 1,
      16 * MIB,
      45 * MIB + 77,
      64 * MIB,
      256 * MIB,
      700 * MIB + 13,
      1024 * MIB,
    } do
      if size > max_size then
        break
      end
      local times, row =
        measure(entries, size, math.max(1, math.min(200, 64 * MIB // size)), size > 256 * MIB and 5 or nil),
        { text.format_size(size) }
      for i, entry in ipairs(entries) do
        row[i + 1] = harness.format_rate(size, times[entry])
      end
      table.insert(row, format_ratio(times[entries[2]], times[staged_entry]))
      table.insert(row, harness.format_efficiency(times[entries[5]], times[staged_entry]))
      table.insert(rows, row)
    end
    print_table(("q:%s of pageable memory; odd sizes are misaligned too"):format(direction[1]), rows)
  end
end

function sections.measure_sweep()
  local rows = { { "GB/s", "sweep", "C", "difference" } }
  for _, size in ipairs { 16 * MIB, 64 * MIB, 256 * MIB } do
    local samples = {}
    local function add_sample(name, seconds)
      samples[name] = samples[name] or {}
      table.insert(samples[name], seconds)
    end
    for _ = 1, 5 do
      for _, result in
        ipairs(cl.sweep({
          device = 1,
          sizes = size,
          direction = "htod,dtoh",
          method = "pageable,pinned",
          budget = 0.05,
        }).results)
      do
        add_sample(result.method .. " " .. result.direction, result.seconds)
      end
      for row, seconds in pairs(measure({ "C.write", "C.pinned_write", "C.read", "C.pinned_read" }, size, 1)) do
        add_sample(row, seconds)
      end
      implementations.C.write(4096, 1) -- Reallocates C's memory for each round, as the sweep does.
    end
    for _, pair in ipairs {
      { "pageable htod", "C.write" },
      { "pinned htod", "C.pinned_write" },
      { "pageable dtoh", "C.read" },
      { "pinned dtoh", "C.pinned_read" },
    } do
      local sweep_rate, c_rate = size / median(samples[pair[1]]) / 1e9, size / median(samples[pair[2]]) / 1e9
      table.insert(rows, {
        pair[1] .. ", " .. text.format_size(size),
        text.format_number(sweep_rate),
        text.format_number(c_rate),
        ("%+.1f%%"):format(100 * (sweep_rate / c_rate - 1)),
      })
    end
  end
  print_table("The sweep's bandwidth against a plain C loop", rows)
end

function sections.measure_scaling()
  local rows = { { "commands", "live buffers", "each", "resident" } }
  for _, case in ipairs { { 10000, 1 }, { 1000000, 1 }, { 10000, 10000 }, { 1000000, 10000 } } do
    local ctx <close> = cl.context { device = 1 }
    local q, view, buffers = ctx:queue(), cl.host("uchar", 64), {}
    for i = 1, case[2] do
      buffers[i] = ctx:buffer(view, "copy_host_ptr")
      q:write(buffers[i], view, { blocking = false })
    end
    q:finish()
    local seconds = cl.time(function()
      for i = 1, case[1] do
        q:write(buffers[i % case[2] + 1], view, { blocking = false })
      end
      q:finish()
    end)
    local status <close> = io.open "/proc/self/status"
    local resident = status:read("a"):match "VmRSS:%s*(%d+)" // 1024
    table.insert(
      rows,
      { tostring(case[1]), tostring(case[2]), text.format_seconds(seconds / case[1]), resident .. " MiB" }
    )
  end
  print_table("Non-blocking writes with no wait between", rows)
end

for _, name in ipairs { "tool_costs", "forecast", "accelerate", "reused_block", "slowdown" } do
  sections["measure_" .. name] = function() require("bench.tools")["measure_" .. name]() end
end
for _, module in ipairs { "bench.check", "bench.kernel_checks.sections" } do
  for name, section in pairs(require(module)) do
    sections[name] = section
  end
end

sections.measure_check_growth = require "bench.check_growth"

implementations.open_python()
if arg[1] ~= "idle" and arg[1] ~= "confined" then
  print(
    ("%s; %d cores; %s; MoonCL %s"):format(
      text.format_device(implementations.device),
      require("clbuf.core").get_thread_count(),
      implementations.python_versions or "no NumPy",
      implementations.MoonCL and "found" or "not found"
    )
  )
end
io.stdout:setvbuf "line"
local DEFAULT_SECTIONS = {
  "scaling",
  "binding",
  "overhead",
  "start",
  "calls",
  "bulk",
  "data",
  "structs",
  "transfers",
  "frames",
  "shapes",
  "cores",
  "registered",
  "sweep",
  "check_calls",
  "check_programs",
  "check_memory",
  "check_growth",
  "kernel_checks",
  "kernel_builds",
  "oclgrind",
  "tool_costs",
  "forecast",
  "accelerate",
  "reused_block",
  "slowdown",
}
for _, name in ipairs(arg[1] and arg or DEFAULT_SECTIONS) do
  assert(sections["measure_" .. name], "unknown section: " .. name)()
end
