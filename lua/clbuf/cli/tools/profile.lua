-- `clbuf profile`: an unmodified program's transfers by source line, and what a faster method would save.
local blocks = require "clbuf.results.blocks"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local find_inefficiencies = require "clbuf.cli.tools.profile.inefficiencies"
local launch = require "clbuf.cli.tools.launch"
local output = require "clbuf.results.output"
local output_format = require "clbuf.cli.tools.output_format"
local output_paths = require "clbuf.cli.output_paths"
local process = require "clbuf.process"
local profile = require "clbuf.results.profile"
local counters = require "clbuf.cli.tools.profile.counters"
local write_trace = require "clbuf.cli.tools.profile.trace"

---A file that does not exist yet is identified by its directory and its name.
---@param path string
---@return string
local function get_file_identity(path)
  local directory, name = path:match "^(.-)([^/]*)$"
  return select(3, process.identify(path)) or select(3, process.identify(directory .. ".")) .. "/" .. name
end

---@param row clbuf.ProfileLine
---@return clbuf.ProfileKernel
local function make_kernel_row(row)
  return {
    file = row.file,
    line = row.line,
    kernel = row.call:match "^kernel '(.*)'$" or row.call,
    device = row.device,
    calls = row.calls,
    in_call_seconds = row.in_call_seconds,
    running_seconds = row.moving_seconds,
  }
end

---@param args table
---@return integer status
return function(args)
  local format = output_format(args)
  if args.trace and args.output and get_file_identity(args.output) == get_file_identity(args.trace) then
    arguments.raise("--trace and --output name the same file", "give each its own")
  end
  local start_time = core.now()
  local run <close> = launch.run(args.program, { CLBUF_TOOL = "profile", CLBUF_TRACE = args.trace and "1" or "" })
  local seconds, all = counters.round_seconds(core.now() - start_time), counters.read(run)
  local rows, counters_by_line = counters.group_by_line(all)
  local lines, kernels = {}, {}
  for _, row in ipairs(rows) do
    table.insert(
      row.action == "launch" and kernels or lines,
      row.action == "launch" and make_kernel_row(row) or row
    )
  end
  local document = output.new_document("profile", {
    program = args.program,
    status = run.status,
    signal = run.signal,
    seconds = seconds,
    commands = run.finding_table.commands,
    lines = lines,
    kernels = kernels,
    waste = find_inefficiencies(lines, counters_by_line),
    unwatched = run.finding_table.unwatched,
  })
  io.stderr:write("\n", blocks.render(profile.format_summary(document)), "\n")
  -- The program may have created either file.
  if args.output then
    output_paths.check_replaceable(args.output)
    output.save(document, args.output, format)
  end
  if args.trace then
    output_paths.check_replaceable(args.trace)
    write_trace(args.trace, run, all, start_time)
  end
  return run.status
end
