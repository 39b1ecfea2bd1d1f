-- Parses the Python literal in the header of a NumPy file.
local python_literal = {}

local MAX_DEPTH = 128
local CLOSING_BRACKETS = { ["("] = ")", ["["] = "]", ["{"] = "}" }
local ESCAPES, HEX_DIGIT_COUNTS = { n = "\n", r = "\r", t = "\t" }, { x = 2, u = 4, U = 8 }

---@param source string
---@param position integer after the opening quote
---@param quote string
---@return string? value
---@return integer? position
local function parse_string(source, position, quote)
  local parts = {}
  while true do
    local plain, delimiter, after = source:match("^([^\\" .. quote .. "]*)(.)()", position)
    if not plain then
      return nil
    end
    table.insert(parts, plain)
    if delimiter == quote then
      return table.concat(parts), after
    end
    local letter = source:sub(after, after)
    local digit_count = HEX_DIGIT_COUNTS[letter] or 0
    local code = tonumber(source:sub(after + 1, after + digit_count), 16)
    table.insert(parts, code and code >= 0 and code <= 0x10FFFF and utf8.char(code) or ESCAPES[letter] or letter)
    position = after + 1 + digit_count
  end
end

---@param source string
---@param start integer
---@param depth integer
---@return any value nil for a syntax error
---@return integer? position
local function parse_value(source, start, depth)
  local opening, position = source:match("^%s*u?([(%[{'\"])()", start)
  if not opening then
    -- Python 2 wrote an L after a long integer.
    local token, after = source:match("^%s*(%w+)()", start)
    if token == "True" or token == "False" then
      return token == "True", after
    end
    return token and math.tointeger(tonumber(token:match "^(%d+)L?$" or "")), after
  end
  local closing, items = CLOSING_BRACKETS[opening], {}
  if not closing then
    return parse_string(source, position, opening)
  end
  while depth < MAX_DEPTH do
    local after = source:match("^%s*%" .. closing .. "()", position)
    if after then
      return items, after
    end
    local key = #items + 1
    if opening == "{" then
      key, position = parse_value(source, position, depth + 1)
      position = key and source:match("^%s*:()", position)
      if not position then
        return nil
      end
    end
    items[key], position = parse_value(source, position, depth + 1)
    if items[key] == nil then
      return nil
    end
    position = source:match("^%s*,?()", position)
  end
  return nil
end

---Tuples, lists and dictionaries become tables.
---@param source string
---@return any value nil for a syntax error
function python_literal.parse(source) return (parse_value(source, 1, 0)) end

---@param value string
---@return string literal in ASCII
function python_literal.quote(value)
  local function escape(character)
    return ("\\U%08x"):format(utf8.len(character) and utf8.codepoint(character) or 63)
  end
  return "'" .. value:gsub("[%c'\\\x80-\xff][\x80-\xbf]*", escape) .. "'"
end

return python_literal
