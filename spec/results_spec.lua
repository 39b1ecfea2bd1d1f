local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local json = require "dkjson"
local raises = helpers.assert_raises

-- A synthetic sweep whose rates are known, so that no verdict here depends on timing.
local function make_synthetic_sweep(changes)
  changes = changes or {}
  local results = {}
  for method, gb_per_s in pairs { pageable = 8, pinned = 50, staged = 40, registered = changes.registered_gb_per_s } do
    for power = 12, 28, 4 do
      local seconds = ((method == "staged" and 2e-4 or 1e-5) + (1 << power) / gb_per_s / 1e9)
        * (changes[method] or changes[power] or 1)
      local spread = changes.spread or 1.01
      table.insert(results, {
        direction = "htod",
        method = method,
        bytes = 1 << power,
        seconds = seconds,
        seconds_low = seconds / spread,
        seconds_high = seconds * spread,
      })
    end
  end
  return json.encode({
    format = 1,
    device = { name = changes.name or "card", number = changes.number, unified_memory = changes.unified },
    label = changes.name,
    results = results,
    costs = {
      bytes = changes.costs_at or 1 << 28,
      pinning_seconds = 0.1,
      registration_seconds = changes.registered_gb_per_s and 0.03,
      mapping_seconds = changes.mapping or 0.01,
    },
    link = { generation = 5, lanes = 16, gb_per_s = 63 },
  }, { indent = true })
end

local function save_sweep(changes) return helpers.make_temporary_file(".json", make_synthetic_sweep(changes)) end

