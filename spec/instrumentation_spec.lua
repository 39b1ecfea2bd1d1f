-- The hidden program, the pool of logs and the shadows of csrc/instrumentation, through the module.
local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local it_with_checks = analyzer.select_it_with_checks(it, pending)

-- More branches than one kernel of the probe reports. Only the device's compiler knows __ENDIAN_LITTLE__.
local BRANCHES = ("#ifdef CLBUF_UNDEFINED\n#error inactive\n#endif\n"):rep(70)
  .. "#if !defined(__ENDIAN_LITTLE__)\n#define STEP 0\n#elif __OPENCL_VERSION__ >= 100\n#define STEP 1\n#endif\n"
local SOURCE = BRANCHES
  .. [[
kernel void copy(global int *to, int to_index, global int *from, int from_index) {
  to[to_index + get_global_id(0)] = from[from_index + get_global_id(0)] + STEP;
}
kernel void get_group_size(global int *size) { size[get_global_id(0)] = get_local_size(0); }
]]

describe("instrumentation", function()
  local ctx, q, program, copy, zeros, output
  local function new_buffer(count) return ctx:buffer(cl.host("int", count), "copy_host_ptr") end

  -- Returns the name and the element index, or offset, of each finding.
  local function list_findings(action)
    local findings = {}
    for i, finding in ipairs(ctx:tolerate(action)) do
      findings[i] = finding.name
        .. " "
        .. (finding.message:match "element (%d+)" or finding.message:match "offset %d+" or "")
    end
    return findings
  end

  local function read_element(buffer, index)
    return list_findings(function() q:run(copy, 1, output, 0, buffer, index):wait() end)
  end

  lazy_setup(function()
    ctx = cl.context { device = helpers.get_platform_devices(), check_kernels = true }
    q, program = ctx:queue(), ctx:program(SOURCE)
    copy, zeros, output = program:kernel "copy", new_buffer(1024), new_buffer(1)
  end)

  it_with_checks(
    "reports one fault among more unsynchronized launches than it has logs, and reuses them",
    function()
      local counter = new_buffer(1)
      for _, faulty in ipairs { 700, 3, false } do
        local findings = list_findings(function()
          for i = 1, 1000 do
            q:run(copy, 1, counter, i == faulty and i or 0, counter, 0)
          end
          q:finish()
        end)
        assert.same({ faulty and "kernel_out_of_range " .. faulty or nil }, findings)
      end
      assert.equal(2998, q:read(counter, { type = "int" })[1])
    end
  )

  it_with_checks("collects logs while a user event blocks an earlier launch", function()
    local unordered = ctx.device.out_of_order and ctx:queue { out_of_order = true } or nil
    for _, queues in ipairs { { ctx:queue(), q }, unordered and { unordered, unordered } } do
      local gate, last = ctx:user_event(), nil
      queues[1]:run(copy, { 1, wait = gate }, new_buffer(1), 5, zeros, 0)
      local findings = list_findings(function()
        for i = 1, 600 do
          last = queues[2]:run(copy, { 1, wait = last }, output, i == 600 and 6 or 0, zeros, 0)
        end
        last:wait()
      end)
      gate:complete()
      assert.same({ "kernel_out_of_range 6" }, findings)
      assert.same({ "kernel_out_of_range 5" }, list_findings(function() queues[1]:finish() end))
    end
  end)

  it_with_checks("combines the writes of kernels with earlier and later commands, in sub-buffers too", function()
    local buffer = ctx:buffer(4096)
    q:write(buffer, cl.host("int", 2))
    q:run(copy, 2, buffer:sub(2048, 16), 1, zeros, 0)
    q:fill(buffer, "x", { offset = 40, size = 4 })
    for index, is_written in pairs {
      [1] = true,
      [2] = false,
      [10] = true,
      [512] = false,
      [514] = true,
      [515] = false,
    } do
      assert.same({ not is_written and "uninitialized_read " .. index or nil }, read_element(buffer, index))
    end
    assert.same({ "uninitialized_read offset 8" }, list_findings(function() q:read(buffer) end))
    q:run(copy, 1024, buffer, 0, zeros, 0)
    assert.same({}, list_findings(function() q:read(buffer) end))
  end)

  it_with_checks("counts a later write only for a launch that a user event may have put after it", function()
    local buffer, other, gate = ctx:buffer(64), ctx:queue(), ctx:user_event()
    local findings = list_findings(function()
      local launch = q:run(copy, 1, output, 0, buffer, 0)
      other:write(buffer, cl.host("int", 1), { wait = launch })
    end)
    assert.same({ "uninitialized_read 0" }, findings)
    findings = list_findings(function()
      q:run(copy, { 1, wait = gate }, output, 0, buffer, 1)
      other:write(buffer, cl.host("int", 2))
      gate:complete()
      q:finish()
    end)
    assert.same({ "unordered_access " }, findings)
  end)

  it_with_checks("counts a buffer as written after an unchecked launch, or one on a second device", function()
    local buffer = ctx:buffer(64)
    assert.same({ "uninitialized_read 3" }, read_element(buffer, 3))
    if #ctx.devices > 1 then
      ctx:queue({ device = ctx.devices[2] }):run(copy, 1, buffer, 3, zeros, 0):wait()
    else
      cl.time(function() q:run(program:kernel "copy", 1, buffer, 3, zeros, 0):wait() end)
    end
    assert.same({}, read_element(buffer, 3))
  end)

  it_with_checks("keeps the group size that the driver selects for the original", function()
    local kernel = program:kernel "get_group_size"
    for _, count in ipairs { 96, 30000 } do
      local expected, actual = new_buffer(count), new_buffer(count)
      cl.time(function() q:run(kernel, count, expected):wait() end)
      assert.is_true(q:run(kernel, count, actual).instrumented)
      assert.is_nil(q:read(actual):mismatch(q:read(expected)))
    end
  end)

  it_with_checks("runs the original of a kernel that jumps over a barrier, only on PoCL", function()
    local buffer = new_buffer(1)
    local jump = ctx:program [[
      kernel void jump(global int *x, int skips) { if (skips) goto end; barrier(CLK_GLOBAL_MEM_FENCE); end: *x = 7; }]]
    local event = q:run(jump:kernel "jump", 1, buffer, 0)
    assert.equal(ctx.device.platform ~= "Portable Computing Language", event.instrumented == true)
    assert.equal(7, q:read(buffer):sum())
  end)

  it_with_checks("needs no analyzer in a second process, unless the cache is corrupt", function()
    local cache = helpers.make_temporary_file()
    local script = helpers.make_temporary_file(
      ".lua",
      ([[local cl = require "clbuf"
      local ctx = cl.context { check_kernels = true }
      local buffer = ctx:buffer(cl.host("int", 1), "copy_host_ptr")
      print(ctx:queue():run(ctx:program(%q):kernel "copy", 1, buffer, 0, buffer, 0):wait().instrumented)]]):format(
        SOURCE
      )
    )
    -- The analyzer fails if it finds this preprocessor first.
    local tools = helpers.make_temporary_file()
    assert(os.execute(("mkdir %s && ln -s /bin/false %s/cpp"):format(tools, tools)))
    local function run_script(has_analyzer)
      local env = ('XDG_CACHE_HOME=%s PATH="%s$PATH"'):format(cache, has_analyzer and "" or tools .. ":")
      return helpers.run_shell("lua5.4 " .. script, { env = env })
    end
    assert.equal("true\n", run_script(true).out)
    assert.equal("true\n", run_script(false).out)
    assert(os.execute(("truncate -s -1 %s/clbuf/kernels/*"):format(cache)))
    local result = run_script(false)
    assert.equal("nil\n", result.out)
    assert.matches("not checked: the preprocessor", result.err)
  end)
end)
