-- Times field access, reductions over a field and conversions, and their NumPy equivalents, in interleaved rounds.
-- $PYTHON must have NumPy.
local cl = require "clbuf"
local core = require "clbuf.core"
local harness = require "bench.harness"
local median = require("clbuf.support.statistics").compute_median
local text = require "clbuf.support.text"

local ROUNDS, COUNTS, MAX_INDEXED_COUNT = 3, { 100, 30000, 4000000 }, 50000
local fields = {}
for i, name in ipairs { "x", "y", "z", "mass", "u", "v", "w" } do
  fields[i] = { name = name, type = "float", offset = 4 * (i - 1) }
end
local Particle = core.make_type { name = "Particle", size = 28, alignment = 4, fields = fields }

-- Each row is { title, function to time }, in the order of structs.py. Results are freed immediately, as Python's are.
local function build_rows(count)
  local particles = cl.host("float", 7 * count):random(1):as(Particle)
  local floats, bytes = cl.host("float", count):random(1), cl.host("uchar", count):random(1)
  local function read_fields()
    for i = 1, math.min(count, MAX_INDEXED_COUNT) do
      local _ = particles[i].mass
    end
  end
  return {
    { "v[i].field", read_fields },
    { "sum of a field", function() particles:select_field("mass"):sum() end },
    { "min of a field", function() particles:select_field("mass"):min() end },
    { "max of a field", function() particles:select_field("mass"):max() end },
    { "convert float to double", function() floats:convert("double"):release() end },
    { "convert float to int", function() floats:convert("int"):release() end },
    { "convert float to half", function() floats:convert("half"):release() end },
    { "convert uchar to float", function() bytes:convert("float"):release() end },
    { "(sum of all bytes, for the bandwidth)", function() particles:as("ulong"):sum() end },
  }
end

local lines = { { "" } }
for _, count in ipairs(COUNTS) do
  local rows, iteration_count = build_rows(count), math.max(1, 100000 // count)
  local command = ('"$PYTHON" bench/structs.py %d %d %d'):format(count, iteration_count, MAX_INDEXED_COUNT)
  for round = 1, ROUNDS do
    local peer = assert(io.popen(command))
    local numpy_seconds = peer:read("a"):gmatch "%S+"
    assert(peer:close())
    for _, row in ipairs(rows) do
      row.clbuf_samples, row.numpy_samples = row.clbuf_samples or {}, row.numpy_samples or {}
      row.clbuf_samples[round] = harness.time_action(row[2], iteration_count)
      row.numpy_samples[round] = tonumber(numpy_seconds() or "")
    end
  end
  table.move({ tostring(count), "" }, 1, 2, #lines[1] + 1, lines[1])
  for i, row in ipairs(rows) do
    local seconds = median(row.clbuf_samples)
    lines[i + 1] = lines[i + 1] or { row[1] }
    table.insert(lines[i + 1], text.format_number(seconds * 1e6))
    table.insert(
      lines[i + 1],
      row.numpy_samples[1] and ("%.2fx"):format(median(row.numpy_samples) / seconds) or "-"
    )
  end
end
print("\nStructs, in microseconds by element count, and speedup over NumPy\n" .. text.format_table(lines))
