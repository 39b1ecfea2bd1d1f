-- Times the operations of docs/data.md and their fastest NumPy equivalents in interleaved rounds. $PYTHON must have
-- NumPy.
local cl = require "clbuf"
local core = require "clbuf.core"
local harness = require "bench.harness"
local median = require("clbuf.support.statistics").compute_median
local text = require "clbuf.support.text"

local ROUNDS, MIB = 5, 1 << 20
local SIZES = { 4000, 70000, 900008, 13 * MIB + 40, 150 * MIB + 8 }
local RECORD =
  core.make_type { size = 28, alignment = 4, fields = { { name = "mass", type = "float", offset = 8 } } }
local stem = os.tmpname()
local path = stem .. ".npy"

-- Each row is { title, name in data.py, function to time }. Results are freed immediately, as Python's are.
local function build_rows(size)
  local a, doubles = cl.host("float", size // 4):random(1), cl.host("double", size // 8):random(1)
  local b, pixels, field = cl.host("float", #a):set(a), cl.host("uchar", size):random(1), a:gather("float", 8, 28)
  local reference = cl.host("double", #a)
  for first = 1, #a, MIB do
    reference:set(a:slice(first, math.min(first + MIB - 1, #a)):totable(), first)
  end
  local function make_comparison(other, tolerance)
    return function() assert(not a:mismatch(other, tolerance)) end
  end
  local noisy = cl.host("float", #a):random(2)
  local field_view, noisy_field = a:as(RECORD):select_field "mass", noisy:as(RECORD):select_field "mass"
  local tolerance = { absolute = 0.9, relative = 1e-5 }
  local function load_and_reduce()
    local loaded <close> = cl.npy(path)
    loaded:max()
  end
  return {
    { "min of floats", "min_float", function() a:min() end },
    { "max of doubles", "max_double", function() doubles:max() end },
    { "max of bytes", "max_uchar", function() pixels:max() end },
    { "mismatch, absolute", "absolute", make_comparison(b, { absolute = 1e-6 }) },
    { "mismatch, relative", "relative", make_comparison(b, { absolute = 1e-6, relative = 1e-5 }) },
    { "mismatch, ulps", "ulps", make_comparison(b, { ulps = 4 }) },
    { "mismatch with doubles", "mixed", make_comparison(reference, { absolute = 1e-6 }) },
    { "describe floats", "describe_float", function() a:describe() end },
    { "describe bytes", "describe_uchar", function() pixels:describe() end },
    { "describe 1 float of 7", "describe_field", function() field_view:describe() end },
    { "compare, 1% mismatch", "compare", function() a:compare(noisy, tolerance) end },
    { "compare 1 float of 7", "compare_field", function() field_view:compare(noisy_field, tolerance) end },
    { "gather 1 float of 7", "gather_float", function() a:gather("float", 8, 28):release() end },
    { "gather 1 byte of 3", "gather_uchar", function() pixels:gather("uchar", 1, 3):release() end },
    { "scatter 1 float of 7", "scatter", function() b:scatter(field, 8, 28) end },
    { "load and max", "load", load_and_reduce },
    { "save", "save", function() a:save(path) end },
    { "(sum, for the bandwidth)", "sum", function() a:as("ulong"):sum() end },
  }
end

local function time_numpy(size, count)
  local peer, fields = assert(io.popen(('"$PYTHON" bench/data.py %d %d %s'):format(size, count, path))), {}
  for row, value in peer:read("a"):gmatch "(%S+) (%S+)" do
    fields[row] = value
  end
  assert(peer:close())
  return fields
end

local lines, version = { { "" } }, nil
for _, size in ipairs(SIZES) do
  local rows, count = build_rows(size), math.max(1, math.min(16 * MIB // size, 500))
  for round = 1, ROUNDS do
    local fields = time_numpy(size, count)
    version = fields.version
    for _, row in ipairs(rows) do
      row.clbuf_samples, row.numpy_samples = row.clbuf_samples or {}, row.numpy_samples or {}
      row.clbuf_samples[round], row.numpy_samples[round] =
        harness.time_action(row[3], count), tonumber(fields[row[2]])
    end
  end
  table.move({ text.format_size(size), "" }, 1, 2, #lines[1] + 1, lines[1])
  for i, row in ipairs(rows) do
    local clbuf_seconds = median(row.clbuf_samples)
    lines[i + 1] = lines[i + 1] or { row[1] }
    table.insert(lines[i + 1], text.format_number(size / clbuf_seconds / 1e9))
    table.insert(
      lines[i + 1],
      row.numpy_samples[1] and ("%.2fx"):format(median(row.numpy_samples) / clbuf_seconds) or "-"
    )
  end
end
os.remove(path)
os.remove(stem)
print(("\nData, in GB/s of the view, and speedup over NumPy %s\n%s"):format(version, text.format_table(lines)))
