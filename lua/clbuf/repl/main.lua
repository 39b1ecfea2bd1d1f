-- `clbuf repl`: reads, runs and prints, until the input ends.
local cl = require "clbuf"
local compile = require "clbuf.repl.compile"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local load_script = require "clbuf.repl.script"
local new_environment = require "clbuf.repl.environment"
local open_input = require "clbuf.repl.input"
local prepare_process = require "clbuf.support.script_setup"
local process = require "clbuf.process"
local format_value = require "clbuf.repl.format_value"
local text = require "clbuf.support.text"

---@class clbuf.Session
---@field environment table
---@field read clbuf.Reader
---@field lines_read integer
---@field last_field string? the name of the field that `_` came from

---@param session clbuf.Session
---@param source string a list of expressions
---@return table<integer, string> fields the field that each one ends with, such as "address" for `v.address + 4`
local function find_field_names(session, source)
  local fields, position = {}, 0
  for expression in source:gsub("%b()", "()"):gsub("%b{}", "{}"):gmatch "[^,]+" do
    position = position + 1
    local before_offset = expression:gsub("[+-]%s*%d%w*%s*$", "")
    if before_offset:find "^%s*_%s*$" then
      fields[position] = session.last_field
    else
      fields[position] = before_offset:match "%.([%w_]+)%s*$"
    end
  end
  return fields
end

---@param session clbuf.Session
---@param source string
local function print_values(session, source, ...)
  local values = table.pack(...)
  if values.n == 0 then
    return
  end
  local fields = find_field_names(session, source)
  session.environment._, session.last_field = values[1], fields[1]
  for i = 1, values.n do
    values[i] = format_value(values[i], fields[i])
  end
  io.stdout:write(compile.strip_line_prefixes(table.concat(values, "\t")), "\n")
end

---@param error_value any
local function print_error(error_value)
  io.stdout:flush()
  io.stderr:write(compile.strip_line_prefixes(format_value(error_value)), "\n")
end

---Reads and runs one statement.
---@param session clbuf.Session
---@return boolean is_eof
local function run_statement(session)
  local statement, chunk = compile.new_statement(session.lines_read + 1, session.environment), nil
  io.stdout:flush()
  while not chunk do
    local line = session.read(statement.lines[1] and "   ... " or "clbuf> ")
    if not line then
      if statement.lines[1] then
        print_error((select(2, statement:compile())))
      end
      return true
    end
    session.lines_read = session.lines_read + 1
    chunk = statement:add(line)
  end
  core.clear_launch_history()
  core.expire_source_checks()
  print_values(session, table.concat(statement.lines, "\n"), chunk())
  return false
end

---@param session clbuf.Session
---@return boolean is_eof
local function run_statement_protected(session)
  local succeeded, result = pcall(run_statement, session)
  if not succeeded then
    print_error(result)
  end
  return succeeded and result
end

---@return string? description nil if no command is pending
local function describe_pending_commands()
  local count, first = core.get_pending_commands()
  return first and first .. " is still pending" .. (count > 1 and (", and %d more"):format(count - 1) or "")
end

local function print_interruption()
  local pending, cancelled = describe_pending_commands(), core.pop_cancelled_command()
  print_error(
    "\ninterrupted"
      .. (pending and "; " .. pending or "")
      .. (cancelled and ("; the %s was not enqueued"):format(cancelled) or "")
  )
end

---Ctrl-C may interrupt a statement, but never the loop around it.
---@type fun(session: clbuf.Session)
local run_until_end = process.uninterrupted(function(session)
  repeat
    local outcome, is_eof = process.call(run_statement_protected, session)
    if outcome == "interrupted" then
      print_interruption()
    end
  until outcome == "done" and is_eof
  if process.is_terminal "stdin" then
    local pending = describe_pending_commands()
    print_error(pending and ("\n%s; waiting for it, unless you press Ctrl-C"):format(pending) or "")
  end
end)

---Neither an error nor Ctrl-C in the script prevents the prompt.
---@type fun(script: clbuf.Script, script_arguments: string[])
local run_script = process.uninterrupted(function(script, script_arguments)
  local outcome, result = process.call(script.run, table.unpack(script_arguments))
  if outcome == "interrupted" then
    print_interruption()
  elseif outcome == "failed" then
    print_error(result)
  end
end)

---@param variables table
---@param names string[] the variables to examine, in order of preference
---@param class_name string
---@return any object the first of that class that is not released, or nil
local function find_open_object(variables, names, class_name)
  for _, name in ipairs(names) do
    local value = variables[name]
    if getmetatable(value) == "clbuf." .. class_name and errors.pcall(function() return value.device end) then
      return value
    end
  end
  return nil
end

---Defines each of the prompt's names that the script has not. The script's context is reused whatever its name, since a
---queue of another context could not access its buffers.
---@param environment clbuf.Environment
---@param local_names string[] of the script's top-level locals
---@param device string?
---@return clbuf.Context
local function define_default_variables(environment, local_names, device)
  local variables = environment.variables
  local ctx = find_open_object(variables, { "ctx", table.unpack(local_names) }, "context")
    or cl.context { device = device }
  local defaults = { cl = cl, ctx = ctx, help = cl.help, live = cl.live }
  for _, name in ipairs { "hexdump", "snapshot", "diff" } do
    defaults[name] = core.members.view[name]
  end
  defaults.q = not environment:is_defined "q" and ctx:queue() or nil
  for name, value in pairs(defaults) do
    if not environment:is_defined(name) then
      variables[name] = value
    end
  end
  return ctx
end

---@param args table
---@return integer status
return function(args)
  core.set_default_kernel_checks(not args.no_check_kernels)
  local environment, script = new_environment(), nil
  if args.script then
    local cause
    script, cause = load_script(args.script)
    if not script then
      io.stderr:write("clbuf: ", cause, "\n")
      return 1
    end
    prepare_process(args)
    environment.variables.arg = arg
    environment:add_locals(script.closures)
    run_script(script, args.arg)
  end
  local ctx = define_default_variables(environment, script and script.names or {}, args.device)
  print(("clbuf %s on %s"):format(cl.version, text.format_device(ctx.device)))
  print(
    (script and "The script's variables, " or "")
      .. "cl, ctx and q are ready. help() lists the rest; Ctrl-D leaves."
  )
  run_until_end { environment = environment.variables, read = open_input(environment), lines_read = 0 }
  if script then
    script:close()
  end
  return 0
end
