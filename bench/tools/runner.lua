-- Compiles and runs the programs that benchmark the layer's tools, in interleaved rounds.
local helpers = require "spec.support.helpers"
local median = require("clbuf.support.statistics").compute_median
local now = require("clbuf.core").now

local ROUNDS = tonumber(os.getenv "CLBUF_BENCH_ROUNDS") or 5

local runner = {}

function runner.compile_program(name, compiler_options)
  return helpers.compile_program(("bench/tools/%s.c"):format(name), "-O2 -Icsrc " .. (compiler_options or ""))
end

-- `parse_result` converts a run into a list of { name, value }. Returns the medians by name for each of `commands`, and
-- the names in order.
function runner.measure_commands(commands, parse_result)
  local medians, names = {}, {}
  for round = 1, ROUNDS do
    for position = 1, #commands do
      local i, start_time = (round + position) % #commands + 1, now()
      local result = helpers.run_shell(commands[i])
      result.seconds, medians[i] = now() - start_time, medians[i] or {}
      for index, metric in ipairs(parse_result(result, i)) do
        local name = metric[1]
        names[index], medians[i][name] = name, medians[i][name] or {}
        table.insert(medians[i][name], (assert(tonumber(metric[2]), result.err)))
      end
    end
  end
  for _, metrics in ipairs(medians) do
    for name, samples in pairs(metrics) do
      metrics[name] = median(samples)
    end
  end
  return medians, names
end

function runner.make_output_parser(pattern)
  return function(result)
    local metrics = {}
    for name, value in result.out:gmatch(pattern) do
      metrics[#metrics + 1] = { name, value }
    end
    return assert(metrics[1] and metrics, result.err)
  end
end

return runner
