-- `clbuf run`: runs a user's script, with a trace if asked.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local prepare_process = require "clbuf.support.script_setup"
local trace = require "clbuf.benchmark.trace"

---@param args table
local function check_trace_path(args)
  local script = args.script == "-" and "/dev/stdin" or args.script
  files.check_writable(args.trace, { script, table.unpack(args.arg) })
  -- If the value of --trace is omitted, the script is parsed as that value, and its first argument is run instead.
  if args.trace:lower():find "%.lua$" then
    arguments.raise_unexpected(
      args.trace,
      "the trace's file",
      "a name such as trace.json, since this one is a script's"
    )
  end
end

---@param args table
---@return integer status
return function(args)
  local script, cause = loadfile(args.script ~= "-" and args.script or nil)
  if not script then
    io.stderr:write("clbuf: ", cause, "\n")
    return 1
  end
  if args.check_kernels then
    core.set_default_kernel_checks(true)
  end
  prepare_process(args)
  if args.trace then
    check_trace_path(args)
  end
  local _ <close> = args.trace and trace.start_stream(args.trace)
  local succeeded, message = pcall(script, table.unpack(args.arg))
  if not succeeded then
    io.stderr:write("clbuf: ", tostring(message), "\n")
  end
  return succeeded and 0 or 1
end
