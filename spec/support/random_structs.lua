-- Generates random struct and union declarations in OpenCL C, with the access paths of their scalars.
local random_structs = {}

local NUMBER_TYPES = { "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double" }
local VECTOR_WIDTHS = { 2, 3, 4, 8, 16 }
-- Some are the names of built-in functions, which PoCL defines as macros.
local FIELD_NAMES = { "length", "step", "min", "dot", "x", "data", "size", "count" }
local MAX_NESTED_SIZE = 8

random_structs.PRELUDE = [[
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define DECLARE(name, ...) typedef __VA_ARGS__ name;
#define PASTE(a, b) a##b
#ifdef __ENDIAN_LITTLE__
typedef float real;
#else
typedef char real;
#endif
typedef enum { RED, GREEN = 200 } Colour;
enum sign { NEGATIVE = -1, POSITIVE = 1 };
typedef short Matrix[2][3];
]]

local function choose(list) return list[math.random(#list)] end

-- A scalar is {path = C suffix, keys = Lua keys, type = expected type name, is_written = ...}. Of the members of a
-- union, only one is written.
local function make_scalar(type, kind)
  return { { path = "", keys = {}, type = type, kind = kind, is_written = true } }
end

local function append_nested(output, scalars, path, key, is_written)
  for _, scalar in ipairs(scalars) do
    output[#output + 1] = {
      path = path .. scalar.path,
      keys = key and { key, table.unpack(scalar.keys) } or scalar.keys,
      type = scalar.type,
      kind = scalar.kind,
      is_written = is_written and scalar.is_written,
    }
  end
  return output
end

-- Takes the last element and a random other one.
local function index_scalars(scalars, length, format)
  local output, other = {}, math.random(length)
  for _, index in ipairs { length, other < length and other or nil } do
    append_nested(output, scalars, format:format(index - 1), index, true)
  end
  return output
end

local generate_record

local TYPE_GENERATORS = {
  function()
    local name = choose(NUMBER_TYPES)
    return name, make_scalar(name)
  end,
  function()
    local name, width = choose(NUMBER_TYPES), choose(VECTOR_WIDTHS)
    local spelling = math.random(2) == 1 and name .. width or ("PASTE(%s, %d)"):format(name, width)
    return spelling, index_scalars(make_scalar(name, "component"), width, ".s%x")
  end,
  function(state)
    local special = choose {
      { "bool", "uchar", "bool" },
      { "size_t", state.size_type },
      { "global int *", state.size_type, "pointer" },
      { "real", "float" },
      { "Colour", "uint" },
      { "enum sign", "int" },
      { "unsigned short", "ushort" },
    }
    return special[1], make_scalar(special[2], special[3])
  end,
  function() return "Matrix", index_scalars(index_scalars(make_scalar "short", 3, "[%d]"), 2, "[%d]") end,
}

local function generate_type(state, depth)
  local choice = math.random(10)
  if choice == 1 and depth < 2 then
    return generate_record(state, depth + 1, "")
  elseif choice == 2 and #state.nestable > 0 then
    local earlier = choose(state.nestable)
    return earlier.name, earlier.scalars
  end
  return TYPE_GENERATORS[choose { 1, 1, 1, 2, 2, 3, 3, 4 }](state)
end

local function generate_field(state, depth, used_names)
  if depth < 2 and math.random(10) == 1 then
    local text, scalars = generate_record(state, depth + 1, "", used_names)
    return text .. ";", scalars
  end
  local name = choose(FIELD_NAMES)
  used_names.total = used_names.total + 1
  name = used_names[name] and "f" .. used_names.total or name
  used_names[name] = true
  local spelling, scalars = generate_type(state, depth)
  local dimensions = ""
  for _ = 1, choose { 0, 0, 0, 0, 0, 0, 1, 1, 2, 3 } do
    local length = math.random(3)
    dimensions, scalars = ("[%d]%s"):format(length, dimensions), index_scalars(scalars, length, "[%d]")
  end
  local attribute = choose { "packed", "aligned(16)", "aligned(2)", "", "", "", "", "", "", "", "", "" }
  attribute = attribute ~= "" and (" __attribute__((%s))"):format(attribute) or ""
  return ("%s %s%s%s;"):format(spelling, name, dimensions, attribute),
    append_nested({}, scalars, "." .. name, name, true)
end

-- An anonymous member shares `used_names` with the record that contains it.
function generate_record(state, depth, tag, used_names)
  used_names = used_names or { total = 0 }
  local keyword, field_count = math.random(5) == 1 and "union" or "struct", math.random(depth == 0 and 5 or 3)
  local written_index, fields, scalars = math.random(field_count), {}, {}
  for index = 1, field_count do
    local text, field_scalars = generate_field(state, depth, used_names)
    fields[index] = text
    append_nested(scalars, field_scalars, "", nil, keyword == "struct" or index == written_index)
  end
  local attribute = choose { "__attribute__((packed))", "__attribute__((aligned(32)))", "", "", "", "" }
  return ("%s %s %s { %s }"):format(keyword, attribute, tag, table.concat(fields, " ")), scalars, keyword
end

-- Returns a list of {name =, declaration =, scalars =}. A declaration may use earlier ones, and the PRELUDE.
-- `size_type` is the name of the device's size_t.
function random_structs.generate(seed, count, size_type)
  math.randomseed(seed)
  local state, records = { nestable = {}, size_type = size_type }, {}
  for index = 1, count do
    local name, form = "T" .. index, math.random(4)
    local text, scalars, keyword = generate_record(state, 0, form <= 2 and "tag" .. index or "")
    local declarations = {
      text .. ";",
      ("typedef %s %s;"):format(text, name),
      ("typedef %s %s;"):format(text, name),
      ("DECLARE(%s, %s)"):format(name, text),
    }
    name = form == 1 and ("%s tag%d"):format(keyword, index) or name
    records[index] = { name = name, declaration = declarations[form], scalars = scalars }
    if #scalars <= MAX_NESTED_SIZE then
      table.insert(state.nestable, records[index])
    end
  end
  return records
end

return random_structs
