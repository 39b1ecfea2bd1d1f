-- Reads clbuf's installed data files, and writes output files atomically.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local process = require "clbuf.process"
local text = require "clbuf.support.text"

local files = {}

local PACKAGE_DIRECTORY = debug.getinfo(1, "S").source:match "^@(.*)/support/"

---@param name string as in "kernels/memory.cl"
---@return string
function files.get_data_path(name) return PACKAGE_DIRECTORY .. "/" .. name end

---@param name string
---@return string
function files.read_data_file(name)
  local file <close> = assert(io.open(files.get_data_path(name), "rb"))
  return file:read "a"
end

---Raises `cannot_write`.
---@param path string
---@param cause string?
---@return any
function files.raise_write_error(path, cause)
  local description = ('"%s": %s'):format(text.sanitize(path), cause)
  return core.raise("cannot_write", description, "choose a path that you can write to")
end

---A pipe, a terminal or an inherited descriptor cannot be replaced, and is written directly.
---@param path string
---@return boolean
local function is_replaceable(path)
  local kind = process.identify(arguments.check_string(path, "the path"))
  if kind == "directory" or path:find "^%s*$" or path:find "/$" or path:find "\0" then
    files.raise_write_error(path, "that names no file")
  end
  return not (kind == "other" or path:find "^/dev/std" or path:find "^/dev/fd/")
end

---Raises `cannot_write` if the result of a file operation is a failure.
---@generic T
---@param path string
---@param result T?
---@param cause string?
---@return T
local function check_result(path, result, cause) return result or files.raise_write_error(path, cause) end

---Raises now if writing would fail later, or would destroy one of the inputs under any of its names.
---@param path string
---@param input_paths string[]?
function files.check_writable(path, input_paths)
  local kind, _, identity = process.identify(arguments.check_string(path, "the path"))
  for _, input in ipairs(input_paths or {}) do
    if kind == "file" and select(3, process.identify(input)) == identity then
      arguments.raise(
        ('"%s" is both an input and the output'):format(text.sanitize(input)),
        "give the output another name"
      )
    end
  end
  if is_replaceable(path) then
    check_result(path, core.open_replacement(path)):close()
  end
end

---Text, or a function that writes the contents and returns as file:write does.
---@alias clbuf.Contents string|fun(file: file*): any, string?

local SIGNAL_DELAY = setmetatable({}, { __close = process.allow_ending })

---@return table delay defers SIGTERM, SIGHUP and SIGPIPE until it is closed
function files.delay_termination()
  process.delay_ending()
  return SIGNAL_DELAY
end

---Replaces the file, and leaves it open so that more can be written. The contents go to a temporary file that is then
---renamed, so that a failure leaves the old file whole.
---@param path string
---@param contents clbuf.Contents
---@return file* file
---@return boolean is_regular whether it is a file that can be rewritten, rather than a pipe or the like
local function create_file(path, contents)
  local is_regular = is_replaceable(path)
  local _ <close> = is_regular and files.delay_termination()
  local open_file = is_regular and core.open_replacement or io.open
  local file = check_result(path, open_file(path, "ab"))
  local is_complete = false
  local _ <close> = setmetatable({}, { __close = function() return is_complete or file:close() end })
  if type(contents) == "function" then
    check_result(path, contents(file))
  else
    check_result(path, file:write(contents))
  end
  check_result(path, file:flush())
  if is_regular then
    check_result(path, core.commit_replacement(file))
  end
  is_complete = true
  return file, is_regular
end

---Ctrl-C is deferred until this returns, so that no temporary file remains.
---@type fun(path: string, contents: clbuf.Contents): file*, boolean
files.create = process.uninterrupted(create_file)

---@param path string
---@param contents clbuf.Contents
function files.write(path, contents) check_result(path, files.create(path, contents):close()) end

---Writes to standard output, and raises with the cause if that fails.
---@param contents string
function files.print(contents)
  local succeeded, cause = io.stdout:write(contents)
  if succeeded then
    succeeded, cause = io.stdout:flush()
  end
  if not succeeded then
    core.raise(
      "cannot_write",
      ("standard output: %s"):format(cause),
      "check the file or pipe that it is redirected to"
    )
  end
end

return files
