-- Refuses an --output for a document that could not be written, before the program runs.
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local output = require "clbuf.results.output"

---@param args table
---@return string? format
return function(args)
  if args.output then
    local format = arguments.make_enum_checker { "json", "html", "table" }(
      output.get_path_format(args.output) or "json",
      "the output's format"
    )
    files.check_writable(args.output, args.program)
    return format
  end
end
