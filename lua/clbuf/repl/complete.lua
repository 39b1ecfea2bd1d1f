-- Completes names, methods, struct fields, flags and type names at the prompt, without running any of the line.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local expression = require "clbuf.repl.expression"
local text = require "clbuf.support.text"

local VECTOR_LENGTHS = { 2, 3, 4, 8, 16 }

---@param line string
---@return integer? position of the quote that opens the string in which `line` ends
local function find_open_quote(line)
  local quote, quote_position
  for position, character in line:gsub("\\.", "__"):gmatch "()([\"'])" do
    if not quote then
      quote, quote_position = character, position
    elseif quote == character then
      quote, quote_position = nil, nil
    end
  end
  return quote_position --[[@as integer?]]
end

---@param prefix string vector types are left out while it is empty, since they would crowd out the rest
---@return table<string, boolean>
local function list_flags_and_types(prefix)
  local names = {}
  for name in core.list_flag_names():gmatch "%S+" do
    names[name] = true
  end
  for _, name in ipairs(core.types) do
    names[name] = true
    for _, length in ipairs(prefix ~= "" and VECTOR_LENGTHS or {}) do
      names[name .. length] = errors.pcall(core.make_type, name .. length) or nil
    end
  end
  return names
end

---@param code string the text before the opening quote
---@param contents string the text after it
---@param variables table<string, any>
---@return table<string, any>
local function list_string_candidates(code, contents, variables)
  local receiver, method = code:match "^(.*):%s*([%w_]+)%s*%(?%s*$"
  local operand = expression.resolve(receiver or "", variables)
  if method == "select_field" then
    return expression.list_members(expression.resolve_field_path(operand.type, contents:match "^(.-)[%w_]*$"))
  elseif method == "get_type" then
    local succeeded, names = errors.pcall(core.list_program_types, operand.value)
    return succeeded and names or {}
  end
  return list_flags_and_types(contents:match "[%w_]*$")
end

---@param line string
---@param variables table<string, any>
---@return table<string, boolean>
local function list_candidates(line, variables)
  local quote_position, members = find_open_quote(line), variables
  local receiver, separator = line:match "^(.*[^.])([.:])%s*[%w_]*$"
  if quote_position then
    members = list_string_candidates(line:sub(1, quote_position - 1), line:sub(quote_position + 1), variables)
  elseif receiver then
    members = expression.list_members(expression.resolve(receiver, variables))
  end
  local names = {}
  for name, member in next, members do
    if type(name) == "string" and (quote_position or separator ~= ":" or type(member) == "function") then
      names[name] = true
    end
  end
  return names
end

---@param line string the text before the cursor
---@param variables table<string, any> the prompt's variables
---@return string insertion
---@return string? choices to display if `insertion` is empty
return function(line, variables)
  local prefix, matches = line:match "[%w_]*$", {}
  for _, name in ipairs(arguments.get_sorted_keys(list_candidates(line, variables))) do
    if name:sub(1, #prefix) == prefix then
      table.insert(matches, name)
    end
  end
  -- The matches are sorted, so what the first and the last have in common is common to all.
  local common_prefix = matches[1] or prefix
  while matches[1] and matches[#matches]:sub(1, #common_prefix) ~= common_prefix do
    common_prefix = common_prefix:sub(1, -2)
  end
  return common_prefix:sub(#prefix + 1), matches[2] and text.wrap("", table.concat(matches, " "))
end
