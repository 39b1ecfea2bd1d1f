local helpers = require "spec.support.helpers"
local json = require "dkjson"
local clbuf = helpers.run_clbuf

local function get_output(arguments, options)
  local result = clbuf(arguments, options)
  assert.same({ 0, "" }, { result.status, result.err })
  return result.out
end

describe("the command #host", function()
  it("lists devices and scenarios", function()
    assert.truthy(get_output("devices"):find(helpers.device.name, 1, true))
    assert.equal(
      helpers.device.name,
      json.decode(get_output "devices --format json").devices[helpers.device.number].name
    )
    assert.matches("double%-buffering +May", get_output "scenario")
  end)

  it("takes an output or a trace named - for standard output", function()
    local script = helpers.make_temporary_file(".lua", 'require("clbuf").context():queue():marker()')
    assert.equal("devices", json.decode(get_output "devices --format json --output -").kind)
    assert.is_table(json.decode(get_output("run --trace - " .. script)).traceEvents)
    assert.equal("check", json.decode(helpers.run_clbuf("check -o - lua5.4 " .. script).out).kind)
  end)

  it("prints a sweep as a table, CSV or JSON", function()
    local sweep = "sweep --sizes 4k..64K --direction HTOD --method 'pageable, pinned' --budget 0"
    assert.matches("pageable +pinned\n +4 KiB .*%*.*16 KiB.*64 KiB.*latency.*peak.*half peak at", get_output(sweep))
    assert.equal(7, select(2, get_output(sweep .. " --format CSV"):gsub("\n", "")))
    local path = helpers.make_temporary_file(".json", "old")
    assert.equal("", get_output(sweep .. " --output " .. path))
    local document = json.decode(helpers.read_file(path))
    assert.same({ 1, 6 }, { document.format, #document.results })
    for _, key in ipairs {
      "direction",
      "method",
      "bytes",
      "seconds",
      "seconds_low",
      "seconds_high",
      "gb_per_s",
      "event_seconds",
      "verified",
      "samples",
    } do
      assert.is_not_nil(document.results[1][key], key)
    end
  end)

  it("takes oclBandwidthTest's flags and sizes", function()
    assert.matches(
      "\nhtod,pinned,none,33554432,[^\n]*\n$",
      get_output "sweep --memory=pinned --htod --device=0 --csv --budget 0"
    )
    assert.matches(
      "dtoh,mapped,none,100,.*dtoh,mapped,none,300,",
      get_output "sweep --mode=range --start=100 --end=350 --increment=100 --access=mapped --memory=pinned --dtoh --csv"
    )
    local options = {}
    require "clbuf.cli.bandwidth_test"({ mode = "shmoo" }, options)
    assert.same({ 81, 1024, 65612 * 1024 }, { #options.sizes, options.sizes[1], options.sizes[81] })
  end)

  it("rejects bad input with one message and the right status", function()
    local broken = helpers.make_temporary_file(".lua", 'require("clbuf").context():buffer(0)')
    for arguments, expected in pairs {
      ["frobnicate"] = { 2, "unknown command" },
      ["sweep --sizes 0"] = { 2, "at least 1 byte" },
      ["sweep --sizes=-4"] = { 2, "an integer from 0" },
      ["sweep --sizes 1M..4K"] = { 2, "smaller first" },
      ["sweep --sizes 900TiB"] = { 2, "device's limit" },
      ["sweep --flags fast"] = { 2, "read_only" },
      ["sweep --flags 'read_only|write_only'"] = { 2, "exclude" },
      ["sweep --method warp"] = { 2, "pageable" },
      ["sweep --format xml"] = { 2, "json" },
      ["sweep --start 1 --end 1G --increment 1"] = { 2, "1000" },
      ["sweep --device abacus"] = { 1, "choose from" },
      ["scenario nine"] = { 2, "pinned-remap" },
      ["sweep --budget 3000 --output /nowhere/a.json"] = { 1, "No such file" },
      ["sweep --budget 3000 --output spec"] = { 1, "names no file" },
      ["sweep --sizes 4K --method memcpy --output /dev/full"] = { 1, "No space" },
      ["run nothing.lua"] = { 1, "cannot open" },
      ["run " .. broken] = { 1, ":1: CL_INVALID_BUFFER_SIZE" },
      [("report %s -o %s"):format(broken, broken)] = { 2, "both an input" },
    } do
      local result = clbuf(arguments)
      assert.same({ expected[1], "" }, { result.status, result.out }, arguments)
      assert.truthy(
        result.err:find "^clbuf: " and result.err:find(expected[2], 1, true) and not result.err:find "traceback",
        result.err
      )
    end
    assert.matches(
      "^clbuf: CL_PLATFORM_NOT_FOUND_KHR: .*install",
      clbuf("devices", { env = "OCL_ICD_VENDORS=spec/programs" }).err
    )
    assert.matches("CLBUF_DEVICE=abacus", clbuf("advise", { env = "CLBUF_DEVICE=abacus" }).err)
  end)

  it("ends a sweep at Ctrl-C, and keeps the old file", function()
    local path = helpers.make_temporary_file(".json", "old")
    -- The signal comes with the first sample, however long the command takes to get there.
    local at_first_sample = [[
      local core = require "clbuf.core"
      local sample = core.sample
      function core.sample(...)
        core.sample = sample
        io.popen("kill -INT $PPID"):close()
        return sample(...)
      end]]
    local env = "LUA_INIT=" .. helpers.quote_shell_argument(at_first_sample)
    local result = clbuf("sweep --flags all --budget 3000 -o " .. path, { env = env })
    assert.same({ 130, "clbuf: interrupted\n", "old" }, { result.status, result.err, helpers.read_file(path) })
  end)

  it("runs a script with its own arguments, and traces it to its exit", function()
    local script = helpers.make_temporary_file(".lua", 'print(arg[2], ...) dofile "examples/first.lua" os.exit(3)')
    local trace = helpers.make_temporary_file ".json"
    local result = clbuf(("run --trace %s %s a --help"):format(trace, script))
    assert.equal(3, result.status)
    assert.matches("^%-%-help\ta\t%-%-help\n7.0\t", result.out)
    assert.matches("kernel 'scale'", helpers.read_file(trace))
    assert.matches("upload: .*GB/s", get_output "run examples/sweep.lua 1MiB")
  end)

  it("advises, and gives a scenario as JSON #very_slow", function()
    assert.matches("To the device.*GB/s.*From the device.*Pinning.*Mapping", get_output "advise")
    assert.equal(5, #json.decode(get_output "scenario Zero_Copy_Input --format json").points)
  end)

  it("advises on every device #very_slow", function()
    -- With little memory the sweeps omit their largest sizes, which the spec above covers.
    local options = { env = "POCL_DEVICES='pthread pthread'", shim = "cramped" }
    local result = clbuf("advise --device ALL --format json", options)
    local listed = json.decode(clbuf("devices --format json", { env = "POCL_DEVICES='pthread pthread'" }).out)
    local documents = json.decode(result.out)
    documents = documents.kind and { documents } or documents
    assert.equal(#listed.devices, #documents)
    for number, document in ipairs(documents) do
      assert.same({ "advice", number }, { document.kind, document.device.number })
    end
  end)

  it("sweeps between two devices that are given by number", function()
    local two = { env = "POCL_DEVICES='pthread pthread'" }
    local numbers = {}
    for _, device in ipairs(json.decode(clbuf("devices --format json", two).out).devices) do
      numbers[#numbers + 1] = device.platform:find "^Portable" and device.number or nil
    end
    if #numbers < 2 then
      return pending "this needs PoCL"
    end
    local sweep = "sweep --device '%d, %d' --direction peer --sizes 4K --budget 0 --format json"
    local document = json.decode(clbuf(sweep:format(numbers[2], numbers[1]), two).out)
    assert.same(
      { numbers[2], numbers[1], "peer" },
      { document.device.number, document.peer_device.number, document.results[1].direction }
    )
  end)

  it("reports on saved experiments, and compares them", function()
    local path = helpers.make_temporary_file ".json"
    helpers.run_script(([[
      local function case(size)
        local buf = ctx:buffer(size)
        return { run = function() q:fill(buf, "x") end }
      end
      local plan = { name = "mine", context = ctx, sizes = "4K", cases = { { "filling", case } }, budget = 0 }
      cl.save(cl.experiment(plan), %q)
    ]]):format(path))
    assert.matches("mine.*filling", get_output(("report %s --format table"):format(path)))
    assert.matches("<html.*filling", get_output(("compare %s %s --format html"):format(path, path)))
  end)

  it("never lets an output replace an input, under any of its names", function()
    local sweep, source = helpers.read_file "docs/h100.json", "print(1)"
    local saved, script = helpers.make_temporary_file(".json", sweep), helpers.make_temporary_file(".txt", source)
    local soft, hard, module =
      helpers.make_temporary_file ".json",
      helpers.make_temporary_file ".json",
      helpers.make_temporary_file(".lua", source)
    assert.is_true(os.execute(("ln -s %s %s && ln %s %s"):format(saved, soft, saved, hard)))
    for _, arguments in ipairs {
      ("compare %s docs/h100.json --output %s"):format(saved, saved),
      ("compare docs/h100.json %s --output %s"):format(saved, soft),
      ("compare %s %s --output %s"):format(soft, soft, saved),
      ("report docs/h100.json %s --output %s"):format(saved, hard),
      ("run --trace %s %s"):format(script, script),
      ("run --trace=%s %s %s"):format(soft, script, saved),
      ("run --trace %s %s"):format(module, script),
    } do
      local result = clbuf(arguments)
      assert.same({ 2, "" }, { result.status, result.out }, arguments)
      assert.truthy(
        result.err:find "both an input" or result.err:find "a script's" or result.err:find "not an earlier output",
        result.err
      )
    end
    local redirected = ("sh -c '%s/clbuf run --trace %s - <%s'"):format(helpers.build_directory, script, script)
    assert.equal(2, helpers.run_shell(redirected).status)
    assert.same(
      { sweep, source, source },
      { helpers.read_file(saved), helpers.read_file(script), helpers.read_file(module) }
    )
  end)

  it("never exits with 0 after a failed write to standard output", function()
    local printing = helpers.make_temporary_file(".lua", "print(1)")
    for _, arguments in ipairs {
      "--version >/dev/full",
      "sweep --help >/dev/full",
      "devices >/dev/full",
      "recipe overlap >/dev/full",
      "repl >/dev/full",
      "run " .. printing .. " >/dev/full",
      "run " .. printing .. " >&-",
      "run " .. helpers.make_temporary_file(".lua", "io.write(1) os.exit(0)") .. " >/dev/full",
    } do
      local result = helpers.run_shell(("sh -c '%s/clbuf %s'"):format(helpers.build_directory, arguments))
      assert.equal(1, result.status, arguments)
      assert.matches("^clbuf: cannot_write: standard output: [^\n]*\n$", result.err)
    end
  end)

  it("lets a script require modules in its directory", function()
    local directory = helpers.make_temporary_file " a;b?"
    assert.is_true(os.execute("mkdir -p " .. helpers.quote_shell_argument(directory .. "/parts")))
    for name, source in pairs {
      ["main.lua"] = 'print(require "near", require "parts", (require "parts.far"))',
      ["near.lua"] = "return 1",
      ["parts/init.lua"] = "return 2",
      ["parts/far.lua"] = "return 3",
    } do
      assert(io.open(directory .. "/" .. name, "w")):write(source):close()
    end
    assert.equal("1\t2\t3\n", get_output("run " .. helpers.quote_shell_argument(directory .. "/main.lua")))
  end)

  it("makes --device the default of every context of a script", function()
    local script = helpers.make_temporary_file(".lua", 'print(require("clbuf").context().device.number)')
    local result =
      clbuf(("run --device %d %s"):format(helpers.device.number, script), { env = "CLBUF_DEVICE=abacus" })
    assert.equal(helpers.device.number .. "\n", result.out, result.err)
  end)
end)

describe("Ctrl-C #host", function()
  local function run_interrupted(loop)
    local script = ([[
      local function spin() io.popen("sleep 0.05; kill -INT $PPID") while true do end end
      local _ <close> = setmetatable({}, { __close = function() print(pcall(error, "closed")) end })
      %s]]):format(loop)
    return clbuf("run " .. helpers.make_temporary_file(".lua", script), { seconds = 20 })
  end

  for _, loop in ipairs {
    "while true do pcall(spin) end",
    "while true do pcall(function() while true do xpcall(spin, debug.traceback) end end) end",
    "while true do coroutine.resume(coroutine.create(spin)) end",
    "while true do pcall(coroutine.wrap(function() while true do pcall(coroutine.wrap(spin)) end end)) end",
  } do
    it(
      "stops `" .. loop .. "`, and closes variables",
      function()
        assert.same({ status = 130, out = "false\tclosed\n", err = "clbuf: interrupted\n" }, run_interrupted(loop))
      end
    )
  end

  it("leaves coroutines as Lua has them", function()
    local script = helpers.make_temporary_file(
      ".lua",
      [[local twice = coroutine.wrap(function(a) error("own " .. coroutine.yield(2 * a, nil)) end)
        print(twice(4)) print(pcall(function() twice "x" end)) print(pcall(function() twice() end))
        local co = coroutine.create(function(...) coroutine.yield(coroutine.isyieldable(), ...) end)
        print(coroutine.resume(co, 1, 2)) print(coroutine.close(co), coroutine.resume(co))
        print(pcall(function() coroutine.close(coroutine.running()) end))
        print(pcall(function() coroutine.resume(1) end))]]
    )
    assert.equal(helpers.run_shell("lua5.4 " .. script).out, get_output("run " .. script))
  end)
end)
