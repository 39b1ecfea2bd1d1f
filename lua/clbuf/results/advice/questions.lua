-- Answers the questions of the advice from a sweep. Each gets a verdict only if the intervals support one.
local series = require "clbuf.results.series"
local statistics = require "clbuf.support.statistics"
local text = require "clbuf.support.text"
local timings = require "clbuf.results.timings"

local questions = {}

local CANNOT_TELL = "cannot tell"
-- A method is recommended if it is significantly faster, and by about this factor.
local MIN_SPEEDUP = 1.1
-- It is rejected if its upper bound is below this speedup.
local MAX_NEGLIGIBLE_SPEEDUP = 1.3
-- A shorter transfer is dominated by fixed overhead, and so does not predict the rate of large ones.
local MIN_TRANSFER_SECONDS = 250e-6
local NORMAL_LINK_UTILIZATION = 0.7

---@class clbuf.SweepIndex
---@field sweep clbuf.Measured
---@field costs table
---@field find_series fun(direction: string, method: string): clbuf.Series?
---@field find_largest fun(direction: string, method: string): clbuf.Result? at the largest size
---@field fastest clbuf.Result? to the device, at the largest size
---@field is_too_small boolean whether the largest size is too quick to say anything of large transfers

---@param candidate clbuf.Timing?
---@param baseline clbuf.Timing?
---@return boolean? is_better nil if the intervals cannot tell
local function is_better(candidate, baseline)
  if not (candidate and baseline) then
    return false
  end
  local ratio, low, high = statistics.compute_speedup(candidate, baseline)
  if low > 1 and ratio > MIN_SPEEDUP then
    return true
  elseif high < MAX_NEGLIGIBLE_SPEEDUP then
    return false
  end
  return nil
end

---@param result clbuf.Result
---@return string
local function format_rate(result)
  return text.format_rate(result.gb_per_s) .. " " .. timings.format_interval(result)
end

---The smallest size from which `winner` is faster than `pageable` at every size.
---@param winner clbuf.Series
---@param pageable clbuf.Series
---@return integer
local function find_crossover_size(winner, pageable)
  local first = #pageable.points
  while
    first > 1 and is_better(winner.points_by_size[pageable.points[first - 1].bytes], pageable.points[first - 1])
  do
    first = first - 1
  end
  return pageable.points[first].bytes
end

