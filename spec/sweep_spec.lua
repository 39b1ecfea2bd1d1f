local cl = require "clbuf"
local engine = require "clbuf.experiments.engine"
local helpers = require "spec.support.helpers"
local sizes = require "clbuf.experiments.sizes"
local statistics = require "clbuf.support.statistics"
local with_clock = require "spec.support.fake_clock"

describe("the sweep", function()
  it("verifies or skips every method, at odd sizes too", function()
    local sweep, seen = cl.sweep { sizes = "1, 4099,64kib", budget = 0 }, {}
    for _, result in ipairs(sweep.results) do
      assert.is_true(
        result.verified and result.seconds_low <= result.seconds and result.seconds <= result.seconds_high
      )
      assert.equal(result.seconds, (statistics.compute_median(result.rounds)))
      assert.is_true(#result.rounds >= 5)
      assert.near(result.bytes / result.seconds / 1e9, result.gb_per_s, 1e-9)
      seen[result.bytes] = (seen[result.bytes] or 0) + 1
    end
    local running = (helpers.is_nvidia and 18 or 16) - #sweep.skipped -- NVIDIA also runs `registered`.
    assert.same({ [1] = running, [4099] = running, [65536] = running }, seen)
    assert.equal(
      (helpers.device.svm_coarse and 0 or 2) + (cl.host_resident(helpers.device) and 0 or 2),
      #sweep.skipped
    )
  end)

  it("applies flags, and skips what they forbid", function()
    local sweep = cl.sweep {
      sizes = 4096,
      flags = "read_only|use_host_ptr|host_no_access",
      direction = "htod,dtod",
      offset = 1,
      budget = 0,
    }
    assert.matches(
      "Skipped htod pageable %(read_only|use_host_ptr|host_no_access%): host_no_access forbids it",
      tostring(sweep)
    )
    assert.equal("copy", sweep.results[#sweep.results].method)
    assert.equal(
      5,
      #cl.sweep({ sizes = 4096, flags = "ALL", method = "mapped", direction = "dtoh", huge_pages = true }).results
    )
  end)

  it("moves data to a second device where the context has one", function()
    local alone = cl.sweep { context = helpers.ctx, direction = "peer", sizes = 4096, budget = 0 }
    assert.matches("Skipped peer copy: the context has only one device", tostring(alone))
    local devices = cl.devices()
    if #devices < 2 or devices[1].platform ~= devices[2].platform then
      return pending "the platform has one device"
    end
    local sweep = cl.sweep { device = { 1, 2 }, method = "copy,pinned", sizes = "4099,1MiB", budget = 0 }
    assert.matches("To a second device\n +GB/s +copy +pinned\n.*The second device is .*device 2", tostring(sweep))
    local names = cl.render { alone, cl.sweep { device = 2, method = "memcpy", sizes = 64, budget = 0 } }
    assert.matches("device 1,.*device 2,", names)
  end)

  it("ends a series that has become too slow, but not after one stall #host", function()
    with_clock(function(advance_clock)
      local function make_case(name, is_slow)
        local runs = 0
        local function run()
          runs = runs + 1
          advance_clock(is_slow(runs) and 1 or 1e-3)
        end
        return { identity = { method = name }, set_up = function() return { run = run } end }
      end
      local cases =
        { make_case("slow", function() return true end), make_case("stalled", function(run) return run == 2 end) }
      local document = { results = {}, skipped = {} }
      engine.run({ cases = cases, points = sizes.parse "1,2", budget = 0, too_slow_seconds = 0.5 }, document)
      assert.same({ 3, "stalled" }, { #document.results, document.results[3].method })
      assert.same(
        { { method = "slow", reason = "above 1 B, which took 1.00 s; name larger sizes to run them" } },
        document.skipped
      )
    end)
  end)

  it("shrinks its default sizes on a small machine #host #memory #slow", function()
    local out = helpers.run_shell(
      "sh -c "
        .. helpers.quote_shell_argument(
          "ulimit -v 2000000; " .. helpers.build_directory .. "/clbuf sweep --format csv --budget 0"
        )
    ).out
    if helpers.is_nvidia then
      return pending "the driver needs more address space than a small machine has"
    end
    assert.matches(",1048576,", out)
    assert.not_matches(",268435456,", out)
  end)
end)
