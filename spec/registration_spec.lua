local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local launch = require "clbuf.cli.tools.launch"

local ctx, raises = helpers.ctx, helpers.assert_raises
local MIB = 1 << 20

describe("ctx:register_host_memory", function()
  local q
  lazy_setup(function() q = ctx:queue() end)

  local function register(view) return ctx:register_host_memory(view) end
  local function unregister(view) return ctx:unregister_host_memory(view) end

  it("delivers the bytes of each new view at a reused address", function()
    local buffer <close>, received = ctx:buffer(2 * MIB), cl.host("uchar", 2 * MIB)
    for seed = 1, 6 do
      -- A view from a read is on the heap, and one from cl.host has its own pages.
      local view <close> = seed % 2 == 0 and q:read(buffer) or cl.host("uchar", 2 * MIB)
      assert.equal(view, register(view))
      q:upload(buffer, view:random(seed))
      q:read(buffer, received)
      q:download(buffer, view:fill(0))
      assert.is_nil(view:mismatch(received))
      assert.is_nil(view:mismatch(received:random(seed)))
    end
  end)

  it("accepts repeated, empty and strided views, and the contents of a file", function()
    local view = cl.host("int", 4096)
    for _, accepted in ipairs {
      view,
      view:slice(1, 0),
      view:reshape({ 64, 64 }):crop { region = { 8, 8 } },
      cl.file("uchar", "LICENSE"),
    } do
      unregister(register(register(accepted)))
    end
    raises("CL_INVALID_OPERATION", function() unregister(view) end, "is not registered")
  end)

  it("rejects a second registration of a page", function()
    local view, other <close> = cl.host("uchar", MIB), cl.context()
    local first = register(view:slice(1, 100))
    raises("CL_INVALID_OPERATION", function() register(view) end, "overlaps the memory registered at")
    raises("CL_INVALID_OPERATION", function() register(view:slice(101, 200)) end, "shares a page with")
    raises("CL_INVALID_OPERATION", function() other:register_host_memory(view) end, "in another context")
    raises("CL_INVALID_OPERATION", function() unregister(view) end, "another range")
    raises("CL_INVALID_HOST_PTR", function() ctx:buffer(view, "use_host_ptr") end, "unregister_host_memory")
    unregister(register(view:slice(MIB // 2 + 1, MIB)))
    unregister(first)
    local buffer = ctx:buffer(view, "use_host_ptr")
    raises("CL_INVALID_OPERATION", function() register(first) end, "use_host_ptr buffer created at")
    buffer:release()
    register(view):release()
  end)

  it("lets another context repeat and end a registration whose context is released", function()
    local view, other = cl.host("int", 1024), cl.context()
    other:register_host_memory(view)
    other:release()
    unregister(register(view))
    raises("CL_INVALID_OPERATION", function() unregister(view) end, "is not registered")
  end)

  it("rejects memory that is not the script's own", function()
    local mapped <close> = q:map(ctx:buffer(4096), "read")
    for _, view in ipairs { mapped, ctx:pinned("int", 4), helpers.device.svm_coarse and ctx:svm("int", 4) or nil } do
      raises("CL_INVALID_HOST_PTR", function() register(view) end, "ordinary memory is expected")
    end
    raises("CL_INVALID_VALUE", function() register "bytes" end)
    local view = register(cl.host("int", 4))
    view:release()
    raises("use_after_release", function() unregister(view) end)
  end)

  it("is not undone while a transfer waits for a user event, and hides no hazard", function()
    local view <close>, buffer, gate = register(cl.host("int", 1024)), ctx:buffer(4096), ctx:user_event()
    q:write(buffer, view, { blocking = false, wait = gate })
    raises("deadlock", function() unregister(view) end, "user event")
    gate:complete()
    unregister(view)
    raises("transfer_pending", function() view[1] = 1 end)
    q:finish()
  end)

  it("is the sweep's method `registered`, by default only where it gains", function()
    local sweep = cl.sweep { method = "registered", sizes = 65536, budget = 0 }
    assert.same({ 2, true, true }, { #sweep.results, sweep.results[1].verified, sweep.results[2].verified })
    assert.is_true(sweep.costs.registration_seconds > 0)
    local default = cl.sweep { direction = "htod", sizes = 4096, budget = 0 }
    assert.equal(helpers.is_nvidia, default.costs.registration_seconds ~= nil)
  end)
end)

-- The layer needs a driver whose transfers are asynchronous, and whose defects the disguise does not expose.
if helpers.is_remote or helpers.is_oclgrind then
  return
end

describe("memory that the driver pins", function()
  local layer_path
  lazy_setup(function()
    local source = "spec/registration/lazy_unpinning.c"
    layer_path = helpers.compile_program(source, "-O1 -Icsrc -shared -fPIC")
  end)

  local function run_with_tool(tool_arguments, script)
    local command = ("%s -- lua5.4 spec/registration/%s.lua"):format(tool_arguments, script)
    local result =
      helpers.run_clbuf(command, { env = ("OPENCL_LAYERS=%s:%s"):format(layer_path, launch.get_layer_path()) })
    assert.equal(0, result.status, result.err)
    return result
  end

  local function run_script(script)
    local result = helpers.run_shell(
      ("lua5.4 spec/registration/%s.lua"):format(script),
      { env = "OPENCL_LAYERS=" .. layer_path }
    )
    assert.equal(0, result.status, result.err)
    return (result.out:gsub("%s+", " "))
  end

  it(
    "is unpinned after its transfers and before it is freed, whatever ends first",
    function()
      assert.equal(
        "registered and unregistered in flight: pin unpin released by a slice: pin unpin collected: pin unpin "
          .. "released behind a user event: pin completed: unpin "
          .. "released while its context waits: pin completed: unpin "
          .. "context released: pin view released: unpin state closed: pin unpin ",
        run_script "lifetimes"
      )
    end
  )

  it("is uploaded and downloaded directly, unless the transfer extends beyond it", function()
    local beyond = core.get_thread_count() > 1 and "staged" or "direct"
    assert.equal(("pin whole direct slice direct beyond %s unpin "):format(beyond), run_script "transfers")
  end)

  it("has the size limit of a buffer", function()
    local script = [[print(pcall(ctx.register_host_memory, ctx, cl.host("uchar", "129MiB", { untouched = true })))]]
    assert.matches("CL_INVALID_BUFFER_SIZE", helpers.run_script(script, { env = "OPENCL_LAYERS=" .. layer_path }))
  end)

  it("is recorded and replayed #slow", function()
    local path = helpers.make_temporary_file ".lua"
    run_with_tool("record --output " .. path, "transfers")
    local replay = helpers.run_clbuf("run " .. path)
    assert.equal(0, replay.status, replay.err)
    assert.matches("(%d+) of %1 checks match", replay.out)
  end)

  it("gives `clbuf check` no finding, and is not pageable to `clbuf profile`", function()
    run_with_tool("check", "transfers")
    run_with_tool("check", "lifetimes")
    local path = helpers.make_temporary_file ".json"
    run_with_tool("profile --output " .. path, "transfers")
    local registered_call_count = 0
    for _, line in ipairs(cl.load(path).lines) do
      local is_transfer = line.action == "write" or line.action == "read"
      registered_call_count = registered_call_count
        + (is_transfer and line.memory == "use_host_ptr" and line.calls or 0)
    end
    assert.equal(4, registered_call_count)
  end)
end)
