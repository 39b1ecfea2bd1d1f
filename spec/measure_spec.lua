local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local inference = require "clbuf.benchmark.placement_inference"
local statistics = require "clbuf.support.statistics"
local with_clock = require "spec.support.fake_clock"

local function make_timing(name, seconds, spread)
  return { name = name, seconds = seconds, seconds_low = seconds / spread, seconds_high = seconds * spread }
end

describe("statistics #host", function()
  it("give an interval that contains the median 95 times in 100", function()
    math.randomseed(1)
    for _, count in ipairs { 3, 5, 6, 9, 12, 40 } do
      local covered_count = 0
      for _ = 1, 2000 do
        local samples = {}
        for i = 1, count do
          samples[i] = math.exp(math.random() + math.random() - 1)
        end
        local _, low, high = statistics.compute_median(samples)
        covered_count = covered_count + (low <= 1 and 1 <= high and 1 or 0)
      end
      assert(covered_count >= 1860, ("%d samples: %d of 2000"):format(count, covered_count))
    end
    assert.same({ 3.5, 1, 9 }, { statistics.compute_median { 9, 1, 3, 4, 2, 5 } })
  end)
end)

describe("cl.measure", function()
  it("interleaves the functions, prepares each sample, and gives a rate only for bytes", function()
    local q, buffer, order = helpers.ctx:queue(), helpers.ctx:buffer(4096), {}
    local measurements = cl.measure({
      { "a", function() order[#order + 1] = "a" end },
      {
        "b",
        function()
          order[#order + 1] = "b"
          return q:fill(buffer, "x")
        end,
      },
    }, { budget = 0, before = function() order[#order + 1] = "-" end })
    assert.equal("-a-b" .. ("-a-b-b-a"):rep(3), table.concat(order))
    assert.is_true(
      measurements.a.event_seconds == nil and measurements.b.event_seconds >= 0 and measurements.b.gb_per_s == nil
    )
    local rated = cl.measure(os.clock, { bytes = "1MB", budget = 0 })
    assert.near(1e-3 / rated.seconds, rated.gb_per_s, 1e-6)
  end)

  it("prints a list as a table #host", function()
    with_clock(function(advance_clock)
      local measurements = cl.measure(
        { { "quick", function() advance_clock(1e-3) end }, { "slow", function() advance_clock(4e-3) end } },
        { bytes = "2MB" }
      )
      assert.matches(
        "time +95%% interval +GB/s\n +quick +1.00 ms +990 us to 1.01 ms +2.00\n +slow +4.00 ms",
        tostring(measurements)
      )
      assert.equal(measurements[2], measurements.slow)
    end)
  end)

  it("counts correlated samples as one #host", function()
    math.randomseed(2)
    local covered_count = 0
    for _ = 1, 100 do
      with_clock(function(advance_clock)
        local changes_at, factor = 0, 1
        local function run_workload()
          if cl.now() >= changes_at then
            changes_at, factor = cl.now() + 0.01, math.exp((math.random() - 0.5) / 2)
          end
          advance_clock(2e-4 * factor)
        end
        local measurements = cl.measure(run_workload)
        covered_count = covered_count
          + (measurements.seconds_low <= 2e-4 and 2e-4 <= measurements.seconds_high and 1 or 0)
      end)
    end
    assert(covered_count >= 88, covered_count .. " of 100 intervals held the median")
  end)

  it("finds no winner between equals while the machine slows down #host", function()
    math.randomseed(3)
    for _, budget in ipairs { 0, 0.01, 0.1 } do
      local wins = 0
      for _ = 1, 200 do
        with_clock(function(advance_clock)
          local start_time = cl.now()
          local function run_workload() advance_clock(5e-4 * (1 + cl.now() - start_time) * (1 + math.random() / 2)) end
          local measurements = cl.measure({ { "a", run_workload }, { "b", run_workload } }, { budget = budget })
          wins = wins + (select(2, cl.versus(measurements.a, measurements.b)) and 1 or 0)
        end)
      end
      assert(wins <= 2, ("%d of 200 at a budget of %g"):format(wins, budget))
    end
  end)

  it("rejects a list that it would read only in part #host", function()
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() cl.measure { { "a", os.clock }, budget = 1 } end,
      "plain list"
    )
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() cl.measure { { "a", os.clock, 1 } } end,
      "more than a name"
    )
  end)
end)

describe("cl.versus #host", function()
  it("names a winner, says that there is no difference, or says that it cannot tell", function()
    local a = make_timing("a", 1, 1.02)
    assert.same({ "a is 2.00 times as fast as b", a }, { cl.versus(make_timing("b", 2, 1.02), a) })
    assert.same({ "a is at least 1.96 times as fast as b", a }, { cl.versus(a, make_timing("b", 20, 10)) })
    assert.same({ "no difference" }, { cl.versus(a, make_timing("b", 1.01, 1.02)) })
    assert.same({ "cannot tell" }, { cl.versus(a, make_timing("b", 1.01, 11)) })
  end)
end)

describe("placement", function()
  -- Each step takes 20 us at the small size, and the given milliseconds more at the large one.
  local function make_step_timings(growths, spread)
    local times = { small = {}, large = {} }
    for step, milliseconds in pairs(growths) do
      local large = 2e-5 + milliseconds / 1000
      times.small[step], times.large[step] =
        { low = 2e-5, high = 2.2e-5 }, { low = large, high = large * (spread or 1.1) }
    end
    return times
  end

  it("follows from how the steps grow #host", function()
    local plain = make_step_timings { transfer = 5, kernel = 0.2 }
    local function infer_placement(growths, is_unified, spread)
      return (inference.infer_placement(make_step_timings(growths, spread), plain, is_unified))
    end
    assert.equal("copied at map", infer_placement { map = 5, unmap = 0, kernel = 0.2 })
    assert.equal("read over the link", infer_placement { map = 0, unmap = 0, kernel = 5 })
    assert.equal("shared with the host", infer_placement({ map = 0, unmap = 0, kernel = 0.2 }, true))
    assert.equal("closed to the host", infer_placement { kernel = 0.2 })
    assert.equal("cannot tell", infer_placement({ map = 0.5, unmap = 0, kernel = 0.2 }, true, 11))
  end)

  it("is inconclusive if a copy would be too short to measure #host", function()
    local probed, plain =
      make_step_timings { map = 0.03, unmap = 0.03, kernel = 0 }, make_step_timings { transfer = 0.03, kernel = 0 }
    local found, reason = inference.infer_placement(probed, plain, false)
    assert.equal("cannot tell", found)
    assert.matches("larger size", reason)
    assert.same({}, inference.infer_copies(probed, plain))
  end)

  it("is never shared with the host where a map takes as long as a write #host", function()
    local queue = core.members.queue
    local write, map, run = queue.write, queue.map, queue.run
    finally(function()
      queue.write, queue.map, queue.run = write, map, run
    end)
    with_clock(function(advance_clock)
      local function add_transfer_time(command)
        return function(q, buffer, ...)
          advance_clock(2e-5 + buffer.size / 1e10)
          return command(q, buffer, ...)
        end
      end
      queue.write, queue.map = add_transfer_time(write), add_transfer_time(map)
      function queue.run(...)
        advance_clock(1e-3)
        return run(...)
      end
      for size, expected in pairs { ["4KiB"] = "cannot tell", ["64KiB"] = "cannot tell", ["2MiB"] = "copied at map" } do
        assert.equal(expected, cl.placement(helpers.ctx, "alloc_host_ptr", { size = size }).placement)
      end
    end)
  end)
end)

describe("a public function that is written in Lua #host", function()
  it("rejects arguments that it would ignore", function()
    local view, lab = cl.host("int", 1), cl.lab("name", "question", {})
    local sweep = cl.load "docs/h100.json"
    for _, call in ipairs {
      { cl.measure, os.clock, {}, 1 },
      { cl.versus, 1, 2, 3 },
      { cl.experiment, {}, 1 },
      { cl.sweep, { sizes = 1 }, 1 },
      { cl.render, sweep, "csv", 1 },
      { cl.save, sweep, "/nowhere/a", "json", 1 },
      { cl.load, "a.json", "b.json" },
      { cl.advise, sweep, sweep },
      { cl.compare, sweep, sweep, {}, 1 },
      { cl.flags, "read_only", "use_host_ptr" },
      { cl.placement, helpers.ctx, "none", {}, 1 },
      { cl.kernels, helpers.ctx, "memory", "layouts" },
      { cl.scenario, "pinned-remap", {}, 1 },
      { cl.trace, os.clock, "/nowhere/a", 1 },
      { cl.live, helpers.ctx, 1 },
      { cl.help, "map", "fill" },
      { view.hexdump, view, 0, 4, 1 },
      { view.snapshot, view, 1 },
      { view.diff, view, view, 1 },
      { lab.size, lab, 1, 2 },
    } do
      helpers.assert_raises("CL_INVALID_VALUE", function() call[1](table.unpack(call, 2)) end, "too many arguments")
    end
    lab:finish()
  end)
end)
