local analyzer = require "spec.support.analyzer"
local checking = require "spec.layer.checking"
local helpers = require "spec.support.helpers"
local read_entries = require("clbuf.replay.entries").read

local compiled = checking.compiled
local it_with_checks = analyzer.select_it_with_checks(it, pending)

local MAPS, OBJECTS, PROCESS = "spec/layer/maps.c", "spec/layer/objects.c", "spec/layer/process.c"
local LAYER = helpers.build_directory .. "/lib/clbuf/layer.so"

-- AddressSanitizer needs the C++ library from the start, and Python has leaks of its own.
local FOR_PYTHON = 'LSAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$LD_PRELOAD libstdc++.so.6"'

local function one_mistake() return compiled[MAPS] .. " wrong fill_under_read_map" end

describe("clbuf check", function()
  for _, source in ipairs { MAPS, "spec/layer/transfers.c", OBJECTS } do
    it_with_checks("names each mistake of " .. source .. " at its line", function()
      local run = checking.run(compiled[source] .. " wrong")
      assert.same(checking.expected(source, run), checking.found(run), run.err)
      assert.same({ 0, 1 }, { run.document.status, run.status }, run.err)
    end)

    it_with_checks("passes their legal neighbours, with guards and without", function()
      for _, flags in ipairs { "--strict", "--strict --no-guard" } do
        local run = checking.run(compiled[source] .. " right", nil, flags)
        assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
        assert.matches("done\n$", run.out)
        assert(not run.err:find " generated%.", run.err)
      end
    end)
  end

  for _, case in ipairs {
    "launch_with_released_argument",
    "crash_after_a_mistake",
    "fork_after_a_mistake",
    "many_threads",
  } do
    it("reports " .. case:gsub("_", " ") .. " once", function()
      if case == "many_threads" and helpers.is_oclgrind then
        return pending "Oclgrind aborts when two threads run kernels"
      end
      local run = checking.run(compiled[PROCESS] .. " wrong " .. case)
      assert.same(checking.expected(PROCESS, run, case), checking.found(run), run.err)
      assert.equal(1, select(2, run.err:match("^(.*)\nclbuf check:"):gsub("\n  cure: ", "")), run.err)
      assert.equal(case == "many_threads" and 200 or 1, run.document.findings[1].count)
      if case == "crash_after_a_mistake" then
        assert.is_true(run.document.status ~= 0 and not run.out:find "done")
      end
    end)
  end

  it("passes legal programs that fork or have threads", function()
    if helpers.is_oclgrind then
      return pending "Oclgrind aborts when two threads run kernels"
    end
    local run = checking.run(compiled[PROCESS] .. " right", nil, "--strict")
    local skipped = helpers.is_nvidia and "skipped test_unmap_again_after_a_refusal\n" or ""
    assert.same({ 0, skipped .. "done\n" }, { run.status, run.out }, run.err)
  end)

  it("gives both lines, and a cure in OpenCL's names", function()
    local message = checking.run(one_mistake()).document.findings[1].message
    assert.matches("^spec/layer/maps.c:%d+: use_while_mapped: the clEnqueueFillBuffer writes", message)
    assert.matches("\n  spec/layer/maps.c:%d+: conflicts with this map for reading\n", message)
    assert.matches("\n  cure: [^\n]*clEnqueueUnmapMemObject", message)
  end)

  it("tells the other tools of SVM that is freed in a queue", function()
    if not helpers.device.svm_coarse then
      return pending "this device has no SVM"
    end
    local directory = helpers.make_temporary_file()
    assert(os.execute("mkdir " .. directory))
    local env = ("CLBUF_TOOL=record CLBUF_DIRECTORY=%s OPENCL_LAYERS=%s"):format(directory, LAYER)
    helpers.run_shell(compiled[OBJECTS] .. " right free_svm_under_a_command", { env = env })
    local entries <close>, releases = read_entries(directory), 0
    for _, entry in ipairs(entries) do
      releases = releases + (entry.kind == "release" and 1 or 0)
    end
    assert.equal(3, releases)
  end)

  it("gets the model's verdicts and bytes on random programs #very_slow", function()
    local operations = os.getenv "CLBUF_MODEL_OPERATIONS" or 10000
    local command =
      'env CLBUF_SHIM=unhurried LD_PRELOAD="$LD_PRELOAD %s/lib/shim.so" lua5.4 spec/layer/model.lua %s'
    -- The model gives its verdict at each call, before any kernel can have been observed.
    local run = checking.run(command:format(helpers.build_directory, operations), nil, "--kernels none")
    assert.equal(0, run.document.status, run.err:match "\nlua5.4: .*" or run.err:sub(-2000))
    assert.not_matches("\t0\n", run.out)
    assert.matches("unordered_access", run.out)
  end)
end)

