-- The command's arguments and its help.
local argparse = require "argparse"
local version = require "clbuf.support.version"

local PLAIN_FORMATS = "table, json or html"

local parser =
  argparse("clbuf", "Experiments with OpenCL buffers: where they live, what is legal, and what is fastest.")
parser:command_target("command"):help_max_width(100):usage_max_width(100)
parser:epilog "`clbuf COMMAND --help` says more. Exit status: 0 done, 1 failed, 2 bad usage."
parser:flag("--version", "Show the version and exit."):action(function()
  print("clbuf " .. version)
  os.exit(0)
end)

---@param name string
---@param summary string
---@param formats string? its output formats
---@param has_device boolean?
local function add_command(name, summary, formats, has_device)
  local subcommand = parser:command(name, summary)
  if has_device then
    subcommand:option(
      "-d --device",
      "Its number, or part of its or its platform's name. Default: $CLBUF_DEVICE, else a GPU, else the first."
    )
  end
  if formats then
    subcommand:option(
      "-f --format",
      formats .. ". Default: what the output file's extension names, or else the first."
    )
    subcommand
      :option("-o --output", "Write to this file. An existing one is replaced only by a complete one.")
      :argname "FILE"
  end
  return subcommand
end

add_command("devices", "List the OpenCL devices.", PLAIN_FORMATS)

local sweep =
  add_command("sweep", "Measure every way to move data, at every size.", "table, csv, json, html, svg or png", true)
sweep:epilog "`--device all` sweeps each device. `--device 1,2` sweeps the first, and adds transfers to the second."
sweep:group(
  "What to measure",
  sweep:option("--direction", "Some of htod, dtoh, dtod, peer, duplex, host."):argname "A,B",
  sweep
    :option("--method", "Some of pageable, pinned, registered, staged, mapped, kernel, svm, copy, memcpy.")
    :argname "A,B",
  sweep:option("--sizes", "A list, or a range in steps of four. Default: 4KiB..256MiB."),
  sweep:option("--flags", "Flags of the buffer under test, or `all` for the five kinds of allocation."),
  sweep:option("--align", "Align pageable memory to this, and no better. Default: a page."):argname "BYTES",
  sweep:option("--offset", "Start pageable memory this far past a page."):argname "BYTES",
  sweep:flag("--huge-pages", "Ask for huge pages for pageable memory."),
  sweep:option("--budget", "The maximum sampling time per point. Default: 0.03."):argname "SECONDS",
  sweep:option("--label", "A name for this run in reports.")
)
sweep:group(
  "As in oclBandwidthTest (with any of these, devices count from 0)",
  sweep:option("--mode", "quick, range or shmoo."),
  sweep:option("--memory", "pageable or pinned."),
  sweep:option("--access", "direct or mapped."),
  sweep:flag("--htod", "Host to device."),
  sweep:flag("--dtoh", "Device to host."),
  sweep:flag("--dtod", "Device to device."),
  sweep:option("--start", "The first size of a range."):argname "BYTES",
  sweep:option("--end", "Its last size."):argname "BYTES",
  sweep:option("--increment", "Its step."):argname "BYTES",
  sweep:flag("--csv", "The same as --format csv.")
)

local advise = add_command("advise", "Say in a few lines how to move data on this device.", PLAIN_FORMATS, true)
advise:epilog "`--device all` advises on each device."

local recipe = add_command("recipe", "List the C programs that advice refers to, or print one.")
recipe:argument("name", "A recipe."):args "?"
recipe:option("-o --output", "Write to this file."):argname "FILE"

local flags = add_command("flags", "Test every flag set on the driver, or explain one.", PLAIN_FORMATS, true)
flags:argument("set", "As in 'read_only|alloc_host_ptr'."):args "*"

local scenario =
  add_command("scenario", "List the five forum questions, or settle one by experiment.", PLAIN_FORMATS, true)
scenario:argument("name", "A scenario, or `all`."):args "?"

local report =
  add_command("report", "Make a page or a chart from saved results.", "html, svg, png, table, csv or json")
report:argument("file", "Results that were saved as JSON."):args "+"

local compare = add_command("compare", "Compare two saved sweeps or experiments.", PLAIN_FORMATS)
compare:argument "old"
compare:argument "new"
compare:option("--fail-below", "Exit with 1 if new/old is surely below this anywhere."):argname "RATIO"
compare:flag("--subset", "Accept old points that the new result did not attempt.")

