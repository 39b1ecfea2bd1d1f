-- Tracks a statement's strings, comments and nesting incrementally. Recompiling after each line would take quadratic
-- time in the statement's length.

---A top-level `local` statement. Positions are in the lines joined by newlines.
---@class clbuf.Declaration
---@field first integer
---@field last integer the end of its last token so far
---@field header string[] its tokens before the `=`, or before a function's parameters
---@field attribute_tokens integer[] the position of each token of its attributes, including the angle brackets
---@field is_header_complete boolean?

---@class clbuf.Scanner
---@field declarations clbuf.Declaration[]
---@field private declaration clbuf.Declaration? the last one, until another statement begins
---@field private previous_token string?
---@field private length integer of the lines so far, each with its newline
---@field private depth integer how many brackets and blocks are open
---@field private terminator string? the quote or long bracket that will end the string or comment that is open
---@field private is_in_comment boolean?
---@field private needs_operand boolean? whether the last token was an operator or a comma
local Scanner = {}
Scanner.__index = Scanner

local DEPTH_CHANGES = {}
for token in ("( [ { do if function repeat"):gmatch "%S+" do
  DEPTH_CHANGES[token] = 1
end
for token in (") ] } end until"):gmatch "%S+" do
  DEPTH_CHANGES[token] = -1
end

---@private
---@param line string
---@param position integer
---@return integer next the position after the open string or comment, or after the line
function Scanner:skip_to_terminator(line, position)
  local terminator = self.terminator --[[@as string]]
  if #terminator > 1 then
    local _, last = line:find(terminator, position, true)
    if last then
      self.terminator = nil
    end
    return (last or #line) + 1
  end
  local match_position = line:find("[\\" .. terminator .. "]", position)
  while match_position and line:sub(match_position, match_position) == "\\" do
    match_position = line:find("[\\" .. terminator .. "]", match_position + 2)
  end
  -- A quoted string goes on to the next line only after a backslash.
  if match_position or not line:find "\\z?%s*$" then
    self.terminator = nil
  end
  return (match_position or #line) + 1
end

local CONTINUES_EXPRESSION = { ["and"] = true, ["or"] = true }
local EXPECTS_WORD = { ["local"] = true, ["not"] = true, ["and"] = true, ["or"] = true, [".."] = true }

---At the top level, a statement ends where a word or a label follows a complete operand.
---@private
---@param token string
---@return boolean
function Scanner:is_statement_start(token)
  local declaration, previous = assert(self.declaration), assert(self.previous_token)
  if self.depth > 0 or EXPECTS_WORD[previous] then
    return false
  elseif not declaration.is_header_complete then
    -- Lua 5.5 also allows an attribute before the first name.
    local needs_name = previous == "," or previous == "<" or (previous == ">" and #declaration.header == 4)
    return not needs_name and not token:find "^[,<>=]$"
  end
  local starts_statement = token == ";"
    or token == "::"
    or (token:find "^[%a_]" and not CONTINUES_EXPRESSION[token])
  return starts_statement and not previous:find "^[-+*/%%^&|~<>=,#.:]$" or false
end

---@private
---@param token string
---@param position integer
function Scanner:track_declaration(token, position)
  if self.declaration and self:is_statement_start(token) then
    self.declaration = nil
  end
  if token == "local" and self.depth == 0 then
    self.declaration = { first = position, last = position, header = {}, attribute_tokens = {} }
    table.insert(self.declarations, self.declaration)
  end
  local declaration = self.declaration
  if declaration then
    declaration.last = position + #token - 1
    declaration.is_header_complete = declaration.is_header_complete or token == "=" or token == "("
  end
  if declaration and not declaration.is_header_complete then
    table.insert(declaration.header, token)
    if token == "<" or token == ">" or self.previous_token == "<" then
      table.insert(declaration.attribute_tokens, position)
    end
  end
  self.previous_token = token
end

---@private
---@param line string
---@param position integer the first character of a token or a comment
---@return integer next
function Scanner:scan_token(line, position)
  local is_comment = line:find("^%-%-", position) ~= nil
  local level, end_position = line:match("^%[(=*)%[()", is_comment and position + 2 or position)
  if level then
    if not is_comment then
      self:track_declaration("[[", self.length + position)
    end
    self.is_in_comment = is_comment
    self.terminator, self.needs_operand = "]" .. level .. "]", is_comment and self.needs_operand
    return end_position
  elseif is_comment then
    return #line + 1
  end
  local token = line:match("^%d[%w.]*", position)
    or line:match("^[%w_]+", position)
    or line:match("^%.%.%.?", position)
    or line:match("^::", position)
    or line:sub(position, position)
  if token == '"' or token == "'" then
    self.terminator, self.is_in_comment = token, false
  end
  self:track_declaration(token, self.length + position)
  self.depth = self.depth + (DEPTH_CHANGES[token] or 0)
  self.needs_operand = token == ".." or token == "and" or token == "or" or token:find "^[-+*/%%^&|~<=,]$" ~= nil
  return position + #token
end

---@param line string
function Scanner:add(line)
  local position = line:find "%S"
  while position do
    if self.terminator then
      position = self:skip_to_terminator(line, position)
      if self.declaration and not self.is_in_comment then
        self.declaration.last = self.length + position - 1
      end
    else
      position = self:scan_token(line, position)
    end
    position = line:find("%S", position)
  end
  self.length = self.length + #line + 1
end

---@return boolean is_open true only if the statement is certainly incomplete
function Scanner:is_open() return self.terminator ~= nil or self.depth > 0 or self.needs_operand == true end

---@return clbuf.Scanner
return function() return setmetatable({ declarations = {}, length = 0, depth = 0 }, Scanner) end