describe("saved results #host", function()
  it("open whole, also those that format 1's first release wrote", function()
    local fresh = helpers.make_temporary_file ".json"
    cl.save(cl.sweep { sizes = 4096, budget = 0 }, fresh)
    for _, path in ipairs { "spec/fixtures/format-1.json", "docs/h100.json", fresh } do
      local written, loaded = json.decode(helpers.read_file(path)), cl.load(path)
      assert.equal(#written.results, #loaded.results)
      assert.same({ written.device, written.costs, written.link }, { loaded.device, loaded.costs, loaded.link })
      assert.matches("Host to device", tostring(loaded))
      for i, result in ipairs(written.results) do
        assert.same(
          { result.samples, result.seconds, result.event_seconds },
          { loaded.results[i].samples, loaded.results[i].seconds, loaded.results[i].event_seconds }
        )
      end
    end
  end)

  it("read the same after an editor or Windows saved them again", function()
    local original = make_synthetic_sweep { name = "carte é" }
    for _, again in ipairs {
      "\239\187\191" .. original:gsub("\n", "\r\n") .. "\r\n\r\n",
      (original:gsub('("bytes":%d+)', "%1.0")),
      (original:gsub('"htod"', '" HtoD "'):gsub('"pinned"', '"Pinned"')),
    } do
      assert.same(
        cl.load(helpers.make_temporary_file("", original)),
        cl.load(helpers.make_temporary_file("", again))
      )
    end
  end)

  it("say what is wrong with a bad file", function()
    local good = make_synthetic_sweep()
    for contents, cause in pairs {
      [""] = "empty",
      ["a,b\n1,2"] = "not JSON",
      ['{"traceEvents":[]}'] = "open it in Perfetto",
      ['{"format":1,"kind":"soup"}'] = "another kind",
      ['{"format":1,"kind":"scenarios","folder":"","scenarios":[null,{}]}'] = "no valid scenarios[1];",
      ["\255\254{\0}\0"] = "is in UTF-16",
      ["\147NUMPY\1\0"] = "open it with cl.npy",
      ["[1]"] = "another kind",
      ['{"format":2}'] = "newer",
      [good:gsub('"format":1', '"format":"1"')] = "no valid format",
      [good:gsub('"htod"', '"up"')] = "no valid results[1].direction",
      [good .. good] = "more follows",
      [good:gsub('"seconds":', '"seconds":-')] = "no valid results[1].seconds",
      [("["):rep(1e6)] = "damaged",
      [(" "):rep(64 << 20) .. "{}"] = "over 64 MiB",
    } do
      raises("bad_file", function() cl.load(helpers.make_temporary_file("", contents)) end, cause)
    end
    for length = 1, #good - 1, 37 do
      raises("bad_file", function() cl.load(helpers.make_temporary_file("", good:sub(1, length))) end, "truncated")
    end
    raises("bad_file", function() cl.load "spec" end, "Is a directory")
  end)

  local function get_verdicts(changes)
    local found = {}
    for _, finding in ipairs(cl.advise(cl.load(save_sweep(changes))).findings) do
      found[finding.topic] = finding.verdict
      assert.equal(finding.verdict == "cannot tell", finding.recipe == nil)
    end
    return found
  end

  it("give advice with its measurements, calls and recipes", function()
    local advice = tostring(cl.advise(cl.load(save_sweep()))):gsub("%s+", " ")
    for _, part in ipairs {
      "38.8 GB/s +-1% by threads through pinned memory",
      "surely ahead from 16 MiB up",
      "non-blocking clEnqueueWriteBuffer (q:upload). in C: clbuf recipe threaded-staging",
      "pays after 4 transfers",
      "It copies the buffer",
      "PCIe 5 x16",
      "79% of it",
    } do
      assert.truthy(advice:find(part, 1, true), part .. " is not in: " .. advice)
    end
  end)

  it("recommend registration where it is the fastest way for ordinary memory", function()
    local advice = tostring(cl.advise(cl.load(save_sweep { registered_gb_per_s = 49 }))):gsub("%s+", " ")
    assert.matches("unregistering 256 MiB takes 30.* pays after 2 transfers, or after 22 against copying", advice)
    assert.matches("clbuf recipe register-host-memory", advice, 1, true)
    assert.equal("it does not pay", get_verdicts({ registered_gb_per_s = 20 }).registration)
    assert.is_nil(get_verdicts().registration)
  end)

  it("give no firm advice from noisy samples", function()
    local found = get_verdicts { spread = 11 }
    for _, topic in ipairs { "upload", "pinning", "mapping", "link" } do
      assert.equal("cannot tell", found[topic], topic)
    end
  end)

  it("evaluate mapping by its time alone, and only at a size that can show a copy", function()
    assert.equal("it moves no data", get_verdicts({ mapping = 3e-5 }).mapping)
    local small = get_verdicts { mapping = 3e-5, costs_at = 4096, unified = true }
    assert.same({ "cannot tell", "cannot tell", "cannot tell" }, { small.mapping, small.pinning, small.link })
    local advice = tostring(cl.advise(cl.load(save_sweep { unified = true })))
    assert.matches("It copies the buffer", advice)
    assert.not_matches("shares", advice)
  end)

  it("name an OpenCL call and a recipe that exists in every piece of advice", function()
    for _, actions in pairs(require "clbuf.results.advice.actions") do
      for _, action in pairs(actions.after) do
        assert.matches("clEnqueue%u", action[1])
        assert.matches("main%(", helpers.read_file("examples/recipes/" .. action[2] .. ".c"))
      end
    end
  end)

  it("read a link's limit", function()
    local root = helpers.make_temporary_file()
    os.execute(
      ("mkdir -p %s/a && cd %s/a && echo '16.0 GT/s PCIe' >current_link_speed && echo 8 >current_link_width"):format(
        root,
        root
      )
    )
    assert.near(15.75, require("clbuf.support.machine").get_link_info({ pci = "a" }, root).gb_per_s, 0.01)
  end)

  it("are called changed only where the samples support it", function()
    local function list_changes(new)
      local comparison = cl.compare(save_sweep(), save_sweep(new))
      return { comparison.slower, comparison.faster }
    end
    assert.same({ 5, 5 }, list_changes { pinned = 1.2, staged = 0.5 })
    assert.same({ 0, 0 }, list_changes { pinned = 1.04 })
    assert.same({ 0, 0 }, list_changes { pinned = 1.2, spread = 1.3 })
    assert.same({ 0, 0 }, list_changes { [20] = 1.3 })
    assert.same({ 3, 0 }, list_changes { [20] = 2 })
    assert.same({ 0, 3 }, list_changes { [28] = 0.1 })
    assert.equal(3, cl.compare(save_sweep(), save_sweep { [20] = 10 }, { fail_below = 0.5 }).below)
    local noisy = tostring(cl.compare(save_sweep(), save_sweep { pinned = 3, spread = 11 }))
    assert.matches("Cannot tell at 15 points", noisy)
    assert.not_matches("No change", noisy)
    local single = cl.load(save_sweep())
    single.results = { single.results[1] }
    assert.matches(
      "No change in 1 point%.\nThere is no counterpart for 14 results",
      tostring(cl.compare(save_sweep(), single))
    )
    assert.equal(
      1,
      helpers.run_clbuf(("compare %s %s --fail-below 0.9"):format(save_sweep(), save_sweep { pinned = 1.2 })).status
    )
    assert.equal(
      0,
      helpers.run_clbuf(("compare %s %s --fail-below 0.8"):format(save_sweep(), save_sweep { pinned = 1.2 })).status
    )
  end)

  it("fail a comparison with a threshold if a point of the old result is missing", function()
    local function save_without(is_removed, skipped)
      local document, kept = cl.load(save_sweep()), {}
      for _, result in ipairs(document.results) do
        kept[#kept + 1] = not is_removed(result) and result or nil
      end
      document.results, document.skipped = kept, { skipped }
      return helpers.make_temporary_file(".json", cl.render(document, "json"))
    end
    local function is_pinned(result) return result.method == "pinned" end
    local skip = { direction = "htod", method = "pinned", reason = "no memory" }
    local full, skipped = save_sweep(), save_without(is_pinned, skip)
    local smaller = save_without(function(result) return result.bytes == 4096 end)
    for new, expected in pairs {
      [skipped] = "Missing htod pinned at 4 KiB, .* and 256 MiB %(skipped: no memory%)",
      [save_without(is_pinned)] = "Missing htod pinned at .*%(not measured%)",
      [smaller] = "Missing htod staged at 4 KiB %(not measured%)",
      [save_without(function() return true end)] = "Missing htod pageable.* 15 points of the old result are missing",
    } do
      local result = helpers.run_clbuf(("compare %s %s --fail-below 0.01"):format(full, new))
      assert.equal(1, result.status)
      assert.matches(expected, result.out)
    end
    assert.equal(0, helpers.run_clbuf(("compare %s %s"):format(full, skipped)).status)
    assert.is_true(cl.compare(smaller, full, { fail_below = 0.9 }).passed)
    assert.equal(0, helpers.run_clbuf(("compare %s %s --fail-below 0.9 --subset"):format(full, smaller)).status)
    local comparison = cl.compare(full, skipped, { fail_below = 0.9, subset = true })
    assert.is_false(comparison.passed)
    assert.equal(
      tostring(comparison),
      tostring(cl.load(helpers.make_temporary_file("", cl.render(comparison, "json"))))
    )
  end)

  it("keep names as text in a page, a chart and CSV #gnuplot", function()
    local proof = helpers.make_temporary_file()
    local name = ("=`touch %s`'\"<script>\n\\"):format(proof)
    local document = cl.load(save_sweep { name = name })
    local page = cl.render({ document, cl.load(save_sweep()) }, "html")
    assert.matches("&#39;&quot;&lt;script&gt;", page)
    assert.not_matches("<script", page .. cl.render(document, "svg"))
    assert.not_matches('src="h', page)
    assert.equal("\137PNG", cl.render(document, "png"):sub(1, 4))
    assert.truthy(cl.render(document, "csv"):find([[,"'=`touch]], 1, true))
    assert.is_nil(io.open(proof))
  end)

  it("keep markup in a label from breaking a chart #gnuplot", function()
    for _, name in ipairs { "a]]>b", "a&#x0;b", "a&lt;b<!--", "a\u{FFFF}b", "'a'" } do
      local path = helpers.make_temporary_file(".svg", cl.render(cl.load(save_sweep { name = name }), "svg"))
      local checked = helpers.run_shell("xmllint --noout --nonet " .. path)
      assert.same({ 0, "" }, { checked.status, checked.err }, name)
    end
  end)

  it("tell equal devices, and equal runs, apart on a page #gnuplot", function()
    local first, second = cl.load(save_sweep { number = 1 }), cl.load(save_sweep { number = 2 })
    local page = cl.render({ first, second, second }, "html")
    assert.matches("<h3>device 1, card</h3>.*<h3>run 2, device 2, card</h3>.*<h3>run 3, device 2, card</h3>", page)
  end)

  it("come out the same under a locale with a decimal comma #gnuplot", function()
    local script = [[
      local function render_all()
        local document, all = cl.load "docs/h100.json", {}
        for i, format in ipairs { "table", "csv", "json", "svg", "html" } do
          all[i] = cl.render(document, format)
        end
        return table.concat(all) .. tostring(document)
      end
      local plain = render_all()
      assert(os.setlocale("comma", "numeric"))
      print(render_all() == plain, 0.5)]]
    assert.equal("true\t0,5\n", helpers.run_script(script, { env = require "spec.support.comma_locale" }))
  end)

  it("of any kind become a page", function()
    local page = cl.render(cl.compare(save_sweep(), save_sweep { name = "<b>", pinned = 2 }), "html")
    assert.matches("<li[^>]*>new: &lt;b&gt;.*<td>slower</td>", page)
    raises(
      "CL_INVALID_VALUE",
      function() cl.render(cl.compare(save_sweep(), save_sweep()), "csv") end,
      "choose table"
    )
  end)

  it("say what to install where there is no gnuplot", function()
    local result = helpers.run_shell(
      ('PATH=/nowhere "$(command -v lua5.4)" %s/clbuf report %s'):format(helpers.build_directory, save_sweep())
    )
    assert.same({ 1, true }, { result.status, result.err:find "gnuplot%-nox" ~= nil })
  end)
end)
