-- The model test, with the layer as the checker. Run it under `clbuf check` and the shim's `unhurried` mode, since the
-- module's own polls would otherwise tell the layer of more finished commands than the model knows of.
--
-- Whatever the model accepts must give no finding, and the model's bytes. In every other program the module is told to
-- let one mistake through, and the layer must then name it.
local History = require "spec.layer.history"
local Run = require "spec.model.run"
local cl = require "clbuf"
local expected_divergences = require "spec.layer.expected_divergences"
local finding_table = require "clbuf.cli.tools.finding_table"
local run_program = require "spec.model.program"
local stacks = require "clbuf.cli.tools.stacks"

local OPERATIONS, FIRST_SEED = tonumber(arg[1]), tonumber(arg[2] or 1)
local TOLERABLE = {
  "use_while_mapped",
  "overlapping_maps",
  "write_to_read_map",
  "map_pending",
  "transfer_pending",
  "unmapped_host_access",
  "unordered_access",
}
local IS_TOLERABLE = {}
for _, name in ipairs(TOLERABLE) do
  IS_TOLERABLE[name] = true
end

local ctx <close> = cl.context()
local settings, done, seed = { ctx = ctx, counters = {}, cell = 8192 }, 0, FIRST_SEED
local named, counted, divergent_count = {}, {}, 0
local history, has_diverged

local directory = os.getenv "CLBUF_DIRECTORY"
local reader, records = finding_table.open(directory, stacks.open(directory), {}), {}

-- Returns the findings whose counts have risen since the last call. Reader:poll would also print them.
local function read_new_findings()
  for index = #records + 1, reader:read_header().record_count do
    reader.file:seek("set", reader.header_layout.size + (index - 1) * reader.record_layout.size)
    records[index] = reader.record_layout:read(reader.file)
  end
  local found = {}
  for index, record in ipairs(records) do
    local is_finding = record.kind == "certain" or record.kind == "possible"
    local count = is_finding and select(2, reader.stacks:get_store():read_entry(record.key)) or 0
    found[#found + 1] = count > (counted[index] or 0) and reader:build_finding(record) or nil
    counted[index] = count
  end
  return found
end

-- The programs take the hazards in turn, so that the common ones do not crowd out the others.
local function get_expected_hazard() return seed % 2 == 0 and TOLERABLE[seed // 2 % #TOLERABLE + 1] end

local function is_expected_mistake(verdicts, what)
  for name in pairs(verdicts) do
    if not IS_TOLERABLE[name] then
      return false
    end
  end
  -- The module makes a tolerated unmap legal, by waiting for the transfers that use the mapping.
  return verdicts[get_expected_hazard()] and not what:find " unmap "
end

local function make_mistake(run, verdicts, call, what)
  local name, result = Run.try_call(run, verdicts, function() return run.ctx:tolerate(call) end)
  assert(name == "accepted" or result:find "the driver failed", result)
  run.is_aborted = true
  history:record_step(run, what)
  local findings = read_new_findings()
  for _, finding in ipairs(findings) do
    if verdicts[finding.name] then
      named[finding.name] = (named[finding.name] or 0) + 1
      return finding.name
    end
  end
  local message = findings[1] and findings[1].message or "nothing"
  for hazard in pairs(verdicts) do
    assert(
      expected_divergences.for_miss(history, hazard),
      ("%s is %s, and the layer says %s"):format(what, hazard, message)
    )
  end
  has_diverged = true
  return get_expected_hazard()
end

local function expect_no_findings(run, what, is_taken)
  history:record_step(run, what, is_taken)
  for _, finding in ipairs(read_new_findings()) do
    assert(
      expected_divergences.for_finding(history, finding),
      ("%s is legal, and the layer says %s"):format(what, finding.message)
    )
    has_diverged = true
  end
end

function settings.try_call(run, verdicts, call, what)
  if is_expected_mistake(verdicts, what) then
    return make_mistake(run, verdicts, call, what)
  end
  local name, result = Run.try_call(run, verdicts, call)
  expect_no_findings(run, what, name == "accepted")
  return name, result
end

-- Some mistakes are rare, so the test goes on for longer if it has not yet seen each named.
local function is_finished()
  for _, name in ipairs(TOLERABLE) do
    if not named[name] then
      return done >= 4 * OPERATIONS
    end
  end
  return done >= OPERATIONS
end

while not is_finished() do
  history, has_diverged = History.new(ctx), false
  done = done + run_program(seed, settings)
  local is_aborted = history.run.is_aborted
  if not is_aborted then
    expect_no_findings(history.run, "the end of seed " .. seed)
  end
  -- The collector releases what the program has made, and what a mistake has left behind may give more findings.
  history = nil
  collectgarbage()
  for _, late in ipairs(read_new_findings()) do
    assert(
      is_aborted or expected_divergences.is_unread_result(late),
      ("after seed %d, the layer says %s"):format(seed, late.message)
    )
  end
  seed, divergent_count = seed + 1, divergent_count + (has_diverged and 1 or 0)
end
for _, name in ipairs(TOLERABLE) do
  print(name, named[name] or 0)
end
print(("%d of %d programs had an expected divergence"):format(divergent_count, seed - FIRST_SEED))
