-- Views from and to files: NumPy's .npy, in versions 1 to 3, and raw bytes.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local files = require "clbuf.support.files"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local npy_types = require "clbuf.support.npy_types"
local python_literal = require "clbuf.support.python_literal"
local text = require "clbuf.support.text"

local arrays = {}

local MAGIC = "\x93NUMPY"
-- NumPy starts its data at a multiple of 64 bytes, and its arrays have at most 64 dimensions.
local DATA_ALIGNMENT, MAX_RANK, MAX_HEADER_SIZE = 64, 64, 1 << 20

local PICTURE_EXTENSIONS = {}
-- stylua: ignore
for _, extension in ipairs {
  "apng", "avif", "bmp", "dds", "exr", "gif", "hdr", "heic", "heif", "ico", "j2k", "jfif", "jp2", "jpe", "jpeg", "jpg",
  "jxl", "pam", "pbm", "pfm", "pgm", "pnm", "ppm", "psd", "qoi", "svg", "tga", "tif", "tiff", "webp",
} do
  PICTURE_EXTENSIONS[extension] = true
end

---@param path string
---@param cause string
---@param hint string
---@return any
local function raise_bad_file(path, cause, hint)
  return core.raise("bad_file", ('"%s" %s'):format(text.sanitize(path), cause), hint)
end