---Selects the simplest method unless another is significantly faster.
---@param sweep_index clbuf.SweepIndex
---@param direction string
---@return string? verdict
---@return string? observed
local function evaluate_transfer_methods(sweep_index, direction)
  local pageable = sweep_index.find_series(direction, "pageable")
  if not pageable then
    return nil
  end
  local threads = sweep_index.sweep.device.unified_memory and "threads through a mapping"
    or "threads through pinned memory"
  local names = { pageable = "a plain transfer", mapped = "a mapping", staged = threads }
  local baseline = pageable.points[#pageable.points]
  local best, rates, is_inconclusive =
    baseline, { ("%s by %s"):format(format_rate(baseline), names.pageable) }, false
  for _, method in ipairs { "mapped", "staged" } do
    local other = sweep_index.find_series(direction, method)
    local candidate = other and other.points_by_size[baseline.bytes]
    if candidate then
      rates[#rates + 1] = ("%s by %s"):format(format_rate(candidate), names[method])
      is_inconclusive = is_inconclusive or is_better(candidate, baseline) == nil
      if is_better(candidate, baseline) and candidate.seconds < best.seconds then
        best = candidate
      end
    end
  end
  if #rates == 1 then
    return nil
  end
  local observed = ("At %s, data moves at %s."):format(text.format_size(baseline.bytes), text.format_list(rates))
  if best == baseline then
    return is_inconclusive and CANNOT_TELL or names.pageable, observed
  end
  local crossover_size = find_crossover_size(assert(sweep_index.find_series(direction, best.method)), pageable)
  local gain = " The best is %s the plain transfer, and surely ahead from %s up."
  return names[best.method],
    observed .. gain:format(timings.format_speedup(best, baseline), text.format_size(crossover_size))
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_latency(sweep_index)
  local pageable = sweep_index.find_series("htod", "pageable")
  if not pageable or #pageable.points < 2 then
    return nil
  end
  local smallest, peak = pageable.points[1], pageable.peak
  local observed = ("A write of %s takes %s, and it needs %s to reach half of its peak of %s."):format(
    text.format_size(smallest.bytes),
    timings.format_time(smallest),
    text.format_size(pageable.half_peak.bytes),
    format_rate(peak)
  )
  local _, low, high = statistics.compute_speedup(peak, smallest)
  local scale = peak.bytes / smallest.bytes
  if scale * low > 2 then
    return "they are much slower", observed
  elseif scale * high < 2 then
    return "not at these sizes", observed
  end
  return CANNOT_TELL, observed
end

---@param sweep_index clbuf.SweepIndex
---@param method "pinned"|"registered"
---@param cost number? seconds that the method takes once for each block
---@param cost_name string
local function evaluate_pinning_method(sweep_index, method, cost, cost_name)
  local pinned, pageable = sweep_index.find_largest("htod", method), sweep_index.find_largest("htod", "pageable")
  if not (pinned and pageable and cost) then
    return nil
  end
  local observed = ("%s %s takes %s. It is then written at %s, against %s from ordinary memory."):format(
    cost_name,
    text.format_size(pinned.bytes),
    text.format_seconds(cost),
    format_rate(pinned),
    format_rate(pageable)
  )
  local is_beneficial = is_better(pinned, pageable)
  if is_beneficial == nil then
    return CANNOT_TELL, observed
  elseif not is_beneficial then
    return "it does not pay", observed
  end
  local function compute_break_even_count(other)
    return math.max(1, math.ceil(cost / (other.seconds - pinned.seconds)))
  end
  local count = compute_break_even_count(pageable)
  observed = observed .. (" That pays after %.0f transfer%s"):format(count, count == 1 and "" or "s")
  local staged = sweep_index.find_largest("htod", "staged")
  if is_better(pinned, staged) then
    observed = observed .. (", or after %.0f against copying with threads"):format(compute_break_even_count(staged))
  end
  return "it pays", observed .. "."
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_pinning(sweep_index)
  return evaluate_pinning_method(sweep_index, "pinned", sweep_index.costs.pinning_seconds, "Pinning")
end

---Staging needs no change to the memory, so registration is rejected where staging is faster.
---@param sweep_index clbuf.SweepIndex
local function evaluate_registration(sweep_index)
  local cost = sweep_index.costs.registration_seconds
  local registered, staged =
    sweep_index.find_largest("htod", "registered"), sweep_index.find_largest("htod", "staged")
  if registered and staged and is_better(staged, registered) then
    local observed = "At %s, registered memory is written at %s, and copying with threads reaches %s."
    return "it does not pay",
      observed:format(text.format_size(staged.bytes), format_rate(registered), format_rate(staged))
  end
  return evaluate_pinning_method(sweep_index, "registered", cost, "Registering and unregistering")
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_mapping(sweep_index)
  local costs, fastest = sweep_index.costs, sweep_index.fastest
  if not (fastest and costs.mapping_seconds) then
    return nil
  end
  local observed = ("A map and an unmap of %s take %s, and the fastest transfer %s."):format(
    text.format_size(fastest.bytes),
    text.format_seconds(costs.mapping_seconds),
    timings.format_time(fastest)
  )
  local low, high =
    costs.mapping_seconds_low or costs.mapping_seconds, costs.mapping_seconds_high or costs.mapping_seconds
  if high < fastest.seconds_low / 2 then
    return "it moves no data", observed
  elseif low > fastest.seconds_high / 2 then
    return "it copies the buffer", observed
  end
  return CANNOT_TELL, observed
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_duplex(sweep_index)
  local both, up, down =
    sweep_index.find_largest("duplex", "pinned"),
    sweep_index.find_largest("htod", "pinned"),
    sweep_index.find_largest("dtoh", "pinned")
  if not (both and up and down) then
    return nil
  end
  local sequential = {}
  for _, key in ipairs { "seconds", "seconds_low", "seconds_high" } do
    sequential[key] = up[key] + down[key]
  end
  local observed = ("A write and a read of %s take %s in turn, and %s on two queues."):format(
    text.format_size(both.bytes),
    timings.format_time(sequential),
    timings.format_time(both)
  )
  local overlaps = is_better(both, sequential)
  if overlaps == nil then
    return CANNOT_TELL, observed
  end
  return overlaps and "they overlap" or "they gain nothing from it", observed
end

---The largest size at which both ways were measured, since an image cannot be as large as a buffer everywhere.
---@param sweep_index clbuf.SweepIndex
---@param direction string
---@return clbuf.Result? buffer
---@return clbuf.Result? image
local function find_buffer_and_image_results(sweep_index, direction)
  for _, pair in ipairs { { "pinned", "pinned_image" }, { "staged", "staged_image" }, { "pageable", "image" } } do
    local buffer_series, image_series =
      sweep_index.find_series(direction, pair[1]), sweep_index.find_series(direction, pair[2])
    local image = image_series and image_series.points[#image_series.points]
    if buffer_series and image and buffer_series.points_by_size[image.bytes] then
      return buffer_series.points_by_size[image.bytes], image
    end
  end
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_images(sweep_index)
  local sentences, cost_more, is_inconclusive = {}, false, false
  for _, direction in ipairs { { "htod", "to" }, { "dtoh", "from" } } do
    local buffer, image = find_buffer_and_image_results(sweep_index, direction[1])
    if buffer and image then
      local sentence = "At %s, data moves %s an image at %s, and %s a buffer at %s."
      table.insert(
        sentences,
        sentence:format(
          text.format_size(image.bytes),
          direction[2],
          format_rate(image),
          direction[2],
          format_rate(buffer)
        )
      )
      local is_image_slower = is_better(buffer, image)
      local is_large_enough = image.seconds >= MIN_TRANSFER_SECONDS
      cost_more = cost_more or is_large_enough and is_image_slower == true
      is_inconclusive = is_inconclusive or not is_large_enough or is_image_slower == nil
    end
  end
  if not sentences[1] then
    return nil
  end
  local verdict = cost_more and "they cost more" or is_inconclusive and CANNOT_TELL or "they cost no more"
  return verdict, table.concat(sentences, " ")
end

---@param sweep_index clbuf.SweepIndex
local function evaluate_link(sweep_index)
  local limit, fastest = sweep_index.sweep.link, sweep_index.fastest
  if not (limit and fastest) then
    return nil
  end
  local utilization = fastest.gb_per_s / limit.gb_per_s
  local observed = ("The link is PCIe %.0f x%.0f, with a limit of %s. "):format(
    limit.generation,
    limit.lanes,
    text.format_rate(limit.gb_per_s)
  ) .. ("The best transfer of %s reaches %s, which is %.0f%% of it; 70 to 90%% is normal."):format(
    text.format_size(fastest.bytes),
    format_rate(fastest),
    100 * utilization
  )
  if utilization * fastest.seconds / fastest.seconds_high >= NORMAL_LINK_UTILIZATION then
    return "it is normal", observed
  elseif utilization * fastest.seconds / fastest.seconds_low < NORMAL_LINK_UTILIZATION then
    return "it falls short", observed
  end
  return CANNOT_TELL, observed
end

-- Each returns a verdict and what was observed, or nothing if the sweep lacks what it needs.
local TOPICS = {
  { "upload", function(sweep_index) return evaluate_transfer_methods(sweep_index, "htod") end },
  { "download", function(sweep_index) return evaluate_transfer_methods(sweep_index, "dtoh") end },
  { "latency", evaluate_latency },
  { "pinning", evaluate_pinning },
  { "registration", evaluate_registration },
  { "mapping", evaluate_mapping },
  { "duplex", evaluate_duplex },
  { "images", evaluate_images },
  { "link", evaluate_link },
}

---Only the sweep's first flag set counts, since that is the one whose costs were measured.
---@param sweep clbuf.Measured
---@return clbuf.SweepIndex
local function index_sweep(sweep)
  local results = {}
  for _, result in ipairs(sweep.results) do
    if result.flags == sweep.results[1].flags then
      results[#results + 1] = result
    end
  end
  local list, by_name = series.group_results(results)
  local sizes, costs = series.list_sizes(list), assert(sweep.costs)
  local largest = costs.bytes or sizes[#sizes]
  local function find_series(direction, method)
    return by_name[series.format_name {
      direction = direction,
      method = method,
      flags = results[1] and results[1].flags,
    }]
  end
  local function find_largest(direction, method)
    local found = find_series(direction, method)
    return found and found.points_by_size[largest]
  end
  local fastest = series.find_competitors(list, "htod", largest)[1]
  local transfer = fastest or series.find_competitors(list, "dtoh", largest)[1]
  local is_too_small = transfer ~= nil and transfer.seconds < MIN_TRANSFER_SECONDS
  return {
    sweep = sweep,
    costs = costs,
    find_series = find_series,
    find_largest = find_largest,
    fastest = fastest,
    is_too_small = is_too_small,
  }
end

---@param sweep clbuf.Measured
---@return clbuf.Advice[]
function questions.evaluate(sweep)
  local sweep_index, findings = index_sweep(sweep), {}
  for _, topic in ipairs(TOPICS) do
    local verdict, observed = topic[2](sweep_index)
    if verdict and sweep_index.is_too_small and topic[1] ~= "latency" then
      verdict = CANNOT_TELL
    end
    if verdict then
      findings[#findings + 1] = { topic = topic[1], verdict = verdict, observed = observed }
    end
  end
  return findings
end

return questions
