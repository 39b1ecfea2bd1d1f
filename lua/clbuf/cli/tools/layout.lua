-- Decodes the structs in the layer's shared files, by the layouts that csrc/layer/support/layout.c has published.
local layout = {}

---@class clbuf.Layout
---@field size integer of one struct, in bytes
---@field format string for string.unpack
---@field fields {name: string, offset: integer, code: string, enumerators: string[]?}[]
local Layout = {}
Layout.__index = Layout

---@param directory string
---@param name string
---@return clbuf.Layout? layout nil if the layer has not published it
function layout.load(directory, name)
  local file <close> = io.open(("%s/%s.layout"):format(directory, name))
  local size = file and file:read "n"
  if not (file and size) then
    return nil
  end
  local format, fields = "=", {}
  for field, offset, code, names in file:read("a"):gmatch "(%S+) (%d+) (%S+) ([^\n]*)" do
    local enumerators = {}
    for enumerator in names:gmatch "[^,]+" do
      table.insert(enumerators, enumerator)
    end
    format = format .. ("x"):rep(tonumber(offset) - format:packsize()) .. code
    table.insert(
      fields,
      { name = field, offset = tonumber(offset), code = code, enumerators = enumerators[1] and enumerators }
    )
  end
  return setmetatable({ size = size, format = format, fields = fields }, Layout)
end

---Returns the struct's fields by name. An enumeration's value is its name, or nil for 0.
---@param bytes string
---@param position integer?
---@return table<string, any>
function Layout:decode(bytes, position)
  local values, struct = { self.format:unpack(bytes, position) }, {}
  for i, field in ipairs(self.fields) do
    local value = values[i]
    if field.enumerators then
      value = field.enumerators[value]
    elseif type(value) == "string" then
      value = value:match "^[^\0]*"
    end
    struct[field.name] = value
  end
  return struct
end

---@param file file*
---@return table<string, any>? struct nil at the end of the file
function Layout:read(file)
  local bytes = file:read(self.size)
  return bytes and #bytes == self.size and self:decode(bytes) or nil
end

---Sets one field of the struct at `offset` in `file`.
---@param file file*
---@param offset integer
---@param field_name string
---@param enumerator string
function Layout:write_enumerator(file, offset, field_name, enumerator)
  for _, field in ipairs(self.fields) do
    for value, name in ipairs(field.name == field_name and field.enumerators or {}) do
      if name == enumerator then
        file:seek("set", offset + field.offset)
        assert(file:write(("=" .. field.code):pack(value)))
      end
    end
  end
end

return layout
