-- Decides which measurements are surely far slower than the best, and so need no more rounds.
--
-- The decision compares 95% intervals over rounds, never single samples. An interval always includes the fastest of up
-- to eight rounds, so a stall or a warm-up widens it and only delays the decision. The engine repeats the decision in
-- every pass, so a measurement resumes if the best one slows down or fails.
local rounds = require "clbuf.benchmark.rounds"

local early_stopping = {}

local MIN_ROUND_COUNT = 3
-- A measurement is far slower if its median exceeds the least median by this factor.
local MEDIAN_FACTOR = 1.25
-- It is surely slower if its lower bound exceeds the least upper bound by this factor, which absorbs the selection bias
-- of taking the least of many bounds and of testing after every round.
local BOUND_FACTOR = 1.1

---@alias clbuf.MinimumCosts {median: number, high: number} the least median and the least upper bound

---@class clbuf.BestBounds
---@field seconds clbuf.MinimumCosts
---@field seconds_per_byte clbuf.MinimumCosts

---@return clbuf.BestBounds
function early_stopping.new_bounds()
  return {
    seconds = { median = math.huge, high = math.huge },
    seconds_per_byte = { median = math.huge, high = math.huge },
  }
end

---@param state clbuf.CaseState
---@return boolean
local function has_interval(state) return state.rounds ~= nil and #state.rounds >= MIN_ROUND_COUNT end

---@param minimum clbuf.MinimumCosts
---@param median number
---@param high number
local function update_minimum(minimum, median, high)
  minimum.median, minimum.high = math.min(minimum.median, median), math.min(minimum.high, high)
end

---@param bounds clbuf.BestBounds
---@param state clbuf.CaseState
function early_stopping.update_bounds(bounds, state)
  if has_interval(state) then
    local median, _, high = rounds.compute_interval(state.rounds)
    update_minimum(bounds.seconds, median, high)
    if state.bytes then
      update_minimum(bounds.seconds_per_byte, median / state.bytes, high / state.bytes)
    end
  end
end

---@param minimum clbuf.MinimumCosts
---@param median number
---@param low number
---@return boolean
local function exceeds_minimum(minimum, median, low)
  return median > MEDIAN_FACTOR * minimum.median and low > BOUND_FACTOR * minimum.high
end

---A point that moves more bytes can take longer and still have the highest rate, so it must lose by both measures.
---@param bounds clbuf.BestBounds
---@param state clbuf.CaseState
---@return boolean
function early_stopping.is_far_slower(bounds, state)
  if not has_interval(state) then
    return false
  end
  local median, low = rounds.compute_interval(state.rounds)
  return exceeds_minimum(bounds.seconds, median, low)
    and (not state.bytes or exceeds_minimum(bounds.seconds_per_byte, median / state.bytes, low / state.bytes))
end

return early_stopping
