-- Writes a replay as a clbuf script.
local entries = require "clbuf.replay.entries"
local literals = require "clbuf.replay.literals"
local steps = require "clbuf.replay.lua_steps"

-- Lua allows a function 200 local variables, and its longest call needs registers too.
local MAX_LOCALS = 120

local DEFINITIONS = {
  {
    "recorded",
    [[
local data = cl.file("uchar", (debug.getinfo(1, "S").source:match "^@(.*/)" or "") .. DATA_NAME)
assert(data.size == DATA_SIZE, "the data file is that of another recording")
local function recorded(offset, size) return data:as("uchar", offset, size) end
]],
  },
  {
    "for_each_row",
    [[
-- Pairs the rows of a view with bytes that have no gaps. `count` is the number of rows in a slice.
local function for_each_row(view, bytes, rows, action)
  bytes = type(bytes) == "string" and cl.host("uchar", #bytes):set(bytes) or bytes
  rows = rows or { width = #bytes, count = 1 }
  for i = 0, #bytes // rows.width - 1 do
    local start = i % rows.count * (rows.pitch or 0) + i // rows.count * (rows.slice_pitch or 0)
    action(view:as("uchar", start, rows.width), bytes:as("uchar", i * rows.width, rows.width), i * rows.width)
  end
end
]],
  },
  {
    "require_pitches",
    [[
-- The program has used offsets into this mapped image that depend on its pitches.
local function require_pitches(mapping, pitch, slice_pitch)
  if mapping.pitch ~= pitch or (slice_pitch and mapping.slice_pitch ~= slice_pitch) then
    error("this driver gives the mapping other pitches than the program was given", 2)
  end
  return mapping
end
]],
  },
  {
    "set_rows",
    [[
local function set_rows(view, bytes, rows)
  for_each_row(view, bytes, rows, function(row, expected) row:set(expected) end)
end
]],
  },
  {
    "expect",
    [[
local function expect(view, bytes, site, rows)
  local difference
  for_each_row(view, bytes, rows, function(row, expected, start)
    local index = not difference and row:mismatch(expected)
    if index then
      local message = "byte %d is 0x%02x, and was 0x%02x in the recording"
      difference = message:format(start + index - 1, row[index], expected[index])
    end
  end)
  checks = checks + 1
  if difference then
    mismatches = mismatches + 1
    io.stderr:write(site, ": check ", checks, ": ", difference, "\n")
  end
end
]],
  },
}

local ENVIRONMENT_DECLARATION = [[
-- There are more objects than Lua allows local variables, so they live in a table of this script's own.
local _ENV = setmetatable({}, { __index = _ENV })
]]

local EPILOGUE = [[

print(("%s: %d of %d checks match, in %.6f s"):format(ctx.device.name, checks - mismatches, checks, cl.now() - started))
if mismatches > 0 then
  error("the results differ from the recording", 0)
end
]]

local quote_string = literals.quote_lua_string

---A long string would change a carriage return, and would hide other control characters from the reader.
---@param source string
---@return string
local function format_source(source)
  if source:find "[\0-\8\11-\31\127-\255]" then
    local lines = {}
    for line in source:gmatch "[^\n]*\n?" do
      table.insert(lines, "  " .. quote_string(line) .. ",\n")
    end
    return "table.concat {\n" .. table.concat(lines) .. "}"
  end
  local level = ""
  while (source .. "]"):find("]" .. level .. "]", 1, true) do
    level = level .. "="
  end
  return ("[%s[\n%s]%s]"):format(level, source, level)
end

---@param plan clbuf.Plan
---@param declaration_prefix string
---@return string[]
local function format_setup(plan, declaration_prefix)
  local lines = { "local ctx = cl.context()" }
  for _, queue in ipairs(plan.queues) do
    local template = "%s%s = ctx:queue { out_of_order = %s, profiling = %s }"
    table.insert(lines, template:format(declaration_prefix, queue.name, queue.out_of_order, queue.profiling))
  end
  for _, program in ipairs(plan.programs) do
    if not program.source then
      local reason = "its kernel was not built straight from source, which a script needs"
      entries.raise_unrecordable(program.site, reason, "record to a .c file instead")
    end
    local options = program.options ~= "" and ", " .. quote_string(program.options) or ""
    table.insert(
      lines,
      ("\n%s%s = ctx:program(%s%s)"):format(
        declaration_prefix,
        program.name,
        format_source(program.source),
        options
      )
    )
    for _, kernel in ipairs(program.kernels) do
      table.insert(
        lines,
        ("%s%s = %s:kernel %s"):format(
          declaration_prefix,
          kernel.name,
          program.name,
          quote_string(kernel.function_name)
        )
      )
    end
  end
  table.insert(lines, "")
  for _, block in ipairs(plan.blocks) do
    local offset = (block.page_offset or 0) > 0 and (", { offset = %d }"):format(block.page_offset) or ""
    table.insert(
      lines,
      ('%s%s = cl.host("uchar", %d%s)'):format(declaration_prefix, block.name, block.size, offset)
    )
  end
  return lines
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData
---@param declaration_prefix string
---@return string
local function format_body(plan, data, declaration_prefix)
  local lines = {}
  for _, step in ipairs(plan.steps) do
    local code, created_object
    if step.kind == "note" then
      code = "-- " .. literals.escape_comment(step.text)
    else
      code, created_object = steps["emit_" .. step.kind](step, data)
    end
    local event = step.event and step.event.name and step.event
    if code then
      local target = created_object or event
      local comment = step.site and step.kind ~= "check" and " -- " .. literals.escape_comment(step.site) or ""
      table.insert(lines, (target and ("%s%s = "):format(declaration_prefix, target.name) or "") .. code .. comment)
    end
    if created_object and event then
      table.insert(lines, ("%s%s = %s.event"):format(declaration_prefix, event.name, created_object.name))
    end
  end
  return table.concat(lines, "\n")
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData
---@return boolean
local function can_use_locals(plan, data)
  local count = #plan.blocks
  for _, object in ipairs(plan.objects) do
    count = count + (object.name and 1 or 0)
  end
  for _, step in ipairs(plan.steps) do
    count = count + (step.data and data.is_constant(step.data) and 1 or 0)
  end
  return count <= MAX_LOCALS
end

---@param plan clbuf.Plan
---@param data clbuf.ReplayData gets the bytes that the script refers to
---@param metadata {words: string[], name: string, data_name: string}
---@return string
return function(plan, data, metadata)
  local declaration_prefix = can_use_locals(plan, data) and "local " or ""
  local body = format_body(plan, data, declaration_prefix)
  local usage = ("Run it with: clbuf run %s"):format(literals.quote_shell_argument(metadata.name))
  local parts = { "-- " .. table.concat(literals.format_header(plan, metadata.words, usage), "\n-- ") }
  table.insert(parts, ("local cl = require %q\n"):format "clbuf")
  if data.size > 0 then
    table.insert(parts, ("local DATA_NAME, DATA_SIZE = %s, %d"):format(quote_string(metadata.data_name), data.size))
  end
  table.insert(parts, "local checks, mismatches = 0, 0\n")
  table.insert(
    parts,
    literals.select_used_definitions(DEFINITIONS, body)
      .. (declaration_prefix == "" and ENVIRONMENT_DECLARATION or "")
  )
  for _, constant in ipairs(data.constants) do
    table.insert(
      parts,
      ("%s%s = %s"):format(declaration_prefix, constant.name, table.concat(constant.lines, "\n  .. "))
    )
  end
  table.insert(parts, table.concat(format_setup(plan, declaration_prefix), "\n"))
  table.insert(parts, "\nlocal started = cl.now()")
  table.insert(parts, body)
  table.insert(parts, EPILOGUE)
  return table.concat(parts, "\n")
end
