-- Times implementations in interleaved rounds, and prints the results.
local cl = require "clbuf"
local implementations = require "bench.implementations"
local median = require("clbuf.support.statistics").compute_median
local text = require "clbuf.support.text"

local harness = {}

local ROUNDS = 10

-- Each of `entries` is "implementation.row". Returns the median seconds per operation of each entry that exists.
function harness.measure(entries, size, count, rounds)
  local samples, medians = {}, {}
  for round = 0, rounds or ROUNDS do
    for position = 1, #entries do
      -- Odd rounds run in reverse order, because an entry benefits from the cache state that the previous entry leaves.
      local entry = entries[round % 2 == 0 and position or #entries + 1 - position]
      local implementation, row = entry:match "(.*)%.(.*)"
      local timer = implementations[implementation] and implementations[implementation][row]
      if timer then
        samples[entry] = samples[entry] or {}
        if count > 1 then
          timer(size, 1) -- An untimed call evicts the previous entry's data from the cache.
        end
        samples[entry][round] = timer(size, count) -- Round 0 warms up.
      end
    end
  end
  for entry, entry_samples in pairs(samples) do
    medians[entry] = entry_samples[1] and median(entry_samples)
  end
  return medians
end

-- Returns the seconds per call of `action`, as the median of three samples of `iteration_count` calls.
function harness.time_action(action, iteration_count)
  local samples = {}
  for i = 1, 3 do
    local start_time = cl.now()
    for _ = 1, iteration_count do
      action()
    end
    samples[i] = (cl.now() - start_time) / iteration_count
  end
  return median(samples)
end

function harness.format_ratio(peer_seconds, clbuf_seconds)
  return peer_seconds and clbuf_seconds and ("%.2fx"):format(peer_seconds / clbuf_seconds) or "-"
end

function harness.format_efficiency(best_seconds, clbuf_seconds)
  return ("%.0f%%"):format(100 * best_seconds / clbuf_seconds)
end

function harness.format_rate(size, seconds) return seconds and text.format_number(size / seconds / 1e9) or "-" end

function harness.print_table(title, rows) print(("\n%s\n%s"):format(title, text.format_table(rows))) end

return harness
