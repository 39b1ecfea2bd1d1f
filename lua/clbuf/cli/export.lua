-- Runs a subcommand, and writes its result to standard output or to a file in the requested format.
local chart = require "clbuf.results.chart"
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local new_progress_bar = require "clbuf.support.progress"
local output = require "clbuf.results.output"
local process = require "clbuf.process"

---@param args table
---@param formats string[]
---@return string
local function select_format(args, formats)
  local format = args.format
  if not format and args.csv then
    format = "csv"
  elseif not format and args.output then
    format = output.get_path_format(args.output)
  end
  return arguments.make_enum_checker(formats)(format or formats[1], "the format")
end

---Validates the format and the output path first, so that a completed measurement is not lost.
---@param args table
---@param formats string[] the default first
---@param compute_result fun(progress: function): table
---@param input_paths string[]? the files that `compute_result` reads
---@return table
return function(args, formats, compute_result, input_paths)
  local format = select_format(args, formats)
  if args.output then
    files.check_writable(args.output, input_paths)
  elseif format == "png" and process.is_terminal "stdout" then
    arguments.raise("a PNG image cannot go to a terminal", "give --output FILE")
  end
  if args.command == "sweep" and (format == "html" or format == "svg" or format == "png") then
    chart.check_available()
  end
  local result
  do
    local progress_bar <close> = new_progress_bar()
    result = compute_result(progress_bar.show)
  end
  if not args.output then
    files.print(output.render(result, format))
    return result
  end
  output.save(result, args.output, format)
  if args.command == "sweep" and process.is_terminal "stdout" then
    files.print(output.render(result, "table"))
  end
  return result
end
