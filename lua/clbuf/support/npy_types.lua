-- Converts between element types and the `descr` of a NumPy file.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local python_literal = require "clbuf.support.python_literal"
local text = require "clbuf.support.text"

local npy_types = {}

local NATIVE_ORDER, SWAPPED_ORDER = "<", ">"
if string.pack("=I2", 1) == "\0\1" then
  NATIVE_ORDER, SWAPPED_ORDER = ">", "<"
end

-- NumPy's code for a type is a letter and the size in bytes. Its booleans are bytes that hold 0 or 1.
local TYPES, CODES = { b1 = "uchar" }, {}
local LETTERS = { half = "f", float = "f", double = "f" }
for _, name in ipairs(core.types) do
  if name ~= "bfloat16" then
    local code = (LETTERS[name] or name:match "^u" or "i") .. core.make_type(name).size
    TYPES[code], CODES[name] = name, code
  end
end

-- NumPy's other names for these types. C's long and the size of a pointer are this machine's, as they are NumPy's.
local LONG_SIZE, POINTER_SIZE = string.packsize "l", string.packsize "T"
-- stylua: ignore
local ALIASES = {
  ["?"] = "b1", b = "i1", B = "u1", h = "i2", H = "u2", i = "i4", I = "u4", q = "i8", Q = "u8",
  l = "i" .. LONG_SIZE, L = "u" .. LONG_SIZE, p = "i" .. POINTER_SIZE, P = "u" .. POINTER_SIZE,
  n = "i" .. POINTER_SIZE, N = "u" .. POINTER_SIZE, e = "f2", f = "f4", d = "f8",
}
-- stylua: ignore
for name, character in pairs {
  bool = "?", bool_ = "?", byte = "b", ubyte = "B", short = "h", ushort = "H", intc = "i", uintc = "I",
  long = "l", ulong = "L", longlong = "q", ulonglong = "Q", intp = "p", uintp = "P", int = "p", int_ = "p", uint = "P",
  half = "e", single = "f", double = "d", float = "d",
} do
  ALIASES[name] = ALIASES[character]
end
for name, code in pairs(CODES) do
  ALIASES[(LETTERS[name] and "float" or name:find "^u" and "uint" or "int") .. 8 * tonumber(code:sub(2))] = code
end

---@alias clbuf.FileErrorRaiser fun(cause: string, hint: string)

---@param descriptor any a string such as "<f4", or a list of {name, descriptor [, shape]}
---@param raise clbuf.FileErrorRaiser
---@return clbuf.Type type
---@return clbuf.Type? swapped_type has only the scalars that are in the other byte order
function npy_types.parse(descriptor, raise)
  if type(descriptor) ~= "table" then
    local order, code = tostring(descriptor):match "^([<>|=]?)(.*)"
    local name = TYPES[ALIASES[code] or code]
    if not name then
      raise(
        ('holds the type "%s", which no view has'):format(text.sanitize(tostring(descriptor):sub(1, 40))),
        "convert it to integers or floats with array.astype or array.view"
      )
    end
    local scalar = core.make_type(name)
    return scalar, order == SWAPPED_ORDER and scalar.size > 1 and scalar or nil
  end
  local fields, swapped_fields, size = {}, {}, 0
  for _, entry in ipairs(descriptor) do
    -- A field with a title has the name {title, name}.
    local name = type(entry) == "table" and (type(entry[1]) == "table" and entry[1][2] or entry[1])

    if type(name) ~= "string" then
      raise("has a field without a name", "save it again")
    end
    local shape = type(entry[3]) == "table" and entry[3] or { entry[3] }
    local byte_count = type(entry[2]) == "string" and entry[2]:match "^[<>|=]?[SV](%d+)$"
    local field_type, swapped_type
    if byte_count then
      field_type = core.make_type {
        element = "uchar",
        length = tonumber(byte_count) --[[@as integer]],
      }
    else
      field_type, swapped_type = npy_types.parse(entry[2], raise)
    end
    for i = #shape, 1, -1 do
      field_type = core.make_type { element = field_type, length = shape[i] }
      swapped_type = swapped_type and core.make_type { element = swapped_type, length = shape[i] }
    end
    -- Padding is a field without a name, which core.make_type skips.
    table.insert(fields, { name = name, type = field_type, offset = size })
    swapped_fields[#swapped_fields + 1] = swapped_type and { name = name, type = swapped_type, offset = size }
    size = size + field_type.size
  end
  return core.make_type { size = size, alignment = 1, fields = fields },
    swapped_fields[1] and core.make_type { size = size, alignment = 1, fields = swapped_fields }
end

---@param lengths integer[]
---@return string
function npy_types.format_shape(lengths)
  return "(" .. table.concat(lengths, ", ") .. (#lengths == 1 and ",)" or ")")
end

---A field that overlaps an earlier one, as in a union, cannot be described, so its remaining bytes become padding.
---@param struct clbuf.Type
---@return string
local function format_fields(struct)
  local entries, position = {}, 0
  ---@param offset integer
  local function add_padding(offset)
    entries[#entries + 1] = offset > position and ("('', '|V%d')"):format(offset - position) or nil
  end
  for _, field in ipairs(struct.fields) do
    if field.offset >= position then
      add_padding(field.offset)
      local shape, field_type = {}, field.type
      local size = field_type.size
      if field_type.kind == "vector" then
        size = field_type.length * field_type.element.size
        shape, field_type = { field_type.length }, assert(field_type.element)
      end
      local descriptor = npy_types.format(field_type, shape)
      local suffix = shape[1] and ", " .. npy_types.format_shape(shape) or ""
      table.insert(entries, ("(%s, %s%s)"):format(python_literal.quote(field.name), descriptor, suffix))
      position = field.offset + size
    end
  end
  add_padding(struct.size)
  return "[" .. table.concat(entries, ", ") .. "]"
end

---Appends the lengths of arrays and vectors to `shape`. A 3-vector has padding, so it becomes a struct of x, y and z.
---@param element_type clbuf.Type
---@param shape integer[]
---@return string descriptor
function npy_types.format(element_type, shape)
  while element_type.element and element_type.element.size * element_type.length == element_type.size do
    table.insert(shape, element_type.length)
    element_type = element_type.element --[[@as clbuf.Type]]
  end
  if element_type.kind ~= "scalar" then
    return format_fields(element_type)
  end
  local code = CODES[element_type.name]
  if not code then
    arguments.raise(
      "NumPy has no type " .. element_type.name,
      'save v:convert("float"), or v:as("ushort") for the bits'
    )
  end
  return ("'%s%s'"):format(element_type.size == 1 and "|" or NATIVE_ORDER, code)
end

return npy_types
