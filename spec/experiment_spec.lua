local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local with_clock = require "spec.support.fake_clock"
local raises = helpers.assert_raises

local ctx = helpers.ctx

local function run_experiment(cases, sizes)
  return cl.experiment { context = ctx, sizes = sizes or 64, cases = cases, budget = 0 }
end

-- Two cases that take known times, of which the second has no verify and skips the small size.
local function run_synthetic_experiment(slowdown)
  local result
  with_clock(function(spend)
    local function set_up_steady_case(size)
      return { run = function() spend(size / 1e9) end, verify = function() return true end }
    end
    local function set_up_other_case(size, label)
      if label == "720p" then
        return { skip = "it needs more rows" }
      end
      return { run = function() spend(slowdown * size / 1e9) end, bytes = 2 * size }
    end
    result = cl.experiment {
      name = "frames",
      context = ctx,
      sizes = { { "1080p", 3000000 }, ["720p"] = "1MB", "8MiB" },
      cases = { { "steady", set_up_steady_case }, { "other", set_up_other_case } },
    }
  end)
  return result
end

describe("cl.experiment", function()
  it("verifies and times real transfers, and releases what each set-up made", function()
    local own <close> = cl.context()
    local q, max_live_count = own:queue(), 0
    local function set_up_write_case(size)
      local frame, buffer = cl.host("uchar", size):random(1), own:buffer(size)
      max_live_count = math.max(max_live_count, #own:inventory().buffers)
      return {
        run = function() q:write(buffer, frame) end,
        verify = function()
          local mapped <close> = q:map(buffer, "read")
          return not mapped:mismatch(frame)
        end,
      }
    end
    local result =
      cl.experiment { context = own, sizes = "1KiB..16KiB", cases = { { "write", set_up_write_case } }, budget = 0 }
    assert.equal(3, #result.results)
    local last = result.results[3]
    assert.same({ "write", 16384, true }, { last.method, last.bytes, last.verified })
    assert.is_true(max_live_count <= 2)
  end)

  it("keeps every sample of every round, with its own point #host", function()
    local result
    with_clock(function(spend)
      local function create_case(factor)
        local round_counts = {}
        return function(size)
          round_counts[size] = (round_counts[size] or 0) + 1
          return { run = function() spend(factor * size + round_counts[size]) end }
        end
      end
      result = run_experiment({ { "a", create_case(10) }, { "b", create_case(100) } }, { 1, 2 })
    end)
    for i, base in ipairs { 10, 100, 20, 200 } do
      local point, expected = result.results[i], { base + 1, base + 2, base + 3, base + 4, base + 5 }
      assert.same({ expected, expected }, { point.samples, point.rounds })
      assert.same({ base + 1, base + 3 }, { point.first_seconds, point.seconds })
    end
  end)

  it("runs the camera example #host #very_slow", function()
    local path = helpers.make_temporary_file ".json"
    local ran = helpers.run_clbuf("run examples/camera.lua " .. path)
    assert.same({ 0, "" }, { ran.status, ran.err })
    assert.matches(
      "write +pinned staging +upload +use_host_ptr +image\n +720p.*1080p.*4K.*Every result was verified",
      ran.out
    )
    assert.equal(15, #cl.load(path).results)
  end)

  it("has labelled sizes, unverified cases and cases that skip themselves #host", function()
    local result = run_synthetic_experiment(2)
    assert.same(
      { { method = "other", size = 1000000, size_label = "720p", reason = "it needs more rows" } },
      result.skipped
    )
    local other = result.results[3]
    assert.same({ "other", "1080p", 3000000, 6000000 }, { other.method, other.size_label, other.size, other.bytes })
    assert.matches(
      "^frames, on .*steady +other %(unverified%)\n +720p +1.00 +%-\n +1080p +1.00%* +1.00\n +8 MiB"
        .. ".*1080p +3.00 ms %+%-1%% +6.00 ms"
        .. ".*At 1080p, steady is 2.00 times as fast as other%."
        .. ".*2 of the 5 results are unverified.*Skipped other at 720p: it needs more rows%.$",
      tostring(result)
    )
    assert.matches("^steady is 2.00 times", (cl.versus(result.results[2], other)))
  end)

  it("is saved, loaded and compared #host", function()
    local old, new = helpers.make_temporary_file ".json", helpers.make_temporary_file ".json"
    cl.save(run_synthetic_experiment(2), old)
    cl.save(run_synthetic_experiment(4), new)
    assert.equal(tostring(run_synthetic_experiment(2)), tostring(cl.load(old)))
    assert.matches("\n,other,,6000000,0.006,[^\n]*,frames,3000000,1080p\n", cl.render(cl.load(old), "csv"))
    local compared = helpers.run_clbuf(("compare %s %s --fail-below 0.9"):format(old, new))
    assert.equal(1, compared.status)
    assert.matches("other +1080p .* slower\n.*Of 5 points, 2 are slower", compared.out)
    raises("CL_INVALID_VALUE", function() cl.advise(cl.load(old)) end, "needs a sweep")
  end)

  it("makes a page and charts, at one size too #host #gnuplot", function()
    local path = helpers.make_temporary_file ".json"
    cl.save(run_synthetic_experiment(2), path)
    assert.matches(
      "<h1>frames</h1>.*<img.*At 1080p, steady is.*<img.*<table",
      helpers.run_clbuf("report " .. path).out
    )
    assert.matches(">1080p<.*>steady<", cl.render(cl.load(path), "svg"))
    local single = run_experiment { { "clock", function() return { run = os.clock } end } }
    assert.matches(">64 B<.*>clock<", cl.render(single, "svg"))
  end)

  it("counts the variation between allocations in its intervals #host", function()
    math.randomseed(4)
    local covered_count = 0
    with_clock(function(spend)
      local function set_up_variable_case()
        local seconds = 1e-3 * math.exp((math.random() - 0.5) / 2)
        return { run = function() spend(seconds) end }
      end
      local plan = { context = ctx, cases = { { "case", set_up_variable_case } }, sizes = {}, budget = 0.03 }
      for size = 1, 40 do
        plan.sizes[size] = size
      end
      for _, result in ipairs(cl.experiment(plan).results) do
        covered_count = covered_count + (result.seconds_low <= 1e-3 and 1e-3 <= result.seconds_high and 1 or 0)
      end
    end)
    assert(covered_count >= 35, covered_count .. " of 40 intervals held the median")
  end)

  it("takes six rounds, and one more for each 0.01 s of the budget, up to 30 #host", function()
    with_clock(function(spend)
      local function set_up_case()
        return { run = function() spend(1e-3) end }
      end
      for budget, count in pairs { [0] = 6, [0.03] = 9, [1] = 30 } do
        local plan = { context = ctx, sizes = 1, cases = { { "case", set_up_case } }, budget = budget }
        assert.equal(count, #cl.experiment(plan).results[1].rounds)
      end
    end)
  end)

  it("gives a slow size five rounds, spread over the whole run #host", function()
    with_clock(function(spend)
      local visits = {}
      local function set_up_case(size)
        visits[#visits + 1] = size
        return { run = function() spend(size == 2 and 10 or 1e-6) end }
      end
      cl.experiment { context = ctx, sizes = { 1, 2 }, cases = { { "case", set_up_case } }, budget = 0.03 }
      assert.equal("12" .. ("112"):rep(4), table.concat(visits))
    end)
  end)

  it("fails unless verify returns true #host", function()
    for _, verify_result in ipairs { false, 17 } do
      local function set_up_case()
        return { run = os.clock, verify = function() return verify_result, "row 3 is wrong" end }
      end
      raises(
        "verification_failed",
        function() run_experiment({ { "mine", set_up_case } }, { tiny = 8 }) end,
        ("mine of tiny was not verified: verify returned %s (row 3 is wrong)"):format(verify_result)
      )
    end
  end)

  it("reports each error in its options #host", function()
    local function set_up_valid_case() return { run = os.clock } end
    for cause, attempt in pairs {
      ["has no context"] = function() cl.experiment { sizes = 1, cases = { { "a", set_up_valid_case } } } end,
      ["is empty"] = function() run_experiment {} end,
      ['two cases are called "a"'] = function()
        run_experiment { { "a", set_up_valid_case }, { "a", set_up_valid_case } }
      end,
      ['the set-up of "a" returns is a function'] = function()
        run_experiment { { "a", function() return os.clock end } }
      end,
      ['"verfiy"'] = function()
        run_experiment { { "a", function() return { run = os.clock, verfiy = set_up_valid_case } end } }
      end,
      ["a size of its own"] = function() run_experiment({ { "a", set_up_valid_case } }, { x = 4, y = 4 }) end,
    } do
      raises("CL_INVALID_VALUE", attempt, cause)
    end
  end)
end)
