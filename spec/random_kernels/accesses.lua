-- The element types of generated kernels, and the statements that access an element.
local accesses = {}

accesses.PRELUDE = [[
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef struct { float4 position; float mass; int id; uchar tags[3]; } Particle;
typedef struct __attribute__((packed)) { char tag; int value; ushort2 pair; } Packed;
typedef struct { struct { short x, y; } corners[2]; union { uint bits; float value; } cell; } Nested;
#define MIX(value) hash = hash * 31 + (uint)(value)
#define MIX_REAL(value) MIX(as_uint((float)(value)))
#define AT(pointer, index) (pointer)[index]
]]

local function choose(list) return list[math.random(#list)] end
accesses.choose = choose

local SIZES =
  { char = 1, uchar = 1, short = 2, ushort = 2, int = 4, uint = 4, long = 8, ulong = 8, float = 4, double = 8 }
local SCALARS =
  { "char", "uchar", "short", "ushort", "int", "int", "uint", "long", "float", "float", "float", "double" }
-- Each is { text, the width of the result, the minimum width of the vector }.
local SWIZZLES = { { ".x", 1, 2 }, { ".s1", 1, 2 }, { ".s10", 2, 2 }, { ".s02", 2, 3 }, { ".s213", 3, 4 } }

-- A part of an element is { its suffix, its scalar type, its width, is_unaligned }. `padding` is { first, last } in
-- bytes from 0.
local STRUCTS = {
  {
    name = "Particle",
    size = 32,
    padding = { 27, 31 },
    parts = {
      { ".mass", "float", 1 },
      { ".position", "float", 4 },
      { ".position.zx", "float", 2 },
      { ".id", "int", 1 },
      { ".tags[id % 3]", "uchar", 1 },
    },
  },
  {
    name = "Packed",
    size = 9,
    parts = {
      { ".value", "int", 1, true },
      { ".tag", "char", 1 },
      { ".pair", "ushort", 2, true },
      { ".pair.y", "ushort", 1, true },
    },
  },
  {
    name = "Nested",
    size = 12,
    parts = { { ".corners[id & 1].y", "short", 1 }, { ".cell.bits", "uint", 1 }, { ".cell.value", "float", 1 } },
  },
}

function accesses.make_vector_type(scalar, width)
  local size, parts = SIZES[scalar], { { "", scalar, width } }
  for _, swizzle in ipairs(SWIZZLES) do
    parts[#parts + 1] = width >= swizzle[3] and { swizzle[1], scalar, swizzle[2] } or nil
  end
  if width >= 4 then
    table.move({ { ".hi", scalar, width // 2 }, { ".odd.lo", scalar, width // 4 } }, 1, 2, #parts + 1, parts)
  end
  return {
    name = scalar .. (width > 1 and width or ""),
    scalar = scalar,
    width = width,
    size = size * (width == 3 and 4 or width),
    padding = width == 3 and { 3 * size, 4 * size - 1 } or nil,
    parts = parts,
  }
end

function accesses.choose_type(features, allows_half)
  local kind, scalar = math.random(10), choose(SCALARS)
  scalar = scalar == "double" and not features.has_double and "float" or scalar
  if kind == 1 and allows_half then
    return { name = "half", scalar = "half", size = 2 }
  end
  return kind <= 3 and choose(STRUCTS)
    or accesses.make_vector_type(scalar, kind <= 7 and 1 or choose { 2, 3, 3, 4, 8, 16 })
end

-- Each form has its text, and lists in `modes` how it accesses memory, in order. In the text, $X is the part, $E the
-- element, $P the pointer, $I the index, $V a value of the part's type, and $USE(x) adds such a value to the hash.
local ANY_FORMS = {
  { "$USE($X);", modes = "r" },
  { "$USE(scale > 1 ? $X : $V);", modes = "r" },
  { "$USE((id++, id--, $X)); MIX(sizeof $X);", modes = "r" },
  { "$X = $V;", modes = "w" },
  { "$USE($X = $V);", modes = "w" },
  { "$X = $V; $USE($X);", modes = "wr", is_repeated = true },
  { "$X += $V;", modes = "x" },
  { "$USE($X -= $V);", modes = "x" },
}
local INTEGER_FORMS = {
  { "$USE($X++);", modes = "x" },
  { "--$X;", modes = "x" },
  { "$X ^= $V;", modes = "x" },
  { "$X >>= 1;", modes = "x" },
}
local REAL_FORMS = {
  { "$USE($X * scale + 0.3f);", modes = "r" },
  { "$USE($V * scale - $X);", modes = "r" },
  { "$T product = $V * scale; $USE(product + $X);", modes = "r" },
  { "$X += $V * scale;", modes = "x" },
  { "$X = $X * scale - 0.7f;", modes = "rw", is_repeated = true },
  { "$X *= scale;", modes = "x" },
}
local STRUCT_FORMS = {
  { "$S copy = $E; $USE(copy$SUFFIX);", modes = "r" },
  { "$S copy = $E; copy$SUFFIX = $V; $E = copy;", modes = "rw", is_repeated = true },
}
local ATOMIC_FORMS = {
  { "$USE(atomic_add(&$X, $V));", modes = "x" },
  { "atomic_inc(&$X);", modes = "x" },
  { "$USE(atomic_cmpxchg(&$X, 0, $V));", modes = "x" },
  { "$USE(atomic_max(&$X, $V));", modes = "x" },
}
local TRANSFER_FORMS = {
  { "$USE(vload$N(0, $P + $I));", modes = "r" },
  { "$USE(vload$N(2, $P + $I - 2 * $WIDTH));", modes = "r" },
  { "vstore$N($V, 0, $P + $I);", modes = "w" },
  { "vstore$N($V, 1, $P + $I - $WIDTH);", modes = "w" },
}
local RESULT_FORMS = { { "$USE(fract($V, &$X));", modes = "w" }, { "$USE(modf($V, &$X));", modes = "w" } }

local function is_real(scalar) return scalar == "float" or scalar == "double" end

-- Returns the forms that suit `type`, the part that they access, the element count, and whether they call a built-in.
local function choose_forms(type)
  local kind = math.random(10)
  if type.name == "half" then
    local width = choose { 1, 2, 3, 4, 4 } -- PoCL 3.1 crashes on a vload_half8 that is not aligned to 16 bytes.
    return TRANSFER_FORMS, { "", "float", width }, width, true
  elseif type.width == 1 and kind <= 3 then
    local width = choose { 2, 3, 4, 8, 16 }
    return TRANSFER_FORMS, { "", type.scalar, width }, width, true
  end
  local part = choose(type.parts)
  if not type.scalar and kind <= 2 then
    return STRUCT_FORMS, part, 1
  elseif kind <= 6 and part[2]:find "int" and part[3] == 1 and not part[4] and (type.width or 1) == 1 then
    return ATOMIC_FORMS, part, 1, true
  elseif kind == 4 and is_real(part[2]) and part[1] == "" then
    return RESULT_FORMS, part, 1, true
  end
  return math.random(2) == 1 and ANY_FORMS or is_real(part[2]) and REAL_FORMS or INTEGER_FORMS, part, 1
end

-- Returns a statement that adds the value of `expression` to the hash.
function accesses.format_use(part, expression)
  local mix, width = is_real(part[2]) and "MIX_REAL" or "MIX", part[3]
  if width == 1 then
    return ("%s(%s)"):format(mix, expression)
  end
  return ("{ %s%d value = %s; %s(value.s0); %s(value.s%x); }"):format(
    part[2],
    width,
    expression,
    mix,
    mix,
    width - 1
  )
end

local ELEMENT_SPELLINGS = { "$P[$I]", "$P[$I]", "(*($P + $I))", "AT($P, $I)", "($I)[$P]", "(&$P[$I])[0]" }

-- Returns { text=, modes=, element_count=, is_call=, is_repeated=, is_aligned= }. $P and $I remain in the text.
function accesses.generate_access(type, is_read_only)
  local forms, part, element_count, is_call = choose_forms(type)
  local form = choose(forms)
  if is_read_only and form.modes ~= "r" then
    return accesses.generate_access(type, is_read_only)
  end
  local suffix, scalar, width, is_unaligned = table.unpack(part)
  local element, width_text = choose(ELEMENT_SPELLINGS), width > 1 and tostring(width) or ""
  local has_arrow = suffix ~= "" and math.random(3) == 1
  local text = form[1]:gsub("%$USE(%b())", function(argument) return accesses.format_use(part, argument) end)
  text = text:gsub("%$(%u+)", {
    X = has_arrow and "($P + $I)->" .. suffix:sub(2) or element .. suffix,
    E = element,
    S = type.name,
    T = scalar .. width_text,
    V = ("(%s%s)((%s)(id * %s + 1))"):format(scalar, width_text, scalar, is_real(scalar) and "0.37f" or "2"),
    N = (type.name == "half" and "_half" or "") .. width_text,
    SUFFIX = suffix,
    WIDTH = width,
  })
  return {
    text = text,
    modes = form.modes,
    element_count = element_count,
    is_call = is_call,
    is_repeated = form.is_repeated or text:find "sizeof" ~= nil,
    is_aligned = not is_unaligned and SIZES[scalar] > 1,
  }
end

return accesses
