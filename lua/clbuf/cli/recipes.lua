-- Lists and reads the C programs in examples/recipes.
local arguments = require "clbuf.support.arguments"
local files = require "clbuf.support.files"
local text = require "clbuf.support.text"

local recipes = {}

recipes.NAMES = {
  "pinned-staging",
  "register-host-memory",
  "zero-copy-input",
  "double-buffering",
  "readback",
  "overlap",
  "threaded-staging",
}

---@param name string not normalized, such as "Pinned_Staging.c"
---@return string
function recipes.read_source(name)
  local normalized = name:lower():match("^%s*(.-)%s*$"):gsub("[%s_]+", "-"):gsub("%.c$", "")
  return files.read_data_file(
    ("examples/recipes/%s.c"):format(arguments.make_enum_checker(recipes.NAMES)(normalized, "the recipe"))
  )
end

---@return string
function recipes.list()
  local rows = {}
  for i, name in ipairs(recipes.NAMES) do
    rows[i] = { name, recipes.read_source(name):match "^/%* ([^\n]*)" }
  end
  return text.format_table(rows, 2) .. "\n\n`clbuf recipe NAME` prints one, as a complete C program.\n"
end

return recipes
