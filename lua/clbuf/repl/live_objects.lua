-- Lists the live objects, with their sizes, in bounded output.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local text = require "clbuf.support.text"

local live_objects = {}

-- A section with more objects than this has one row for each source line, and at most this many rows.
local MAX_ROW_COUNT = 12

local function format_memory_cells(object)
  return { object.kind, object.name or "", text.format_size(object.size), object.flags or "" }
end

local function format_description_cells(object) return { object.description } end

local function format_mapping_cells(object)
  return {
    object.access,
    ("%s from offset %d"):format(text.format_size(object.size), object.offset),
    "of " .. object.buffer,
  }
end

local function format_command_cells(object)
  return { object.name, text.format_size(object.bytes), "queue " .. object.queue, object.status }
end

-- Each section has its key in core.list_live_objects(), its title, and a function that formats the cells of a row.
---@type [string, string, function][]
local SECTIONS = {
  { "contexts", "contexts", format_description_cells },
  { "queues", "queues", format_description_cells },
  { "buffers", "buffers", format_memory_cells },
  { "images", "images", format_memory_cells },
  { "samplers", "samplers", format_description_cells },
  { "svm", "SVM", format_memory_cells },
  { "pinned_memory", "pinned memory", format_memory_cells },
  { "host_memory", "host memory", format_memory_cells },
  { "programs", "programs", format_description_cells },
  { "kernels", "kernels", format_description_cells },
  { "events", "events", format_description_cells },
  { "mappings", "mappings", format_mapping_cells },
  { "commands", "pending commands", format_command_cells },
}

---@param objects table[]
---@return {location: string, count: integer, bytes: integer}[] groups the largest first
---@return integer total_bytes in which a sub-buffer does not count, since its parent does
local function group_by_location(objects)
  local groups, groups_by_location, total_bytes = {}, {}, 0
  for _, object in ipairs(objects) do
    local location, bytes = object.file .. ":" .. object.line, object.size or object.bytes or 0
    if not groups_by_location[location] then
      groups[#groups + 1] = { location = location, count = 0, bytes = 0, index = #groups }
      groups_by_location[location] = groups[#groups]
    end
    local group = groups_by_location[location]
    group.count, group.bytes = group.count + 1, group.bytes + bytes
    total_bytes = total_bytes + (object.has_parent and 0 or bytes)
  end
  table.sort(groups, function(a, b)
    local difference = a.bytes ~= b.bytes and a.bytes - b.bytes or a.count - b.count
    return difference > 0 or (difference == 0 and a.index < b.index)
  end)
  return groups, total_bytes
end

---@param count integer
---@param bytes integer
---@return string
local function format_total(count, bytes) return count .. (bytes > 0 and ", " .. text.format_size(bytes) or "") end

---@param title string
---@param objects table[]
---@param format_cells fun(object: table): string[]
---@return string
local function format_section(title, objects, format_cells)
  local rows, groups, total_bytes = {}, group_by_location(objects)
  local is_grouped = #objects > MAX_ROW_COUNT
  for i, object in ipairs(is_grouped and {} or objects) do
    rows[i] = { object.file .. ":" .. object.line, table.unpack(format_cells(object)) }
  end
  for i = 1, is_grouped and math.min(#groups, MAX_ROW_COUNT) or 0 do
    local group = groups[i]
    local count = group.count .. (group.count == 1 and " object" or " objects")
    rows[i] = { group.location, count, group.bytes > 0 and text.format_size(group.bytes) or "" }
  end
  local omitted = #groups > MAX_ROW_COUNT and ("\n  ... and %d more source lines"):format(#groups - MAX_ROW_COUNT)
    or ""
  local table_text = text.format_table(rows, math.maxinteger)
  return ("%s: %s\n%s%s"):format(title, format_total(#objects, total_bytes), table_text, omitted)
end

---@param ctx clbuf.Context? by default, all contexts
---@return string
function live_objects.format(ctx, ...)
  check_no_extra_arguments("cl.live([ctx])", ...)
  if ctx ~= nil then
    arguments.make_class_checker "context"(ctx, "the context")
  end
  local lists, sections = core.list_live_objects(ctx), {}
  for _, section in ipairs(SECTIONS) do
    local key, title, format_cells = section[1], section[2], section[3]
    sections[#sections + 1] = lists[key] and format_section(title, lists[key], format_cells)
  end
  return sections[1] and table.concat(sections, "\n") or "no live objects"
end

return live_objects
