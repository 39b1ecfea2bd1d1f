-- A progress bar on standard error, if that is a terminal. Closing it clears the line.
local process = require "clbuf.process"

local WIDTH, MAX_LABEL_LENGTH = 30, 44

---@param line string
local function draw_line(line)
  if process.is_terminal "stderr" then
    io.stderr:write("\r", line, "\27[K")
  end
end

---@return {show: fun(fraction: number, label: string)}
return function()
  local function show_progress(fraction, label)
    local filled_width = math.floor(WIDTH * math.min(fraction, 1))
    local shortened = label:sub(1, (utf8.offset(label, MAX_LABEL_LENGTH + 1) or 0) - 1)
    draw_line(("[%s%s] %s"):format(("#"):rep(filled_width), ("."):rep(WIDTH - filled_width), shortened))
  end
  return setmetatable({ show = show_progress }, { __close = function() draw_line "" end })
end