describe("clbuf check, whatever the driver, #host", function()
  for _, level in ipairs { "-O0", "-O2" } do
    it("finds the line behind opencl.hpp at " .. level, function()
      local run = checking.run(helpers.compile_program("spec/layer/wrapped.cpp", level))
      assert.same(checking.expected("spec/layer/wrapped.cpp", run), checking.found(run), run.err)
      assert.matches("#0 [^\n]*cl::CommandQueue::enqueueFillBuffer<int>%(", run.err)
    end)
  end

  it("shows a tool every call, with its handles and the program's own references", function()
    local env = ("CLBUF_TOOL=count OPENCL_LAYERS=$(realpath %s/lib/counting_layer.so)"):format(
      helpers.build_directory
    )
    local run, counts = helpers.run_shell(compiled["spec/layer/counted.c"], { env = env }), {}
    for name, count in run.out:gmatch "(%S+) (%d+)" do
      counts[name] = tonumber(count)
    end
    assert.equal(0, run.status, run.err)
    assert.same({ 3, 1, 1 }, { counts.clEnqueueFillBuffer, counts.clWaitForEvents, counts.clGetContextInfo })
    assert.same({ 15, 1 }, { counts.handles, counts.unknown_handles })
  end)

  it("follows an unmap that is tried again after a refusal", function()
    if not helpers.device.platform:find "Portable" then
      return pending "only PoCL is known to refuse this unmap cleanly"
    end
    local run = checking.run(compiled[PROCESS] .. " wrong unmap_again_after_a_refusal")
    assert.same(checking.expected(PROCESS, run, "unmap_again_after_a_refusal"), checking.found(run), run.err)
  end)

  it("gives Python's lines", function()
    local run = checking.run("/usr/bin/python3 spec/layer/script.py", { env = FOR_PYTHON })
    assert.same(checking.expected("spec/layer/script.py", run), checking.found(run), run.err)
  end)

  it("gives the function where there is no line", function()
    local run = checking.run(helpers.compile_program(MAPS, "-g0") .. " wrong fill_under_read_map")
    assert.matches("%(test_fill_under_read_map%)$", run.document.findings[1].file)
  end)

  it("fails a possible finding only with --strict", function()
    local command = compiled[MAPS] .. " wrong kernel_under_read_map"
    -- The finding is possible only while the kernel's write is not observed.
    assert.equal(0, checking.run(command, nil, "--kernels none").status)
    assert.equal(1, checking.run(command, nil, "--kernels none --strict").status)
  end)

  it("follows child processes, and leaves the program its input and its status", function()
    local run =
      checking.run(("sh -c 'cat; %s; %s; exit 7'"):format(one_mistake(), one_mistake()), { input = "typed\n" })
    assert.same({ 7, "typed\ndone\ndone\n" }, { run.status, run.out })
    assert.same({ 1, 2 }, { #run.document.findings, run.document.findings[1].count })
  end)

  it("works by OPENCL_LAYERS alone", function()
    local run = helpers.run_shell(one_mistake(), { env = "OPENCL_LAYERS=" .. LAYER })
    assert.equal(0, run.status)
    assert.matches("use_while_mapped.*\nclbuf: 1 certain and 0 possible findings in %d+ commands.\n$", run.err)
  end)

  it("takes CLBUF_NO_GUARD as people type it", function()
    for value, is_off in pairs { ["1"] = true, [" Yes"] = true, ["0"] = false, ["False "] = false, [" "] = false } do
      local env = "CLBUF_NO_GUARD=" .. helpers.quote_shell_argument(value)
      local run = checking.run(compiled[MAPS] .. " wrong write_through_read_map", { env = env })
      assert.same(
        { is_off, is_off and 0 or 1 },
        { checking.has_unwatched(run, "turned off"), #run.document.findings }
      )
    end
  end)

  it("says what --no-guard leaves unwatched", function()
    local run = checking.run(compiled[MAPS] .. " wrong write_through_read_map", nil, "--no-guard")
    assert.same({}, run.document.findings)
    assert.matches("Not watched: the host's own loads and stores", run.err)
  end)

  for runtime, library_name in pairs { Java = "libjvm.so", Memcheck = "vgpreload_memcheck.so" } do
    it("turns its guards off beside " .. runtime, function()
      local library = helpers.make_temporary_file(library_name)
      assert(
        os.execute(
          ("env -u LD_PRELOAD cc -shared -Wl,-soname,%s -x c /dev/null -o %s"):format(library_name, library)
        )
      )
      local run = checking.run(('env LD_PRELOAD="$LD_PRELOAD %s" %s wrong'):format(library, compiled[MAPS]))
      assert.is_true(checking.has_unwatched(run, runtime))
      assert.matches("use_while_mapped", run.err)
      assert.not_matches("write_to_read_map", run.err)
    end)
  end

  it("puts a loader that has layers ahead of one that has none", function()
    local directory = helpers.make_temporary_file()
    assert(
      os.execute(
        ("mkdir %s && env -u LD_PRELOAD cc -shared -x c /dev/null -o %s/libOpenCL.so.1"):format(
          directory,
          directory
        )
      )
    )
    local run = checking.run(one_mistake(), { env = "LD_LIBRARY_PATH=" .. directory })
    assert.equal("use_while_mapped", run.document.findings[1].name)
  end)

  it("fails if it has watched nothing", function()
    for _, command in ipairs { "true", "env -u OPENCL_LAYERS " .. one_mistake() } do
      local run = helpers.run_clbuf("check -- " .. command)
      assert.is_true(run.status ~= 0)
      assert.matches("^clbuf: nothing_watched: [^\n]+\n$", run.err)
    end
  end)

  it("has one message for a missing program or an unwritable output", function()
    local missing = helpers.run_clbuf "check -- ./no-such-program"
    assert.matches('^clbuf: missing_program: cannot run "./no%-such%-program"[^\n]+\n$', missing.err)
    assert.matches("put `env` in front", helpers.run_clbuf("check -- SIZE=1 ./app").err)
    assert.matches("write %./LICENSE for", helpers.run_clbuf("check LICENSE").err)
    local unwritable = helpers.run_clbuf("check --output /no/such/directory/x.json -- " .. one_mistake())
    assert.matches("^clbuf: cannot_write: [^\n]+\n$", unwritable.err)
    assert.same({ "", true, true }, { unwritable.out, missing.status ~= 0, unwritable.status ~= 0 })
  end)

  it("saves a page in which the program's words stay text", function()
    local path = helpers.make_temporary_file ".html"
    helpers.run_clbuf(("check --output %s -- %s '<script>'"):format(path, one_mistake()))
    assert.matches("use_while_mapped", helpers.read_file(path))
    assert.not_matches("<script>", helpers.read_file(path))
  end)
end)