---@param path string
---@param file clbuf.View
---@param size number
local function check_length(path, file, size)
  if #file < size then
    raise_bad_file(
      path,
      ("is truncated: it has %d bytes and needs %.0f"):format(#file, size),
      "save or copy it again"
    )
  end
end

---@param path string
---@param file clbuf.View
---@return string header a Python dictionary, in UTF-8
---@return integer offset of the data
local function read_header(path, file)
  local start = file:slice(1, math.min(#file, 12)):bytes()
  if start:find "^PK" then
    raise_bad_file(path, "is a zip archive, as .npz files are", "unzip it, and open one of the .npy files inside")
  elseif start:sub(1, #MAGIC) ~= MAGIC:sub(1, #start) then
    raise_bad_file(path, "is no NumPy file", "write one with numpy.save, or open raw bytes with cl.file")
  end
  check_length(path, file, 12)
  local major, minor = start:byte(#MAGIC + 1, #MAGIC + 2)
  if major < 1 or major > 3 or minor ~= 0 then
    raise_bad_file(path, ("has version %d.%d of the format"):format(major, minor), "save it as version 1, 2 or 3")
  end
  local length, first = string.unpack(major == 1 and "<I2" or "<I4", start, #MAGIC + 3)
  check_length(path, file, first - 1 + length)
  if length > MAX_HEADER_SIZE then
    raise_bad_file(path, "has a header of more than 1 MiB", "save an array of plain numbers")
  end
  local header = file:slice(first, first - 1 + length):bytes()
  if major < 3 then
    header = header:gsub("[\x80-\xff]", function(latin1) return utf8.char(latin1:byte()) end)
  end
  return header, first - 1 + length
end

---@param shape any
---@return number? count as a float, which cannot wrap around; nil unless `shape` is a list of lengths
local function count_elements(shape)
  if type(shape) ~= "table" or #shape > MAX_RANK then
    return nil
  end
  local count = 1.0
  for _, length in ipairs(shape) do
    if math.type(length) ~= "integer" then
      return nil
    end
    count = length == 0 and 0 or count * length
  end
  return count
end

---@param path string
---@return clbuf.View
function arrays.open_npy(path, ...)
  check_no_extra_arguments("cl.npy(path)", ...)
  arguments.check_string(path, "the path")
  local file
  local failure = errors.catch_error(function() file = core.file("uchar", path) end)
  if failure then
    core.raise(failure.name == "CL_OUT_OF_HOST_MEMORY" and failure.name or "bad_file", failure.cause, failure.hint)
  end
  local source, offset = read_header(path, file)
  local header = python_literal.parse(source)
  local count = type(header) == "table" and count_elements(header.shape)
  if not count or not header.descr or type(header.fortran_order) ~= "boolean" then
    return raise_bad_file(path, "has a header that does not give a type, an order and a shape", "save it again")
  end
  local element_type, swapped_type
  failure = errors.catch_error(function()
    element_type, swapped_type = npy_types.parse(
      header.descr,
      function(cause, hint) core.raise("bad_file", cause, hint) end
    )
    file:as(element_type, 0, 0)
  end)
  if failure then
    local prefix = failure.name == "bad_file" and "" or "has an invalid type: "
    raise_bad_file(path, prefix .. failure.cause, failure.name == "bad_file" and failure.hint or "save it again")
  end
  check_length(path, file, offset + count * element_type.size)
  local view = file:as(element_type, offset, math.tointeger(count))
  if swapped_type then
    core.swap_bytes(view:as(swapped_type))
  end
  if not header.fortran_order then
    return view:reshape(header.shape)
  end
  local reversed_shape = {}
  for i, length in ipairs(header.shape) do
    reversed_shape[#header.shape + 1 - i] = length
  end
  -- Commands need the elements in row-major order in memory.
  return core.take_snapshot(core.transpose(view:reshape(reversed_shape)))
end

---@param shape any
---@param count integer
---@return integer[]
local function check_shape(shape, count)
  local lengths = {}
  for key in pairs(arguments.check_table(shape, "the shape")) do
    local length = math.type(shape[#lengths + 1]) and math.tointeger(shape[#lengths + 1])
    if not length or length < 0 or #lengths == MAX_RANK or math.type(key) ~= "integer" then
      arguments.raise(
        ("the shape is not a list of up to %d counts"):format(MAX_RANK),
        "give one such as {480, 640}"
      )
    end
    table.insert(lengths, length)
  end
  local shape_count = count_elements(lengths)
  if shape_count ~= count then
    arguments.raise(
      ("the shape holds %.0f elements and the view %d"):format(shape_count, count),
      "give a shape that fits"
    )
  end
  return lengths
end

---@param element_type clbuf.Type
---@param shape integer[]
---@return string
local function format_header(element_type, shape)
  local descriptor = npy_types.format(element_type, shape)
  local header = ("{'descr': %s, 'fortran_order': False, 'shape': %s, }"):format(
    descriptor,
    npy_types.format_shape(shape)
  )
  local version = #header + DATA_ALIGNMENT < 1 << 16 and 1 or 2
  local format = version == 1 and "<BBs2" or "<BBs4"
  local padding = -(#MAGIC + #string.pack(format, version, 0, header) + 1) % DATA_ALIGNMENT
  return MAGIC .. string.pack(format, version, 0, header .. (" "):rep(padding) .. "\n")
end

---A 3-vector is saved as three scalars, without its padding.
---@param view clbuf.View
---@return clbuf.View
local function remove_vector_padding(view)
  local element_type = core.make_type(view.type)
  if element_type.kind ~= "vector" or element_type.length ~= 3 then
    return view
  end
  return view:convert(core.make_type { element = assert(element_type.element), length = 3 })
end

---@param view clbuf.View
---@param path string
---@param options {shape: integer[]?}?
---@return clbuf.View
function arrays.save(view, path, options, ...)
  check_no_extra_arguments("v:save(path [, {shape=}])", ...)
  -- Taking a slice raises for anything that is not a live view.
  core.members.view.slice(view)
  local shape = arguments.check_options(options, { shape = arguments.accept_any }).shape
  local header, extension = "", arguments.check_string(path, "the path"):lower():match "%.(%w+)%s*$"
  local contents = view
  if PICTURE_EXTENSIONS[extension] then
    arguments.raise(
      ('"%s" names a picture, and v:save cannot encode .%s'):format(text.sanitize(path), extension),
      "give a path that ends in .png, in .npy, or in .bin for raw bytes"
    )
  elseif extension == "npy" then
    contents = remove_vector_padding(view)
    header = format_header(core.make_type(contents.type), shape == nil and view.shape or check_shape(shape, #view))
  elseif shape ~= nil then
    arguments.raise("raw bytes have no shape", "give a path that ends in .npy")
  end
  files.write(path, function(file) return core.write_view(contents, file, header) end)
  return view
end

return arrays
