-- Packs what has been measured at each point into strings between its rounds. The engine runs a full collection after
-- each round, whose cost grows with the number of live tables and of their elements, but not with a string's length.
local case_states = {}

---The rounds of one case at one point.
---@class clbuf.CaseState
---@field skip_reason string? in place of all the rest
---@field error_message string? likewise
---@field bytes integer?
---@field verified boolean
---@field first_seconds number
---@field rounds number[] the median of each round
---@field packed_samples string from pack_numbers, as is `packed_event_samples`
---@field packed_event_samples string

local HEADER, STRING_RECORD, MEASURED_RECORD = "=jB", "=s", "=jBnsss"
local MEASURED, SKIPPED, FAILED = 0, 1, 2
-- The points of a page share one string, or each collection would take time in proportion to the number of points.
local POINTS_PER_PAGE = 128
local NUMBER_SIZE = ("n"):packsize()

---Strings that this returns can be concatenated.
---@param numbers number[]
---@return string
function case_states.pack_numbers(numbers) return ("n"):rep(#numbers):pack(table.unpack(numbers)) end

---@param packed string
---@return number[]
function case_states.unpack_numbers(packed)
  local numbers = { ("n"):rep(#packed // NUMBER_SIZE):unpack(packed) }
  -- The last result is the position after the data.
  numbers[#numbers] = nil
  return numbers
end

---@param states table<integer, clbuf.CaseState> by the index of the case
---@return string
local function pack_states(states)
  local records = {}
  for case_index, state in pairs(states) do
    local tag = state.skip_reason and SKIPPED or state.error_message and FAILED or MEASURED
    records[#records + 1] = HEADER:pack(case_index, tag)
    records[#records + 1] = tag ~= MEASURED and STRING_RECORD:pack(assert(state.skip_reason or state.error_message))
      or MEASURED_RECORD:pack(
        state.bytes or 0,
        state.verified and 1 or 0,
        state.first_seconds,
        case_states.pack_numbers(state.rounds),
        state.packed_samples,
        state.packed_event_samples
      )
  end
  return table.concat(records)
end

---@param packed string
---@return table<integer, clbuf.CaseState> states by the index of the case
local function unpack_states(packed)
  local states, position = {}, 1
  while position <= #packed do
    local case_index, tag, record_position = HEADER:unpack(packed, position)
    local state = {}
    if tag == SKIPPED then
      state.skip_reason, position = STRING_RECORD:unpack(packed, record_position)
    elseif tag == FAILED then
      state.error_message, position = STRING_RECORD:unpack(packed, record_position)
    else
      local verified, rounds
      state.bytes, verified, state.first_seconds, rounds, state.packed_samples, state.packed_event_samples, position =
        MEASURED_RECORD:unpack(packed, record_position)
      state.bytes = state.bytes > 0 and state.bytes or nil
      state.verified, state.rounds = verified == 1, case_states.unpack_numbers(rounds)
    end
    states[case_index] = state
  end
  return states
end

---The states of all the points. Access in order of position is fast, since one page at a time is unpacked.
---@class clbuf.StateStore
---@field private pages string[]
---@field private page_index integer
---@field private slots string[] the packed states of each point of the page `page_index`
local StateStore = {}
StateStore.__index = StateStore

---@private
---@param position integer
---@return integer slot_index
function StateStore:select_page(position)
  local page_index = (position - 1) // POINTS_PER_PAGE + 1
  if page_index ~= self.page_index then
    self.pages[self.page_index] = STRING_RECORD:rep(#self.slots):pack(table.unpack(self.slots))
    local page, offset = self.pages[page_index] or "", 1
    self.page_index, self.slots = page_index, {}
    while offset <= #page do
      self.slots[#self.slots + 1], offset = STRING_RECORD:unpack(page, offset)
    end
  end
  return (position - 1) % POINTS_PER_PAGE + 1
end

---@param position integer
---@return table<integer, clbuf.CaseState> states a copy, by the index of the case
function StateStore:load(position)
  local slot_index = self:select_page(position)
  return unpack_states(self.slots[slot_index] or "")
end

---@param position integer at most 1 above the highest position saved so far
---@param states table<integer, clbuf.CaseState>
function StateStore:save(position, states)
  local slot_index = self:select_page(position)
  self.slots[slot_index] = pack_states(states)
end

---@return clbuf.StateStore
function case_states.new_store() return setmetatable({ pages = {}, page_index = 1, slots = {} }, StateStore) end

return case_states
