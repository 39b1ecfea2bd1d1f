-- Refuses an --output or a --trace that would replace a file of the user's, for the commands that run a program.
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local process = require "clbuf.process"
local text = require "clbuf.support.text"

local output_paths = {}

local HEADER_SIZE = 8192

-- Patterns for the first HEADER_SIZE bytes of each kind of report.
local REPORT_HEADERS = {
  '^[%s%[]*{%s*"format":%d+,%s*"kind":"[%l_]+",.*"clbuf":"',
  '^{"displayTimeUnit":"ns","otherData":{"clbuf":"',
  "^<!DOCTYPE html>.*<title>clbuf ",
  "^clbuf %l+: ",
}

---@param path string
---@return boolean
local function is_report(path)
  local file <close> = io.open(path, "rb")
  local header = file and file:read(HEADER_SIZE) or ""
  for _, pattern in ipairs(REPORT_HEADERS) do
    if header:find(pattern) then
      return true
    end
  end
  -- A SARIF log may name its tool after its results.
  return file ~= nil
    and header:find '^{%s*"%$schema":%s*"[^"]*sarif' ~= nil
    and (header .. file:read "a"):find '"name":%s*"clbuf"' ~= nil
end

---Returns the paths that `command_line` may name: `a.json`, `--config=a.json`, `-ca.json` or `sh -c "x <a.json"`.
---@param command_line string[]
---@return string[]
local function list_input_paths(command_line)
  local paths = { "/dev/stdin" }
  for _, word in ipairs(command_line) do
    table.insert(paths, word)
    paths[#paths + 1] = word:match "=(.+)"
    paths[#paths + 1] = word:match "^%-%a(.+)"
    for token in word:gmatch "[^%s=,:;@<>|&()'\"]+" do
      table.insert(paths, token)
    end
  end
  return paths
end

---Raises if `path` is a file that has contents and that clbuf did not write.
---@param path string
---@param is_own_output (fun(path: string): boolean)? by default, whether it is a report or a trace
function output_paths.check_replaceable(path, is_own_output)
  -- An inherited descriptor is appended to, even if it refers to a regular file.
  if process.identify(path) ~= "file" or path:find "^/dev/std" or path:find "^/dev/fd/" then
    return
  end
  local file <close> = io.open(path, "rb")
  local is_empty = file and not file:read(0)
  if not (is_empty or (is_own_output or is_report)(path)) then
    arguments.raise(
      ('"%s" exists, and is not an earlier output of this command'):format(text.sanitize(path)),
      "give the output another name, or delete that file"
    )
  end
end

---Raises unless `path` is writable, is not an input of `command_line`, and passes check_replaceable.
---@param path string
---@param command_line string[]
---@param is_own_output (fun(path: string): boolean)?
function output_paths.check(path, command_line, is_own_output)
  files.check_writable(path, list_input_paths(command_line))
  output_paths.check_replaceable(path, is_own_output)
end

return output_paths
