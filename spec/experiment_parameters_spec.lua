local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local json = require "dkjson"
local with_clock = require "spec.support.fake_clock"
local it_with_checks = analyzer.select_it_with_checks(it, pending)
local raises = helpers.assert_raises

local function list_integers(count)
  local values = {}
  for i = 1, count do
    values[i] = i
  end
  return values
end

-- Runs one case, "work", on a fake clock. Each set-up calls `get_seconds`, which returns a run's time and its bytes.
local function run_synthetic(parameters, get_seconds, options)
  local result
  with_clock(function(advance_clock)
    local function set_up_case(point)
      local seconds, bytes = get_seconds(point)
      return { run = function() advance_clock(seconds) end, verify = function() return true end, bytes = bytes }
    end
    options = options or { budget = 0 }
    options.context, options.parameters, options.cases = helpers.ctx, parameters, { { "work", set_up_case } }
    result = cl.experiment(options)
  end)
  return result
end

local function run_cases(parameters, cases)
  return cl.experiment { context = helpers.ctx, parameters = parameters, cases = cases, budget = 0 }
end

local function save_and_load(document)
  local path = helpers.make_temporary_file ".json"
  cl.save(document, path)
  return cl.load(path)
end

local function get_round_counts(document)
  local counts = {}
  for i, result in ipairs(document.results) do
    counts[i] = #result.rounds
  end
  return counts
end

local MARK_SOURCE = "kernel void mark(global int *x) { x[get_global_id(1) * 4 + get_global_id(0)] = 1; }"
local GRID = { { "chunk_size", "1MiB..16MiB" }, { "count", { 1, 2 } } }

local function get_grid_seconds(point)
  assert(point.chunk_size < 16 << 20 or point.count == 1, "too large")
  return (point.chunk_size == 4 << 20 and 1e-3 or 3e-3) * point.count, 1000000
end

