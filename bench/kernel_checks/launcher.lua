-- Prepares a workload in a context, and times its launches.
local cl = require "clbuf"

---@class bench.Launcher
---@field context clbuf.Context
---@field queue clbuf.Queue
---@field kernel clbuf.Kernel
---@field is_checked boolean
---@field specification table The results of the workload's make_launch.
---@field arguments table The same with buffers.
local Launcher = {}
Launcher.__index = Launcher

-- With CLBUF_BENCH_CLOCK=cpu, the figures of a CPU device depend less on the machine's other work.
local read_clock = os.getenv "CLBUF_BENCH_CLOCK" == "cpu" and os.clock or cl.now

local function is_view(value) return getmetatable(value) == "clbuf.view" end
local function get_output_size(value) return type(value) == "table" and value.output_size end

function Launcher.new(workload, side, is_checked)
  local context = cl.context { check_kernels = is_checked }
  local specification, arguments = { workload.make_launch(side) }, {}
  for i, value in ipairs(specification) do
    local view = get_output_size(value) and cl.host("uchar", value.output_size) or is_view(value) and value
    arguments[i] = view and context:buffer(view, "copy_host_ptr") or value
  end
  return setmetatable({
    context = context,
    queue = context:queue(),
    kernel = context:program(workload.source, workload.options):kernel(workload.kernel),
    is_checked = is_checked,
    specification = specification,
    arguments = arguments,
  }, Launcher)
end

function Launcher:__close()
  for i, argument in ipairs(self.arguments) do
    if argument ~= self.specification[i] then
      argument:release()
    end
  end
  self.context:release()
end

-- Returns the seconds for each of `count` consecutive launches, until the findings of the last are known.
function Launcher:time_launches(count)
  local start_time, event = read_clock(), nil
  for _ = 1, count do
    event = self.queue:run(self.kernel, table.unpack(self.arguments))
  end
  self.queue:finish()
  local seconds = read_clock() - start_time
  assert(event.instrumented or not self.is_checked, "the launch was not checked")
  return seconds / count
end

-- Replaces the outputs with buffers that nothing has written. Returns whether there are any.
function Launcher:replace_outputs()
  local has_outputs = false
  for i, value in ipairs(self.specification) do
    if get_output_size(value) then
      self.arguments[i]:release()
      self.arguments[i], has_outputs = self.context:buffer(value.output_size), true
    end
  end
  return has_outputs
end

function Launcher:assert_same_buffers(other)
  for i, argument in ipairs(self.arguments) do
    if argument ~= self.specification[i] then
      local actual <close> = self.queue:download(argument)
      local expected <close> = other.queue:download(other.arguments[i])
      assert(not actual:mismatch(expected), ("checks changed argument %d of %s"):format(i - 1, self.kernel))
    end
  end
end

return Launcher
