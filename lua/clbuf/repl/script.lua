-- Compiles the script of `clbuf repl SCRIPT`, so that its top-level locals outlive it.
--
-- The locals stay locals, so scoping is as under `clbuf run`. Each declaration is followed, on the same line, by a call
-- that hands over a closure whose one upvalue is the variable. The script's functions share that upvalue.
local new_scanner = require "clbuf.repl.scanner"

---@class clbuf.Script
---@field run function
---@field closures table<string, function> by the name of the variable that each has as its upvalue
---@field names string[] of the variables, in order of declaration
---@field package closable_values any[] of the <close> variables, in order of declaration
local Script = {}
Script.__index = Script

---@param declaration string a statement that begins with `local`, without comments
---@return string capture the calls that follow it
local function format_capture(declaration)
  local list = declaration:match "^local%s+function%s+([%w_]+)" or declaration:match "^local([^=(]*)"
  local calls = {}
  for item in list:gmatch "[^,]+" do
    local name, is_closable = item:gsub("%b<>", " "):match "[%w_]+", item:find "<%s*close%s*>" ~= nil
    table.insert(calls, ("_repl_capture(%q, function() return %s end, %s);"):format(name, name, is_closable))
  end
  return table.concat(calls)
end

---Attributes are removed: a <const> variable may have no storage, and a <close> variable must stay open.
---@param source string
---@return string
local function insert_captures(source)
  local scanner = new_scanner()
  for line in (source .. "\n"):gmatch "([^\n]*)\n" do
    scanner:add(line)
  end
  local pieces, position = {}, 1
  for _, declaration in ipairs(scanner.declarations) do
    for _, attribute_position in ipairs(declaration.attribute_tokens) do
      table.insert(pieces, source:sub(position, attribute_position - 1) .. " ")
      position = source:match("^%a+()", attribute_position) or attribute_position + 1
    end
    table.insert(pieces, source:sub(position, declaration.last))
    table.insert(pieces, ";" .. format_capture(table.concat(declaration.header, " ")))
    position = declaration.last + 1
  end
  return table.concat(pieces) .. source:sub(position)
end

---Closes the <close> variables in reverse order, as the end of the script would have.
---@param index integer? of the first value to close
function Script:close(index)
  index = index or 1
  if index <= #self.closable_values then
    local _ <close> = self.closable_values[index]
    self:close(index + 1)
  end
end

---@param path string
---@return clbuf.Script? script
---@return string? message
return function(path)
  local file <close>, message = io.open(path, "rb")
  if not file then
    return nil, "cannot open " .. message
  end
  local source, cause = file:read "a"
  if not source then
    return nil, ("cannot read %s: %s"):format(path, cause)
  end
  -- These are the rules of loadfile for a byte order mark and a shebang, and of Lua's lexer for line breaks.
  source = source:gsub("^\u{FEFF}", ""):gsub("^#[^\n]*", ""):gsub("\r\n?", "\n")
  -- The original is compiled too, so that syntax errors and assignments to constants are reported as usual.
  local chunk, syntax_error = load(source, "@" .. path, "t")
  if chunk then
    local wrapped = "local _repl_capture = ... return function(...) " .. insert_captures(source) .. "\nend"
    chunk, syntax_error = load(wrapped, "@" .. path, "t")
  end
  if not chunk then
    return nil, syntax_error
  end
  local script = setmetatable({ closures = {}, names = {}, closable_values = {} }, Script)
  script.run = chunk(function(name, closure, is_closable)
    script.closures[name], script.names[#script.names + 1] = closure, name
    if is_closable and closure() then
      table.insert(script.closable_values, (closure()))
    end
  end)
  return script
end
