local analyzer = require "spec.support.analyzer"
local checking = require "spec.layer.checking"
local dkjson = require "dkjson"
local helpers = require "spec.support.helpers"

local SOURCE = "spec/layer/kernels.c"
local it_with_checks = analyzer.select_it_with_checks(it, pending)

local function run_check(arguments, flags, environment)
  -- Oclgrind aborts when two threads run kernels.
  local threads = helpers.is_oclgrind and "SINGLE_THREADED=1" or ""
  local options = { env = ("%s %s %s"):format(helpers.WITHOUT_LEAK_CHECK, threads, environment or "") }
  return checking.run(checking.compiled[SOURCE] .. " " .. arguments, options, flags)
end

local function list_kernels(run)
  local kernels = {}
  for i, kernel in ipairs(run.document.kernels) do
    kernels[i] = kernel.name .. " " .. kernel.status
  end
  table.sort(kernels)
  return kernels
end

describe("clbuf check, inside kernels,", function()
  it_with_checks("reports invalid accesses, and decides hazards by what it observed", function()
    local run = run_check "wrong"
    assert.same(checking.expected(SOURCE, run), checking.found(run), run.err)
    assert.matches("done", run.out)
  end)

  it_with_checks("is silent about their legal neighbours", function()
    local run = run_check("right", "--strict")
    assert.same({ 0, {} }, { run.status, checking.found(run) }, run.err)
    assert.same({ "optional checked", "shift checked" }, list_kernels(run))
    assert.equal(0, run.document.uncollected_launch_count)
  end)

  it_with_checks("changes no query, reference count or error code", function()
    local run = run_check "queries"
    assert.equal(
      helpers.run_shell(checking.compiled[SOURCE] .. " queries", { env = helpers.WITHOUT_LEAK_CHECK }).out,
      run.out
    )
    assert.same({ "shift checked" }, list_kernels(run))
    assert.matches("Checked inside 1 kernel (shift).", run.err, 1, true)
  end)

  for _, ending in ipairs { "poll", "callback" } do
    it_with_checks("puts the kernel's line above the launch's stack, after a " .. ending, function()
      local run = run_check(ending)
      assert.same({ "named.cl:40 certain kernel_out_of_range" }, checking.found(run), run.err)
      local finding = run.document.findings[1]
      assert.same({ file = "named.cl", line = 40, ["function"] = "named" }, finding.stack[1])
      assert.same({ SOURCE, 1 }, { finding.stack[2].file, finding.count })
    end)
  end

  it_with_checks("keeps an undecided hazard after a crash, and counts the launch as not collected", function()
    local run = run_check "crash"
    assert.matches("^" .. SOURCE .. ":%d+ possible unordered_access$", table.concat(checking.found(run), "\n"))
    assert.same({ 1, 1 }, { run.document.findings[1].count, run.document.uncollected_launch_count })
    assert.matches("Not collected: the findings of 1 ", run.err)
  end)

  it_with_checks("aborts at a kernel's finding unless its name is suppressed #host", function()
    assert.equal("Aborted", run_check("poll", "--abort-on-error").document.signal)
    local rules = helpers.make_temporary_file(".txt", "kernel_out_of_range:^named$\n")
    local run = run_check("poll", "--abort-on-error --suppress " .. rules)
    assert.same({ 0, 1 }, { run.status, run.document.suppressed_count })
  end)

  it_with_checks("gives the kernel's line in SARIF #host", function()
    local path = helpers.make_temporary_file ".sarif"
    helpers.run_clbuf(("check -o %s -- %s poll"):format(path, checking.compiled[SOURCE]))
    local file <close> = assert(io.open(path))
    local location = dkjson.decode(file:read "a").runs[1].results[1].locations[1].physicalLocation
    assert.same({ "named.cl", 40 }, { location.artifactLocation.uri, location.region.startLine })
  end)

  it_with_checks("checks a binary only if it was made under the layer", function()
    local path = helpers.make_temporary_file ".bin"
    local environment = ("XDG_CACHE_HOME=%s.cache POCL_CACHE_DIR=$XDG_CACHE_HOME/pocl"):format(path)
    finally(function() os.execute(("rm -rf %s.cache"):format(path)) end)
    run_check("binary " .. path)
    local run = run_check("binary " .. path)
    assert.same({ 0, { "cached checked" } }, { run.status, list_kernels(run) }, run.err)
    run = run_check("binary " .. path, nil, environment)
    assert.same({ 0, { "cached unchecked" } }, { run.status, list_kernels(run) }, run.err)
    assert.matches("cache", run.document.kernels[1].remedy)
  end)

  it_with_checks("lists in one line the kernels whose barriers PoCL can miscompile", function()
    if helpers.is_remote or not helpers.device.platform:find "Portable" then
      return pending "the device is not a local one of PoCL"
    end
    local script = helpers.make_temporary_file(
      ".lua",
      [=[
      local ctx = require("clbuf").context()
      local program = ctx:program [[
        #define DEFINE(name) kernel void name(global int *x, int n) { \
          if (n) barrier(CLK_GLOBAL_MEM_FENCE); else *x = 1; }
        DEFINE(first) DEFINE(second)
      ]]
      for _, name in ipairs { "first", "second" } do
        ctx:queue():run(program:kernel(name), 1, ctx:buffer(4), 0):wait()
      end]=]
    )
    local run = checking.run("lua5.4 " .. script, { env = helpers.WITHOUT_LEAK_CHECK })
    assert.same({ 0, { "first unchecked", "second unchecked" } }, { run.status, list_kernels(run) }, run.err)
    assert.matches("Not checked inside 2 kernels (first and second): a jump, an else", run.err, 1, true)
  end)

  it_with_checks("checks only the kernels that --kernels selects #host", function()
    assert.same({ "optional checked" }, list_kernels(run_check("right flags", "--kernels 'other, ^op*al$'")))
    local run = run_check("right flags", "--kernels ^tional")
    assert.same({ "optional unchecked" }, list_kernels(run))
    assert.matches("Not checked inside 1 kernel (optional): --kernels does not select it.", run.err, 1, true)
    run = run_check("right flags", "--kernels None")
    assert.same({ {}, true }, { list_kernels(run), checking.has_unwatched(run, "inside kernels") })
  end)

  it(
    "rejects a --kernels that no name can match #host",
    function()
      assert.matches(
        '--kernels "a.cl" is not a list of patterns',
        helpers.run_clbuf("check --kernels a.cl -- true").err,
        1,
        true
      )
    end
  )

  it("gives the remedy if the layer runs without the command #host", function()
    local layer = ("OPENCL_LAYERS=%s/lib/clbuf/layer.so "):format(helpers.build_directory)
    local run =
      helpers.run_shell(checking.compiled[SOURCE] .. " right flags", { env = layer .. helpers.WITHOUT_LEAK_CHECK })
    assert.matches("inside kernel 'optional', .* start the program with `clbuf check`", run.err)
  end)
end)
