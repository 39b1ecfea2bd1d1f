-- Runs a gnuplot script, and keeps the user's text in it from being taken as commands or as markup.
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local text = require "clbuf.support.text"

local gnuplot = {}

local MAX_LABEL_LENGTH = 60
-- gnuplot formats a tic label that contains "%" into a buffer of 50 bytes, and would cut it inside a character.
local MAX_FORMATTED_TIC_BYTES = 48
local MAX_AXIS_CHARACTERS, SLANTED_CHARACTER_HEIGHT = 100, 4
local ELLIPSIS = "..."
local TERMINALS = { png = "pngcairo font 'sans,10'", svg = "svg dynamic font 'sans-serif,13'" }
-- gnuplot expands macros and backquotes before it parses strings, so neither character may be in the script at all.
local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\134", ["@"] = "\\100", ["`"] = "\\140" }

---@param label string
---@param max_bytes integer? a limit beside that on the characters
---@return string
local function shorten_label(label, max_bytes)
  label = text.sanitize(label)
  max_bytes = max_bytes or math.maxinteger
  if #label <= max_bytes and utf8.len(label) <= MAX_LABEL_LENGTH then
    return label
  end
  local first_omitted = utf8.offset(label, MAX_LABEL_LENGTH - #ELLIPSIS + 1) or #label
  return label:sub(1, utf8.offset(label, 0, math.min(first_omitted, max_bytes - #ELLIPSIS + 1)) - 1) .. ELLIPSIS
end

---@param label string
---@return string literal
function gnuplot.quote(label) return '"' .. shorten_label(label):gsub(".", ESCAPES) .. '"' end

---The label of a tic is a format string.
---@param label string
---@return string literal
function gnuplot.quote_tic(label)
  label = shorten_label(label, label:find "%%" and MAX_FORMATTED_TIC_BYTES or nil)
  return (gnuplot.quote(label):gsub("%%", "%%%%"))
end

---@param labels string[] for the positions from 1
---@param max_count integer with more labels, only every nth gets a tic
---@return string list for `set xtics`
function gnuplot.format_tics(labels, max_count)
  local tics = {}
  for position = 1, #labels, (#labels + max_count - 1) // max_count do
    tics[#tics + 1] = ("%s %d"):format(gnuplot.quote_tic(labels[position]), position)
  end
  return "(" .. table.concat(tics, ", ") .. ")"
end

---@param labels string[] of a horizontal axis
---@param max_count integer as for gnuplot.format_tics
---@return string option for `set xtics`, which slants the labels if they would overlap
---@return integer extra_height in pixels, which slanted labels need
function gnuplot.select_rotation(labels, max_count)
  local max_length = 0
  for _, label in ipairs(labels) do
    max_length = math.max(max_length, utf8.len(shorten_label(label)) + 1)
  end
  if max_length * math.min(#labels, max_count) <= MAX_AXIS_CHARACTERS then
    return "norotate", 0
  end
  return "rotate by 30 right", max_length * SLANTED_CHARACTER_HEIGHT
end

---Unlike os.execute, this does not ignore Ctrl-C while the command runs.
---@param command string
---@return string? output nil if the command failed
local function read_command_output(command)
  local pipe <close> = assert(io.popen(command))
  local output = pipe:read "a"
  return pipe:close() and output or nil
end

function gnuplot.check_available()
  if not read_command_output "command -v gnuplot" then
    local hint = "install it (on Debian and Ubuntu: apt install gnuplot-nox)"
    core.raise("missing_program", "charts are drawn by gnuplot", hint)
  end
end

---@param commands string
---@param format string svg or png
---@param width integer
---@param height integer
---@return string image
function gnuplot.run(commands, format, width, height)
  gnuplot.check_available()
  local _ <close> = files.delay_termination()
  local path = os.tmpname()
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  local script = "set encoding utf8; set terminal %s size %d,%d noenhanced background 'white'\n%s\n"
  files.write(path, script:format(TERMINALS[format], width, height, commands))
  local image = read_command_output("gnuplot --default-settings " .. path)
    or core.raise("missing_program", "gnuplot failed to draw the chart", "install version 5.4 or later")
  if format == "svg" then
    -- gnuplot escapes a label's other markup, but copies these two as they are, and either can make the XML invalid.
    image = image:gsub("%]%]>", "]]&gt;"):gsub("&#x", "&amp;#x")
  end
  return image
end

return gnuplot
