-- Reads and applies the file of `clbuf check --suppress`, whose lines are `name:pattern` as in LeakSanitizer.
local arguments = require "clbuf.support.arguments"
local text = require "clbuf.support.text"

local suppressions = {}

---@class clbuf.Suppression
---@field name string in lower case, or "*"
---@field pattern string a Lua pattern

---A pattern matches a substring. `*` matches any text, and `^` and `$` are anchors.
---@param pattern string
---@return string
local function convert_pattern(pattern)
  local start_anchor, body, end_anchor = pattern:match "^(%^?)(.-)(%$?)$"
  return start_anchor .. body:gsub("%*+", "\0"):gsub("%p", "%%%0"):gsub("%z", ".*") .. end_anchor
end

---Raises if the file is unreadable, or has an invalid line.
---@param path string
---@return clbuf.Suppression[]
function suppressions.load(path)
  local file <close>, cause = io.open(path, "rb")
  local contents
  if file then
    contents, cause = file:read "a"
  end
  if not contents then
    local description = file and ("%s: %s"):format(path, cause) or cause
    arguments.raise("cannot read --suppress " .. text.sanitize(description), "check its path")
  end
  local rules, line_number = {}, 0
  for line in (contents:gsub("^\239\187\191", "") .. "\n"):gmatch "([^\n]*)\n" do
    line_number = line_number + 1
    local rule = (" " .. line):gsub("%s#.*", ""):match "^%s*(.-)%s*$"
    local name, pattern = rule:match "^([%w_*]+)%s*:%s*([^:%s].*)$"
    if name and (name == "*" or not name:find "%*") then
      table.insert(rules, { name = name:lower(), pattern = convert_pattern(pattern) })
    elseif rule ~= "" then
      arguments.raise(
        text.sanitize(('%s:%d: "%.80s" is not a suppression'):format(path, line_number, (rule:gsub("%z", " ")))),
        "expected name:pattern, as in leak:libfoo.so"
      )
    end
  end
  return rules
end

---@param rules clbuf.Suppression[]
---@param name string of the finding
---@param stack clbuf.Frame[]
---@param message string which quotes the names of kernels
---@return boolean
function suppressions.is_suppressed(rules, name, stack, message)
  local subjects = {}
  for _, frame in ipairs(stack) do
    for _, key in ipairs { "function", "file", "library" } do
      subjects[#subjects + 1] = frame[key]
    end
  end
  for kernel_name in message:gmatch "kernel '([^']+)'" do
    table.insert(subjects, kernel_name)
  end
  for _, rule in ipairs(rules) do
    for _, subject in ipairs((rule.name == "*" or rule.name == name:lower()) and subjects or {}) do
      if subject:find(rule.pattern) then
        return true
      end
    end
  end
  return false
end

return suppressions
