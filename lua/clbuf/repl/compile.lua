-- Compiles REPL input: as an expression if it is one, and with its top-level locals converted to globals.
local new_scanner = require "clbuf.repl.scanner"

local compile = {}

-- A statement of up to this many lines is compiled after each one, so that a syntax error shows at once.
local MAX_EAGER_LINES = 32

-- Lua numbers a chunk's lines from 1, so blank lines are put in front. To keep them few, the thousands go into the
-- chunk's name instead: line 3012 is "repl+3000:12".
local MAX_BLANK_LINES = 1000

-- A tail call would discard the frame whose line an error cites. Lua makes none within the scope of a <close> variable.
local DISABLE_TAIL_CALLS = "local _repl_frame <close> = nil; "

---@param message string
---@return string message with each "repl+BASE:LINE" replaced by "repl:" and their sum
function compile.strip_line_prefixes(message)
  return (message:gsub("repl%+(%d+):(%d+)", function(base, line) return "repl:" .. base + line end))
end

---@param declaration string the text after the keyword `local`
---@return string
local function convert_to_assignment(declaration)
  if declaration:find "^%s*function%f[^%w_]" then
    return declaration
  end
  local position, end_position = 1, nil
  while position do
    end_position = declaration:match("^%s*[%a_][%w_]*()", position)
    if not end_position then
      return declaration
    end
    end_position = declaration:match("^%s*<%s*%a+%s*>()", end_position) or end_position
    position = declaration:match("^%s*,()", end_position)
  end
  local names, values = declaration:sub(1, end_position - 1):gsub("<%s*%a+%s*>", " "), declaration:sub(end_position)
  return names .. (values:find "^%s*=" and "" or " = nil;") .. values
end

---@param source string
---@param declarations clbuf.Declaration[]
---@return string
local function convert_locals_to_globals(source, declarations)
  local function get_position_before(index) return declarations[index] and declarations[index].first - 1 or #source end
  local pieces = { source:sub(1, get_position_before(1)) }
  for i, declaration in ipairs(declarations) do
    pieces[i + 1] = convert_to_assignment(source:sub(declaration.first + #"local", get_position_before(i + 1)))
  end
  return table.concat(pieces, ";")
end

---@class clbuf.Statement
---@field lines string[]
---@field private first_line integer
---@field private environment table
---@field private scanner clbuf.Scanner
local Statement = {}
Statement.__index = Statement

---@private
---@param code string
---@return function? chunk
---@return string? message
function Statement:load(code)
  local blank_lines = (self.first_line - 1) % MAX_BLANK_LINES
  local base = self.first_line - 1 - blank_lines
  local name = base == 0 and "=repl" or "=repl+" .. base
  return load(("\n"):rep(blank_lines) .. DISABLE_TAIL_CALLS .. code, name, "t", self.environment)
end

---@return function? chunk
---@return string? message
---@return boolean? is_incomplete
function Statement:compile()
  local source = table.concat(self.lines, "\n")
  local expression, expression_message = self:load("return " .. source)
  if expression then
    return expression
  end
  local chunk, message = self:load(source)
  if chunk then
    return self:load(convert_locals_to_globals(source, self.scanner.declarations))
  end
  return nil, message, (message .. "\n" .. expression_message .. "\n"):find "<eof>\n" ~= nil
end

---@param line string
---@return function? chunk nil while more lines are needed; a syntax error is raised
function Statement:add(line)
  table.insert(self.lines, line)
  self.scanner:add(line)
  if #self.lines > MAX_EAGER_LINES and self.scanner:is_open() then
    return nil
  end
  local chunk, message, is_incomplete = self:compile()
  if not chunk and not is_incomplete then
    error(message, 0)
  end
  return chunk
end

---@param first_line integer its number among all the lines typed
---@param environment table
---@return clbuf.Statement
function compile.new_statement(first_line, environment)
  local statement = { lines = {}, first_line = first_line, environment = environment, scanner = new_scanner() }
  return setmetatable(statement, Statement)
end

return compile
