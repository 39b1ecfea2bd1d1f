-- `child.lua INDEX SIDE plain|checked` launches a workload twice, and prints the seconds of the whole first run, from
-- the creation of the context, and of the second launch.
local Launcher = require "bench.kernel_checks.launcher"
local cl = require "clbuf"
local workload = require("bench.kernel_checks.workloads")[tonumber(arg[1])]

local start_time = cl.now()
local launcher <close> = Launcher.new(workload, math.tointeger(arg[2]), arg[3] == "checked")
launcher:time_launches(1)
print(cl.now() - start_time, launcher:time_launches(1))
