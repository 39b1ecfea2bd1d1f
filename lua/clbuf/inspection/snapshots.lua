-- Hex dumps, snapshots and differences of views, buffers and images.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local locations = require "clbuf.inspection.locations"
local text = require "clbuf.support.text"

local snapshots = {}

local DEFAULT_DUMP_SIZE, MAX_DUMP_SIZE = 256, 1 << 24
local MAX_SHOWN_RANGES, MAX_SHOWN_VALUES, MAX_SHOWN_FIELDS = 16, 4, 8

---@alias clbuf.Inspectable clbuf.View|clbuf.Buffer|clbuf.Image

local HEX = {}
for byte = 0, 255 do
  HEX[string.char(byte)] = ("%02x "):format(byte)
end

---@param value any
---@param description string
---@return "view"|"buffer"|"image"
local function check_class(value, description)
  return core.get_memory_class(value)
    or arguments.raise_unexpected(value, description, "a view, a buffer or an image")
end

---@param value any
---@param description string
---@param default_value integer
---@param max_value integer
---@return integer
local function check_byte_count(value, description, default_value, max_value)
  local count = value == nil and default_value
    or (tonumber(value) or 0) >= 0 and arguments.check_size(value, description)
  if not count or count > max_value then
    core.raise(
      "out_of_range",
      ("%s is %s"):format(description, text.sanitize(value)),
      ("give 0 to %d bytes"):format(max_value)
    )
  end
  return count --[[@as integer]]
end

