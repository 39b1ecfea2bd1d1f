-- Lua and a kernel agree on the offset and the value of each scalar of random structs.
local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local random_structs = require "spec.support.random_structs"
local ctx = helpers.ctx
local it_with_analyzer = analyzer.select_it(it, pending)

local PROGRAM_COUNT, STRUCTS_PER_PROGRAM = 4, 50
-- The structs lie in one buffer, at multiples of the largest alignment.
local MAX_ALIGNMENT = 128

-- The values differ between scalars and directions, and fill more than one byte where the type allows it.
local function make_value(scalar, salt)
  if scalar.kind == "bool" then
    return salt % 2
  end
  local magnitude = scalar.type:find "char" and salt % 100 + 1 or salt % 30000 + 257
  return (scalar.type:find "^u" or salt % 3 == 0) and magnitude or -magnitude
end

-- For each scalar, the kernel outputs its offset and its value, and then stores another value.
local function generate_source(records)
  local lines, statements = { random_structs.PRELUDE }, {}
  local function add_statement(format, ...) statements[#statements + 1] = format:format(...) end
  for index, record in ipairs(records) do
    lines[#lines + 1] = record.declaration
    add_statement("{ global %s *p = (global %s *)(memory + starts[%d]);", record.name, record.name, index - 1)
    add_statement("*out++ = sizeof *p; *out++ = __alignof__(%s);", record.name)
    for number, scalar in ipairs(record.scalars) do
      -- The address of a vector's component cannot be taken.
      local path, component = scalar.path, "0"
      if scalar.kind == "component" then
        path, component = path:match "^(.*)%.s(%x)$"
      end
      local offset = "*out++ = (global char *)&(*p)%s - (global char *)p + 0x%s * sizeof(%s);"
      add_statement(offset, path, component, scalar.type)
      if scalar.is_written then
        local cast = scalar.kind == "pointer" and "(global int *)" or ""
        add_statement("*out++ = (long)(*p)%s;", scalar.path)
        add_statement("(*p)%s = %s%d;", scalar.path, cast, make_value(scalar, index * 31 + number + 1))
      end
    end
    add_statement "}"
  end
  lines[#lines + 1] = "kernel void k(global char *memory, global const int *starts, global volatile long *out) {"
  return table.concat(lines, "\n") .. "\n" .. table.concat(statements, "\n") .. "}"
end

local function find_offset_and_type(type, keys)
  local offset = 0
  for _, key in ipairs(keys) do
    local member = math.type(key) and { offset = (key - 1) * type.element.size, type = type.element }
    for _, field in ipairs(type.fields) do
      member = field.name == key and field or member
    end
    offset, type = offset + member.offset, member.type
  end
  return offset, type.name
end

-- Returns the reference that contains a scalar, and the scalar's key in it.
local function find_parent(reference, keys)
  for index = 1, #keys - 1 do
    reference = reference[keys[index]]
  end
  return reference, keys[#keys]
end

describe("a random struct", function()
  local q = ctx:queue()

  for seed = 1, PROGRAM_COUNT do
    it_with_analyzer(("has the offsets and values that a kernel sees, with seed %d"):format(seed), function()
      local size_type = helpers.device:info "address_bits" == 64 and "ulong" or "uint"
      local records = random_structs.generate(seed, STRUCTS_PER_PROGRAM, size_type)
      local program = ctx:program(generate_source(records), "-w")
      local starts, total_size, output_count = {}, 0, 0
      for index, record in ipairs(records) do
        record.type, starts[index] = program:get_type(record.name), total_size
        total_size = total_size + (record.type.size // MAX_ALIGNMENT + 1) * MAX_ALIGNMENT
        output_count = output_count + 2 + 2 * #record.scalars
      end
      local memory, start_buffer, out =
        ctx:buffer(total_size), ctx:buffer(4 * #starts), ctx:buffer(8 * output_count)
      q:fill(memory, 0)
      q:write(start_buffer, cl.host("int", starts))

      local function visit_records(access, visit)
        local mapping <close> = q:map(memory, access)
        for index, record in ipairs(records) do
          visit(
            index,
            record,
            mapping:slice(starts[index] + 1, starts[index] + record.type.size):as(record.type)[1]
          )
        end
      end

      visit_records("read|write", function(index, record, element)
        for number, scalar in ipairs(record.scalars) do
          if scalar.is_written then
            local parent, key = find_parent(element, scalar.keys)
            parent[key] = make_value(scalar, index * 31 + number)
          end
        end
      end)
      q:run(program:kernel "k", 1, memory, start_buffer, out)

      local outputs, position = q:read(out, { type = "long" }), 0
      local function read_output()
        position = position + 1
        return outputs[position]
      end
      visit_records("read", function(index, record, element)
        assert.same(
          { read_output(), read_output() },
          { record.type.size, record.type.alignment },
          record.declaration
        )
        for number, scalar in ipairs(record.scalars) do
          local expected, actual =
            { read_output(), scalar.type }, { find_offset_and_type(record.type, scalar.keys) }
          if scalar.is_written then
            local parent, key = find_parent(element, scalar.keys)
            expected.from_lua, actual.from_lua = make_value(scalar, index * 31 + number), read_output()
            expected.from_kernel, actual.from_kernel = make_value(scalar, index * 31 + number + 1), parent[key]
          end
          assert.same(expected, actual, scalar.path .. " of " .. record.declaration)
        end
      end)
    end)
  end
end)
