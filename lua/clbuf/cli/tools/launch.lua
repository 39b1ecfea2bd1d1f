-- Runs an unmodified program under the layer. Every subcommand that watches a program goes through this.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local finding_table = require "clbuf.cli.tools.finding_table"
local launcher = require "clbuf.launcher"
local leaks = require "clbuf.cli.tools.leaks"
local loader = require "clbuf.cli.tools.loader"
local process = require "clbuf.process"
local stacks = require "clbuf.cli.tools.stacks"
local text = require "clbuf.support.text"

local launch = {}

---@class clbuf.WatchedRun
---@field directory string where the layer has left its files, which goes when the run is closed
---@field status integer the program's, or 128 and the number of the signal that ended it
---@field signal string?
---@field finding_table clbuf.FindingTable
---@field stacks clbuf.Stacks

---The layer is installed beside the core.
---@return string
function launch.get_layer_path()
  local found = package.searchpath("clbuf.layer", package.cpath)
  local path = found and select(2, process.identify(found))
  return path
    or core.raise("missing_program", "clbuf's layer is not installed beside its core", "install clbuf again")
end

---@param program string one that could not be started
---@return string
local function get_launch_hint(program)
  if program:find "^[%a_][%w_]*=" then
    return "put `env` in front of it, or set the variable before `clbuf`"
  elseif not program:find "/" and process.identify(program) == "file" then
    return ("write ./%s for the one in this directory"):format(text.sanitize(program))
  end
  return "check its path"
end

---@param run clbuf.WatchedRun
---@param words string[]
---@param rules clbuf.Suppression[]
local function start_and_wait(run, words, rules)
  local layer = launch.get_layer_path()
  loader.configure(layer, run.directory)
  local layers = loader.append_layer(layer)
  local reader = finding_table.open(run.directory, run.stacks, rules)
  local analyzer_path = layer:match "^.*/" .. "analyzer"
  local status, detail = launcher.run(words, function() reader:poll() end, analyzer_path, run.directory)
  -- Whatever this process measures afterwards is no part of the run.
  assert(process.set_environment("OPENCL_LAYERS", layers))
  if not status then
    core.raise(
      "missing_program",
      ('cannot run "%s": %s'):format(text.sanitize(words[1]), detail),
      get_launch_hint(words[1])
    )
  end
  local result = reader:finish()
  if process.identify(run.directory .. "/no_space") then
    local cause = 'the layer could not allocate 17 MiB in "%s", so its results are incomplete'
    local hint = "set TMPDIR to a directory with free space, and check `ulimit -f`"
    core.raise("cannot_write", cause:format(text.sanitize(run.directory:match "^(.*)/")), hint)
  elseif not result then
    local cause = '"%s" ended with status %d, and made no OpenCL call through the layer, so nothing was watched'
    local hint = "check that it uses OpenCL by the system's loader, and that it does not clear its environment"
    core.raise("nothing_watched", cause:format(text.sanitize(words[1]), status), hint)
  end
  ---@cast status integer
  ---@cast result clbuf.FindingTable
  leaks.append_results(reader, result)
  run.status, run.signal, run.finding_table = status, detail, result
end

---Raises if the program does not start, or if the layer saw nothing of it. Keep the result in a <close> variable.
---@param words string[] the program and its arguments
---@param settings table<string, string> variables of the environment, for the layer
---@param rules clbuf.Suppression[]?
---@return clbuf.WatchedRun
function launch.run(words, settings, rules)
  if not words[1] then
    arguments.raise("no program is named", "put it after --, as in `clbuf check -- ./app`")
  end
  local directory, cause = launcher.make_directory()
  if not directory then
    core.raise("cannot_write", cause --[[@as string]], "set TMPDIR to a directory that you can write to")
  end
  local run = setmetatable({
    directory = directory,
    stacks = stacks.open(directory --[[@as string]]),
  }, { __close = function(self) launcher.remove_directory(self.directory) end })
  settings.CLBUF_DIRECTORY = directory --[[@as string]]
  for name, value in pairs(settings) do
    assert(process.set_environment(name, value))
  end
  local done, message = pcall(start_and_wait, run, words, rules or {})
  if not done then
    launcher.remove_directory(run.directory)
    error(message, 0)
  end
  return run
end

---Opens a file that the tool makes when it starts.
---@param run clbuf.WatchedRun
---@param name string
---@return file*
function launch.open(run, name)
  local file = io.open(run.directory .. "/" .. name, "rb")
  if not (file and file:read(0)) then
    core.raise("cannot_write", "the layer had no space for its data", "set TMPDIR to a directory that has some")
  end
  return file --[[@as file*]]
end

return launch
