-- Support for scenario scripts: a device, sizes that suit it, and reporting of results.
local blocks = require "clbuf.results.blocks"
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local errors = require "clbuf.support.errors"
local experiment = require "clbuf.experiments.experiment"
local flag_rules = require "clbuf.support.flag_rules"
local kernels = require "clbuf.benchmark.kernels"
local measure = require "clbuf.benchmark.measure"
local output = require "clbuf.results.output"
local placement = require "clbuf.benchmark.placement"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local scenarios = require "clbuf.results.scenarios"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local lab_module = {}

-- The progress bar needs a total, and no scenario that comes with clbuf has more points than this.
local EXPECTED_POINT_COUNT, BUDGET = 5, 0.08
local ANSWER_TEXT_KEYS = { "observed", "verdict", "advice", "recipe", "skipped" }

---@class clbuf.Answer
---@field observed string? what this device did
---@field verdict string?
---@field advice string?
---@field recipe string? the name that `clbuf recipe` takes
---@field facts table? the findings, for programs
---@field skipped string? in place of the rest: why the device cannot be asked

---@class clbuf.Lab
---@field ctx clbuf.Context
---@field q clbuf.Queue
---@field device clbuf.Device
---@field document table
---@field progress function?
---@field quiet boolean
local Lab = {
  size_text = text.format_size,
  time_text = text.format_seconds,
  rate_text = text.format_rate,
  table = text.format_table,
}
Lab.__index = Lab

---Runs one point's steps, and records the answer. A lab that is not quiet prints it at once.
---@param claim string
---@param promise string what the specification says
---@param steps function returns a table of facts, or where there is no `report` the answer itself
---@param report (fun(...): clbuf.Answer)? gets all that the steps return
function Lab:point(claim, promise, steps, report, ...)
  check_no_extra_arguments("lab:point(claim, promise, steps [, report])", ...)
  arguments.check_string(claim, "the claim")
  arguments.check_string(promise, "the promise")
  local points = self.document.points
  if self.progress then
    self.progress(#points / EXPECTED_POINT_COUNT, ("%s, point %d"):format(self.document.name, #points + 1))
  end
  local observations = table.pack(arguments.check_function(steps, "the steps")())
  local point = arguments.check_table(observations[1], "what the steps return")
  if report ~= nil and not point.skipped then
    point = arguments.check_function(report, "the report")(table.unpack(observations, 1, observations.n))
    arguments.check_table(point, "what the report returns").facts = observations[1]
  end
  for _, key in ipairs(ANSWER_TEXT_KEYS) do
    point[key] = point[key] and arguments.check_string(point[key], "the answer's " .. key) or nil
  end
  point.number, point.claim, point.promise = #points + 1, claim, promise
  points[#points + 1] = point
  collectgarbage()
  if not self.quiet then
    print("\n" .. blocks.render { scenarios.build_point_blocks(point) })
  end
end

---The largest size up to `max_size` that this device handles quickly.
---@param max_size integer|string
---@return integer
function Lab:size(max_size, ...)
  check_no_extra_arguments("lab:size(max_size)", ...)
  return placement.get_affordable_size(self.ctx, self.q, arguments.check_positive_size(max_size))
end

---Measures cases as cl.experiment does, at one size. A case gets a rate only if it was verified, since
---nothing else shows that its bytes moved.
---@param size integer
---@param cases {[1]: string, [2]: function}[]
---@return table<integer|string, clbuf.Measurement> results by position and by name
function Lab:time(size, cases, ...)
  check_no_extra_arguments("lab:time(size, cases)", ...)
  local options = { context = self.ctx, sizes = size, cases = cases, budget = BUDGET, progress = function() end }
  local results = experiment.run(options).results --[=[@as table[]]=]
  for _, result in ipairs(results) do
    result.name = result.method
    if not result.verified then
      result.gb_per_s = nil
    end
  end
  return measure.new_list(results)
end

---Launches the kernel that adds `amount` to each uint of `from`, and stores the sums in `to`.
---@param q clbuf.Queue
---@param from clbuf.Memory
---@param to clbuf.Memory
---@param amount integer
---@return clbuf.Event
function Lab:add(q, from, to, amount, ...)
  check_no_extra_arguments("lab:add(q, from, to, amount)", ...)
  return q:run(kernels.load(self.ctx, "memory").add, kernels.get_range(to.size), from, to, to.size, amount)
end

---The access for a map whose bytes will all be written.
---@return string
function Lab:overwriting(...)
  check_no_extra_arguments("lab:overwriting()", ...)
  return flag_rules.get_overwrite_access(self.device)
end

---Runs something that should fail.
---@param action function
---@return string name of the error, or "no error"
---@return string? cause
function Lab.refusal(action, ...)
  check_no_extra_arguments("lab.refusal(fn)", ...)
  local caught = errors.catch_error(arguments.check_function(action, "the mistake"))
  if not caught then
    return "no error"
  end
  return caught.name, caught.cause
end

---Describes which of `measurements` is the fastest.
---@param measurements clbuf.Measurement[]
---@return string clause
---@return string? winner its name, if it is significantly faster than all the others
function Lab.best(measurements, ...)
  check_no_extra_arguments("lab.best(measurements)", ...)
  if #arguments.check_table(measurements, "the measurements") < 2 then
    arguments.raise("there is nothing to compare", "give at least two measurements")
  end
  for _, measurement in ipairs(measurements) do
    measure.check_timing(measurement)
  end
  local clause, winner = timings.describe_fastest(measurements)
  return clause, winner and timings.format_name(winner)
end

---Compares `a` with `b`: "faster", "slower", "no difference" or "cannot tell".
---@param a clbuf.Measurement
---@param b clbuf.Measurement
---@return clbuf.Verdict
function Lab.compare(a, b, ...)
  check_no_extra_arguments("lab.compare(a, b)", ...)
  return statistics.compare_intervals(measure.check_timing(a), measure.check_timing(b))
end

---@param measurements clbuf.Measurement[]
---@return string table
function Lab.timings(measurements, ...)
  check_no_extra_arguments("lab.timings(measurements)", ...)
  return tostring(measure.new_list(measurements))
end

---@return table
function Lab:finish(...)
  check_no_extra_arguments("lab:finish()", ...)
  self.q:release()
  self.ctx:release()
  return self.document
end

---@param name string
---@param question string
---@param settings any what the script was called with: cl.scenario passes a table, and `clbuf run` does not
---@return clbuf.Lab
function lab_module.open(name, question, settings)
  local quiet = type(settings) == "table"
  local options = arguments.check_options(
    quiet and settings or nil,
    { device = arguments.accept_any, progress = arguments.check_function }
  )
  local document = {
    name = arguments.check_string(name, "the name"),
    question = arguments.check_string(question, "the question"),
    points = {},
  }
  local ctx = core.context { device = options.device }
  document.device = ctx.device
  if not quiet then
    print(blocks.render { scenarios.format_heading(document) })
  end
  local lab = { ctx = ctx, q = ctx:queue(), device = ctx.device, quiet = quiet, progress = options.progress }
  lab.document = output.new_document("scenario", document)
  return setmetatable(lab, Lab)
end

return lab_module
