-- Generates the Lua code for each step of a replay.
local entries = require "clbuf.replay.entries"
local literals = require "clbuf.replay.literals"

local RECORD_TO_C_HINT = "record to a .c file instead"

---@param numbers any[]
---@return string
local function format_table(numbers) return ("{ %s }"):format(literals.format_list(numbers)) end

---@param numbers integer[]?
---@return string?
local function format_nonzero_table(numbers)
  return numbers and math.max(table.unpack(numbers)) > 0 and format_table(numbers) or nil
end

---@param flags string as C has them
---@return string
local function format_flags(flags)
  local names = flags:gsub("CL_MIGRATE_MEM_OBJECT_", ""):gsub("CL_MEM_", ""):gsub("CL_MAP_", "")
  return flags == "0" and "0" or ('"%s"'):format(names:lower())
end

---@param host_range clbuf.HostRange
---@return string
local function format_view(host_range)
  if host_range.offset == 0 and host_range.span == host_range.base.size then
    return host_range.base.name
  end
  return ('%s:as("uchar", %d, %d)'):format(host_range.base.name, host_range.offset, host_range.span)
end

---@param objects table[]
---@return string[]
local function list_names(objects)
  local names = {}
  for i, object in ipairs(objects) do
    names[i] = object.name
  end
  return names
end

