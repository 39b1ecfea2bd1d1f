-- Loads and validates saved documents.
local KINDS = require "clbuf.results.kinds"
local SCHEMAS = require "clbuf.results.saved.schemas"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local dkjson = require "dkjson"
local output = require "clbuf.results.output"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local schema = require "clbuf.results.saved.schema"
local text = require "clbuf.support.text"
local validate_measurements = require "clbuf.results.saved.measurements"

local saved = {}

local CHUNK_SIZE = 64 << 10
-- Only a file that does not start as clbuf's own do has a size limit, so that a wrong path is rejected quickly.
local MAX_FOREIGN_FILE_SIZE, SAVED_FILE_START = 64 << 20, '^[%s[]*{%s*"format"'
local SAVE_HINT = "save one with --output FILE.json, or with cl.save"

---@param path string
---@param cause string continues a sentence whose subject is `path`
---@param hint string
local function raise_bad_file(path, cause, hint)
  core.raise("bad_file", text.sanitize(('"%s" %s'):format(path, cause)), hint)
end

---@param path string
---@return string contents without the byte order mark with which editors on Windows start UTF-8
local function read_contents(path)
  local file <close>, cause = io.open(path, "rb")
  local chunks, chunk, size = {}, "", 0
  while file and chunk do
    chunk, cause = file:read(CHUNK_SIZE)
    if chunk and size == 0 then
      chunk = chunk:gsub("^\239\187\191", "")
      if chunk:find "^\147NUMPY" then
        raise_bad_file(path, "is a NumPy array, not a saved result", "open it with cl.npy")
      end
    end
    chunks[#chunks + 1], size = chunk, size + #(chunk or "")
    if size > MAX_FOREIGN_FILE_SIZE and not chunks[1]:find(SAVED_FILE_START) then
      raise_bad_file(
        path,
        'is over 64 MiB, and does not start with the key "format" as a saved result does',
        "check the path"
      )
    end
  end
  if cause then
    -- io.open prefixes the system's message with the path.
    raise_bad_file(path, "cannot be read: " .. cause:gsub("^.*: ", ""), "check the path")
  end
  return table.concat(chunks)
end

---@param path string
---@return table
local function decode_file(path)
  local contents = read_contents(path)
  if contents:find "^\255\254" or contents:find "^\254\255" then
    raise_bad_file(path, "is in UTF-16, and clbuf reads only UTF-8", "convert it with `iconv -f UTF-16 -t UTF-8`")
  elseif not contents:find "%S" then
    raise_bad_file(path, "is empty", SAVE_HINT)
  elseif not contents:find "^%s*[{[]" then
    raise_bad_file(path, "is not JSON, so it is not a saved result", SAVE_HINT)
  end
  local succeeded, value, end_position, cause = pcall(dkjson.decode, contents, 1, nil, nil, nil)
  if not succeeded and not tostring(value):find "stack overflow" then
    -- Ctrl-C or an allocation failure is not an error in the file.
    error(value, 0)
  elseif not succeeded or type(value) ~= "table" then
    local detail = succeeded and cause or "the JSON is nested too deeply"
    raise_bad_file(path, ("is truncated or damaged (%s)"):format(detail), "save it again")
  end
  ---@cast end_position integer
  if contents:find("%S", end_position) then
    raise_bad_file(path, "is damaged: more follows the end of its JSON", "save each result to a file of its own")
  end
  return value --[[@as table]]
end

---@param path string
---@param fields table
---@return any document
local function validate_document(path, fields)
  local format = fields.format
  fields.kind = arguments.normalize_name(fields.kind or fields.results and "sweep")
  if type(format) == "number" and format > output.FORMAT_VERSION then
    local cause = ("has format %s, which is newer than this clbuf's %d"):format(format, output.FORMAT_VERSION)
    raise_bad_file(path, cause, "upgrade clbuf")
  elseif fields.traceEvents then
    raise_bad_file(path, "is a trace, not a saved result", "open it in Perfetto")
  elseif not SCHEMAS[fields.kind] then
    raise_bad_file(path, "is JSON of another kind, not a saved result", SAVE_HINT)
  elseif format ~= 1 then
    raise_bad_file(path, "is damaged: it has no valid format", "save it again")
  end
  local _, invalid_path = schema.validate(fields, SCHEMAS[fields.kind])
  if invalid_path then
    raise_bad_file(path, "is damaged: it has no valid " .. invalid_path:sub(2), "save it again")
  end
  local cause = KINDS[fields.kind].is_measured and validate_measurements(fields)
  if cause then
    raise_bad_file(path, "is damaged: " .. cause, "save it again")
  end
  return output.set_document_metatable(fields)
end

---@param path string
---@return any ... a document for each that the file holds
function saved.load(path, ...)
  check_no_extra_arguments("cl.load(path)", ...)
  local value, documents = decode_file(arguments.check_string(path, "the path")), {}
  for i = 1, math.max(#value, 1) do
    local fields = #value > 0 and value[i] or value
    documents[i] = validate_document(path, type(fields) == "table" and fields or {})
  end
  return table.unpack(documents)
end

return saved