describe("an experiment over parameters", function()
  it("times a kernel by work-group shape, and lists the shape that is invalid", function()
    local q, kernel = helpers.ctx:queue(), helpers.ctx:program(MARK_SOURCE):kernel "mark"
    local function set_up_case(point)
      local buffer, width, height = helpers.ctx:buffer(64), point.shape:match "(%d+)x(%d+)"
      local range = { 4, 4, group = { tonumber(width), tonumber(height) } }
      return {
        run = function() return q:run(kernel, range, buffer) end,
        verify = function() return q:read(buffer):as("int"):sum() == 16 end,
      }
    end
    local result = run_cases({ { "shape", { "65536x65536", "2x2" } } }, { { "mark", set_up_case } })
    assert.same({ { shape = "2x2" }, true }, { result.results[1].parameters, result.results[1].verified })
    assert.same({ 1, 1, "mark" }, { #result.results, #result.failed, result.failed[1].method })
    assert.same({ shape = "65536x65536" }, result.failed[1].parameters)
    assert.matches("CL_INVALID_WORK_", result.failed[1].message)
    assert.is_nil(result.results[1].gb_per_s)
  end)

  it_with_checks("attributes a kernel's finding to the point that launched it and then failed", function()
    local q, buffer = helpers.ctx:queue(), helpers.ctx:buffer(64)
    local kernel = helpers.ctx:program(MARK_SOURCE):kernel "mark"
    local function set_up_case(point)
      return {
        run = function()
          q:run(kernel, { 4, point.row_count, group = { 2, 2 } }, buffer)
          assert(point.row_count == 4, "too many rows")
        end,
      }
    end
    local result = run_cases({ { "row_count", { 6, 4 } } }, { { "mark", set_up_case } })
    assert.same({ 1, 1 }, { #result.results, #result.failed })
    assert.matches("too many rows\n.*kernel_out_of_range", result.failed[1].message)
  end)

  it("gives every set-up its own table for each combination #host", function()
    local visits = {}
    local result = run_synthetic({ { "b", { "x", "y" } }, { "a", { false, true } } }, function(point)
      visits[#visits + 1], point.a = point.b .. tostring(point.a), "changed"
      return 1e-3
    end)
    assert.equal(("xfalse xtrue yfalse ytrue "):rep(6), table.concat(visits, " ") .. " ")
    assert.same({ a = false, b = "y" }, result.results[3].parameters)
    assert.equal(4, #result.best)
    local by_name = run_synthetic({ b = { 1 }, a = "1KiB" }, function() return 1e-3 end)
    assert.same(
      { { name = "a", values = { 1024 }, unit = "bytes" }, { name = "b", values = { 1 } } },
      by_name.parameters
    )
  end)

  it("prints a column, a matrix or a sorted table, and names the best #host", function()
    local grid = run_synthetic(GRID, get_grid_seconds)
    assert.same({ grid.results[3] }, grid.best)
    assert.matches(
      "Time of work, with count across\n +chunk_size +1 +2\n +1 MiB +3.00 ms^ +6.00 ms^\n +4 MiB +1.00 ms%* +2.00 ms^\n"
        .. " +16 MiB +3.00 ms^ +failed\n.*GB/s.*Fastest: chunk_size=4 MiB, count=1 %(1.00 ms %+%-1%%, 1.00 GB/s%)"
        .. ".*2.00 times as fast.*^ has fewer samples.*Failed work at chunk_size=16 MiB, count=2: [^\n]*too large%.$",
      tostring(grid)
    )
    local function get_seconds(point) return 1e-3 * (point.a + 2 * point.b + 4 * point.c) end
    local column = run_synthetic({ { "a", { 0 } }, { "b", { 2, 1 } }, { "c", { 0 } } }, get_seconds)
    assert.matches("\n +b +work\n +2 +4.00 ms %+%-1%%^\n +1 +2.00 ms %+%-1%%%*\n", tostring(column))
    local sorted = run_synthetic({ { "a", { 2, 1 } }, { "b", { 0, 1 } }, { "c", { 1, 0 } } }, get_seconds)
    assert.matches(
      "case +a +b +c +time\n +work +1 +0 +0 +1.00 ms[^\n]*\n +work +2 +0 +0 +2.00 ms",
      tostring(sorted)
    )
    assert.matches("^work %(a=1, b=0, c=0%) is 2.00 times", (cl.versus(sorted.best[1], sorted.results[2])))
    raises("CL_INVALID_VALUE", function() cl.render(sorted, "svg") end, "at most two parameters")
  end)

  it("draws a curve for one parameter and a heat map for two #host #gnuplot", function()
    local curve = run_synthetic({ { "shape", { "8x8", "16x4" } } }, function() return 1e-3 end)
    local grid = run_synthetic(GRID, get_grid_seconds)
    assert.matches(">8x8<.*>16x4<.*>shape<", cl.render(curve, "svg"))
    assert.matches(">1.00 ms%*<.*>failed<", cl.render(grid, "svg"))
    assert.matches(
      'against shape</h2>\n<img.*against chunk_size and count</h2>\n<img.*class="best">1.00 ms%*',
      cl.render({ curve, grid }, "html")
    )
    raises("CL_INVALID_VALUE", function() cl.render({ curve, grid }, "png") end, "different parameters")
  end)

  it("runs the examples #host #very_slow", function()
    for name, result_count in pairs { streaming = 20, ["struct-layout"] = 10 } do
      local path = helpers.make_temporary_file ".json"
      local ran = helpers.run_clbuf(("run examples/%s.lua %s"):format(name, path))
      assert.same({ 0, "", result_count }, { ran.status, ran.err, #cl.load(path).results })
      assert.matches("Fastest: .*Every result was verified", ran.out)
    end
  end)
end)

describe("an error at one point #host", function()
  it("ends only its own case there, in any step and any round", function()
    local call_counts = {}
    local function set_up_failing_case(point)
      local function make_step(name)
        return function()
          call_counts[point.step] = (call_counts[point.step] or 0) + (name == "run" and 1 or 0)
          assert(point.step ~= name and (point.step ~= "late" or call_counts.late < 8), "broken " .. point.step)
          return true
        end
      end
      make_step "set-up"()
      return { before = make_step "before", run = make_step "run", verify = make_step "verify" }
    end
    local steps = { "set-up", "before", "run", "verify", "late" }
    local result = run_cases({ { "step", steps } }, {
      { "failing", set_up_failing_case },
      { "sound", function(point) return point.step == "run" and { skip = "no" } or { run = os.clock } end },
    })
    assert.same({ 4, 5 }, { #result.results, #result.failed })
    assert.same({ { method = "sound", parameters = { step = "run" }, reason = "no" } }, result.skipped)
    for i, failure in ipairs(result.failed) do
      assert.same({ "failing", steps[i] }, { failure.method, failure.parameters.step })
      assert.truthy(failure.message:find("broken " .. steps[i], 1, true))
    end
  end)

  it("ends the experiment if it is a wrong result, an interrupt, or at every point", function()
    local function run_verifier(verify)
      local function set_up_case(point) return { run = os.clock, verify = point.n == 2 and verify or nil } end
      run_cases({ { "n", { 1, 2 } } }, { { "mine", set_up_case } })
    end
    local function assert_different() return cl.assert_close(cl.host("int", { 1 }), { 2 }) end
    raises("verification_failed", function() run_verifier(os.clock) end, "mine at n=2 was not verified")
    raises("verification_failed", function() run_verifier(assert_different) end, "mine at n=2: ")
    assert.error_matches(function()
      run_verifier(function() error "interrupted!" end)
    end, "interrupted!$")
    local function create_empty_buffer() return helpers.ctx:buffer(0) end
    raises("CL_INVALID_BUFFER_SIZE", function() run_synthetic(GRID, create_empty_buffer) end, "every point failed")
    assert.error_matches(function()
      run_synthetic({ { "n", { 1, 2 } } }, function() error("typo", 0) end)
    end, "every point failed, starting with work at n=1: typo")
  end)
end)

describe("early stopping #host", function()
  -- `get_milliseconds` gets the point's index and the number of its round.
  local function run_search(point_count, get_milliseconds, stop_early)
    local round_counts = {}
    return run_synthetic({ { "i", list_integers(point_count) } }, function(point)
      round_counts[point.i] = (round_counts[point.i] or 0) + 1
      local milliseconds, bytes = get_milliseconds(point.i, round_counts[point.i])
      return 1e-3 * milliseconds, bytes
    end, { stop_early = stop_early })
  end

  it("leaves four rounds to what is far slower, and all to what is close", function()
    local function get_milliseconds(i) return ({ 30, 10, 12, 13 })[i] end
    local result = run_search(4, get_milliseconds)
    assert.same({ 4, 16, 16, 4 }, get_round_counts(result))
    assert.same({ true, nil }, { result.results[1].stopped_early, result.results[3].stopped_early })
    assert.same({ 16, 16, 16, 16 }, get_round_counts(run_search(4, get_milliseconds, false)))
  end)

  it("keeps the best although its first rounds are slow", function()
    for slow_round_count = 1, 3 do
      local result = run_search(
        2,
        function(i, round) return i == 2 and 10 or round <= slow_round_count and 50 or 5 end
      )
      assert.same({ 1, 16 }, { result.best[1].parameters.i, #result.best[1].rounds })
    end
  end)

  it("resumes when the best point slows down or fails", function()
    local function slow_down(i, round) return i == 2 and 10 or round <= 5 and 1 or 20 end
    local function fail_last(i, round) return i == 2 and 10 or assert(round < 16) and 1 end
    for _, get_milliseconds in ipairs { slow_down, fail_last } do
      local best = run_search(2, get_milliseconds).best
      assert.same({ 2, 16 }, { best[1].parameters.i, #best[1].rounds })
    end
  end)

  it("keeps the point with the highest rate, where the bytes differ", function()
    local result = run_search(3, function(i) return 5 * i, ({ 100, 100, 900 })[i] end)
    assert.same({ 16, 4, 16 }, get_round_counts(result))
    assert.matches("The highest rate is that of i=3", tostring(result))
  end)

  it("does not lose the best to random stalls", function()
    math.randomseed(23)
    for _ = 1, 5 do
      local result = run_search(
        8,
        function(i) return (9 + i) * (math.random() < 0.2 and 1 + 5 * math.random() or 1) end
      )
      assert.equal(16, #result.results[1].rounds)
    end
  end)

  it("does not count a compilation in the first run against the rounds of a point", function()
    with_clock(function(advance_clock)
      local compile_seconds = 5
      local function run()
        advance_clock(1e-3 + compile_seconds)
        compile_seconds = 0
      end
      local cases = { { "work", function() return { run = run } end } }
      assert.same(
        { 16 },
        get_round_counts(cl.experiment { context = helpers.ctx, parameters = { n = { 1 } }, cases = cases })
      )
    end)
  end)
end)

describe("a result over parameters #host", function()
  it("keeps each of several hundred points apart", function()
    local result = run_synthetic({ { "i", list_integers(260) } }, function(point) return point.i end)
    for i, point in ipairs(result.results) do
      assert.same({ i, i }, { point.parameters.i, point.seconds })
    end
    assert.equal(260, #result.results)
  end)

  it("loads with every value as it was given", function()
    local values = { 4, 2.0, 0.1 + 0.2, -1, math.maxinteger, 2 ^ 63, false, true, "", "4KiB", "null" }
    -- dkjson would take a table with only the key "n" for a list.
    local result = run_synthetic({ { "n", values } }, function(point) return assert(point.n ~= -1) and 1e-3 end)
    local loaded = save_and_load(result)
    for i, point in ipairs(result.results) do
      assert.equal(("%q"):format(point.parameters.n), ("%q"):format(loaded.results[i].parameters.n))
    end
    assert.same(
      { result.parameters, result.failed, result.results },
      { loaded.parameters, loaded.failed, loaded.results }
    )
    assert.equal(tostring(result), tostring(loaded))
    assert.equal(10, #json.decode(cl.render(result, "json")).best)
    assert.matches(",false,2.0\n.*,false,0.30000000000000004\n.*,false,false\n", cl.render(loaded, "csv"))
  end)

  it("has a CSV column for each parameter of any document", function()
    local grid = run_synthetic(GRID, get_grid_seconds)
    local other = run_synthetic({ { "size", { 7 } }, { "count", { -3 } } }, function() return 1e-3 end)
    assert.matches(
      ",size,size_label,stopped_early,chunk_size,count\n[^\n]*,,,true,1048576,1\n.*,7,,false,,%-3\n$",
      cl.render({ grid, other }, "csv")
    )
  end)

  it("is compared by its values, in any order", function()
    local old = run_synthetic({ { "a", { 1, 2, 3 } }, { "b", { "x" } } }, function() return 1e-3 end)
    local new = run_synthetic(
      { { "b", { "x" } }, { "a", { 3.0, 2, 1 } } },
      function(point) return assert(point.a ~= 2, "broken") and 1e-3 * point.a end
    )
    local compared = cl.compare(old, save_and_load(new), { fail_below = 0.9, subset = true })
    assert.same({ 1, 0, 1, false }, { compared.slower, compared.faster, #compared.missing, compared.passed })
    assert.same({ { a = 3, b = "x" }, "slower" }, { compared.points[2].parameters, compared.points[2].change })
    assert.near(1 / 3, compared.points[2].ratio, 1e-6)
    assert.matches("a=3.0, b=x +1.00 ms +3.00 ms +0.33.*Missing work at a=2, b=x %(failed: ", tostring(compared))
    assert.equal(tostring(compared), tostring(save_and_load(compared)))
    raises(
      "bad_file",
      function() cl.compare(old, run_synthetic(GRID, get_grid_seconds)) end,
      "parameter values in common"
    )
  end)

  it("is rejected on loading if a point is not among its parameters", function()
    local saved = cl.render(run_synthetic(GRID, get_grid_seconds), "json")
    for cause, damage in pairs {
      ["results[1].parameters"] = function(document) document.results[1].parameters.count = 9 end,
      ["results[2].parameters"] = function(document) document.results[2].parameters = nil end,
      ["failed[1].parameters"] = function(document) document.failed[1].parameters.other = 1 end,
      ["parameters[1].values[1]"] = function(document) document.parameters[1].values[1] = {} end,
      ["combinations"] = function(document) document.parameters = {} end,
    } do
      local document = json.decode(saved)
      damage(document)
      raises("bad_file", function() cl.load(helpers.make_temporary_file(".json", json.encode(document))) end, cause)
    end
  end)
end)

describe("the parameters of an experiment #host", function()
  it("are checked before any set-up runs", function()
    local many = {}
    for i = 1, 64 do
      many[i] = { "p" .. i, { false, true } }
    end
    for cause, parameters in pairs {
      ["parameters is empty"] = {},
      ['two parameters are called "a"'] = { { "a", { 1 } }, { "a", { 2 } } },
      ['values 1 and 3 of parameter "a" are both 1'] = { { "a", { 1, 2, 1.0 } } },
      ["are both true"] = { { "a", { true, "true" } } },
      ["is NaN"] = { { "a", { 0 / 0 } } },
      ["is inf"] = { { "a", { math.huge } } },
      ["is a table"] = { { "a", { { 8, 8 } } } },
      ['parameter "a" is empty'] = { { "a", {} } },
      ["has a nil element"] = { { "a", { 1, x = 2 } } },
      ["more than a name and a list"] = { { "a", 1, 2 } },
      ['parameter "a" has invalid sizes'] = { { "a", "8x8, 16x4" } },
      ["blank or not printable"] = { { "a\n", { 1 } } },
      ['"seconds" is already a column'] = { { "seconds", { 1 } } },
      ["10100 combinations"] = { { "a", list_integers(101) }, { "b", list_integers(100) } },
      ["10001 values"] = { { "a", list_integers(10001) } },
      ["over 10^15 combinations"] = many,
    } do
      raises("CL_INVALID_VALUE", function() run_synthetic(parameters, error) end, cause)
    end
    raises(
      "CL_INVALID_VALUE",
      function() run_synthetic(GRID, error, { sizes = 1 }) end,
      "both sizes and parameters"
    )
    raises("CL_INVALID_VALUE", function() run_synthetic(nil, error) end, "no sizes and no parameters")
  end)
end)
