local cl = require "clbuf"
local dkjson = require "dkjson"
local helpers = require "spec.support.helpers"
local recipes = require "clbuf.cli.recipes"

local SOURCE = "spec/profile/wasteful.c"

local function run_profile(command, more)
  local path = helpers.make_temporary_file ".json"
  local result = helpers.run_clbuf(("profile %s --output %s -- %s"):format(more or "", path, command))
  assert(io.open(path), result.err):close()
  return dkjson.decode(helpers.read_file(path)), result, path
end

local function list_waste(profile)
  local found = {}
  for i, waste in ipairs(profile.waste) do
    found[i] = ("%s:%d %s"):format(waste.file, waste.line, waste.name)
  end
  table.sort(found)
  return found
end

local function find_line(profile, call, memory)
  for _, line in ipairs(profile.lines) do
    if line.call == call and line.memory == memory then
      return line
    end
  end
  error("no line has " .. call)
end

describe("clbuf profile", function()
  local program
  lazy_setup(function() program = helpers.compile_program(SOURCE, "-O0") end)

  it("names each kind of waste at its line, with a recipe and the seconds at stake", function()
    local expected, number = {}, 0
    for line in io.lines(SOURCE) do
      number = number + 1
      local name = line:match "// ([%l_]+)$"
      name = not (name == "write_map_downloads" and helpers.device.unified_memory) and name or nil
      expected[#expected + 1] = name and ("%s:%d %s"):format(SOURCE, number, name)
    end
    table.sort(expected)
    local profile, result = run_profile(program .. " wrong")
    assert.same({ 0, "done\n" }, { result.status, result.out })
    assert.same(expected, list_waste(profile))
    for _, waste in ipairs(profile.waste) do
      assert.is_true(waste.seconds >= 0)
      assert.is_string(recipes.read_source(waste.recipe))
      assert.matches(waste.name, result.err)
    end
  end)

  it("is silent on their cures, and tells pinned memory from pageable", function()
    local profile = run_profile(program .. " right")
    assert.same({}, list_waste(profile))
    local read = find_line(profile, "clEnqueueReadBuffer", "pinned")
    assert.same({ 12, 12 * (4 << 20) }, { read.calls, read.bytes })
    assert.equal(200, find_line(profile, "clEnqueueWriteBuffer", "pageable").calls)
  end)

  it("is silent on the recipes #slow", function()
    for _, name in ipairs(recipes.NAMES) do
      local profile, result = run_profile(helpers.compile_program(("examples/recipes/%s.c"):format(name)))
      assert.equal(name .. ": the results are right\n", result.out)
      assert.same({}, list_waste(profile))
      assert.is_true(#profile.lines > 0)
    end
  end)

  it("has a row for each kernel, and opens a saved profile that has none", function()
    local profile, result, path = run_profile(program .. " wrong idle")
    local kernel = profile.kernels[1]
    assert.same({ 1, "bump", 12, SOURCE }, { #profile.kernels, kernel.kernel, kernel.calls, kernel.file })
    assert.is_true(kernel.running_seconds > 0)
    assert.matches("wasteful%.c:%d+ +bump +12 ", result.err)
    local old = helpers.make_temporary_file(".json", (helpers.read_file(path):gsub('"kernels":%b[],', "")))
    local report = helpers.run_clbuf("report --format table " .. old).out
    assert.matches("ReadBuffer", report)
    assert.not_matches("bump", report)
  end)

  it("reports unequal sizes as their range", function()
    local profile = run_profile(program .. " unequal_sizes")
    assert.matches("memory, 1 MiB to 3 MiB at a time", profile.waste[1].message, 1, true)
  end)

  it("counts a wait only where there is earlier work", function()
    local behind_kernels = find_line(run_profile(program .. " wrong idle"), "clEnqueueReadBuffer", "pageable")
    assert.is_true(behind_kernels.waiting_seconds <= behind_kernels.in_call_seconds)
    assert.equal(12, behind_kernels.calls)
    assert.is_true(behind_kernels.waiting_seconds > 0 or helpers.is_oclgrind)
    local alone = find_line(run_profile(program .. " wrong pageable"), "clEnqueueWriteBuffer", "pageable")
    assert.equal(0, alone.waiting_seconds)
    assert.is_true(alone.moving_seconds > 0)
  end)

  it("does not show in what the program asks of its queues and events", function()
    local plain = helpers.run_shell(program .. " queues")
    local profile, result = run_profile(program .. " queues")
    assert.equal(0, plain.status, plain.err)
    -- Oclgrind gives times without profiling, where OpenCL prescribes an error.
    assert.equal(helpers.is_oclgrind and plain.out:gsub(" 0\n", " -7\n", 1) or plain.out, result.out)
    assert.is_number(find_line(profile, "clEnqueueWriteBuffer", "pageable").moving_seconds)
  end)

  it("loses nothing to a crash, counts nothing twice after a fork, and adds processes up", function()
    local trace = helpers.make_temporary_file ".json"
    local profile, result = run_profile(program .. " crash", "--trace " .. trace)
    assert.equal(137, result.status)
    assert.matches("ended by a signal", result.err)
    assert.equal(7, find_line(profile, "clEnqueueReadBuffer", "pageable").calls)
    assert.equal(7, select(2, helpers.read_file(trace):gsub('"cat":"wait"', "")))
    if not helpers.is_remote then
      profile = run_profile(("sh -c '%s crash; %s crash'"):format(program, program))
      assert.equal(14, find_line(profile, "clEnqueueReadBuffer", "pageable").calls)
    end
  end)

  it("writes a trace with every call, and every command on its queue", function()
    local path, counts = helpers.make_temporary_file ".json", {}
    run_profile(program .. " right tiny", "--trace " .. path)
    for _, event in ipairs(dkjson.decode(helpers.read_file(path)).traceEvents) do
      if event.ph == "X" then
        local key = event.cat .. " " .. event.name
        counts[key] = (counts[key] or 0) + 1
        assert.matches("^spec/.*:%d+$", event.args.line)
      end
    end
    assert.same({
      ["enqueue clEnqueueWriteBuffer"] = 200,
      ["command clEnqueueWriteBuffer"] = 200,
      ["enqueue kernel 'bump'"] = 200,
      ["command kernel 'bump'"] = 200,
      ["wait clFinish"] = 2,
    }, counts)
  end)

  it("names the lines of a clbuf script, in coroutines too", function()
    local script = helpers.make_temporary_file(
      ".lua",
      [[
      local ctx = require("clbuf").context()
      local q, buffer = ctx:queue(), ctx:buffer(8)
      coroutine.wrap(function()
        coroutine.resume(coroutine.create(function()
          q:write(buffer, "abcdefgh")
        end))
        q:read(buffer)
      end)()
    ]]
    )
    for _, runner in ipairs { "lua5.4 ", helpers.build_directory .. "/clbuf run " } do
      local profile, found = run_profile(runner .. script), {}
      for _, line in ipairs(profile.lines) do
        found[line.call] = line.file == script and line.line or nil
      end
      assert.same({ 2, 5, 7 }, { found.clCreateBuffer, found.clEnqueueWriteBuffer, found.clEnqueueReadBuffer })
    end
  end)

  it("saves a profile that opens again, and keeps a file's name as text #host", function()
    local source = helpers.make_temporary_file("<b>.c", helpers.read_file(SOURCE))
    local built = helpers.compile_program(helpers.quote_shell_argument(source), "-O0 -Ispec/profile")
    local _, result, path = run_profile(built .. " wrong tiny")
    assert.equal(result.err, "\n" .. helpers.run_clbuf("report --format table " .. path).out)
    local page = helpers.run_clbuf("report " .. path).out
    assert.matches("&lt;b&gt;.c:", page)
    assert.not_matches("<b>", page)
    assert.matches("a result of cl.sweep", helpers.run_clbuf(("compare %s %s"):format(path, path)).err)
    local saved = helpers.read_file(path)
    for _, key in ipairs { "lines", "waste", "calls", "file", "message", "in_call_seconds", "commands" } do
      local corrupted = helpers.make_temporary_file(".json", (saved:gsub('"' .. key .. '":', '%0false,"was":')))
      helpers.assert_raises("bad_file", function() cl.load(corrupted) end, key)
    end
  end)

  it("saves the profile although there is no room for the trace #host", function()
    local profile, result = run_profile(program .. " right tiny", "--trace /dev/full")
    assert.matches("cannot_write", result.err)
    assert.equal(200, find_line(profile, "clEnqueueWriteBuffer", "pageable").calls)
  end)

  it("refuses a bad output before the program runs, and a program that never reaches OpenCL #host", function()
    local same = helpers.make_temporary_file ".json"
    for options, cause in pairs {
      ["--output /no/such/x.json"] = "/no/such/x.json",
      ["--trace /no/such/x.json"] = "/no/such/x.json",
      ["--output x.csv"] = "json, html",
      [("--trace %s -o %s"):format(same, same)] = "the same file",
      [("--trace %s -o %s"):format(same, (same:gsub("/", "/./")))] = "the same file",
    } do
      local result = helpers.run_clbuf(("profile %s echo ran"):format(options))
      assert.equal("", result.out)
      assert.matches(cause, result.err, 1, true)
    end
    assert.matches("nothing was watched", helpers.run_clbuf("profile true").err)
  end)
end)
