-- Makes documents, renders them in any format, and saves them.
local KINDS = require "clbuf.results.kinds"
local blocks = require "clbuf.results.blocks"
local arguments = require "clbuf.support.arguments"
local csv = require "clbuf.results.csv"
local figures = require "clbuf.results.figures"
local files = require "clbuf.support.files"
local html = require "clbuf.results.html"
local json = require "clbuf.results.json"
local page = require "clbuf.results.page"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local version = require "clbuf.support.version"

local output = {}

output.FORMAT_VERSION = 1
output.FORMATS = { "table", "csv", "json", "html", "svg", "png" }

---Every result of clbuf is a document. Beside these keys it has those of its kind.
---@class clbuf.Document
---@field format integer
---@field kind string a key of clbuf.results.kinds
---@field clbuf string? the version that made it
---@field created string? the time in UTC

---A script may have chosen a locale with a decimal comma, which would split a CSV cell and break a plot's numbers.
---@param action function
---@return string
local function call_in_c_locale(action, ...)
  -- An error that ends a coroutine closes no variables, and __tostring is not called through clbuf.lua's pcall.
  local succeeded, result = pcall(function(...)
    local locale = os.setlocale(nil, "numeric")
    local _ <close> = setmetatable({}, { __close = function() os.setlocale(locale, "numeric") end })
    os.setlocale("C", "numeric")
    return action(...)
  end, ...)
  return succeeded and result or error(result, 0)
end

---@param documents clbuf.Document[]
---@return clbuf.Block[]
local function build_layout(documents)
  local layout = {}
  for _, document in ipairs(documents) do
    local document_layout = KINDS[document.kind].layout(document)
    table.move(document_layout, 1, #document_layout, #layout + 1, layout)
  end
  return layout
end

---@param documents clbuf.Document[]
---@return string
local function render_text(documents) return blocks.render(build_layout(documents)) end

local Document = { __tostring = function(document) return call_in_c_locale(render_text, { document }) end }
local DocumentList = { __tostring = function(documents) return call_in_c_locale(render_text, documents) end }

---Makes a table that was read from a file into a document, and keeps its version and time.
---@generic T: table
---@param fields T
---@return T
function output.set_document_metatable(fields) return setmetatable(fields, Document) end

---Makes a table into a new document, which prints itself.
---@generic T: table
---@param kind string a key of clbuf.results.kinds
---@param fields T
---@return T
function output.new_document(kind, fields)
  local document = fields --[[@as table]]
  document.format, document.kind, document.clbuf = output.FORMAT_VERSION, kind, version
  document.created = os.date "!%Y-%m-%dT%H:%M:%SZ"
  return output.set_document_metatable(fields)
end

---Makes a list of documents print itself too.
---@param documents clbuf.Document[]
---@return clbuf.Document[]
function output.new_document_list(documents) return setmetatable(documents, DocumentList) end

---@param value any
---@return boolean
function output.is_document(value) return getmetatable(value) == Document and KINDS[value.kind] ~= nil end

---The format that a file's extension asks for.
---@param path string
---@return string?
function output.get_path_format(path)
  local extension = (path:match "%.(%a+)$" or ""):lower()
  for _, format in ipairs(output.FORMATS) do
    if format == extension then
      return format
    end
  end
  return extension == "htm" and "html" or nil
end

---@param documents clbuf.Document[]
---@param format string
---@return clbuf.Measured[]
local function check_measured(documents, format)
  for _, document in ipairs(documents) do
    if not KINDS[document.kind].is_measured then
      arguments.raise(
        ("only a sweep or an experiment can be given as %s"):format(format),
        "choose table, json or html"
      )
    end
  end
  return documents --[=[@as clbuf.Measured[]]=]
end

---@param documents clbuf.Document[]
---@return string
local function render_page(documents)
  local kind = documents[1].kind
  for _, document in ipairs(documents) do
    if document.kind ~= kind then
      arguments.raise(
        ("one page cannot hold both kinds, %s and %s"):format(kind, document.kind),
        "make a page for each"
      )
    end
  end
  if KINDS[kind].is_measured then
    return html.render(page.build_layout(documents --[=[@as clbuf.Measured[]]=]))
  end
  return html.render("clbuf " .. kind:gsub("_", " "), build_layout(documents))
end

---@param documents clbuf.Document[]
---@param is_list boolean
---@return string
local function render_json(documents, is_list)
  local values = {}
  for i, document in ipairs(documents) do
    local convert = KINDS[document.kind].json
    values[i] = convert and convert(document) or document
  end
  return json.render(is_list and values or values[1])
end

---@param documents clbuf.Document[]
---@param format string
---@param is_list boolean
---@return string
local function render_documents(documents, format, is_list)
  if format == "table" then
    return render_text(documents) .. "\n"
  elseif format == "json" then
    return render_json(documents, is_list)
  elseif format == "html" then
    return render_page(documents)
  elseif format == "csv" then
    return csv.render(check_measured(documents, format))
  end
  return figures.draw(check_measured(documents, format), format)
end

---@param value table a document, or a list of them
---@param format string?
---@return string
function output.render(value, format, ...)
  check_no_extra_arguments("cl.render(document [, format])", ...)
  format = arguments.make_enum_checker(output.FORMATS)(format == nil and "table" or format, "the format")
  local is_list = type(value) == "table" and #value > 0
  local documents = is_list and value or { value }
  for i = 1, math.max(#documents, 1) do
    if not output.is_document(documents[i]) then
      arguments.raise_unexpected(
        documents[i],
        "what to render",
        "a result of cl.experiment, cl.sweep, cl.load or the like"
      )
    end
  end
  return call_in_c_locale(render_documents, documents, format, is_list)
end

---@param value table
---@param path string
---@param format string? by default the one that the extension names, or else JSON
function output.save(value, path, format, ...)
  check_no_extra_arguments("cl.save(document, path [, format])", ...)
  files.write(
    path,
    output.render(value, format or output.get_path_format(arguments.check_string(path, "the path")) or "json")
  )
end

return output
