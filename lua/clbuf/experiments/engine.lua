-- Measures cases at several points, which are sizes or combinations of parameters, for the sweep and cl.experiment.
--
-- A time depends on where the memory happened to be allocated, and on what else the machine was doing. So the engine
-- passes over all the points several times, and each pass sets every case up anew and takes one round of samples. The
-- rounds of a point then differ in all the ways that two whole runs would, and their spread gives a valid interval.
local core = require "clbuf.core"
local rounds = require "clbuf.benchmark.rounds"
local case_states = require "clbuf.experiments.case_states"
local early_stopping = require "clbuf.experiments.early_stopping"
local run_round = require "clbuf.experiments.round"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"

local engine = {}

-- Each SECONDS_PER_PASS of the budget adds one pass to the minimum.
local SECONDS_PER_PASS, MAX_PASSES = 0.01, 30
-- A point that is slow to set up or to run gets fewer rounds. It may take these seconds beyond its cases' budgets.
local MIN_ROUNDS, SET_UP_SECONDS = 5, 1.5

---A clbuf.NamedSize, or else a `name` and `parameters`.
---@class clbuf.Point
---@field name string
---@field bytes integer?
---@field label string?
---@field parameters clbuf.ParameterValues?

---What a case's set-up returns.
---@class clbuf.Trial: clbuf.Workload
---@field bytes integer? where that is not the size
---@field skip string? in place of all the rest: why the case cannot run at this point
---@field verify (fun(): boolean?, string?, string?)? checks the first run; a failure also returns a cause and a hint
---@field before_verified function? takes the place of `before` ahead of that run
---@field is_warm boolean? whether the set-up has left nothing for a first run to warm up

---@class clbuf.Case
---@field identity {method: string, direction: string?, flags: string?}
---@field set_up fun(point: any, shared: any): clbuf.Trial
---@field describe (fun(point: clbuf.Point): table)? gives further keys for the result

---@class clbuf.ExperimentPlan
---@field cases clbuf.Case[]
---@field points clbuf.Point[] sizes are in ascending order
---@field budget number seconds of samples for each point
---@field create_shared_state (fun(point: any): any)? shared by a round's cases, and closed after it
---@field after_round (fun(point: any, shared: any))? runs before that is closed
---@field too_slow_seconds number? a case that takes longer is not run at larger sizes
---@field on_error (fun(caught: any, description: string): string)? returns the message of a failed point, or raises
---@field stops_early boolean? whether to stop sampling what is surely far slower than the best
---@field cost_pass integer? the pass whose duration sets the number of rounds of a point; 1 by default
---@field progress (fun(fraction: number, label: string))?

---@param case clbuf.Case
---@param fields table
---@return table fields with the case's identity
local function add_identity(case, fields)
  fields.direction, fields.method, fields.flags = case.identity.direction, case.identity.method, case.identity.flags
  return fields
end

-- The engine has a generator of its own, since math.random's sequence belongs to the script.
local shuffle_state = 1

