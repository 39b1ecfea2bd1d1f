local checking = require "spec.layer.checking"
local helpers = require "spec.support.helpers"

local compiled = checking.compiled

local ORDERING, LIFETIMES = "spec/layer/ordering.c", "spec/layer/lifetimes.c"

-- These programs leak on purpose, which must not fail them when LeakSanitizer is preloaded.
local ALLOW_LEAKS = { env = helpers.WITHOUT_LEAK_CHECK }

-- A driver may also reject the call, which is a possible finding with the name of its error code.
local function assert_findings(run, case)
  local found = {}
  for _, finding in ipairs(checking.found(run)) do
    found[#found + 1] = not finding:find " possible CL_" and finding or nil
  end
  assert.same(checking.expected(LIFETIMES, run, case), found, run.err)
end

describe("clbuf check", function()
  it("orders commands by when they can run, and applies the rules of SVM", function()
    local run = checking.run(compiled[ORDERING] .. " wrong")
    assert.same(checking.expected(ORDERING, run), checking.found(run), run.err)
    run = checking.run(compiled[ORDERING] .. " right", ALLOW_LEAKS, "--strict")
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
  end)

  for _, case in ipairs {
    "double_release",
    "released_event_in_wait_list",
    "released_argument",
    "handle_from_query",
    "unmapped_page",
    "scalar_size",
    "partly_written",
  } do
    it(
      "reports the case " .. case,
      function() assert_findings(checking.run(compiled[LIFETIMES] .. " wrong " .. case, { seconds = 30 }), case) end
    )
  end

  it("reports a host array that reaches bytes poisoned by AddressSanitizer", function()
    local program = helpers.compile_program(LIFETIMES, "-O1 -fsanitize=address")
    local options = { env = "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:protect_shadow_gap=0" }
    assert_findings(checking.run(program .. " wrong poisoned_bytes", options), "poisoned_bytes")
    assert.same({}, checking.found(checking.run(program .. " right poisoned_bytes", options)))
  end)

  it("reports ten unreleased objects from one stack, however the program ends", function()
    for _, mode in ipairs { "return", "_exit", "signal" } do
      local run = checking.run(compiled[LIFETIMES] .. " wrong leaked_objects", { env = "EXIT=" .. mode })
      assert_findings(run, "leaked_objects")
      assert.equal(10, run.document.findings[1].count)
    end
  end)

  it("only counts fewer, also if several processes reach ten together", function()
    local command = compiled[LIFETIMES] .. " right leaked_objects"
    local run = checking.run(("sh -c '%s; %s'"):format(command, command), ALLOW_LEAKS, "--strict")
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
    assert.matches("Never released: .*18 events", run.err)
    local counts = {}
    for _, item in ipairs(run.document.unreleased) do
      counts[item.kind] = (counts[item.kind] or 0) + item.count
    end
    assert.same({ context = 2, queue = 4, program = 2, kernel = 22, event = 18, ["memory object"] = 18 }, counts)
  end)

  it("passes the legal variants of the lifetime cases", function()
    local run = checking.run(compiled[LIFETIMES] .. " right", ALLOW_LEAKS, "--strict")
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
  end)
end)

describe("the layer", function()
  local loaders, loader_copy, other_layer

  lazy_setup(function()
    other_layer = helpers.compile_program("spec/layer/other_layer.c", "-O1 -Icsrc -shared -fPIC")
    loaders = helpers.compile_program("spec/layer/loaders.c", "-O1 -Wl,--as-needed")
    local path = helpers.run_shell("ldd " .. compiled[LIFETIMES]).out:match "libOpenCL%S* => (%S+)"
    loader_copy = helpers.make_temporary_file(".so", helpers.read_file(path))
  end)

  local function assert_two_calls_checked(arguments)
    local run = checking.run(loaders .. " " .. arguments)
    local finding = run.document.findings[1]
    assert.same({ 0, "CL_INVALID_BUFFER_SIZE", 2 }, { run.document.status, finding.name, finding.count }, run.err)
  end

  it(
    "continues after the loader is closed and reopened",
    function() assert_two_calls_checked "libOpenCL.so.1 close libOpenCL.so.1" end
  )

  it("follows another layer, and restores OPENCL_LAYERS after the loader has split it", function()
    local run =
      checking.run(loaders .. " libOpenCL.so.1 " .. loader_copy, { env = "OPENCL_LAYERS=" .. other_layer })
    local layers = other_layer .. ":" .. require("clbuf.cli.tools.launch").get_layer_path() .. "\n"
    assert.equal(layers:rep(2), run.out, run.err)
    assert.same({ "spec/layer/loaders.c", 2 }, { run.document.findings[1].file, run.document.findings[1].count })
  end)

  it("leaves the options of a build unchanged on PoCL, whose cache key includes them", function()
    if not helpers.device.platform:find "Portable Computing Language" then
      return pending "this driver is not PoCL"
    end
    local run = checking.run(compiled[LIFETIMES] .. " right scalar_size", { env = "OPENCL_LAYERS=" .. other_layer })
    assert.matches("build [-DUNUSED]\n", run.out, 1, true)
  end)

  it("accepts ARM's non-uniform groups and the planes of Intel's planar images", function()
    local options = { env = "VENDOR_EXTENSIONS=1 OPENCL_LAYERS=" .. other_layer }
    local run = checking.run(compiled["spec/layer/extensions.c"] .. " right", options, "--strict")
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
  end)

  it("serves a second loader, also after the first is closed", function()
    assert_two_calls_checked("libOpenCL.so.1 " .. loader_copy)
    assert_two_calls_checked("libOpenCL.so.1 close " .. loader_copy)
  end)
end)
