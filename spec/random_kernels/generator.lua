-- Generates a kernel that is free of faults and races, until its argument `fault` shifts one access of one work-item.
--
-- An object is an array with one row for each work-item. A site is a statement that accesses its own columns of that
-- row, and adds what it reads to the work-item's hash.
local accesses = require "spec.random_kernels.accesses"
local contexts = require "spec.random_kernels.contexts"

local choose = accesses.choose
local generator = {}

-- `fault` is (site, work-item or group, shift in elements, shift in bytes).
generator.PRELUDE = accesses.PRELUDE
  .. contexts.PRELUDE
  .. [[
#define SHIFT(site, item) (fault.x == site && fault.y == item ? fault.z : 0)
#define BYTE_SHIFT(site) (fault.x == site && fault.y == id ? fault.w : 0)
#define FLATTEN(index, size) ((index(2) * size(1) + index(1)) * size(0) + index(0))
]]
generator.OPTIONS = "-w -D LEVEL=2"

local SHAPES = {
  { group = { 8 }, group_counts = { 3 } },
  { group = { 16 }, group_counts = { 2 } },
  { group = { 4, 2 }, group_counts = { 2, 2 } },
  { group = { 3, 2 }, group_counts = { 1, 3 } },
  { group = { 2, 2, 2 }, group_counts = { 2, 1, 2 } },
}

local function substitute(text, values) return (text:gsub("%$(%u+)", values)) end

local function choose_range(kernel)
  local shape = choose(SHAPES)
  kernel.range, kernel.group_size, kernel.item_count = { group = shape.group, offset = {} }, 1, 1
  for i, size in ipairs(shape.group) do
    kernel.range[i], kernel.range.offset[i] = size * shape.group_counts[i], choose { 0, 0, 5, 1000 }
    kernel.group_size, kernel.item_count = kernel.group_size * size, kernel.item_count * kernel.range[i]
  end
end

