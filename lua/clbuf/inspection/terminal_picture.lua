-- v:show_image: a picture in half blocks with 24-bit colour, or in ASCII where the output is not a terminal.
local arguments = require "clbuf.support.arguments"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local core = require "clbuf.core"
local files = require "clbuf.support.files"
local locations = require "clbuf.inspection.locations"
local process = require "clbuf.process"

local terminal_picture = {}

local DEFAULT_COLUMNS, DEFAULT_ROWS, MAX_ENLARGED_SIZE = 80, 40, 32
local PIXEL_SIZE, INFINITE, NAN = 5, 1, 2 -- As in csrc/memory/picture.h.
local ASCII_RAMP, CLASS_LETTERS = ".:-=+*#%@", { [INFINITE] = "I", [NAN] = "N" }

---@alias clbuf.CellFormatter fun(pixels: string, upper: integer, lower: integer?): string

---@param pixels string
---@param upper integer
---@param lower integer?
---@return integer
local function get_cell_class(pixels, upper, lower)
  return math.max(pixels:byte(upper + PIXEL_SIZE - 1), pixels:byte((lower or upper) + PIXEL_SIZE - 1))
end

---Each character shows two pixels, which start at the positions `upper` and `lower`.
---@type clbuf.CellFormatter
local function format_colour_cell(pixels, upper, lower)
  -- A letter distinguishes these from finite pixels of the same colour.
  local class = get_cell_class(pixels, upper, lower)
  if CLASS_LETTERS[class] then
    return ("\27[48;2;%s;255m\27[38;2;0;0;0m%s"):format(class == NAN and "255;0" or "0;255", CLASS_LETTERS[class])
  end
  local background = lower and ("\27[48;2;%d;%d;%dm"):format(pixels:byte(lower, lower + 2)) or ""
  return background .. ("\27[38;2;%d;%d;%dm▀"):format(pixels:byte(upper, upper + 2))
end

---@type clbuf.CellFormatter
local function format_ascii_cell(pixels, upper, lower)
  local sum = 0
  for channel = 0, 2 do
    sum = sum + pixels:byte(upper + channel) + pixels:byte((lower or upper) + channel)
  end
  local level = sum * #ASCII_RAMP // (6 * 255 + 1) + 1
  return CLASS_LETTERS[get_cell_class(pixels, upper, lower)] or ASCII_RAMP:sub(level, level)
end

---@param picture clbuf.Picture
---@param has_colour boolean
---@return string
local function format_legend(picture, has_colour)
  local classes = {}
  for position = PIXEL_SIZE, #picture.pixels, PIXEL_SIZE do
    classes[picture.pixels:byte(position)] = true
  end
  return ("%d x %d%s; %s is %s and %s is %s%s%s"):format(
    picture.source_width,
    picture.source_height,
    picture.factor > 1 and (", at 1:%d"):format(picture.factor) or "",
    has_colour and "black" or '"."',
    locations.format_rounded(picture.low, 6),
    has_colour and "white" or '"@"',
    locations.format_rounded(picture.high, 6),
    classes[NAN] and '; "N" is NaN' or "",
    classes[INFINITE] and '; "I" is infinite' or ""
  )
end

---@param view clbuf.View
---@param options {range: number[]?}?
function terminal_picture.show(view, options, ...)
  check_no_extra_arguments("v:show_image([{range=}])", ...)
  local range = arguments.check_options(options, { range = arguments.accept_any }).range
  local has_colour = process.is_terminal "stdout"
    and os.getenv "TERM" ~= "dumb"
    and (os.getenv "NO_COLOR" or "") == ""
  local columns, rows = process.get_terminal_size()
  -- The legend and the next prompt take a row each.
  local max_width, max_height = columns or DEFAULT_COLUMNS, 2 * math.max((rows or DEFAULT_ROWS) - 2, 1)
  local picture = core.render_picture(view, range, max_width, max_height)
  local zoom = math.max(
    1,
    math.min(
      math.min(max_width, MAX_ENLARGED_SIZE) // picture.width,
      math.min(max_height, MAX_ENLARGED_SIZE) // picture.height
    )
  )
  local width, height, lines = picture.width * zoom, picture.height * zoom, {}
  local function get_position(x, y) return (y // zoom * picture.width + x // zoom) * PIXEL_SIZE + 1 end
  local format_cell = has_colour and format_colour_cell or format_ascii_cell
  for y = 0, height - 1, 2 do
    local cells = {}
    for x = 0, width - 1 do
      cells[x + 1] =
        format_cell(picture.pixels, get_position(x, y), y + 1 < height and get_position(x, y + 1) or nil)
    end
    lines[#lines + 1] = table.concat(cells) .. (has_colour and "\27[0m\n" or "\n")
  end
  files.print(table.concat(lines) .. format_legend(picture, has_colour) .. "\n")
end

return terminal_picture
