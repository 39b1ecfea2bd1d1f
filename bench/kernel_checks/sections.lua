-- The sections of `make bench` for kernel checks. $CLBUF_BENCH_KERNELS is a pattern that selects kernels by title.
local Launcher = require "bench.kernel_checks.launcher"
local helpers = require "spec.support.helpers"
local median = require("clbuf.support.statistics").compute_median
local text = require "clbuf.support.text"
local workloads = require "bench.kernel_checks.workloads"

local ROUNDS = tonumber(os.getenv "CLBUF_BENCH_ROUNDS") or 9
local IS_GPU = helpers.device.type:lower() == "gpu"
local SIDE, SMALL_SIDE, BATCH_SECONDS = IS_GPU and 4096 or 2048, 256, 0.01

local function format_ratio(ratio) return ratio and (ratio < 100 and "%.2fx" or "%.0fx"):format(ratio) or "-" end

-- Returns the geometric mean, the minimum and the maximum.
local function summarize_ratios(ratios)
  local sum = 0
  for _, ratio in ipairs(ratios) do
    sum = sum + math.log(ratio)
  end
  return math.exp(sum / #ratios), math.min(table.unpack(ratios)), math.max(table.unpack(ratios))
end

-- Prints a row for each installed workload. `measure` returns the row's cells, of which the numbers are ratios.
local function print_workload_table(title, header, measure, select_worst)
  local rows, columns = { header }, {}
  for index, workload in ipairs(workloads) do
    if workload.title:find(os.getenv "CLBUF_BENCH_KERNELS" or "") then
      local row =
        { workload.title, table.unpack(workload.source and measure(workload, index) or { "not installed" }) }
      for i, cell in ipairs(row) do
        if type(cell) == "number" then
          columns[i], row[i] = columns[i] or {}, format_ratio(cell)
          table.insert(columns[i], cell)
        end
      end
      table.insert(rows, row)
    end
  end
  local means, extremes = { "geometric mean" }, { "worst" }
  for i = 2, #header do
    means[i], extremes[i] = "", ""
    if columns[i] then
      local mean, minimum, maximum = summarize_ratios(columns[i])
      means[i], extremes[i] = format_ratio(mean), format_ratio((select_worst or math.max)(minimum, maximum))
    end
  end
  print(("\n%s\n%s"):format(title, text.format_table(table.move({ means, extremes }, 1, 2, #rows + 1, rows))))
end

-- Returns the median results of `sample` for two launchers, which take turns.
local function measure_pair(plain, checked, sample)
  local samples = { [plain] = {}, [checked] = {} }
  for round = 1, ROUNDS do
    for _, launcher in ipairs(round % 2 == 0 and { plain, checked } or { checked, plain }) do
      samples[launcher][round] = sample(launcher)
    end
  end
  return median(samples[plain]), median(samples[checked])
end

local function measure_launches(workload)
  local plain <close> = Launcher.new(workload, SIDE, false)
  local checked <close> = Launcher.new(workload, SIDE, true)
  measure_pair(plain, checked, function(launcher) return launcher:time_launches(1) end)
  local count = math.ceil(BATCH_SECONDS / plain:time_launches(1))
  checked:time_launches(1)
  local seconds, checked_seconds = measure_pair(plain, checked, function(self) return self:time_launches(count) end)
  checked:assert_same_buffers(plain)
  local row = { text.format_seconds(seconds), checked_seconds / seconds, "-", "-" }
  if plain:replace_outputs() then
    seconds, checked_seconds = measure_pair(plain, checked, function(launcher)
      launcher:replace_outputs()
      return launcher:time_launches(1)
    end)
    row[3], row[4] = text.format_seconds(seconds), checked_seconds / seconds
  end
  return row
end

local function print_small_launches()
  local plain <close> = Launcher.new(workloads[1], 1, false)
  local checked <close> = Launcher.new(workloads[1], 1, true)
  for _, case in ipairs { { "waited for", 1, 200 }, { "in a batch of 1,000", 1000, 1 } } do
    local seconds, checked_seconds = measure_pair(plain, checked, function(launcher)
      local sum = 0
      for _ = 1, case[3] do
        sum = sum + launcher:time_launches(case[2])
      end
      return sum / case[3]
    end)
    local template = "One work-item, %s: %s plain, %s checked"
    print(template:format(case[1], text.format_seconds(seconds), text.format_seconds(checked_seconds)))
  end
end

-- Returns the two results of child.lua.
local function run_child(prefix, index, mode)
  local result =
    helpers.run_shell(("%s lua5.4 bench/kernel_checks/child.lua %d %d %s"):format(prefix, index, SMALL_SIDE, mode))
  local run_seconds, launch_seconds = result.out:match "(%S+)\t(%S+)"
  return assert(tonumber(run_seconds or ""), result.err), tonumber(launch_seconds)
end

local sections = {}

function sections.measure_kernel_checks()
  print_workload_table(
    ("Checked launches, as times the plain ones (target for written buffers: %s)"):format(IS_GPU and "1.3x" or "2x"),
    { "", "written buffers", "checked", "new outputs", "checked" },
    measure_launches
  )
  print_small_launches()
end

function sections.measure_kernel_builds()
  print_workload_table(
    "From a new context to the end of the first launch, with empty caches and again",
    { "", "first run", "checked", "second run", "checked" },
    function(_, index)
      local seconds = {}
      for _, mode in ipairs { "plain", "checked" } do
        local caches = ("XDG_CACHE_HOME=%s CUDA_CACHE_PATH=%s"):gsub("%%s", helpers.make_temporary_file())
        seconds[mode] = { (run_child(caches, index, mode)), (run_child(caches, index, mode)) }
      end
      local plain, checked = seconds.plain, seconds.checked
      return {
        text.format_seconds(plain[1]),
        checked[1] / plain[1],
        text.format_seconds(plain[2]),
        checked[2] / plain[2],
      }
    end
  )
end

function sections.measure_oclgrind()
  if IS_GPU or helpers.run_shell("oclgrind --version").status ~= 0 then
    return print "\nThe comparison with Oclgrind needs that command, and a CPU device"
  end
  print_workload_table(
    "Small launches: the speed of kernel checks, as times Oclgrind's (target: 100x)",
    { "", "Oclgrind", "checked", "speedup" },
    function(workload, index)
      local _, simulated_seconds = run_child("-u CLBUF_DEVICE oclgrind", index, "plain")
      local checked <close> = Launcher.new(workload, SMALL_SIDE, true)
      local samples = {}
      for round = 0, ROUNDS do
        samples[round] = checked:time_launches(1) -- Round 0 warms up.
      end
      local seconds = median(samples)
      return { text.format_seconds(simulated_seconds), text.format_seconds(seconds), simulated_seconds / seconds }
    end,
    math.min
  )
end

return sections
