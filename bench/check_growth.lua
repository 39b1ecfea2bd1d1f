-- The section of `make bench` for the cost of `clbuf check` as the number of objects grows.
local helpers = require "spec.support.helpers"
local print_table = require("bench.harness").print_table
local runner = require "bench.tools.runner"
local text = require "clbuf.support.text"

local OBJECT_COUNT = 1000

return function()
  local program, commands = runner.compile_program "objects", {}
  for _, prefix in ipairs { helpers.build_directory .. "/clbuf check -- ", "" } do
    for _, count in ipairs { OBJECT_COUNT, 10 * OBJECT_COUNT } do
      table.insert(commands, ("%s%s %d"):format(prefix, program, count))
    end
  end
  local medians, names = runner.measure_commands(commands, runner.make_output_parser "([^\n]+)\t(%S+)")
  local rows = { { "", "1,000", "10,000", "ratio", "ratio without clbuf" } }
  for i, name in ipairs(names) do
    rows[i + 1] = {
      name,
      text.format_seconds(medians[1][name]),
      text.format_seconds(medians[2][name]),
      ("%.1fx"):format(medians[2][name] / medians[1][name]),
      ("%.1fx"):format(medians[4][name] / medians[3][name]),
    }
  end
  print_table("CPU time under clbuf check by object count; the target ratio is at most 15", rows)
end
