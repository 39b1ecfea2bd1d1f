-- Reads the sizes of a sweep or an experiment.
local arguments = require "clbuf.support.arguments"
local text = require "clbuf.support.text"

local sizes = {}

sizes.MAX_COUNT, sizes.STEP = 1000, 4

---@class clbuf.NamedSize: clbuf.Point
---@field bytes integer
---@field label string? the user's own name for it
---@field name string the label, or else the size in words

---@param bytes integer
---@param label string?
---@return clbuf.NamedSize
local function create_named_size(bytes, label)
  return { bytes = bytes, label = label, name = label or text.format_size(bytes) }
end

---@param item any a size, or a range such as "4KiB..1MiB"
---@return integer[]
local function expand_range(item)
  local first, last = item, item
  if type(item) == "string" and item:find("..", 1, true) then
    first, last = item:match "^(.-)%.%.(.*)$"
  end
  local size, limit, list = arguments.check_positive_size(first), arguments.check_positive_size(last), {}
  if size > limit then
    arguments.raise_unexpected(item, "a range of sizes", "the smaller first, as in 4KiB..256MiB")
  end
  while size < limit do
    list[#list + 1] = size
    size = size > limit // sizes.STEP and limit or size * sizes.STEP
  end
  list[#list + 1] = limit
  return list
end

---@param value any
---@return any[] items each a size, a range, or a pair of a label and a size
local function list_items(value)
  if type(value) ~= "table" then
    return arguments.split_list(value)
  end
  local items = {}
  for key, item in pairs(value) do
    items[#items + 1] = type(key) == "string" and { key, item } or item
  end
  return items
end

---@param count integer
local function check_count(count)
  if count == 0 or count > sizes.MAX_COUNT then
    arguments.raise(("there are %d sizes"):format(count), ("give 1 to %d"):format(sizes.MAX_COUNT))
  end
end

---@param value any a text with commas, or a table of sizes, ranges, `{ label, size }` and `[label] = size`
---@return clbuf.NamedSize[] list in ascending order
function sizes.parse(value)
  local items, by_bytes = list_items(value), {}
  check_count(#items)
  for _, item in ipairs(items) do
    if type(item) == "table" then
      local label, bytes =
        text.sanitize(arguments.check_string(item[1], "a size's label")), arguments.check_positive_size(item[2])
      local existing_label = by_bytes[bytes] and by_bytes[bytes].label
      if existing_label then
        arguments.raise(
          ('"%s" and "%s" are both %s'):format(existing_label, label, text.format_size(bytes)),
          "give each label a size of its own"
        )
      end
      by_bytes[bytes] = create_named_size(bytes, label)
    else
      for _, bytes in ipairs(expand_range(item)) do
        by_bytes[bytes] = by_bytes[bytes] or create_named_size(bytes)
      end
    end
  end
  local list = {}
  for i, bytes in ipairs(arguments.get_sorted_keys(by_bytes)) do
    list[i] = by_bytes[bytes]
  end
  check_count(#list)
  return list
end

---Returns a read-only list that creates each size when it is indexed. The engine's collections would otherwise
---traverse a table for every size after every round.
---@param list clbuf.NamedSize[]
---@return clbuf.NamedSize[]
function sizes.compact_list(list)
  local byte_counts, labels = {}, {}
  for i, size in ipairs(list) do
    byte_counts[i], labels[i] = size.bytes, size.label
  end
  return setmetatable({}, {
    __len = function() return #byte_counts end,
    __index = function(_, i) return byte_counts[i] and create_named_size(byte_counts[i], labels[i]) end,
  })
end

return sizes
