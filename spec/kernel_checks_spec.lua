local analyzer = require "spec.support.analyzer"
local checking = require "spec.layer.checking"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local it_with_checks = analyzer.select_it_with_checks(it, pending)

local SOURCE = [[
kernel void put(global int *x, long index, int value) {
  x[index + get_global_id(0)] = value;
}
typedef struct { float4 position, velocity; int id; } Particle;
kernel void gather(global float *out, global const float16 *in, global const Particle *particles, local float *scratch,
                   int index) {
  float16 input = *in;
  scratch[index] = input.s0 + particles->id;
  *out = scratch[index];
}
]]
local path = helpers.make_temporary_file(".cl", SOURCE)

local function list_names(findings)
  local names = {}
  for i, finding in ipairs(findings) do
    names[i] = finding.name
  end
  return names
end

describe("kernel checks", function()
  local ctx, q, program, put, gather
  local function new_buffer(type, count) return ctx:buffer(cl.host(type, count), "copy_host_ptr") end

  lazy_setup(function()
    ctx = cl.context { device = helpers.get_platform_devices(), check_kernels = true }
    q, program = ctx:queue(), ctx:program_file(path)
    put, gather = program:kernel "put", program:kernel "gather"
  end)

  it_with_checks("cite the launch and the access, and leave other buffers unchanged", function()
    local buffer = ctx:buffer(cl.host("int", 64), "copy_host_ptr", { name = "target" })
    local neighbour = new_buffer("int", 64)
    for _, index in ipairs { 64, -1, 1 << 28 } do
      local launch_line = debug.getinfo(1, "l").currentline + 1
      q:run(put, 1, buffer, index, 7)
      helpers.assert_raises(
        "kernel_out_of_range",
        function() q:finish() end,
        ("writes element %d of `global int *x`, outside the 256 bytes"):format(index),
        'buffer "target"',
        ("kernel_checks_spec.lua:%d: the launch"):format(launch_line),
        path .. ":2: `x[index + get_global_id(0)]` in work-item 0"
      )
    end
    local event = q:run(put, 1, buffer, 63, 7):wait()
    assert.same({ true, 7, 0 }, { event.instrumented, q:read(buffer):sum(), q:read(neighbour):sum() })
    assert.is_nil(q:marker().instrumented)
  end)

  it_with_checks("raise from the first call that synchronizes with the launch, and from no other", function()
    local buffer, unrelated = new_buffer("int", 4), new_buffer("int", 4)
    local other = ctx:queue { device = ctx.devices[#ctx.devices] }
    for _, synchronize in ipairs {
      function(event) event:wait() end,
      function(event)
        repeat
        until event:status() == "complete"
      end,
      function() q:read(buffer) end,
      function() q:map(buffer, "read|write") end,
      function(event) other:marker({ wait = event }):wait() end,
    } do
      local event = q:run(put, 1, buffer, 4, 7)
      other:read(unrelated)
      helpers.assert_raises("kernel_out_of_range", function() synchronize(event) end)
      event:wait()
      assert.same({}, ctx:inventory().mappings)
    end
  end)

  it_with_checks("keep the findings of objects that are released first", function()
    local kernel, buffer = program:kernel "put", ctx:buffer(16, nil, { name = "released" })
    local queue = ctx:queue { out_of_order = not helpers.is_oclgrind }
    local second = new_buffer("int", 8)
    queue:run(kernel, 1, buffer, 4, 7)
    queue:run(kernel, 1, second, 8, 7)
    kernel:release()
    buffer:release()
    helpers.assert_raises("kernel_out_of_range", function() queue:finish() end, '"released"', "also, ", "element 8")
  end)

  it_with_checks("use the bounds of a sub-buffer, and its flags", function()
    local parent = new_buffer("int", 1024)
    local found = ctx:tolerate(function()
      q:run(put, 1, parent:sub(1024, 16), 3, 7)
      q:run(put, 1, parent:sub(1024, 16), 4, 7)
      q:run(put, 1, parent:sub(2048, 16, "read_only"), 0, 0):wait()
    end)
    assert.same({ "kernel_out_of_range", "access_against_flags" }, list_names(found))
    assert.same({ 260 }, q:read(parent, { type = "int" }):find_indices "nonzero")
  end)

  it_with_checks("use the bounds of an SVM allocation from any offset", function()
    if not pcall(ctx.svm, ctx, "int", 1) then
      return pending "the device has no SVM"
    end
    local svm = ctx:svm("int", 16)
    q:run(put, 1, svm:slice(5, 16), -4, 1)
    q:run(put, 1, svm:slice(5, 16), 11, 2):wait()
    helpers.assert_raises("kernel_out_of_range", function() q:run(put, 1, svm:slice(5, 16), 12, 4):wait() end)
    assert.equal(3, q:read(svm):sum())
  end)

  it_with_checks("list local overruns, unwritten bytes and mismatched types in ctx:tolerate", function()
    local function run_gather(input, particles, index)
      local output = new_buffer("float", 1)
      return list_names(
        ctx:tolerate(function() q:run(gather, 1, output, input, particles, cl.local_memory(16), index):wait() end)
      )
    end
    local floats, particles = new_buffer("float", 16), new_buffer("uchar", 96)
    assert.same({}, run_gather(floats, particles, 3))
    assert.same({}, run_gather(new_buffer("uchar", 64), particles, 3))
    assert.equal("kernel_out_of_range", run_gather(floats, particles, 4)[1])
    assert.same({ "uninitialized_read" }, run_gather(ctx:buffer(64), particles, 0))
    assert.same({ "element_type_mismatch" }, run_gather(new_buffer("half", 32), particles, 0))
    assert.same({ "element_type_mismatch" }, run_gather(floats, new_buffer("uchar", 108), 0))
    q:write(floats, cl.host("int", 16))
    assert.same({ "element_type_mismatch" }, run_gather(floats, particles, 0))
    assert.same({}, ctx:tolerate(function() q:run(put, 1, new_buffer("uint", 1), 0, 7):wait() end))

    local output = ctx:buffer(8)
    q:run(put, 1, output, 0, 7)
    assert.same({}, ctx:tolerate(function() q:read(output, { size = 4 }) end))
    assert.same({ "uninitialized_read" }, list_names(ctx:tolerate(function() q:read(output) end)))
  end)

  it_with_checks("never apply to what is timed, and resume after an error there", function()
    local buffer, instrumented_count = new_buffer("int", 4), 0
    local function launch()
      instrumented_count = instrumented_count + (q:run(put, 1, buffer, 0, 7).instrumented and 1 or 0)
    end
    cl.measure(launch, { budget = 0.001 })
    cl.time(launch)
    cl.sample(
      2,
      launch,
      coroutine.wrap(function()
        while true do
          coroutine.yield(launch())
        end
      end)
    )
    assert.equal(0, instrumented_count)
    assert.is_false(coroutine.resume(coroutine.create(cl.time), error))
    launch()
    assert.equal(1, instrumented_count)
  end)

  it_with_checks("apply to only the first run of an experiment's case #host", function()
    local plain = cl.context()
    local queue, kernel, buffer = plain:queue(), plain:program_file(path):kernel "put", plain:buffer(16)
    local runs = {}
    local function run_experiment(index)
      local function set_up()
        return {
          run = function() table.insert(runs, queue:run(kernel, 1, buffer, index, 7).instrumented and "C" or "o") end,
          verify = function() return #runs == 1 end,
        }
      end
      cl.experiment { context = plain, sizes = 16, budget = 0.001, cases = { { "put", set_up } } }
    end
    run_experiment(3)
    assert.matches("^Co+$", table.concat(runs))
    helpers.assert_raises("kernel_out_of_range", function() run_experiment(1 << 28) end)
  end)

  local PREAMBLE = ('put = ctx:program_file("%s"):kernel "put" '):format(path)
    .. 'x = ctx:buffer(cl.host("int", 4), "copy_host_ptr")\n'

  it_with_checks("are on at the prompt #host", function()
    local result = helpers.run_clbuf("repl", {
      input = PREAMBLE .. [[
        q:run(put, 1, x, 1 << 28, 7):wait()
        event = q:run(put, 1, x, 3, 7)
        pcall(event.duration, event)
        for _ = 1, 2 do cl.time(function() q:run(put, 1, x, 2, 7) end) end
        q:read(x, { type = "int" })
        help "kernel_out_of_range"
      ]],
    })
    assert.matches("0, 0, 7, 7.*outside its buffer", result.out)
    assert.matches("kernel_out_of_range.*was instrumented", result.err)
  end)

  it_with_checks("are left to the layer under clbuf check #host", function()
    local script = helpers.make_temporary_file(
      ".lua",
      'cl = require "clbuf" ctx = cl.context { check_kernels = true } '
        .. PREAMBLE
        .. "ctx:queue():run(put, 1, x, 4, 7):wait()"
    )
    local command = ("%s/clbuf run %s"):format(helpers.build_directory, script)
    local run = checking.run(command, { env = helpers.WITHOUT_LEAK_CHECK })
    assert.same({ path .. ":2 certain kernel_out_of_range" }, checking.found(run), run.err)
    assert.matches("check_kernels = true is ignored", run.err)
  end)

  it_with_checks("print a finding that no call raises, and fail the run #host", function()
    local script = helpers.make_temporary_file(
      ".lua",
      'cl = require "clbuf" ctx = cl.context() '
        .. PREAMBLE
        .. "ctx:queue():run(put, 1, x, 4, 7) if ... then os.exit(3) end"
    )
    for argument, status in pairs { [""] = 1, exit = 3 } do
      local options = { env = status == 3 and helpers.WITHOUT_LEAK_CHECK or nil }
      local result = helpers.run_clbuf(("run --check-kernels %s %s"):format(script, argument), options)
      assert.equal(status, result.status, result.err)
      assert.equal(1, select(2, result.err:gsub("%.lua:2: kernel_out_of_range", "")), result.err)
    end
  end)
end)
