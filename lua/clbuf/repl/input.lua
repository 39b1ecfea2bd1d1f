-- Reads REPL input: through the line editor on a terminal, and directly from stdin otherwise.
local complete = require "clbuf.repl.complete"
local process = require "clbuf.process"

-- The editor is built only where libedit's headers are.
local open_editor = package.searchpath("clbuf.editline", package.cpath) and require "clbuf.editline"

---A reader returns the line, or nil at the end of the input.
---@alias clbuf.Reader fun(prompt: string): string?

---@param editor table
---@param environment clbuf.Environment
---@return clbuf.Reader
local function new_editor_reader(editor, environment)
  local history_path = os.getenv "CLBUF_HISTORY" or (os.getenv "HOME" or ".") .. "/.clbuf_history"
  editor:load(history_path)
  return function(prompt)
    local line = editor:read(prompt, function(prefix) return complete(prefix, environment:list_variables()) end)
    if line and line:find "%S" then
      editor:remember(line)
      editor:save(history_path)
    end
    return line
  end
end

---@param environment clbuf.Environment the prompt's variables, for completion
---@return clbuf.Reader
return function(environment)
  local is_terminal = process.is_terminal "stdin"
  if open_editor and is_terminal and process.is_terminal "stdout" then
    return new_editor_reader(open_editor(), environment)
  end
  return function(prompt)
    if is_terminal then
      io.stderr:write(prompt)
    end
    local line = io.stdin:read "l"
    -- Files from Windows end their lines with a carriage return, and may begin with a byte order mark.
    return line and (line:gsub("\r$", ""):gsub("^\u{FEFF}", ""))
  end
end