local function add_object(kernel, space, type)
  local object = { name = "object" .. #kernel.objects + 1, space = space, type = type, row_size = 0, sites = {} }
  object.row_count = space == "local" and kernel.group_size or kernel.item_count
  object.is_variable = space ~= "global" and type.name ~= "half" and math.random(2) == 1
  object.is_read_only = space == "constant" or space == "global" and math.random(4) == 1
  table.insert(kernel.objects, object)
  return object
end

-- The columns of a site fill whole words, which are the unit in which initialization is tracked.
local function add_site(kernel, object, site)
  site.object, site.number, site.column, site.conditions = object, #kernel.sites + 1, object.row_size, {}
  site.column_count = site.element_count
  while site.column_count * object.type.size % 4 > 0 do
    site.column_count = site.column_count + 1
  end
  object.row_size = object.row_size + site.column_count
  table.insert(kernel.sites, site)
  table.insert(object.sites, site)
  return site
end

local function make_name(kernel)
  kernel.name_count = kernel.name_count + 1
  return ("%s_%d"):format(kernel.name, kernel.name_count)
end

local function wrap_statement(kernel, site, context, statement)
  table.insert(site.conditions, context.is_executed)
  return substitute(
    context[1],
    { B = statement, F = make_name(kernel), ELSE = kernel.allows_irregular and " else MIX(11);" or "" }
  )
end

local function choose_derivation(kernel, site)
  local space = site.object.space
  if kernel.stores_pointer and site.number == 1 then
    return choose(contexts.STORED_DERIVATIONS)
  end
  local derivation = choose(contexts.DERIVATIONS)
  if derivation.is_generic and (site.is_call or space == "constant") then
    return choose_derivation(kernel, site)
  end
  return derivation
end

-- Returns the statements that derive the pointer and make the access, which may be in a function of its own.
local function format_access(kernel, site)
  local object, derivation = site.object, choose_derivation(kernel, site)
  local type_name = (object.is_read_only and "const " or "") .. object.type.name
  local values =
    { O = object.name, OTHER = object.name, SPACE = object.space, TYPE = type_name, SITE = site.number }
  values.POINTER, values.F = ("%s %s *"):format(object.space, type_name), make_name(kernel)
  for _, other in ipairs(kernel.objects) do
    values.OTHER = other ~= object and other.space == object.space and other.name or values.OTHER
  end
  site.can_misalign = derivation.can_misalign and site.is_aligned
  table.insert(kernel.helpers, derivation.helper and substitute(derivation.helper, values))
  local setup = substitute(derivation[1], values)
  local pointer, marker = substitute(derivation.pointer or "p", values), (" /* site %d */\n"):format(site.number)
  local has_side_effect = not site.is_repeated and math.random(4) == 1
  local is_in_helper = not derivation.is_generic and math.random(4) == 1
  local text = substitute(site.text, { P = is_in_helper and "p" or pointer, I = has_side_effect and "i++" or "i" })
  text = "\n" .. text .. (has_side_effect and " MIX(i);" or "") .. marker
  if not is_in_helper then
    return setup .. text
  end
  local name = make_name(kernel)
  local template = "%suint %s(uint hash, %sp, long i, int id, float scale) {%sreturn hash; }"
  table.insert(kernel.helpers, template:format(choose { "", "static inline " }, name, values.POINTER, text))
  local call = ("%s(hash, %s, i, id, scale)"):format(name, pointer)
  return setup .. wrap_statement(kernel, site, choose(contexts.GUARDS), call)
end

local function generate_statement(kernel, object, allows_barrier)
  local site = add_site(kernel, object, accesses.generate_access(object.type, object.is_read_only))
  site.index_type, site.can_shift = choose { "int", "int", "long", "uint", "size_t" }, math.random(5) > 1
  local statement = ("{ %s i = %s * ROW_SIZE_%s + %d%s; %s}"):format(
    site.index_type,
    object.space == "local" and "item" or "id",
    object.name,
    site.column,
    site.can_shift and (" + SHIFT(%d, id)"):format(site.number) or "",
    format_access(kernel, site)
  )
  for _ = 1, math.random(0, 2) do
    local context = choose(contexts.CONTROL_FLOW)
    if not context.has_goto or kernel.allows_irregular then
      statement = "{ " .. wrap_statement(kernel, site, context, statement) .. " }"
    end
  end
  for _ = 1, allows_barrier and math.random(0, 2) or 0 do
    statement = "{ " .. wrap_statement(kernel, site, choose(contexts.BARRIER_FLOW), statement) .. " }"
  end
  return statement
end

-- An asynchronous copy moves the first column of a group's rows, so it has an object of its own.
local function generate_copy(kernel)
  local type = accesses.make_vector_type(choose { "float", "uint" }, choose { 1, 2, 4 })
  local object = add_object(kernel, "global", type)
  local is_read, is_strided = object.is_read_only or math.random(2) == 1, math.random(2) == 1
  local site = add_site(kernel, object, { modes = is_read and "r" or "w", element_count = 1 })
  site.is_copy, site.can_shift, object.row_size = true, true, is_strided and 3 or 1
  local memory = ("%s + group * %d + SHIFT(%d, group)"):format(
    object.name,
    kernel.group_size * object.row_size,
    site.number
  )
  table.insert(kernel.declarations, ("local %s staging[%d];"):format(type.name, kernel.group_size))
  local template = [[
staging[item] = id; SYNCHRONIZE();
event_t event = async_work_group%s_copy(%s, %d%s, 0); /* site %d */
wait_group_events(1, &event); %s;]]
  return template:format(
    is_strided and "_strided" or "",
    is_read and "staging, " .. memory or memory .. ", staging",
    kernel.group_size,
    is_strided and ", 3" or "",
    site.number,
    accesses.format_use(type.parts[1], "staging[item]")
  )
end

-- Local memory starts with a pattern, and ends up in the hash of the next work-item.
local function format_local_statements(kernel, object)
  local row_bytes = object.row_size * object.type.size
  local setup = "for (int k = 0; k < %d; k++) ((local uchar *)%s)[item * %d + k] = (k * 7 + id) %% 60 + 1;"
  local element = ("%s[(item + 1) %% %d * %d + k]"):format(object.name, kernel.group_size, object.row_size)
  local part = object.type.parts[1]
  return setup:format(row_bytes, object.name, row_bytes),
    ("SYNCHRONIZE(); for (int k = 0; k < %d; k++) %s;"):format(
      object.row_size,
      accesses.format_use(part, element .. part[1])
    )
end

local function generate_body(kernel, features, site_count)
  local has_barriers = math.random(5) <= 2
  kernel.has_barriers, kernel.allows_irregular =
    has_barriers, not has_barriers or features.checks_irregular_barriers
  for i = 1, math.random(2, 4) do
    local space = has_barriers and i > 1 and math.random(2) == 1 and "local"
      or i > 1 and math.random(4) == 1 and "constant"
    add_object(kernel, space or "global", accesses.choose_type(features, space ~= "local"))
  end
  local objects, body = { table.unpack(kernel.objects) }, {}
  for i = 1, site_count - 1 do
    body[i] = generate_statement(kernel, objects[i] or choose(objects), has_barriers and math.random(2) == 1)
  end
  table.insert(body, has_barriers and math.random(2) == 1 and generate_copy(kernel) or nil)
  for _, object in ipairs(objects) do
    if object.space == "local" then
      local setup, use = format_local_statements(kernel, object)
      table.insert(body, 1, setup)
      table.insert(body, use)
    end
  end
  local has_return = math.random(2) == 1
  table.insert(body, has_return and "hashes[id] = hash; if (id % 5 == 3) return;" or nil)
  table.insert(body, generate_statement(kernel, objects[1], false))
  table.insert(kernel.sites[#kernel.sites].conditions, has_return and function(id) return id % 5 ~= 3 end or nil)
  return table.concat(body, "\n")
end

-- Returns { name=, source=, range=, group_size=, item_count=, objects=, sites=, has_barriers=, stores_pointer= },
-- which depends on `seed` and `features` alone. The kernel's parameters are `hashes`, `fault`, `one`, `scale`, and the
-- objects that are not variables.
function generator.generate_kernel(seed, features)
  math.randomseed(seed)
  local kernel =
    { name = "seed" .. seed, objects = {}, sites = {}, helpers = {}, declarations = {}, name_count = 0 }
  kernel.stores_pointer = seed % 8 == 0
  choose_range(kernel)
  local body = generate_body(kernel, features, math.random(5, 8))
  local parameters = { "global uint *hashes, long4 fault, int one, float scale" }
  for _, object in ipairs(kernel.objects) do
    local prefix = ("%s %s%s"):format(object.space, object.is_read_only and "const " or "", object.type.name)
    object.count = object.row_count * object.row_size
    body = body:gsub("ROW_SIZE_" .. object.name, object.row_size)
    if not object.is_variable then
      table.insert(parameters, ("%s *%s"):format(prefix, object.name))
    else
      local initializer = object.space == "constant" and (object.type.width == 1 and " = { 1, 2, 3 }" or " = { 0 }")
      table.insert(
        kernel.declarations,
        ("%s %s[%d]%s;"):format(prefix, object.name, object.count, initializer or "")
      )
    end
  end
  kernel.source = table.concat({
    table.concat(kernel.helpers, "\n"),
    ("kernel void %s(%s) {"):format(kernel.name, table.concat(parameters, ", ")),
    table.concat(kernel.declarations, "\n"),
    "int group = FLATTEN(get_group_id, get_num_groups), item = FLATTEN(get_local_id, get_local_size);",
    ("int id = group * %d + item; uint hash = get_global_id(0);"):format(kernel.group_size),
    body,
    "hashes[id] = hash;\n}\n",
  }, "\n")
  return kernel
end

function generator.is_executed(kernel, site, id)
  for _, condition in ipairs(site.conditions) do
    if not condition(id, id // kernel.group_size) then
      return false
    end
  end
  return true
end

-- Returns the `id` of the work-item with these global IDs.
function generator.get_item_id(kernel, global_ids)
  local range, group, item = kernel.range, 0, 0
  for i = #range, 1, -1 do
    local index, size = global_ids[i] - range.offset[i], range.group[i]
    group, item = group * (range[i] // size) + index // size, item * size + index % size
  end
  return group * kernel.group_size + item
end

return generator
