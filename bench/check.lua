-- The sections of `make bench` for `clbuf check`.
local helpers = require "spec.support.helpers"
local layer = require("clbuf.cli.tools.launch").get_layer_path()
local print_table = require("bench.harness").print_table
local text = require "clbuf.support.text"
local runner = require "bench.tools.runner"

local GUARDED, UNGUARDED =
  helpers.build_directory .. "/clbuf check -- ", helpers.build_directory .. "/clbuf check --no-guard -- "

local sections = {}

function sections.measure_check_calls()
  local idle = "OPENCL_LAYERS=" .. runner.compile_program("idle_driver", "-shared -fPIC")
  local rows = { { "ns", "--kernels none", "with kernels" } }
  for _, calls in ipairs { runner.compile_program "calls" .. " 20000", runner.compile_program "deep_calls" } do
    local commands = { ("%s %s"):format(idle, calls) }
    for i, prefix in ipairs { helpers.build_directory .. "/clbuf check --no-guard --kernels none -- ", UNGUARDED } do
      commands[i + 1] = ("%s:%s %s%s"):format(idle, layer, prefix, calls)
    end
    local medians, names = runner.measure_commands(commands, runner.make_output_parser "([^\n]+)\t(%S+)")
    for _, name in ipairs(names) do
      local function format_cost(mode) return ("%.0f"):format(1e9 * (medians[mode][name] - medians[1][name])) end
      table.insert(rows, { name, format_cost(2), format_cost(3) })
    end
  end
  print_table("What clbuf check --no-guard adds to one call and its stack, with no-op commands (target: 500)", rows)
end

function sections.measure_check_programs()
  local rows = { { "", "plain", "--no-guard", "with guards" } }
  for _, program_entry in ipairs(require "spec.layer.real_programs") do
    if helpers.run_shell(program_entry.command).out ~= "" then
      local commands =
        { program_entry.command, UNGUARDED .. program_entry.command, GUARDED .. program_entry.command }
      local medians = runner.measure_commands(
        commands,
        function(result) return { { "seconds", result.seconds } } end
      )
      local function format_slowdown(mode) return ("%.2fx"):format(medians[mode].seconds / medians[1].seconds) end
      table.insert(
        rows,
        { program_entry.name, text.format_seconds(medians[1].seconds), format_slowdown(2), format_slowdown(3) }
      )
    end
  end
  print_table("Whole runs of the real programs that are installed, with the start of clbuf itself", rows)
end

function sections.measure_check_memory()
  local program, rows = runner.compile_program "long_run", { { "MiB by call count", "100,000", "1,000,000" } }
  for i, mode in ipairs { { "plain", "" }, { "--no-guard", UNGUARDED }, { "with guards", GUARDED } } do
    rows[i + 1] = { mode[1], helpers.run_shell(mode[2] .. program).out:match "(%S+)\n(%S+)" }
  end
  print_table("The resident memory of a long run under clbuf check", rows)
end

return sections
