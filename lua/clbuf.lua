-- The public interface: the C core, and the Lua parts, each loaded at its first call.
local core = require "clbuf.core"

core.set_library((debug.getinfo(1, "S").source:gsub("%.lua$", "")))

local function return_or_raise(succeeded, ...)
  if not succeeded then
    error((...), 0)
  end
  return ...
end

---An error that ends a coroutine does not close its to-be-closed variables, as a protected call does. The main thread
---needs none, and so keeps its traceback.
---@param action function
local function call_with_cleanup(action, ...)
  if select(2, coroutine.running()) then
    return action(...)
  end
  return return_or_raise(pcall(action, ...))
end

---Loads the module only when the function is called, so that a script pays for just the parts that it uses.
---@param module string
---@param name string
---@return function
local function lazy(module, name)
  return core.keep_caller_frame(function(...) return call_with_cleanup(require(module)[name], ...) end)
end

---The same, for a measurement, whose warm-up must run the same kernels as its samples.
---@param module string
---@param name string
---@return function
local function lazy_unchecked(module, name)
  return core.keep_caller_frame(
    function(...) return core.call_without_kernel_checks(require(module)[name], ...) end
  )
end

for _, name in ipairs { "hexdump", "snapshot", "diff" } do
  local method = lazy("clbuf.inspection.snapshots", name)
  core.members.view[name], core.members.buffer[name], core.members.image[name] = method, method, method
end
core.members.view.describe = lazy("clbuf.inspection.description", "describe")
core.members.view.find_indices = lazy("clbuf.inspection.search", "find_indices")
core.members.view.compare = lazy("clbuf.inspection.comparison", "compare")
core.members.view.dump = lazy("clbuf.inspection.dump", "format_elements")
core.members.view.show_image = lazy("clbuf.inspection.terminal_picture", "show")

core.members.view.save = core.keep_caller_frame(function(view, path, ...)
  local is_png = type(path) == "string" and path:lower():find "%.png%s*$"
  local module = require(is_png and "clbuf.inspection.png_file" or "clbuf.support.arrays")
  return call_with_cleanup(module.save, view, path, ...)
end)

---@class clbuf
local cl = {
  version = require "clbuf.support.version",

  devices = core.devices,
  context = core.context,
  host = core.host,
  file = core.file,
  local_memory = core.local_memory,
  null = core.null,
  copy = core.copy,
  bytes = core.bytes,
  now = core.now,
  time = core.time,
  sample = core.sample,
  check_flags = core.check_flags,
  host_resident = core.host_resident,

  npy = lazy("clbuf.support.arrays", "open_npy"),
  assert_close = lazy("clbuf.inspection.comparison", "assert_close"),
  measure = lazy("clbuf.benchmark.measure", "measure"),
  versus = lazy("clbuf.benchmark.measure", "compare_timings"),
  experiment = lazy("clbuf.experiments.experiment", "run"),
  sweep = lazy_unchecked("clbuf.experiments.sweep", "run"),
  render = lazy("clbuf.results.output", "render"),
  save = lazy("clbuf.results.output", "save"),
  load = lazy("clbuf.results.saved", "load"),
  advise = lazy_unchecked("clbuf.experiments.advise", "run"),
  compare = lazy("clbuf.results.compare", "run"),
  flags = lazy_unchecked("clbuf.experiments.flags", "run"),
  placement = lazy_unchecked("clbuf.benchmark.placement", "probe"),
  kernels = lazy("clbuf.benchmark.kernels", "load"),
  lab = lazy("clbuf.experiments.lab", "open"),
  scenario = lazy_unchecked("clbuf.experiments.scenario", "run"),
  trace = lazy("clbuf.benchmark.trace", "record"),
  live = lazy("clbuf.repl.live_objects", "format"),
}

local show_help = lazy("clbuf.repl.help", "show")
cl.help = core.keep_caller_frame(function(...) return show_help(cl, ...) end)

return cl