---@param items string[] those that come first
---@param fields table keys and values in turn, where a value of nil or false leaves its key out
---@param step table? a command, which adds its wait list
---@return string? table nil if it would be empty
local function format_options(items, fields, step)
  for i = 1, math.huge, 2 do
    if not fields[i] then
      break
    end
    items[#items + 1] = fields[i + 1] and ("%s = %s"):format(fields[i], fields[i + 1]) or nil
  end
  items[#items + 1] = step and step.wait_list[1] and "wait = " .. format_table(list_names(step.wait_list)) or nil
  return items[1] and format_table(items)
end

---@param object table
---@param method string
---@param ... string? the last may be nil
---@return string
local function format_call(object, method, ...)
  return ("%s:%s(%s)"):format(object.name, method, table.concat({ ... }, ", "))
end

local CONTEXT = { name = "ctx" }

---@param offset integer
---@return integer?
local function omit_zero(offset) return offset > 0 and offset or nil end

---@param image table
---@param pitches integer[]
---@param width integer in pixels
---@return string|integer|nil
local function format_pitch(image, pitches, width)
  return literals.has_slices(image) and format_table(pitches)
    or pitches[1] ~= width * image.pixel_size and pitches[1]
    or nil
end

---@param memory table
---@return string?
local function format_host_pointer(memory)
  if memory.uses_host_ptr and memory.host and memory.host.base.kind == "mapping" then
    entries.raise_unrecordable(
      memory.site,
      "a script cannot make a use_host_ptr buffer over a mapping",
      RECORD_TO_C_HINT
    )
  end
  return memory.host and format_view(memory.host)
end

---emit_KIND returns an expression, and the object that it evaluates to: by default the command's event.
---@type table<string, fun(step: table, data: clbuf.ReplayData): string?, table?>
local steps = {}

function steps.emit_buffer(step)
  local buffer = step.object
  local flags, label = format_flags(buffer.flags), ('{ name = "%s" }'):format(buffer.name)
  if buffer.parent then
    return format_call(buffer.parent, "sub", buffer.offset, buffer.size, flags, label), buffer
  end
  return format_call(CONTEXT, "buffer", format_host_pointer(buffer) or buffer.size, flags, label), buffer
end

function steps.emit_image(step)
  local image = step.object
  if image.parent and image.parent.kind == "image" then
    entries.raise_unrecordable(step.site, "a script cannot make an image over another image", RECORD_TO_C_HINT)
  end
  local items = { ('order = "%s", type = "%s", width = %d'):format(image.order, image.type, image.sizes[1]) }
  for i, dimension in ipairs(literals.DIMENSIONS[image.shape] or {}) do
    table.insert(items, ("%s = %d"):format(dimension, image.sizes[i + 1]))
  end
  -- stylua: ignore
  return "ctx:image " .. format_options(items, {
    "flags", format_flags(image.flags), "host", format_host_pointer(image),
    "buffer", image.parent and image.parent.name,
    "pitch", (image.host or image.parent) and format_pitch(image, image.pitches, image.sizes[1]),
    "name", ('"%s"'):format(image.name),
  }), image
end

function steps.emit_svm(step)
  return format_call(CONTEXT, "svm", '"uchar"', step.object.size, format_flags(step.object.flags)), step.object
end

function steps.emit_sampler(step)
  local sampler = step.object
  local template = 'ctx:sampler { normalized = %s, addressing = "%s", filter = "%s" }'
  return sampler.name and template:format(sampler.normalized ~= 0, sampler.addressing, sampler.filter), sampler
end

function steps.emit_user_event(step) return "ctx:user_event()", step.object end
function steps.emit_set(step) return format_call(step.wait_list[1], "complete") end
function steps.emit_release(step) return format_call(step.object, "release") end
function steps.emit_flush(step) return format_call(step.queue, "flush") end
function steps.emit_finish(step) return format_call(step.queue, "finish") end
function steps.emit_wait(step) return table.concat(list_names(step.wait_list), ":wait(); ") .. ":wait()" end
function steps.emit_marker(step) return format_call(step.queue, step.kind, format_options({}, {}, step)) end
steps.emit_barrier = steps.emit_marker

---@param step table a store or a check
---@return string
local function format_rows(step)
  local rows, name = step.rows, step.host_range.base.name
  local pitches = rows.pitches or { name .. ".pitch", name .. ".slice_pitch" }
  return ("{ width = %d, count = %d, pitch = %s, slice_pitch = %s }"):format(
    rows.width,
    rows.count,
    table.unpack(pitches)
  )
end

function steps.emit_store(step, data)
  if step.rows then
    return ("set_rows(%s, %s, %s)"):format(
      format_view(step.host_range),
      data:format_expression(step.data),
      format_rows(step)
    )
  end
  local value = data.get_uniform_byte(step.data)
  return value and ("%s:fill(%d)"):format(format_view(step.host_range), value)
    or ("%s:set(%s)"):format(format_view(step.host_range), data:format_expression(step.data))
end

function steps.emit_check(step, data)
  local site, rows =
    literals.quote_lua_string(literals.escape_comment(step.site)), step.rows and ", " .. format_rows(step) or ""
  return ("expect(%s, %s, %s%s)"):format(
    format_view(step.host_range),
    data:format_expression(step.data),
    site,
    rows
  )
end

---Using the parent instead of a sub-buffer would access all its bytes, and so conflict with a mapped sibling.
---@param side table of a transfer, a fill or a map
---@return string
local function format_target(side)
  return side.sub_buffer_range
      and format_call(side.memory, "sub", side.sub_buffer_range.offset, side.sub_buffer_range.size)
    or side.memory and side.memory.name
    or format_view(side.host_range)
end

---@param side table
---@return integer[] origin within what `format_target` gives
local function get_origin(side)
  return side.sub_buffer_range and { side.sub_buffer_range.start, 0, 0 } or side.origin
end

---@param step table
---@param ... any more keys and values
---@return string?
local function format_rectangle_options(step, ...)
  local from, to = step.from, step.to
  -- stylua: ignore
  return format_options({}, {
    "region", format_table(step.region),
    "src_origin", format_nonzero_table(get_origin(from)), "dst_origin", format_nonzero_table(get_origin(to)),
    "src_pitch", format_table(from.pitches), "dst_pitch", format_table(to.pitches), ...
  }, step)
end

function steps.emit_write(step)
  local device_side, host_side = step.on_device, step.on_host
  local memory, blocking, method = device_side.memory, not step.blocking and "false", step.kind
  local options
  if memory.kind == "image" then
    local pitch = format_pitch(memory, host_side.pitches, step.region[1])
    local fields = {
      "origin",
      format_nonzero_table(device_side.origin),
      "region",
      format_table(step.region),
      "pitch",
      pitch,
      "blocking",
      blocking,
    }
    options = format_options({}, fields, step)
  elseif step.region then
    method, options = method .. "_rect", format_rectangle_options(step, "blocking", blocking)
  else
    options = format_options({}, { "offset", omit_zero(get_origin(device_side)[1]), "blocking", blocking }, step)
  end
  return format_call(step.queue, method, format_target(device_side), format_view(host_side.host_range), options)
end
steps.emit_read = steps.emit_write

function steps.emit_svm_copy(step)
  local from, to = format_view(step.from.host_range), format_view(step.to.host_range)
  if step.from.is_on_host and step.to.is_on_host then
    entries.raise_unrecordable(
      step.site,
      "a script cannot have the driver copy from host memory to host memory",
      RECORD_TO_C_HINT
    )
  elseif not (step.from.is_on_host or step.to.is_on_host) then
    return format_call(step.queue, "copy", from, to, format_options({}, {}, step))
      .. (step.blocking and ":wait()" or "")
  end
  local options = format_options({}, { "blocking", not step.blocking and "false" }, step)
  return step.to.is_on_host and format_call(step.queue, "read", from, to, options)
    or format_call(step.queue, "write", to, from, options)
end

---@param side table
---@param prefix string
---@return string key
---@return string|integer|nil value
local function get_start_option(side, prefix)
  if side.memory and side.memory.kind == "image" then
    return prefix .. "origin", format_nonzero_table(side.origin)
  end
  return prefix .. "offset", side.memory and omit_zero(get_origin(side)[1])
end

---@param step table
---@param ... any more keys and values
---@return string?
local function format_range_options(step, ...)
  local key, start = get_start_option(step.to, step.kind == "copy" and "dst_" or "")
  local size = step.to.memory and step.size
  return format_options(
    {},
    { key, start, "size", size, "region", step.region and format_table(step.region), ... },
    step
  )
end

function steps.emit_copy(step)
  local from, to = step.from.memory, step.to.memory
  if step.region and from.kind ~= "image" and to.kind ~= "image" then
    return format_call(
      step.queue,
      "copy_rect",
      format_target(step.from),
      format_target(step.to),
      format_rectangle_options(step)
    )
  end
  return format_call(
    step.queue,
    "copy",
    format_target(step.from),
    format_target(step.to),
    format_range_options(step, get_start_option(step.from, "src_"))
  )
end

function steps.emit_fill(step)
  local pattern = step.region and format_table(select(2, literals.format_color(step)))
    or literals.format_hex(step.pattern)
  return format_call(step.queue, "fill", format_target(step.to), pattern, format_range_options(step))
end

function steps.emit_map(step)
  local options =
    format_range_options(step, "type", step.region and '"uchar"', "blocking", not step.blocking and "false")
  local mapping, map =
    step.mapping, format_call(step.queue, "map", format_target(step.to), format_flags(step.flags), options)
  if mapping.requires_pitches then
    map = ("require_pitches(%s, %d, %s)"):format(
      map,
      mapping.pitches[1],
      step.region[3] > 1 and mapping.pitches[2] or nil
    )
  end
  return map, mapping
end

function steps.emit_unmap(step)
  local queue = step.queue ~= step.mapping.queue and step.queue.name
  return format_call(step.mapping, "unmap", format_options({}, { "queue", queue }, step))
end

---@param argument table
---@return string
local function format_argument(argument)
  if argument.memory then
    local name, offset = argument.memory.name, argument.offset or 0
    return offset > 0 and ('%s:as("uchar", %d)'):format(name, offset) or name
  elseif argument.type then
    local numbers = literals.format_numbers(argument.value, argument.type, argument.components)
    return #numbers > 1 and format_table(numbers) or numbers[1]
  elseif argument.local_size then
    return ("cl.local_memory(%d)"):format(argument.local_size)
  end
  return argument.sampler and argument.sampler.name
    or argument.is_null and "cl.null"
    or literals.format_hex(argument.value)
end

---@param step table
---@return string[]
local function format_arguments(step)
  local formatted = {}
  for i, argument in ipairs(step.arguments) do
    formatted[i] = format_argument(argument)
  end
  return formatted
end

function steps.emit_migrate(step)
  return format_call(
    step.queue,
    "migrate",
    format_table(format_arguments(step)),
    format_flags(step.flags),
    format_options({}, {}, step)
  )
end

function steps.emit_launch(step)
  local fields = { "group", step.group and format_table(step.group), "offset", format_nonzero_table(step.offset) }
  local range = format_options({ literals.format_list(step.global) }, fields, step) --[[@as string]]
  return format_call(
    step.queue,
    "run",
    step.kernel.name,
    range:match "^{ (%d+) }$" or range,
    table.unpack(format_arguments(step))
  )
end

return steps