---Copies only the requested bytes, except from an image.
---@param source any
---@param class string
---@param offset integer
---@param size integer
---@return string
local function read_bytes(source, class, offset, size)
  if class == "buffer" then
    return core.read_memory_object(source, nil, offset, size):bytes()
  elseif class == "image" then
    source = core.read_memory_object(source)
  elseif not source.is_contiguous then
    local element_size = source.size // #source
    source = core.take_snapshot(source:slice(offset // element_size + 1, (offset + size - 1) // element_size + 1))
    offset = offset % element_size
  end
  return source:as("uchar", offset, size):bytes()
end

---@param source clbuf.Inspectable
---@param offset clbuf.Size?
---@param size clbuf.Size?
---@return string
function snapshots.hexdump(source, offset, size, ...)
  check_no_extra_arguments("v:hexdump([offset [, size]])", ...)
  local class, total_size = check_class(source, "what to dump"), source.size
  local start = check_byte_count(offset, "the offset", 0, total_size)
  local default_size = math.min(total_size - start, DEFAULT_DUMP_SIZE)
  local dumped_size = check_byte_count(size, "the size", default_size, total_size - start)
  if dumped_size > MAX_DUMP_SIZE then
    arguments.raise_unexpected(size, "the size", "at most " .. text.format_size(MAX_DUMP_SIZE))
  end
  local bytes, lines = dumped_size > 0 and read_bytes(source, class, start, dumped_size) or "", {}
  for position = 0, #bytes - 1, 16 do
    local row = bytes:sub(position + 1, position + 16)
    local left, right = row:sub(1, 8):gsub(".", HEX), row:sub(9):gsub(".", HEX)
    lines[#lines + 1] = ("%08x  %-24s %-24s |%s|"):format(start + position, left, right, (row:gsub("[^ -~]", ".")))
  end
  if size == nil and start + dumped_size < total_size then
    lines[#lines + 1] = ("... and %d more bytes: give an offset and a size"):format(
      total_size - start - dumped_size
    )
  end
  return table.concat(lines, "\n")
end

---@param source clbuf.Inspectable
---@param type clbuf.TypeChoice? for a buffer or an image
---@return clbuf.View
function snapshots.snapshot(source, type, ...)
  if check_class(source, "what to copy") ~= "view" then
    check_no_extra_arguments("buf:snapshot([type])", ...)
    return core.read_memory_object(source, type)
  end
  check_no_extra_arguments("v:snapshot(), or v:slice(i, j):snapshot() for a part", type, ...)
  return core.take_snapshot(source --[[@as clbuf.View]])
end

---@param type clbuf.TypeChoice
---@param values number[]
---@param count integer
---@return string
local function format_values(type, values, count)
  local texts = {}
  for i, value in ipairs(values) do
    texts[i] = core.format_value(type, value)
  end
  if count > #values then
    table.insert(texts, "...")
  end
  return table.concat(texts, ", ")
end

---Appends a line for each changed scalar in the first elements of a range of composite elements.
---@param lines string[]
---@param view clbuf.View
---@param old clbuf.View
---@param range {first: integer, last: integer, old: any[]}
local function append_changed_fields(lines, view, old, range)
  local shape, next_index = view.shape, range.first + #range.old
  for index = range.first, next_index - 1 do
    local changes = locations.parse_listing(core.list_matches(view, old, nil, index, MAX_SHOWN_FIELDS + 1))
    for i, change in ipairs(changes) do
      lines[#lines + 1] = i > MAX_SHOWN_FIELDS and ("... and more in %s"):format(locations.format(shape, index))
        or ("%s  %s  ->  %s"):format(locations.format(shape, index, change.path), change.old_value, change.value)
    end
  end
  if next_index <= range.last then
    lines[#lines + 1] = ("... and %s"):format(locations.format_range(shape, next_index, range.last))
  end
end

---@param ranges table
---@return string
local function format_differences(ranges)
  local metatable = getmetatable(ranges)
  local type, shape, field_lines = metatable.type, metatable.shape, metatable.field_lines
  local lines = field_lines and table.move(field_lines, 1, #field_lines, 1, {}) or {}
  for i, range in ipairs(field_lines and {} or ranges) do
    local count = range.last - range.first + 1
    lines[i] = ("%s  %s  ->  %s"):format(
      locations.format_range(shape, range.first, range.last),
      format_values(type, range.old, count),
      format_values(type, range.new, count)
    )
  end
  lines[#lines + 1] = ranges.more and ("... and more from %s"):format(locations.format(shape, ranges.more))
  return #lines > 0 and table.concat(lines, "\n") or "no difference"
end

local NO_DIFFERENCE_METATABLE = { __tostring = format_differences }

---Scalars are formatted only when the result is printed. Fields are listed now, since that needs the views.
---@param view clbuf.View
---@param old clbuf.View
---@return table
local function find_differences(view, old)
  local first = core.find_elements(view, old, nil, 1, 1)[1]
  if not first then
    return setmetatable({}, NO_DIFFERENCE_METATABLE)
  end
  local type, ranges = view.type, {}
  local field_lines = core.make_type(type).kind ~= "scalar" and {} or nil
  while first and #ranges < MAX_SHOWN_RANGES do
    local last = (core.find_elements(view, old, nil, first + 1, 1, true)[1] or #view + 1) - 1
    local last_shown = math.min(last, first + MAX_SHOWN_VALUES - 1)
    local before, after = old:slice(first, last_shown):totable(), view:slice(first, last_shown):totable()
    ranges[#ranges + 1] = { first = first, last = last, old = before, new = after }
    if field_lines then
      append_changed_fields(field_lines, view, old, ranges[#ranges])
    end
    first = core.find_elements(view, old, nil, last + 1, 1)[1]
  end
  ranges.more = first
  return setmetatable(
    ranges,
    { __tostring = format_differences, type = type, shape = view.shape, field_lines = field_lines }
  )
end

---@param current clbuf.Inspectable
---@param snapshot clbuf.Inspectable
---@return table
function snapshots.diff(current, snapshot, ...)
  check_no_extra_arguments("v:diff(snapshot)", ...)
  local is_view = check_class(current, "what to compare") == "view"
  local is_snapshot_view = check_class(snapshot, "the snapshot") == "view"
  if current.size ~= snapshot.size then
    arguments.raise(
      ("the view has %d bytes and the snapshot %d"):format(current.size, snapshot.size),
      "take it with v:snapshot()"
    )
  end
  local old = is_snapshot_view and snapshot or core.read_memory_object(snapshot)
  ---@cast old clbuf.View
  local view = is_view and current or core.read_memory_object(current, old.type):reshape(old.shape)
  ---@cast view clbuf.View
  return find_differences(view, old.type == view.type and old or old:as(view.type))
end

return snapshots
