-- The command: reads the arguments, runs one subcommand, and turns errors into messages and statuses.
local cl = require "clbuf"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local parse = require "clbuf.cli.parser"
local process = require "clbuf.process"

-- A module is loaded only for its own subcommand, since loading them all would add 15 ms to a watched program's run.
local COMMAND_MODULES = {
  run = "clbuf.cli.script",
  repl = "clbuf.repl.main",
  check = "clbuf.cli.tools.check",
  profile = "clbuf.cli.tools.profile",
  accelerate = "clbuf.cli.tools.accelerate",
  record = "clbuf.cli.tools.record",
}

-- These errors indicate invalid arguments rather than a runtime failure.
local USAGE_ERRORS = { CL_INVALID_VALUE = true, CL_INVALID_BUFFER_SIZE = true, CL_INVALID_HOST_PTR = true }
local EXIT_FAILURE, EXIT_USAGE, EXIT_INTERRUPTED = 1, 2, 130

local function close_open_traces()
  local trace = package.loaded["clbuf.benchmark.trace"]
  if trace then
    trace.close_all()
  end
end

---os.exit closes no variables, so the traces that a script has open would lose their last entries.
local function close_traces_at_exit()
  local exit = os.exit
  rawset(os, "exit", function(...)
    close_open_traces()
    core.wait_for_pending_commands()
    exit(...)
  end)
end

---A driver's compiler installs signal handlers when devices are first listed or a context is created. They forward one
---signal but let a second terminate the process, and `timeout` sends two at once.
local function reinstall_signal_handlers_after_driver_calls()
  for _, module in ipairs { cl, core } do
    for _, name in ipairs { "devices", "context" } do
      local original = module[name]
      module[name] = function(...)
        local result = original(...)
        process.claim_signals()
        return result
      end
    end
  end
end

---`record` checks its own output, which is a replay and not a report.
---@param args table
local function check_report_paths(args)
  local command_line = args.command == "run" and args.arg or args.program
  for _, option in ipairs(command_line and args.command ~= "record" and { "output", "trace" } or {}) do
    if args[option] then
      require("clbuf.cli.output_paths").check(args[option], command_line)
    end
  end
end

---@param argv string[]
---@return integer? status
local function run_command(argv)
  local args = parse(argv)
  check_report_paths(args)
  local module = COMMAND_MODULES[args.command]
  local command = module and require(module) or require("clbuf.cli.commands")["run_" .. args.command]
  local status = command(args)
  -- A coroutine that never ended may have left a trace open.
  close_open_traces()
  core.wait_for_pending_commands()
  local has_unraised_findings = core.flush_kernel_findings() > 0
  return has_unraised_findings and args.command == "run" and EXIT_FAILURE or status
end

---@param argv string[]
---@return integer status
return function(argv)
  process.watch_output()
  process.watch_coroutines()
  process.block_sigint_in_new_threads()
  close_traces_at_exit()
  reinstall_signal_handlers_after_driver_calls()
  -- The layer must see only the script's own calls, and an interruptible wait adds some.
  if not os.getenv "CLBUF_TOOL" then
    core.set_stop_state(process.stop_state)
  end
  local outcome, result = process.call(run_command, argv)
  if outcome == "done" then
    return result or 0
  elseif outcome == "interrupted" then
    io.stderr:write "clbuf: interrupted\n"
    if core.get_pending_commands() > 0 then
      process.exit_immediately(EXIT_INTERRUPTED)
    end
    return EXIT_INTERRUPTED
  end
  local details = errors.get_details(result)
  if details then
    -- Strips the source location, which is in the command's code and not in the user's.
    io.stderr:write("clbuf: ", result:sub((result:find(details.name, 1, true))), "\n")
    return USAGE_ERRORS[details.name] and EXIT_USAGE or EXIT_FAILURE
  end
  io.stderr:write("clbuf: ", tostring(result), "\n")
  return EXIT_FAILURE
end
