-- `clbuf record`: writes what an unmodified program did as a clbuf script, or as standalone C.
local arguments = require "clbuf.support.arguments"
local entries = require "clbuf.replay.entries"
local files = require "clbuf.support.files"
local launch = require "clbuf.cli.tools.launch"
local make_plan = require "clbuf.replay.plan"
local replay_data = require "clbuf.replay.data"
local output_paths = require "clbuf.cli.output_paths"
local process = require "clbuf.process"
local text = require "clbuf.support.text"
local write_c = require "clbuf.replay.c_program"
local write_lua = require "clbuf.replay.lua_script"

local EXPORTERS = { lua = write_lua, c = write_c }
local DEFAULT_LIMIT, DATA_SUFFIX = "1GiB", ".data"

---@param value string?
---@param option_name string
---@return string setting empty for no bound
local function parse_count(value, option_name)
  local count = value and math.tointeger(tonumber(value))
  if value and not (count and count > 0) then
    arguments.raise_unexpected(value, option_name, "a whole number above 0")
  end
  return tostring(count or "")
end

---@param description string of calls that the layer could not record
---@return string
local function get_omission_hint(description)
  if description:find "TMPDIR" then
    return "set TMPDIR to a directory with more space, check `ulimit -f`, or record less with --commands N"
  elseif description:find "second process" then
    return "run `clbuf record` on the one process whose calls you need"
  end
  return "if the program does that late, end the recording earlier with --commands N or --frames N"
end

---Calls that the layer could not follow are ignored if they came after the end of the recording.
---@param plan clbuf.Plan
---@param finding_table clbuf.FindingTable
local function check_complete(plan, finding_table)
  if finding_table.unwatched[1] and (plan.is_blind or not plan.is_cut) then
    entries.raise_unrecordable(
      nil,
      "this would be missing: " .. finding_table.unwatched[1].what:gsub("%.$", ""),
      get_omission_hint(finding_table.unwatched[1].what)
    )
  elseif plan.command_count == 0 then
    entries.raise_unrecordable(nil, "it gave the driver no command", "check that it ran as expected")
  end
end

---@param path string
---@return string contents empty if the file cannot be read
local function read_replay(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a" or ""
end

---@param path string
---@return boolean
local function is_replay(path) return read_replay(path):find "^[-/][-*] A replay of the OpenCL calls of:" ~= nil end

---A data file without a signature is recognized by the size that its replay states.
---@param data_path string
---@return boolean
local function is_data_file(data_path)
  local file <close> = io.open(data_path, "rb")
  if not file or file:read(#replay_data.SIGNATURE) == replay_data.SIGNATURE then
    return file ~= nil
  end
  local replay, size = read_replay(data_path:sub(1, -#DATA_SUFFIX - 1)), file:seek "end"
  return (
    replay:find(("\nlocal DATA_NAME, DATA_SIZE = [^\n]*, %d\n"):format(size))
    or replay:find(("\n#define DATA_SIZE ((size_t)%d)\n"):format(size), 1, true)
  ) ~= nil
end

---@param path string
---@param command_line string[]
local function check_output_paths(path, command_line)
  output_paths.check(path, command_line, is_replay)
  output_paths.check(path .. DATA_SUFFIX, command_line, is_data_file)
end

---@param path string
---@param replay string
---@param data clbuf.ReplayData
local function save_replay(path, replay, data)
  -- The replay's temporary file is complete before the data is replaced, so a full disk leaves both old files intact.
  process.uninterrupted(files.write)(path, function(file)
    local done, cause = file:write(replay)
    if done then
      done, cause = file:flush()
    end
    if done and data.size > 0 then
      files.write(path .. DATA_SUFFIX, function(data_file) return data:write(data_file) end)
    end
    return done, cause
  end)
end

---@param path string
---@param plan clbuf.Plan
---@param data clbuf.ReplayData
local function print_summary(path, plan, data)
  io.stderr:write(
    ("clbuf: wrote %s%s and %s to %s%s.\n"):format(
      plan.is_cut and "the first " or "",
      text.format_count(plan.command_count, "command"),
      text.format_count(plan.check_count, "check"),
      text.sanitize(path),
      data.size > 0 and (", and %s to %s"):format(text.format_size(data.size), text.sanitize(path .. DATA_SUFFIX))
        or ""
    )
  )
  for _, program in ipairs(plan.programs) do
    if ("\n" .. (program.source or "")):find "\n[ \t]*#[ \t]*include" then
      io.stderr:write(
        ("clbuf: %s includes files that could not be copied, so the replay needs them.\n"):format(program.name)
      )
    end
  end
end

---@param args table
---@return integer status
return function(args)
  local path = args.output or ""
  local export = EXPORTERS[path:lower():match "%.(%w+)$"]
  if not args.output then
    arguments.raise("no output is named", "give --output FILE.lua or --output FILE.c")
  elseif not export then
    arguments.raise_unexpected(path, "the output", "a name that ends in .lua or .c")
  end
  local settings = {
    CLBUF_TOOL = "record",
    CLBUF_FRAMES = parse_count(args.frames, "--frames"),
    CLBUF_COMMANDS = parse_count(args.commands, "--commands"),
    CLBUF_LIMIT = tostring(arguments.check_positive_size(args.limit or DEFAULT_LIMIT)),
    -- From its cache, PyOpenCL would give the driver a binary in place of the source.
    PYOPENCL_NO_CACHE = "1",
  }
  check_output_paths(path, args.program)
  local run <close> = launch.run(args.program, settings)
  local list <close> = entries.read(run.directory)
  for _, entry in ipairs(list) do
    entry.site = entry.site and run.stacks:expand_locations(entry.site)
  end
  local plan, data = make_plan(list), replay_data.new()
  check_complete(plan, run.finding_table)
  local name = path:match "[^/]*$"
  local replay = export(plan, data, { words = args.program, name = name, data_name = name .. DATA_SUFFIX })
  -- The program may have created either file.
  check_output_paths(path, {})
  save_replay(path, replay, data)
  print_summary(path, plan, data)
  return run.status
end