---An allocator returns the same blocks for the same sequence of requests, which would bias a case equally in every
---round. So the cases are set up in a different order each time.
---@param case_indices integer[]
---@return integer[]
local function shuffle_indices(case_indices)
  local order = table.move(case_indices, 1, #case_indices, 1, {})
  for last = #order, 2, -1 do
    shuffle_state = shuffle_state * 48271 % 2147483647
    local other = shuffle_state % last + 1
    order[last], order[other] = order[other], order[last]
  end
  return order
end

---@param case clbuf.Case
---@param point clbuf.Point
---@param state clbuf.CaseState
---@return clbuf.Measurement
local function build_result(case, point, state)
  local fields = add_identity(case, case.describe and case.describe(point) or {})
  fields.bytes, fields.verified = state.bytes, state.verified
  fields.first_seconds, fields.rounds = state.first_seconds, state.rounds
  local sample_set = rounds.new_sample_set(fields)
  fields.samples = case_states.unpack_numbers(state.packed_samples)
  sample_set.event_samples = case_states.unpack_numbers(state.packed_event_samples)
  return rounds.summarize(sample_set)
end

---Removes the cases that exceed `plan.too_slow_seconds`, and appends the reason to `skipped`.
---@param plan clbuf.ExperimentPlan
---@param size clbuf.Point
---@param states table<integer, clbuf.CaseState>
---@param case_indices integer[]
---@param skipped clbuf.Skipped[]
---@return integer[] remaining
local function remove_slow_cases(plan, size, states, case_indices, skipped)
  local remaining = {}
  for _, index in ipairs(case_indices) do
    local state = states[index]
    -- The round may have had only one sample. The first run must agree, so that one stall does not end a series.
    local seconds = state.skip_reason and 0 or math.min(state.rounds[1], state.first_seconds)
    if seconds > plan.too_slow_seconds then
      local reason = ("above %s, which took %s; name larger sizes to run them"):format(
        size.name,
        text.format_seconds(seconds)
      )
      skipped[#skipped + 1] = add_identity(plan.cases[index], { reason = reason })
    else
      remaining[#remaining + 1] = index
    end
  end
  return remaining
end

---A case that gave the same reason at every point is listed once, without a point.
---@param case clbuf.Case
---@param skips clbuf.Skipped[] of the case, one for each point that it skipped
---@param point_count integer
---@return clbuf.Skipped[]
local function merge_skips(case, skips, point_count)
  local is_uniform = #skips == point_count
  for _, skip in ipairs(skips) do
    is_uniform = is_uniform and skip.reason == skips[1].reason
  end
  return is_uniform and { add_identity(case, { reason = skips[1].reason }) } or skips
end

---@class clbuf.EngineRun
---@field plan clbuf.ExperimentPlan
---@field pass_count integer
---@field store clbuf.StateStore
---@field round_counts integer[] the number of rounds that each point is to get

---@param run clbuf.EngineRun
---@param document clbuf.Measured
local function append_results(run, document)
  local plan, skips_by_case = run.plan, {}
  for position, point in ipairs(plan.points) do
    local states = run.store:load(position)
    for index, case in ipairs(plan.cases) do
      local state = states[index] or {}
      skips_by_case[index] = skips_by_case[index] or {}
      if state.skip_reason then
        local skip = {
          reason = state.skip_reason,
          size = point.bytes,
          size_label = point.label,
          parameters = point.parameters,
        }
        table.insert(skips_by_case[index], add_identity(case, skip))
      elseif state.error_message then
        table.insert(
          document.failed,
          add_identity(case, { parameters = point.parameters, message = state.error_message })
        )
      elseif state.rounds then
        local result = build_result(case, point, state) --[[@as table]]
        result.stopped_early = #state.rounds < run.round_counts[position] or nil
        table.insert(document.results, result)
      end
    end
  end
  for index, skips in ipairs(skips_by_case) do
    local merged = merge_skips(plan.cases[index], skips, #plan.points)
    table.move(merged, 1, #merged, #document.skipped + 1, document.skipped)
  end
end

---Takes one round of some cases at one point.
---@param run clbuf.EngineRun
---@param pass integer
---@param position integer
---@param states table<integer, clbuf.CaseState> updated, and saved in `run.store`
---@param case_indices integer[]
local function measure_point(run, pass, position, states, case_indices)
  local plan, point, pass_count = run.plan, run.plan.points[position], run.pass_count
  if plan.progress then
    local fraction = math.min(1, (pass - 1 + (position - 1) / #plan.points) / pass_count)
    plan.progress(fraction, ("%s, pass %d of %d"):format(point.name, pass, math.max(pass, pass_count)))
  end
  local start_time = core.now()
  run_round(plan, point, states, case_indices, plan.budget / pass_count)
  run.store:save(position, states)
  -- What the set-ups made is released here, and not while the next round is being timed.
  collectgarbage()
  if pass == (plan.cost_pass or 1) then
    local affordable_rounds = (SET_UP_SECONDS + #case_indices * plan.budget) / (core.now() - start_time)
    run.round_counts[position] = math.max(MIN_ROUNDS, math.floor(math.min(pass_count, affordable_rounds)))
  end
end

---@param run clbuf.EngineRun
---@param skipped clbuf.Skipped[]
local function run_first_pass(run, skipped)
  local plan, case_indices = run.plan, {}
  for index in ipairs(plan.cases) do
    case_indices[index] = index
  end
  for position, point in ipairs(plan.points) do
    local states = {}
    run.round_counts[position] = run.pass_count
    measure_point(run, 1, position, states, case_indices)
    if plan.too_slow_seconds and position < #plan.points then
      case_indices = remove_slow_cases(plan, point, states, case_indices, skipped)
    end
  end
end

---@param run clbuf.EngineRun
---@return clbuf.BestBounds
local function compute_best_bounds(run)
  local bounds = early_stopping.new_bounds()
  for position in ipairs(run.round_counts) do
    for _, state in pairs(run.store:load(position)) do
      early_stopping.update_bounds(bounds, state)
    end
  end
  return bounds
end

---@param run clbuf.EngineRun
---@param pass integer from 2 up; those above `run.pass_count` complete the measurements that were resumed
---@return boolean has_measured whether any case took a round
local function run_later_pass(run, pass)
  local plan, pass_count, has_measured = run.plan, run.pass_count, false
  -- Every case takes part in the last pass, so that a slow phase at the start of the run cannot eliminate it.
  local bounds = plan.stops_early and pass ~= pass_count and compute_best_bounds(run)
  for position, round_count in ipairs(run.round_counts) do
    -- A point with fewer rounds than there are passes has them spread evenly, from the first pass to the last.
    local due_count = 1 + (math.min(pass, pass_count) - 1) * (round_count - 1) // (pass_count - 1)
    local states, case_indices = run.store:load(position), {}
    for index in ipairs(plan.cases) do
      local state = states[index] or {}
      if
        state.rounds
        and #state.rounds < due_count
        and not (bounds and early_stopping.is_far_slower(bounds, state))
      then
        case_indices[#case_indices + 1] = index
      end
    end
    if #case_indices > 0 then
      measure_point(run, pass, position, states, shuffle_indices(case_indices))
      has_measured = true
    end
  end
  return has_measured
end

---Adds the results, the skipped cases and the failed points to a document's lists.
---@param plan clbuf.ExperimentPlan
---@param document clbuf.Measured
function engine.run(plan, document)
  local pass_count =
    math.min(MAX_PASSES, statistics.MIN_SAMPLE_COUNT + math.floor(plan.budget / SECONDS_PER_PASS + 0.5))
  local run = { plan = plan, pass_count = pass_count, store = case_states.new_store(), round_counts = {} }
  collectgarbage()
  run_first_pass(run, document.skipped)
  local pass = 2
  while run_later_pass(run, pass) or pass <= pass_count do
    pass = pass + 1
  end
  append_results(run, document)
end

return engine