-- The subcommands that run a script or a program, by name.
local program_commands = {}

local run = add_command("run", "Run a Lua script that uses clbuf.", nil, true)
program_commands.run = run
run:option("--trace", "Record its commands, for Perfetto."):argname "FILE"
run:flag("--check-kernels", "Check the memory accesses inside its kernels.")
run:argument "script"
run:argument("arg", "The script's arguments."):args "*"

---@param name string
---@param summary string
local function add_tool_command(name, summary)
  local subcommand = add_command(name, summary)
  subcommand:argument("program", "The program and its own arguments, after --."):args "*"
  program_commands[name] = subcommand
  return subcommand
end

local check = add_tool_command("check", "Name the buffer mistakes of an unmodified program.")
check:flag("--strict", "Exit with 1 for a possible finding too.")
check:flag("--no-guard", "Do not watch the host's own loads and stores.")
check:flag("--abort-on-error", "Abort the program at its first certain finding.")
check:option("--kernels", "Check only inside the kernels that match, or inside none."):argname "PATTERN"
check:option("--suppress", "Ignore the findings that match a name:pattern line of this file."):argname "FILE"
check:option("-o --output", "Write the findings to FILE.json, FILE.html or FILE.sarif."):argname "FILE"

local record = add_tool_command("record", "Write an unmodified program's calls as a clbuf script or as C.")
record
  :option("-o --output", "FILE.lua or FILE.c. Large data goes beside it, in FILE.lua.data or FILE.c.data.")
  :argname "FILE"
record
  :option("--frames", "Record at most N. A frame ends at the first launch after results have come back.")
  :argname "N"
record:option("--commands", "Record at most N. More than 20000 are refused."):argname "N"
record:option("--limit", "Refuse to keep more data than this. Default: 1GiB."):argname "BYTES"

local profile = add_tool_command("profile", "Show an unmodified program's transfers by line, and what is wasteful.")
profile:option("--trace", "Record its commands, for Perfetto."):argname "FILE"
profile:option("-o --output", "Write the profile to this file, as JSON or as a page."):argname "FILE"

add_tool_command("accelerate", "Run an unmodified program with its large pageable transfers staged.")

local repl = add_command("repl", "Inspect and modify memory from an interactive prompt.", nil, true)
program_commands.repl = repl
repl:flag("--no-check-kernels", "Do not check the memory accesses inside kernels.")
repl:argument("script", "A script to run first. Its top-level locals remain at the prompt."):args "?"
repl:argument("arg", "The script's arguments."):args "*"

function parser.error(self, message)
  io.stderr:write(("clbuf: %s\n%s\n"):format(message, self:get_usage()))
  os.exit(2)
end

---argparse has no public way to list a command's options, so this reads its fields.
---@param subcommand table
---@param argument string
---@return boolean
local function has_option_argument(subcommand, argument)
  for _, option in ipairs(subcommand._options) do
    for _, alias in ipairs(option._aliases) do
      if alias == argument then
        return option._maxargs > 0
      end
    end
  end
  return false
end

---Inserts "--" before the script or program name, so that all later arguments, including options, are passed to it.
---@param argv string[]
---@return string[]
local function insert_option_terminator(argv)
  local result, index, subcommand = { table.unpack(argv) }, 2, program_commands[argv[1]]
  while subcommand and result[index] and result[index] ~= "--" do
    if not result[index]:find "^%-." then
      table.insert(result, index, "--")
      break
    end
    index = index + (has_option_argument(subcommand, result[index]) and 2 or 1)
  end
  return result
end

---A file named `-` is standard output. Most commands print there if they have no output, but those that run a program
---must be given its path. `record` keeps the name, and refuses it for lack of an extension.
---@param args table
---@return table
local function resolve_dash_paths(args)
  if args.output == "-" and args.command ~= "record" then
    args.output = program_commands[args.command] and "/dev/stdout" or nil
  end
  if args.trace == "-" then
    args.trace = "/dev/stdout"
  end
  return args
end

---@param argv string[]
---@return table
return function(argv)
  if #argv == 0 then
    io.stderr:write(parser:get_help(), "\n")
    os.exit(2)
  end
  if argv[1] == "help" then
    return parser:parse(argv[2] and { argv[2], "--help" } or { "--help" })
  end
  return resolve_dash_paths(parser:parse(insert_option_terminator(argv)))
end
