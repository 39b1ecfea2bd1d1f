-- The sections of `make bench` for `clbuf profile` and `clbuf accelerate`.
local dkjson = require "dkjson"
local helpers = require "spec.support.helpers"
local layer = require("clbuf.cli.tools.launch").get_layer_path()
local print_table = require("bench.harness").print_table
local text = require "clbuf.support.text"
local runner = require "bench.tools.runner"

local CLBUF = helpers.build_directory .. "/clbuf "

local compile_program, measure_commands, make_output_parser =
  runner.compile_program, runner.measure_commands, runner.make_output_parser
local sections = {}

local function print_overheads(title, plain, instrumented)
  local commands = { plain }
  for i, tool in ipairs { "profile", "profile --trace /dev/null", "accelerate" } do
    commands[i + 1] = ("%s%s -- %s"):format(CLBUF, tool, instrumented)
  end
  local medians, names = measure_commands(commands, make_output_parser "([^\n]+)\t(%S+)")
  local rows = { { "ns", "plain", "profile adds", "with --trace", "accelerate adds" } }
  for i, name in ipairs(names) do
    rows[i + 1] = { name }
    for command_index, metrics in ipairs(medians) do
      rows[i + 1][command_index + 1] = ("%.0f"):format(
        1e9 * (metrics[name] - (command_index > 1 and medians[1][name] or 0))
      )
    end
  end
  print_table(title, rows)
end

function sections.measure_tool_costs()
  local calls, idle = compile_program "calls", compile_program("idle_driver", "-shared -fPIC")
  local template = "env OPENCL_LAYERS=%s " .. calls .. " 2000"
  print_overheads(
    "One call, with commands that do nothing",
    template:format(idle),
    template:format(idle .. ":" .. layer)
  )
  print_overheads("One call and its command, on the device", calls .. " 300", calls .. " 300")
end

function sections.measure_forecast()
  if helpers.device.unified_memory then
    return print "\nThe forecast of pinning needs a device with dedicated memory."
  end
  local frames, profile_path = compile_program "frames", helpers.make_temporary_file ".json"
  local rows = { { "MiB, frames", "pageable", "pinned", "saved", "forecast", "error" } }
  for _, workload in ipairs { "4 600", "12 150", "32 80", "90 10", "200 16", "500 6" } do
    local pageable = ("%s pageable %s"):format(frames, workload)
    local commands = {
      pageable,
      ("%s pinned %s"):format(frames, workload),
      ("%sprofile -o %s %s"):format(CLBUF, profile_path, pageable),
    }
    local medians = measure_commands(commands, function(result, command_index)
      local forecast = 0
      for _, inefficiency in
        ipairs(command_index == 3 and dkjson.decode(helpers.read_file(profile_path)).waste or {})
      do
        forecast = forecast + (inefficiency.name == "pageable_transfer" and inefficiency.seconds or 0)
      end
      return { { "seconds", command_index == 3 and forecast or result.out } }
    end)
    local before, after, forecast = medians[1].seconds, medians[2].seconds, medians[3].seconds
    rows[#rows + 1] = {
      workload,
      text.format_seconds(before),
      text.format_seconds(after),
      text.format_seconds(before - after),
      text.format_seconds(forecast),
      ("%+.0f%%"):format(100 * (forecast / (before - after) - 1)),
    }
  end
  print_table("What clbuf profile says that pinning would save, and what it saves", rows)
end

local function measure_acceleration(command, parse_result)
  return measure_commands({ command, CLBUF .. "accelerate -- " .. command }, parse_result)
end

local function is_installed(program) return helpers.run_shell("which " .. program).status == 0 end

function sections.measure_accelerate()
  local rows = { { "GB/s", "plain", "accelerated", "" } }
  local function add_rows(program, medians, names)
    for _, name in ipairs(names) do
      local plain, accelerated = medians[1][name], medians[2][name]
      rows[#rows + 1] = {
        program .. name,
        text.format_number(plain),
        text.format_number(accelerated),
        ("%.2fx"):format(accelerated / plain),
      }
    end
  end
  if is_installed "clpeak" then
    local rates = make_output_parser "(enqueue[WR]%a+Buffer[%a -]-) *: (%S+)"
    add_rows("clpeak ", measure_acceleration("clpeak --transfer-bandwidth", rates))
  end
  add_rows(
    "PyOpenCL ",
    measure_acceleration(
      '"$PYTHON" bench/tools/copies.py',
      function(result) return { { "up", result.out:match "^%S+" }, { "down", result.out:match "\n(%S+)" } } end
    )
  )
  print_table("Unmodified programs under clbuf accelerate", rows)
end

function sections.measure_reused_block()
  if helpers.device.unified_memory then
    return print "\nThe pinned rate needs a device with dedicated memory."
  end
  local program = compile_program("reused_block", "-D_GNU_SOURCE")
  for _, core_count in ipairs { 2, 16 } do
    local command = ("%s %d 1 2 8 64 1024"):format(program, core_count)
    local medians, names = measure_acceleration(command, make_output_parser "([^\n]+)\t(%S+)")
    local plain, accelerated = medians[1], medians[2]
    local rows =
      { { "size, pause", "pinned GB/s", "plain", "accelerated", "registered", "registered, accelerated" } }
    for _, name in ipairs(names) do
      local point = name:match "^pinned: (.*)"
      if point then
        local row = { point, text.format_number(plain[name]) }
        for _, memory_kind in ipairs { "pageable: ", "registered: " } do
          for _, rates in ipairs { plain, accelerated } do
            row[#row + 1] = ("%.0f%%"):format(100 * rates[memory_kind .. point] / rates[name])
          end
        end
        rows[#rows + 1] = row
      end
    end
    print_table(("A C program's reused block against the pinned rate, on up to %d cores"):format(core_count), rows)
  end
end

function sections.measure_slowdown()
  local rows = { { "", "plain", "accelerated", "", "output" } }
  for _, program_entry in ipairs(require "spec.layer.real_programs") do
    local expected, differs = program_entry.essence(helpers.run_shell(program_entry.command).out), false
    if expected ~= "" then
      local medians = measure_acceleration(program_entry.command, function(result)
        differs = differs or program_entry.essence(result.out) ~= expected
        return { { "seconds", result.seconds } }
      end)
      local plain, accelerated = medians[1].seconds, medians[2].seconds
      local change = ("%+.1f%%"):format(100 * (accelerated / plain - 1))
      rows[#rows + 1] = {
        program_entry.name,
        text.format_seconds(plain),
        text.format_seconds(accelerated),
        change,
        differs and "differs" or "same",
      }
    end
  end
  print_table("Whole runs of the real programs that are installed, with the start of clbuf itself", rows)
end

return sections
