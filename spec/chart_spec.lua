local helpers = require "spec.support.helpers"
local json = require "dkjson"

-- Saves an experiment in which case i has a rate of i GB/s at each of `sizes`.
local function save_experiment(case_count, sizes, name_suffix)
  local results = {}
  for i = 1, case_count do
    for _, size in ipairs(sizes) do
      local seconds = size / i / 1e9
      local result = { method = ("case %d%s"):format(i, name_suffix or ""), bytes = size, seconds = seconds }
      result.seconds_low, result.seconds_high = seconds * 0.99, seconds * 1.01
      table.insert(results, result)
    end
  end
  local document = { format = 1, kind = "experiment", device = { name = "card" }, results = results }
  return helpers.make_temporary_file(".json", json.encode(document))
end

describe("a chart's key #host #gnuplot", function()
  local function render_chart(path, format)
    local result = helpers.run_clbuf(("report %s --format %s"):format(path, format))
    assert.same({ 0, "" }, { result.status, result.err })
    return result.out
  end

  it("lists the 8 fastest of 300 cases, and counts the others", function()
    for _, sizes in ipairs { { 4096 }, { 4096, 65536 } } do
      local listed_cases, image = {}, render_chart(save_experiment(300, sizes), "svg")
      for number in image:gmatch ">case (%d+)<" do
        table.insert(listed_cases, tonumber(number))
      end
      assert.same({ 300, 299, 298, 297, 296, 295, 294, 293 }, listed_cases)
      assert.matches(">292 others", image)
    end
  end)

  it("fits 12 cases with long names", function()
    local path = save_experiment(12, { 4096, 65536 }, (" wide"):rep(20))
    assert.equal(12, select(2, render_chart(path, "svg"):gsub(">case %d+ wide", "")))
    assert.equal("\137PNG", render_chart(path, "png"):sub(1, 4))
  end)
end)

describe("a rendering error inside a coroutine #host", function()
  it("restores the locale", function()
    local script = [[
      local document = cl.load "spec/fixtures/format-1.json"
      document.results[1].seconds = "invalid"
      assert(os.setlocale("comma", "numeric"))
      for _, render in ipairs { tostring, cl.render } do
        print((coroutine.resume(coroutine.create(render), document)), os.setlocale(nil, "numeric"))
      end]]
    local output = helpers.run_script(script, { env = require "spec.support.comma_locale" })
    assert.equal("false\tcomma\nfalse\tcomma\n", output)
  end)

  it("removes gnuplot's script", function()
    local script = [[
      local document, path = cl.load "spec/fixtures/format-1.json", nil
      local popen = io.popen
      function io.popen(command)
        path = command:match "^gnuplot .* (%S+)$"
        return popen(path and "false" or "true")
      end
      local _, message = coroutine.resume(coroutine.create(cl.render), document, "svg")
      print(message:match "gnuplot failed", (io.open(path)))]]
    assert.equal("gnuplot failed\tnil\n", helpers.run_script(script))
  end)
end)
