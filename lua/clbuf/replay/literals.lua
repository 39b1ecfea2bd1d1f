-- Formats literals for both Lua and C. All text from the program is escaped here.
local core = require "clbuf.core"
local text = require "clbuf.support.text"

local literals = {}

local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }

---Quotes `value`. A question mark that follows another is escaped, since C would parse a trigraph.
---@param value string
---@param escape string the format of a byte's number: decimal for Lua, and octal for C
---@return string
local function quote_string(value, escape)
  local body = value:gsub('[%c"\\\128-\255]', function(byte) return ESCAPES[byte] or escape:format(byte:byte()) end)
  return '"' .. body:gsub("%?(%?+)", function(repeated) return "?" .. escape:format(63):rep(#repeated) end) .. '"'
end

---@param value string
---@return string
function literals.quote_lua_string(value) return quote_string(value, "\\%03d") end

---@param value string
---@return string
function literals.quote_c_string(value) return quote_string(value, "\\%03o") end

---@param bytes string
---@return string
function literals.format_hex(bytes)
  return '"' .. bytes:gsub(".", function(byte) return ("\\x%02x"):format(byte:byte()) end) .. '"'
end

---One line that cannot end a comment, begin one, or join the next line.
---@param value string
---@return string
function literals.escape_comment(value)
  return (value:gsub("[%c\\\128-\255]", "?"):gsub("%?%?+", "?"):gsub("%*/", "* /"):gsub("/%*", "/ *"))
end

---@param numbers (integer|string)[]
---@return string
function literals.format_list(numbers) return table.concat(numbers, ", ") end

---@param number number
---@param type string
---@return string
local function format_float(number, type)
  local code = type == "double" and "d" or "f"
  for digits = 6, 17 do
    local literal = ("%." .. digits .. "g"):format(number)
    literal = literal:find "^%-?%d+$" and literal .. ".0" or literal
    local read_back = tonumber(literal)
    if read_back and code:pack(read_back) == code:pack(number) then
      return literal
    end
  end
  return number ~= number and "0 / 0" or number > 0 and "math.huge" or "-math.huge"
end

---The numbers that some bytes hold, as Lua reads them. C reads those that match `^[%d.e+-]+$` in the same way.
---@param bytes string
---@param type string
---@param count integer
---@return string[]
function literals.format_numbers(bytes, type, count)
  local view, values = core.host("uchar", #bytes):set(bytes):as(type), {}
  for i = 1, count do
    local number = view[i]
    if math.type(number) == "float" then
      values[i] = format_float(number, type)
    else
      local needs_hex = number == math.mininteger or (number < 0 and type == "ulong")
      values[i] = (needs_hex and "0x%x" or "%d"):format(number)
    end
  end
  return values
end

---Formats the fill color of an image.
---@param step table
---@return string type
---@return string[] numbers
function literals.format_color(step)
  local channel = step.to.memory.type
  local type = channel:find "^unsigned" and "uint" or channel:find "^signed" and "int" or "float"
  return type, literals.format_numbers(step.pattern, type, #step.pattern // 4)
end

---The dimensions of each image shape, other than the width.
literals.DIMENSIONS = {
  ["1d_array"] = { "layers" },
  ["2d"] = { "height" },
  ["2d_array"] = { "height", "layers" },
  ["3d"] = { "height", "depth" },
}

---@param image table
---@return boolean
function literals.has_slices(image) return image.shape == "3d" or image.shape == "2d_array" end

---@param name string of a file
---@return string argument quoted for a POSIX shell
function literals.quote_shell_argument(name)
  local path = name:gsub("^%-", "./-")
  return path:find "^[%w_./+-]+$" and path or "'" .. path:gsub("'", [['"'"']]) .. "'"
end

---Formats the header comment of a replay.
---@param plan clbuf.Plan
---@param command_line string[] the program and its arguments
---@param usage string
---@return string[]
function literals.format_header(plan, command_line, usage)
  local paragraphs = {
    ("A replay of the OpenCL calls of: %s"):format(table.concat(command_line, " ")),
    ("clbuf recorded %s on %s.%s"):format(
      plan.is_cut and "the first of them" or "them",
      text.format_list(plan.device_names),
      #plan.device_names > 1 and " This file gives all of the work to one device." or ""
    ),
    "Each `expect` compares what has reached the host with what did then. Comments give the program's own lines.",
    usage,
  }
  local lines = {}
  for _, paragraph in ipairs(paragraphs) do
    for line in text.wrap("", literals.escape_comment(paragraph)):gmatch "[^\n]+" do
      table.insert(lines, line)
    end
  end
  return lines
end

---Keeps only the definitions that the code calls. Each may need those before it.
---@param definitions {[1]: string, [2]: string}[] names and texts
---@param code string in which the program's own text is only in quotes and in comments
---@return string
function literals.select_used_definitions(definitions, code)
  local selected = ""
  code = code:gsub("\\.", ""):gsub('"[^"\n]*"', ""):gsub(" %-%- [^\n]*", ""):gsub("/%*[^\n]*", "")
  for i = #definitions, 1, -1 do
    local call_pattern = "%f[%w_]" .. definitions[i][1] .. "%("
    if code:find(call_pattern) or selected:find(call_pattern) then
      selected = definitions[i][2] .. "\n" .. selected
    end
  end
  return selected
end

return literals
