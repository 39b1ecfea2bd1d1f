-- Tunes a matrix transposition over 200 points, with early stopping and without, and compares the two searches. Run it
-- with `build/clbuf run bench/early_stopping.lua`. A number after the script sets the number of runs, 3 by default.
local cl = require "clbuf"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local RUN_COUNT, MAX_TIME_FRACTION = tonumber(arg[1]) or 3, 0.5

local ctx <close> = cl.context()
local q = ctx:queue()
local SIDE = q.device.type == "gpu" and 2048 or 512
local transpose = ctx
  :program([[
  kernel void transpose(global const uint *in, global uint *out, int tile_width, int tile_height) {
    int side = get_global_size(0) * tile_width;
    int left = get_global_id(0) * tile_width, top = get_global_id(1) * tile_height;
    for (int y = top; y < top + tile_height; y++)
      for (int x = left; x < left + tile_width; x++) out[x * side + y] = in[y * side + x];
  }]])
  :kernel "transpose"

local matrix, expected = cl.host("uint", SIDE * SIDE):iota(0, 1), cl.host("uint", SIDE * SIDE)
for row = 0, SIDE - 1 do
  expected:slice(row * SIDE + 1, (row + 1) * SIDE):iota(row, SIDE)
end
local input = ctx:buffer(matrix, "read_only|copy_host_ptr")

local function set_up_transposition(point)
  local output, group_width, group_height = ctx:buffer(matrix.size), point.group:match "(%d+)x(%d+)"
  local group = { tonumber(group_width), tonumber(group_height) }
  local range = { SIDE // point.tile_width, SIDE // point.tile_height, group = group }
  q:fill(output, 0):wait()
  return {
    run = function() return q:run(transpose, range, input, output, point.tile_width, point.tile_height) end,
    verify = function() return cl.assert_close(q:read(output):as "uint", expected) end,
  }
end

local function run_search(stop_early, budget)
  local start_cpu_seconds = os.clock()
  local seconds, result = cl.time(cl.experiment, {
    context = ctx,
    parameters = {
      { "group", { "1x1", "4x4", "8x8", "16x16", "32x1", "1x32", "32x8", "8x32" } },
      { "tile_width", { 1, 2, 4, 8, 16 } },
      { "tile_height", { 1, 2, 4, 8, 16 } },
    },
    cases = { { "transpose", set_up_transposition } },
    stop_early = stop_early,
    budget = budget,
  })
  return { seconds = seconds, cpu_seconds = os.clock() - start_cpu_seconds, result = result }
end

-- A driver may compile the kernel for each work-group size, which would count against the first search alone.
run_search(true, 0)
local rows =
  { { "full", "early", "fraction", "of CPU time", "stopped", "best of full", "found", "is within", "met" } }
for run = 1, RUN_COUNT do
  local searches = {}
  for _, stop_early in ipairs { run % 2 == 1, run % 2 == 0 } do
    searches[stop_early] = run_search(stop_early)
  end
  local early, full, stopped_count, found = searches[true], searches[false], 0, nil
  assert(#early.result.results == 200 and #full.result.results == 200)
  for i, result in ipairs(early.result.results) do
    stopped_count = stopped_count + (result.stopped_early and 1 or 0)
    found = result == early.result.best[1] and full.result.results[i] or found
  end
  local fraction, best = early.seconds / full.seconds, full.result.best[1]
  local is_within = found.seconds <= best.seconds_high
  rows[run + 1] = {
    text.format_seconds(full.seconds),
    text.format_seconds(early.seconds),
    ("%.2f"):format(fraction),
    ("%.2f"):format(early.cpu_seconds / full.cpu_seconds),
    tostring(stopped_count),
    timings.format_time(best),
    timings.format_time(found),
    is_within and "yes" or "no",
    is_within and fraction <= MAX_TIME_FRACTION and "yes" or "no",
  }
end
print(text.format_device(q.device))
print(text.format_table(rows, 0))
print '"found" is the full search\'s figure for the point that the early search found fastest.'
