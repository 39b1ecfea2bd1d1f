-- Takes one round of the engine at one point: sets the cases up, verifies their first runs, and samples them.
local core = require "clbuf.core"
local case_states = require "clbuf.experiments.case_states"
local errors = require "clbuf.support.errors"
local rounds = require "clbuf.benchmark.rounds"
local series = require "clbuf.results.series"
local text = require "clbuf.support.text"

-- More samples from one allocation would add little, and all of them are saved with the result.
local MAX_SAMPLES_PER_ROUND = 24

---@param case clbuf.Case
---@param point clbuf.Point
---@return string
local function describe_case(case, point)
  return ("%s %s %s"):format(series.format_name(case.identity), point.parameters and "at" or "of", point.name)
end

---Runs a trial for the first time, with kernel checks, and verifies that run if it can be.
---@param case clbuf.Case
---@param point clbuf.Point
---@param trial clbuf.Trial
---@return clbuf.CaseState
local function run_and_verify(case, point, trial)
  local before = trial.before_verified or trial.before
  local state = { rounds = {}, packed_samples = "", packed_event_samples = "" }
  local seconds = rounds.run_checked { run = trial.run, arguments = trial.arguments, before = before }
  state.bytes, state.verified = trial.bytes or point.bytes, trial.verify ~= nil
  if trial.verify then
    local is_correct, cause, hint = trial.verify()
    if not is_correct then
      core.raise("verification_failed", describe_case(case, point) .. " " .. cause, assert(hint))
    end
  end
  state.first_seconds = seconds or rounds.warm_up(trial)
  return state
end

---Sets a case up, and warms it up.
---@param case clbuf.Case
---@param point clbuf.Point
---@param shared any
---@param state clbuf.CaseState? of the earlier rounds
---@return {workload: clbuf.Trial, state: clbuf.CaseState}
local function prepare_case(case, point, shared, state)
  local trial = case.set_up(point, shared)
  if trial.skip and state then
    local cause = ("%s ran at %s, and then skipped itself at that %s"):format(
      series.format_name(case.identity),
      point.name,
      point.parameters and "point" or "size"
    )
    core.raise("CL_INVALID_VALUE", cause, "make its set-up return `skip` in every round or in none")
  elseif trial.skip then
    state = { skip_reason = trial.skip } --[[@as table]]
  elseif not state then
    state = run_and_verify(case, point, trial)
  elseif not trial.is_warm then
    rounds.warm_up(trial)
  end
  return { workload = trial, state = state }
end

---Waits for the commands that a failed case has left in flight, whose time and errors another case would otherwise get.
---@param message string of the failure
---@return string message followed by the errors of those commands
local function finish_failed_case(message)
  local previous_error
  while true do
    local succeeded, caught = errors.pcall(core.finish_queues)
    -- A kernel's finding is raised once, but a driver's error may persist.
    if succeeded or caught == previous_error then
      return message
    end
    message, previous_error = message .. "\n" .. text.sanitize_lines(caught), caught
  end
end

---Returns a function that calls an action. If `plan.on_error` is set, it catches the action's error, marks the case as
---failed in `states`, and returns nil.
---@param plan clbuf.ExperimentPlan
---@param point clbuf.Point
---@param states table<integer, clbuf.CaseState>
---@param case_index integer
---@return fun(action: function, ...): any
local function make_protected_caller(plan, point, states, case_index)
  return function(action, ...)
    if not plan.on_error then
      return action(...)
    end
    local succeeded, result = errors.pcall(action, ...)
    if succeeded then
      return result
    end
    local message = plan.on_error(result, describe_case(plan.cases[case_index], point))
    states[case_index] = { error_message = finish_failed_case(message) } --[[@as table]]
    return nil
  end
end

---@param plan clbuf.ExperimentPlan
---@param point clbuf.Point
---@param states table<integer, clbuf.CaseState> of the earlier rounds at this point; receives this round
---@param case_indices integer[]
---@param seconds number of samples for each case
return function(plan, point, states, case_indices, seconds)
  local benchmarks = {}
  local shared <close> = plan.create_shared_state and plan.create_shared_state(point) or nil
  for _, index in ipairs(case_indices) do
    local protect = make_protected_caller(plan, point, states, index)
    local benchmark = protect(prepare_case, plan.cases[index], point, shared, states[index])
    if benchmark then
      local state = benchmark.state
      states[index] = state
      if state.rounds then
        -- The sample set appends this round's median to state.rounds.
        benchmark.sample_set = rounds.new_sample_set { first_seconds = state.first_seconds, rounds = state.rounds }
        benchmarks[#benchmarks + 1], benchmark.protect = benchmark, protect
      end
    end
  end
  rounds.sample(benchmarks, { seconds = seconds, max_samples = MAX_SAMPLES_PER_ROUND })
  if plan.after_round then
    plan.after_round(point, shared)
  end
  for _, benchmark in ipairs(benchmarks) do
    local state, sample_set = benchmark.state, benchmark.sample_set
    state.packed_samples = state.packed_samples .. case_states.pack_numbers(sample_set.result.samples)
    state.packed_event_samples = state.packed_event_samples .. case_states.pack_numbers(sample_set.event_samples)
  end
end
