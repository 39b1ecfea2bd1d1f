-- cl.experiment: measures a user's own cases with the engine of the sweep.
local arguments = require "clbuf.support.arguments"
local core = require "clbuf.core"
local engine = require "clbuf.experiments.engine"
local errors = require "clbuf.support.errors"
local new_progress_bar = require "clbuf.support.progress"
local output = require "clbuf.results.output"
local check_no_extra_arguments = require "clbuf.support.extra_arguments"
local parameter_grid = require "clbuf.experiments.parameter_grid"
local parameters = require "clbuf.results.parameters"
local sizes = require "clbuf.experiments.sizes"
local text = require "clbuf.support.text"

local experiment = {}

local DEFAULT_BUDGET = 0.1

local OPTIONS = {
  name = arguments.check_string,
  context = arguments.make_class_checker "context",
  sizes = function(value) return sizes.compact_list(sizes.parse(value)) end,
  parameters = parameter_grid.parse,
  stop_early = arguments.check_boolean,
  cases = arguments.check_named_functions,
  budget = arguments.check_budget,
  label = arguments.check_string,
  progress = arguments.check_function,
}

local TRIAL_OPTIONS = {
  run = arguments.check_function,
  before = arguments.check_function,
  verify = arguments.check_function,
  bytes = arguments.check_positive_size,
  skip = arguments.check_string,
}

---@param verify function the user's
---@return fun(): boolean, string?, string?
local function wrap_verifier(verify)
  return function()
    local is_correct, cause = verify()
    -- Every number is true in Lua, so `return a:mismatch(b)` would pass exactly when the data is wrong.
    if is_correct == true then
      return true
    end
    local description = ("was not verified: verify returned %s"):format(text.sanitize(is_correct))
    if type(cause) == "string" then
      description = ("%s (%s)"):format(description, text.sanitize(cause))
    end
    return false, description, "fix the case, or make verify return true when the result is correct"
  end
end

---Each set-up and each result gets its own table, so that a change to one does not affect another.
---@param point clbuf.Point
---@return clbuf.ParameterValues?
local function copy_parameters(point)
  local copy = point.parameters and {}
  for name, value in pairs(point.parameters or {}) do
    copy[name] = value
  end
  return copy
end

---@param name string
---@param set_up function the user's
---@return clbuf.Case
local function new_case(name, set_up)
  local parameter_name = ('what the set-up of "%s" returns'):format(name)
  return {
    identity = { method = name },
    describe = function(point)
      return { size = point.bytes, size_label = point.label, parameters = copy_parameters(point) }
    end,
    set_up = function(point)
      local returned = set_up(copy_parameters(point) or point.bytes, point.label)
      if type(returned) ~= "table" or not (returned.run or returned.skip) then
        arguments.raise_unexpected(
          returned,
          parameter_name,
          'a table with `run = function`, or with `skip = "reason"`'
        )
      end
      local trial = arguments.check_options(returned, TRIAL_OPTIONS)
      trial.verify = trial.verify and wrap_verifier(trial.verify)
      trial.skip = trial.skip and text.sanitize(trial.skip)
      return trial
    end,
  }
end

---@param entries {[1]: string, [2]: function}[]
---@return clbuf.Case[]
local function new_cases(entries)
  local cases, is_duplicate = {}, {}
  for i, entry in ipairs(entries) do
    local name = text.sanitize(entry[1])
    if is_duplicate[name] then
      arguments.raise(('two cases are called "%s"'):format(name), "give each a name of its own")
    end
    cases[i], is_duplicate[name] = new_case(name, entry[2]), true
  end
  return cases
end

---Runs a plan over parameters, in which an error ends only its own point unless it reports a wrong result.
---@param plan clbuf.ExperimentPlan
---@param document clbuf.Measured
local function run_parameter_plan(plan, document)
  local first_failure
  function plan.on_error(caught, description)
    local details = errors.get_details(caught)
    if details and details.name == "verification_failed" then
      -- Unlike the engine's own error, that of cl.assert_close does not name the point.
      local is_named = details.cause:sub(1, #description) == description
      core.raise(details.name, is_named and details.cause or description .. ": " .. details.cause, details.hint)
    end
    local message = text.sanitize_lines(tostring(caught))
    first_failure = first_failure or { description = description, message = message, details = details }
    return message
  end
  -- The first pass may compile a kernel for each point, which later rounds do not repeat.
  plan.cost_pass, document.failed = 2, {}
  engine.run(plan, document)
  if first_failure and #document.results == 0 then
    local details, prefix =
      first_failure.details, ("every point failed, starting with %s: "):format(first_failure.description)
    if details then
      core.raise(details.name, prefix .. details.cause, details.hint)
    end
    error(prefix .. first_failure.message, 0)
  end
  document.best = parameters.find_best(document.results)
end

---@param config table
local function check_required_options(config)
  local hint = "give context, cases, and either sizes or parameters"
  for _, key in ipairs { "context", "cases" } do
    if not config[key] then
      arguments.raise(("the experiment has no %s"):format(key), hint)
    end
  end
  if config.sizes and config.parameters then
    arguments.raise(
      "the experiment has both sizes and parameters",
      'make the sizes a parameter: { "size", "4KiB..1MiB" }'
    )
  elseif not config.sizes and not config.parameters then
    arguments.raise("the experiment has no sizes and no parameters", hint)
  elseif config.sizes and config.stop_early then
    arguments.raise(
      "stop_early is true, but the experiment has no parameters",
      "remove it: every size is sampled fully"
    )
  end
end

---@param options table
---@return clbuf.Measured
function experiment.run(options, ...)
  check_no_extra_arguments("cl.experiment(options)", ...)
  local config = arguments.check_options(options, OPTIONS)
  check_required_options(config)
  local budget = config.budget or DEFAULT_BUDGET
  local document = output.new_document("experiment", {
    name = text.sanitize(config.name or "experiment"),
    label = config.label,
    device = config.context.device,
    settings = { budget = budget },
    parameters = config.parameters,
    results = {},
    skipped = {},
  })
  local plan = { cases = new_cases(config.cases), points = config.sizes, budget = budget }
  local progress_bar <close> = not config.progress and new_progress_bar() or nil
  plan.progress = progress_bar and progress_bar.show or config.progress
  if config.parameters then
    plan.points, plan.stops_early = parameter_grid.list_points(config.parameters), config.stop_early ~= false
    run_parameter_plan(plan, document)
  else
    engine.run(plan, document)
  end
  return document
end

return experiment
