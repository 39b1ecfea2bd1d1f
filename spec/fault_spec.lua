local helpers = require "spec.support.helpers"

describe("with a shim #host", function()
  for _, mode in ipairs { "count", "discrete" } do
    it(
      "each failing call gives a clear error, leaks nothing and leaves the queue usable (" .. mode .. ") #slow",
      function()
        local result = helpers.run_shell("lua5.4 spec/programs/every_call.lua", { shim = mode })
        assert.equal(0, result.status, result.err)
        assert.is_true(tonumber(result.out) >= 35, "too few kinds of call were failed: " .. result.out)
      end
    )
  end

  it("a write that drops one byte fails the sweep", function()
    local path = helpers.make_temporary_file(".json", "kept")
    local result = helpers.run_clbuf("sweep --sizes 64KiB --output " .. path, { shim = "drop_byte" })
    assert.equal(1, result.status)
    assert.matches(
      "^clbuf: verification_failed: htod pageable of 64 KiB delivered a wrong byte at offset 65535",
      result.err
    )
    assert.equal("kept", helpers.read_file(path))
  end)

  for _, mode in ipairs { "disorder", "no_clock" } do
    it(
      "bad timestamps never become a duration (" .. mode .. ")",
      function()
        assert.matches(
          "CL_PROFILING_INFO_NOT_AVAILABLE.*missing or out of order.*nil",
          helpers.run_script(
            [[
        local event = q:fill(ctx:buffer(4), "a")
        local swept = cl.sweep { sizes = 4096, method = "pinned" }
        print(select(2, pcall(event.duration, event)), swept.results[1].event_seconds)]],
            { shim = mode }
          )
        )
      end
    )
  end

  it(
    "a device with dedicated memory gets uploads through staging",
    function()
      assert.equal(
        "0 true\n",
        helpers.run_script(
          [[
      local before = ctx.staging.bytes
      for _, size in ipairs { (4 << 20) + 1, (9 << 20) - 1, (70 << 20) + 5 } do
        local buffer, back = ctx:buffer(size + 3), cl.host("uchar", size)
        local data = cl.host("uchar", size, { offset = 5 }):random(size)
        q:upload(buffer, data, { offset = 3 })
        q:read(buffer, back, { offset = 3 })
        assert(not back:mismatch(data))
        q:download(buffer, back:fill(0), { offset = 3 })
        assert(not back:mismatch(data))
      end
      local is_staged = ctx.staging.bytes > 0 and ctx.staging.bytes <= 128 << 20 and ctx.staging.seconds > 0
      print(before .. " " .. tostring(is_staged == (require("clbuf.core").get_thread_count() > 1)))]],
          { shim = "discrete" }
        )
      )
    end
  )

  it("an OpenCL 1.1 driver gets only 1.1 calls, and later features name their version #slow", function()
    local out = helpers.run_script(
      [[
      dofile "examples/first.lua"
      local buffer = ctx:buffer(4)
      q:barrier { wait = q:marker() }:wait()
      for _, later in ipairs { function() q:fill(buffer, "a") end, function() q:migrate(buffer) end,
        function() ctx:svm("int", 1) end,
        function() ctx:buffer(4, "host_no_access") end, function() q:map(buffer, "write_invalidate_region") end } do
        assert(select(2, pcall(later)):find "needs OpenCL [12]%.[02], and the driver .* has 1%.1")
      end
      local swept, probed = cl.sweep { sizes = "4KiB,5MiB" }, cl.flags { size = 4096 }
      print(#swept.skipped, #probed.behaviour, #cl.scenario("double-buffering").points)]],
      { shim = "old" }
    )
    assert.matches("^7.0\t.*\n[24]\t20\t4\n$", out)
  end)
end)

describe("on an unusual machine #host", function()
  it("one device that fails a query does not hide the others", function()
    if not helpers.device.name:find "^pthread" then
      return pending "the driver is not PoCL 3"
    end
    local script, env =
      "print(#cl.devices(), q:write(ctx:buffer(4), 'good'):status())", "POCL_DEVICES='pthread pthread'"
    local count = tonumber(helpers.run_script(script, { env = env }):match "%d+")
    assert.equal(count - 1 .. "\tcomplete\n", helpers.run_script(script, { env = env, shim = "mute" }))
  end)

  it("a launch that runs out of device memory collects and tries again", function()
    local out = helpers.run_script(
      [[
      local kernel = ctx:program("kernel void k(global int *x) { *x += 7; }"):kernel "k"
      local target, others = ctx:buffer(4), {}
      q:fill(target, 0)
      collectgarbage "stop"
      for i = 1, 8 do others[i] = ctx:buffer(4) end
      print(pcall(q.run, q, kernel, 1, target))
      others = nil
      q:run(kernel, 1, target)
      print(q:read(target, { type = "int" })[1])]],
      { shim = "full" }
    )
    assert.matches("^false.*CL_MEM_OBJECT_ALLOCATION_FAILURE.*\n7\n$", out)
  end)

  it("the module loads and runs against a library that has only OpenCL 1.1's functions", function()
    local out = helpers.run_script(
      [[
      dofile "examples/first.lua"
      q:barrier { wait = q:marker() }:wait()
      print(ctx.device.opencl, ctx:info "num_devices", pcall(q.fill, q, ctx:buffer(4), 0))]],
      { env = ("LD_LIBRARY_PATH=%s/opencl-1.1"):format(helpers.build_directory) }
    )
    assert.matches("^7.0\t.*\n1.1\t1\tfalse.*needs OpenCL 1%.2", out)
  end)

  it("several threads, each with its own Lua state, make their first context at once", function()
    local program = helpers.compile_program(
      "spec/programs/lua_threads.c",
      "-Wl,--no-as-needed $(pkg-config --cflags --libs lua5.4)"
    )
    local script = helpers.make_temporary_file(
      ".lua",
      [[
      local cl = require "clbuf"
      local ctx, data = cl.context(), cl.host("int", "3MiB"):random(...)
      local q, buffer = ctx:queue(), ctx:buffer(data.size)
      q:upload(buffer, data)
      assert(not q:read(buffer):mismatch(data))
      io.write "+"]]
    )
    for _ = 1, 5 do
      local result = helpers.run_shell(program .. " " .. script)
      assert.same({ 0, "++++++++" }, { result.status, result.out }, result.err)
    end
  end)

  it("bit 6 is immutable_ext on a device with cl_ext_immutable_memory_objects", function()
    local out = helpers.run_script(
      [[
      local buffer = ctx:buffer(cl.host("int", { 5 }), 64 | 32)
      print(buffer.flags, buffer:info "flags", buffer.flag_bits & 64, q:read(buffer, { type = "int" })[1])
      print(pcall(q.write, q, buffer, "over"))
      print(pcall(ctx.buffer, ctx, 4, "use_persistent_mem_amd"))]],
      { shim = "immutable" }
    )
    assert.matches(
      "^[%l_|]*immutable_ext\t[%l_|]*immutable_ext\t64\t5\nfalse[^\n]*immutable_ext.*\nfalse.*amd",
      out
    )
  end)

  it("a host allocation is rejected if writing it would invoke the OOM killer", function()
    local out = helpers.run_script(
      [[
      print(pcall(cl.host, "uchar", "128MiB"))
      print(pcall(ctx.pinned, ctx, "uchar", "128MiB"))
      print(#cl.host("uchar", "128MiB", { untouched = true }), #cl.host("uchar", "32MiB"))]],
      { shim = "cramped" }
    )
    assert.matches(
      "^false.*CL_OUT_OF_HOST_MEMORY.*128 MiB.*\nfalse.*CL_OUT_OF_HOST_MEMORY.*\n134217728\t33554432\n",
      out
    )
  end)
end)

describe("PoCL's basic device #host", function()
  it("rejects a wait that would deadlock", function()
    if not helpers.device.name:find "^pthread" then
      return pending "the driver is not PoCL 3"
    end
    assert.matches(
      "deadlock: basic",
      helpers.run_script("print(pcall(q.marker, q, { wait = ctx:user_event() }))", { env = "POCL_DEVICES=basic" })
    )
  end)
end)
