local KINDS = require "clbuf.results.kinds"
local arguments = require "clbuf.support.arguments"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local json = require "dkjson"

-- Version 0.1.0 saved one document of each of its other kinds, which are joined here. Their long lists are cut short.
local RELEASED = "spec/fixtures/format-1-kinds.json"
local SWEEP = "spec/fixtures/format-1.json"

local function save_document(document)
  local path = helpers.make_temporary_file ".json"
  cl.save(document, path)
  return path
end

local function save_tool_output(command, program)
  local path = helpers.make_temporary_file ".json"
  local ran = helpers.run_clbuf(("%s --output %s %s"):format(command, path, program or ""))
  assert(io.open(path), ran.err):close()
  return path
end

local function run_experiment()
  local function set_up_case(size) return size == 1 and { skip = "it is too small" } or { run = os.clock } end
  return cl.experiment {
    context = helpers.ctx,
    sizes = { 1, some = 2 },
    cases = { { "clock", set_up_case } },
    budget = 0,
  }
end

local function run_scenario()
  local lab = cl.lab("mine", "Is it?", {})
  lab:point(
    "It is.",
    "Nothing.",
    function() return { observed = "Two\n  lines", verdict = "Yes.", recipe = "overlap" } end
  )
  lab:point("It flies.", "Nothing.", function() return { skipped = "No wings." } end)
  return lab:finish()
end

local MISTAKEN = [[
  local ctx <close> = require("clbuf").context()
  local q, buffer = ctx:queue(), ctx:buffer "1MiB"
  q:write(buffer, ("x"):rep(buffer.size))
  local m <close> = q:map(buffer, "read")
  ctx:tolerate(function() q:fill(buffer, "x"):wait() end)]]

