-- `clbuf check`: reports the errors that an unmodified program makes with OpenCL.
local arguments = require "clbuf.support.arguments"
local blocks = require "clbuf.results.blocks"
local files = require "clbuf.support.files"
local findings = require "clbuf.results.findings"
local launch = require "clbuf.cli.tools.launch"
local output = require "clbuf.results.output"
local output_format = require "clbuf.cli.tools.output_format"
local sarif = require "clbuf.results.sarif"
local suppressions = require "clbuf.cli.tools.suppressions"
local text = require "clbuf.support.text"

---Converts --kernels to the layer's $CLBUF_KERNELS, in which a comma follows each glob pattern.
---@param option string?
---@return string
local function convert_kernel_patterns(option)
  if option and option:lower():find "^%s*none%s*$" then
    return ""
  end
  local globs = ""
  for pattern in (option or "*"):gmatch "[^,%s]+" do
    local start_anchor, body, end_anchor = pattern:match "^(%^?)([%w_*\128-\255]+)(%$?)$"
    if not body then
      globs = ""
      break
    end
    globs = ("%s%s%s%s,"):format(globs, start_anchor == "" and "*" or "", body, end_anchor == "" and "*" or "")
  end
  if globs == "" then
    arguments.raise(
      ('--kernels "%s" is not a list of patterns'):format(text.sanitize(option --[[@as string]])),
      "expected none, or parts of kernels' names with *, ^ and $, as in blur,^scan*_up$"
    )
  end
  return globs
end

---@param args table
---@return integer status
return function(args)
  local is_sarif = args.output and args.output:lower():find "%.sarif$"
  local format = output_format(args)
  local settings = {
    CLBUF_TOOL = "check",
    CLBUF_KERNELS = convert_kernel_patterns(args.kernels),
    CLBUF_NO_GUARD = args.no_guard and "1" or nil,
    CLBUF_ABORT_ON_ERROR = args.abort_on_error and "1" or nil,
  }
  local run <close> = launch.run(args.program, settings, args.suppress and suppressions.load(args.suppress))
  local finding_table = run.finding_table
  if settings.CLBUF_KERNELS == "" then
    table.insert(
      finding_table.unwatched,
      { what = "The accesses inside kernels, because of --kernels none.", count = 1 }
    )
  end
  local document = output.new_document("check", {
    program = args.program,
    status = run.status,
    signal = run.signal,
    commands = finding_table.commands,
    findings = finding_table.findings,
    suppressed_count = finding_table.suppressed_count,
    unreleased = finding_table.unreleased,
    unwatched = finding_table.unwatched,
    kernels = finding_table.kernels,
    uncollected_launch_count = finding_table.uncollected_launch_count,
  })
  io.stderr:write("\n", blocks.render(findings.build_layout(document)), "\n")
  if is_sarif then
    files.write(args.output, sarif.render(document))
  elseif args.output then
    output.save(document, args.output, format)
  end
  for _, finding in ipairs(finding_table.findings) do
    if run.status == 0 and (finding.certain or args.strict) then
      return 1
    end
  end
  return run.status
end
