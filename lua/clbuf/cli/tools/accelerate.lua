-- `clbuf accelerate`: runs an unmodified program with its large transfers staged.
local launch = require "clbuf.cli.tools.launch"
local layout = require "clbuf.cli.tools.layout"
local text = require "clbuf.support.text"

---@param run clbuf.WatchedRun
---@return string
local function format_summary(run)
  local file <close> = launch.open(run, "staged")
  local total_layout = assert(layout.load(run.directory, "outcome_total"))
  local staged, left = {}, {}
  for total in function() return total_layout:read(file) end do
    if total.calls > 0 and total.is_staged == 1 then
      table.insert(
        staged,
        ("%s (%s)"):format(text.format_count(total.calls, total.description), text.format_size(total.bytes))
      )
    elseif total.calls > 0 then
      table.insert(left, total.calls .. " " .. total.description)
    end
  end
  local line = "staged " .. (staged[1] and text.format_list(staged) or "nothing")
  return left[1] and ("%s; left alone %s"):format(line, text.format_list(left)) or line
end

---@param args table
---@return integer status
return function(args)
  local run <close> = launch.run(args.program, { CLBUF_TOOL = "accelerate" })
  io.stderr:write("clbuf accelerate: ", format_summary(run), ".\n")
  return run.status
end