describe("every kind of document #host", function()
  local paths

  lazy_setup(function()
    local program = "-- lua5.4 " .. helpers.make_temporary_file(".lua", MISTAKEN)
    paths = {
      advice = save_document(cl.advise((cl.load(SWEEP)))),
      check = save_tool_output("check", program),
      comparison = save_document(cl.compare(SWEEP, SWEEP, { fail_below = 0.9 })),
      devices = save_tool_output "devices",
      experiment = save_document(run_experiment()),
      flag_set = save_document(cl.flags { flags = "read_only", size = 4096 }),
      flags = save_document(cl.flags { size = 4096 }),
      profile = save_tool_output("profile", program),
      scenario = save_document(run_scenario()),
      scenarios = save_tool_output "scenario",
      sweep = save_document(
        cl.sweep { sizes = 4096, method = "pageable,svm", flags = "host_read_only", budget = 0 }
      ),
    }
  end)

  for _, kind in ipairs(arguments.get_sorted_keys(KINDS)) do
    -- A trace is saved in Perfetto's format.
    if kind ~= "trace" then
      it("opens whole, and is reported on: " .. kind, function()
        local loaded, written = cl.load(paths[kind]), json.decode(helpers.read_file(paths[kind]))
        local again = json.decode(cl.render(loaded, "json"))
        for i, result in ipairs(written.results or {}) do
          assert.near(1, again.results[i].gb_per_s / result.gb_per_s, 1e-12)
          again.results[i].gb_per_s = result.gb_per_s
        end
        assert.same({ kind, written }, { loaded.kind, again })
        local report = helpers.run_clbuf("report --format table " .. paths[kind])
        assert.same({ status = 0, out = cl.render(loaded), err = "" }, report)
      end)
    end
  end

  it("prints the same before it is saved and after it is loaded", function()
    for _, document in ipairs { run_scenario(), cl.flags "read_only|write_only", cl.advise((cl.load(SWEEP))) } do
      assert.equal(tostring(document), tostring(cl.load(save_document(document))))
    end
  end)

  it("loads with every number exactly as it was saved", function()
    local document = run_experiment()
    document.results[1].samples = { 0.1 + 0.2, 1 / 3, 2 ^ 53, 5e-324, math.maxinteger }
    assert.same(document.results, cl.load(save_document(document)).results)
  end)

  it("loads whatever its size, and however many share the file", function()
    local document, documents = run_experiment(), {}
    for i = 1, 300 do
      documents[i] = document
    end
    assert.equal(300, select("#", cl.load(save_document(documents))))
    local padded = helpers.make_temporary_file(".json", cl.render(document, "json") .. (" "):rep(64 << 20))
    assert.same(document.results, cl.load(padded).results)
  end)

  it("loads if a scenario's answer has false in place of a text", function()
    local lab = cl.lab("mine", "Is it?", {})
    lab:point("It is.", "Nothing.", function() return { observed = "Yes.", advice = false, skipped = false } end)
    local function answer_with_number() return { verdict = 1 } end
    helpers.assert_raises("CL_INVALID_VALUE", function() lab:point("", "", answer_with_number) end, "verdict is 1")
    assert.equal("Yes.", cl.load(save_document(lab:finish())).points[1].observed)
  end)

  it("passes on an interrupt during loading, without calling the file damaged", function()
    local decode = json.decode
    finally(function() json.decode = decode end)
    json.decode = function() error("interrupted!", 0) end
    assert.same({ false, "interrupted!" }, { pcall(cl.load, SWEEP) })
  end)

  it("gives the findings of a check again, as text and as a page", function()
    local page = helpers.make_temporary_file ".html"
    local message = json.decode(helpers.read_file(paths.check)).findings[1].message
    assert.matches("\n  cure: ", message)
    assert.truthy(tostring(cl.load(paths.check)):find(message, 1, true))
    local without_gnuplot = 'PATH=/nowhere "$(command -v lua5.4)" %s/clbuf report %s %s --output %s'
    local result =
      helpers.run_shell(without_gnuplot:format(helpers.build_directory, paths.check, paths.check, page))
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches("<h1>clbuf check</h1>.*<pre>[^<]*use_while_mapped", helpers.read_file(page))
  end)

  it("is compared only if it is a sweep or an experiment", function()
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() cl.compare(SWEEP, paths.check) end,
      "new result is of the kind check"
    )
  end)

  it("either loads and renders, or is rejected, whatever a key is changed to #slow", function()
    local MUTATIONS = { -1, 0, 0.5, 7, 2 ^ 61, "", "%s", true, {}, { {} } }
    local EXTRA_KEYS = { "size", "size_label", "name", "peer_device", "skipped", "statements", "reason", "label" }
    local path = helpers.make_temporary_file ".json"
    local function check_document(document)
      assert(io.open(path, "w")):write(json.encode(document)):close()
      local succeeded, loaded = pcall(cl.load, path)
      if not succeeded then
        return assert.matches("bad_file", loaded)
      end
      local results = { loaded, loaded.kind == "sweep" and cl.advise(loaded) or loaded }
      assert.is_string(cl.render(results) .. cl.render(loaded, KINDS[loaded.kind].is_measured and "csv" or "html"))
    end
    local function mutate_each_key(document, part)
      local keys = arguments.get_sorted_keys(part)
      if not part[1] then
        table.move(EXTRA_KEYS, 1, #EXTRA_KEYS, #keys + 1, keys)
      end
      for _, key in ipairs(keys) do
        local kept = part[key]
        for i = 0, #MUTATIONS do
          part[key] = MUTATIONS[i]
          check_document(document)
        end
        part[key] = kept
        if type(kept) == "table" and next(kept) then
          mutate_each_key(document, kept)
        end
      end
    end
    local function truncate_lists(part)
      for key, value in pairs(part) do
        local is_kept = type(key) == "string" and key ~= "extensions" or key == 1
        part[key] = is_kept and type(value) == "table" and truncate_lists(value) or is_kept and value or nil
      end
      return part
    end
    for _, source in pairs(paths) do
      local document = truncate_lists(json.decode(helpers.read_file(source)))
      mutate_each_key(document, document)
    end
    local sweep = json.decode((helpers.read_file(SWEEP):gsub('"samples": %b[]', '"samples": []')))
    for _, part in ipairs { sweep.costs, sweep.link, sweep.results[#sweep.results] } do
      mutate_each_key(sweep, part)
    end
  end)
end)

describe("the other documents of version 0.1.0 #host", function()
  it("open whole", function()
    local loaded = { cl.load(RELEASED) }
    local written = json.decode(helpers.read_file(RELEASED))
    assert.equal(8, #loaded)
    for i, document in ipairs(loaded) do
      for key, value in pairs(written[i]) do
        assert.same(value, document[key])
      end
    end
    assert.matches("%- To the device.*No change in 12 points.*Host alignment.*GB/s", cl.render(loaded))
  end)
end)

describe("an experiment, a sweep and a comparison saved by an earlier build #host", function()
  it("open whole", function()
    local path = "spec/fixtures/format-1-measurements.json"
    local loaded, written = { cl.load(path) }, json.decode(helpers.read_file(path))
    for i = 1, 2 do
      for index, result in ipairs(written[i].results) do
        -- That build rounded numbers to 14 digits, and loading recomputes the rate.
        assert.near(1, loaded[i].results[index].gb_per_s / result.gb_per_s, 1e-12)
        result.gb_per_s = loaded[i].results[index].gb_per_s
      end
    end
    assert.same(written, json.decode(cl.render(loaded, "json")))
    assert.matches("Skipped upload at tiny.*Host to device.*old GB/s", cl.render(loaded))
    assert.matches("^[^\n]*,size_label\n", cl.render({ loaded[1], loaded[2] }, "csv"))
    assert.equal(3, #cl.compare(loaded[1], loaded[1]).points)
  end)
end)
