local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local ctx, device, raises, read_contents = helpers.ctx, helpers.device, helpers.assert_raises, helpers.read_contents

describe("commands", function()
  local q, buffer
  before_each(function()
    q, buffer = ctx:queue(), ctx:buffer(8)
    q:write(buffer, "abcdefgh")
  end)

  it("write, fill, copy and read at offsets", function()
    q:write(buffer, "XY", { offset = 1, blocking = false })
    collectgarbage()
    q:fill(buffer, "12", { offset = 4, size = 2 })
    q:copy(buffer, buffer, { dst_offset = 6, size = 2 })
    local part = cl.host("uchar", 7)
    q:read(buffer, part, { offset = 1, blocking = false }):wait()
    assert.equal("XYd12aX", part:bytes())
    assert.equal("complete", q:write(buffer, ""):status())
  end)

  it("read into a new view, and fill with a number", function()
    assert.equal("abcdefgh", q:read(buffer):bytes())
    assert.equal("cd", q:download(buffer, { offset = 2, size = 2 }):bytes())
    q:fill(buffer, 0)
    q:fill(buffer, 1.5, { type = "float", offset = 4 })
    local view = q:read(buffer, { type = "float", blocking = false })
    raises("transfer_pending", function() return view[1] end)
    view.event:wait()
    assert.same({ 0, 1.5 }, view:totable())
    raises("CL_INVALID_VALUE", function() q:fill(buffer, 1) end, "its type as well")
    raises("CL_INVALID_VALUE", function() q:read(buffer, { size = "1TiB" }) end, "exceed the")
  end)

  it("are all timed, whether or not their events are returned", function()
    local other, events = ctx:queue(), {}
    cl.time(function()
      events[1], events[2] = q:fill(buffer, "a"), other:fill(ctx:buffer "8MiB", "b")
    end)
    assert.matches("complete.*complete", tostring(events[1]) .. tostring(events[2]))
    assert.same({}, ctx:tolerate(function() other:read(buffer) end))
    local user_event = ctx:user_event()
    raises("deadlock", function()
      cl.time(function() q:marker { wait = user_event } end)
    end)
    user_event:complete()
  end)

  it("reject ranges that overflow, overlap or are misaligned", function()
    for _, offset in ipairs { 5, math.maxinteger, -1 } do
      raises("CL_INVALID_VALUE", function() q:write(buffer, "1234", { offset = offset }) end)
      raises("CL_INVALID_VALUE", function() q:map(buffer, "read", { offset = offset, size = 4 }) end)
      raises("CL_INVALID_VALUE", function() q:copy(buffer, ctx:buffer(8), { dst_offset = offset, size = 4 }) end)
    end
    raises("CL_MEM_COPY_OVERLAP", function() q:copy(buffer, buffer, { dst_offset = 2, size = 4 }) end)
    raises("CL_INVALID_VALUE", function() q:fill(buffer, "abc") end)
    raises("CL_INVALID_VALUE", function() q:fill(buffer, "ab", { offset = 1, size = 2 }) end)
    raises("CL_INVALID_VALUE", function() q:map(buffer, "read", { size = 0 }) end)
    raises("CL_INVALID_VALUE", function() q:map(buffer, "read|write_invalidate_region") end)
    raises("CL_INVALID_VALUE", function() q:map(buffer) end)
    raises("CL_INVALID_EVENT_WAIT_LIST", function() q:marker { wait = { buffer } } end)
  end)

  it("obey host access flags, which copy and fill do not", function()
    local view = cl.host("uchar", 8)
    for flag, allowed in pairs { host_write_only = "write", host_read_only = "read", host_no_access = "" } do
      local closed = ctx:buffer(8, flag)
      for call, access in pairs { write = "write", upload = "write", read = "read", download = "read" } do
        assert.equal(access == allowed, (pcall(q[call], q, closed, view)))
      end
      raises("CL_INVALID_OPERATION", function() q:map(closed, "read|write") end, flag)
      q:fill(closed, "z")
      q:copy(closed, buffer)
      assert.equal("zzzzzzzz", read_contents(q, buffer):bytes())
    end
  end)

  it("write from memory that a read ahead in the queue is still filling", function()
    local via, target, later = cl.host("uchar", 8), ctx:buffer(8), { blocking = false }
    q:fill(ctx:buffer "16MiB", "x")
    q:read(buffer, via, later)
    q:write(target, via, later)
    assert.equal("abcdefgh", read_contents(q, target):bytes())
  end)

  it("reject objects of another context", function()
    local other <close> = cl.context()
    raises("CL_INVALID_CONTEXT", function() other:queue():write(buffer, "a") end)
    raises("CL_INVALID_CONTEXT", function() q:marker { wait = other:user_event() } end)
  end)

  it("map, and end the mapping with all its slices", function()
    local mapped = q:map(buffer, "read|write", { type = "ushort", offset = 2, size = 4, blocking = false })
    local slice = mapped:slice(2, 2)
    mapped.event:wait()
    slice:set "!!"
    assert.equal("complete", mapped:unmap():wait():status())
    assert.equal("abcd!!gh", read_contents(q, buffer):bytes())
    raises("use_after_unmap", function() return slice[1] end)
    raises("use_after_unmap", function() mapped:unmap() end)
    mapped:release()
  end)

  it("tell two mappings of one address apart", function()
    local first, second = q:map(buffer, "read"), q:map(buffer, "read")
    first:unmap()
    assert.equal("abcdefgh", second:bytes())
    buffer:release()
    raises("use_after_unmap", function() return second[1] end)
  end)

  it("unmap one of two mappings of an address while the other is still to run", function()
    local user_event, other = ctx:user_event(), ctx:queue()
    local early = q:map(buffer, "read")
    local late = other:map(buffer, "read", { blocking = false, wait = user_event })
    late:unmap()
    assert.equal("complete", early:unmap():wait():status())
    user_event:complete()
    other:finish()
    assert.equal("abcdefgh", read_contents(q, buffer):bytes())
  end)

  it("unmap three read mappings that overlap, of a buffer and of SVM", function()
    local other = ctx:queue()
    for _, memory in ipairs { ctx:buffer(512), device.svm_coarse and ctx:svm("uchar", 512) or nil } do
      q:fill(memory, "a"):wait()
      for round = 1, 10 do
        local user_event = ctx:user_event()
        local last = other:map(memory, "read", { offset = 128 })
        local short, long = q:map(memory, "read", { size = 256 }), other:map(memory, "read", { size = 384 })
        local events = { last:unmap(), short:unmap { wait = round % 2 == 0 and user_event or nil }, long:unmap() }
        user_event:complete()
        assert.equal("complete", q:marker({ wait = events }):wait():status())
      end
    end
  end)

  it("migrate to each device of the context and to the host", function()
    local wide <close> = cl.context { device = helpers.get_platform_devices() }
    local moved, last = wide:buffer(cl.host("uchar", { 1, 2 }), "copy_host_ptr"), nil
    for _, each in ipairs(wide.devices) do
      q = wide:queue { device = each }
      last = q:migrate({ moved }, { wait = last })
    end
    q:migrate(moved, "host")
    assert.same({ 1, 2 }, read_contents(q, moved):totable())
    raises("CL_INVALID_VALUE", function() q:migrate {} end)
    raises("CL_INVALID_VALUE", function() q:migrate(moved, 64) end)
  end)
end)

describe("events", function()
  it("have ordered times, where the queue keeps them", function()
    local buffer = ctx:buffer(1 << 20)
    local event = ctx:queue():write(buffer, cl.host("uchar", 1 << 20), { blocking = false })
    local _, _, start, finish = event:timestamps()
    assert.near((finish - start) / 1e9, event:duration(), 1e-12)
    assert.matches("^event %(write of 1 MiB at .*%): complete, .*ran ", tostring(event))
    raises(
      "CL_PROFILING_INFO_NOT_AVAILABLE",
      function() ctx:queue({ profiling = false }):marker():duration() end,
      "profiling off"
    )
    raises("CL_PROFILING_INFO_NOT_AVAILABLE", function() ctx:user_event():duration() end)
  end)

  it("complete for a loop that only polls", function()
    local q = ctx:queue()
    local event = q:marker { wait = ctx:queue():fill(ctx:buffer(4), "a") }
    repeat
    until event:status() == "complete"
    assert.equal(event, event:wait())
  end)

  it("block commands until a user event is set, and reject a wait that would deadlock", function()
    local q, buffer, user_event = ctx:queue(), ctx:buffer(4), ctx:user_event()
    local earlier = q:fill(buffer, "a")
    local blocked = q:fill(buffer, "b", { wait = { user_event } })
    q:flush()
    earlier:wait()
    assert.equal("queued", blocked:status())
    for _, block in ipairs {
      function() blocked:wait() end,
      function() q:finish() end,
      function() read_contents(q, buffer) end,
      function() user_event:wait() end,
    } do
      raises("deadlock", block, "command_spec.lua")
    end
    user_event:complete()
    assert.equal("bbbb", read_contents(q, buffer):bytes())
    raises("CL_INVALID_OPERATION", function() user_event:fail() end)
    raises("CL_INVALID_EVENT", function() blocked:complete() end)
  end)

  it("fail with a user event, and leave the queue usable", function()
    local own <close> = cl.context()
    local q, buffer, user_event = own:queue(), own:buffer(4), own:user_event()
    local blocked = q:fill(buffer, "b", { wait = { user_event } })
    user_event:fail()
    assert.equal("failed", blocked:status())
    raises("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", function() blocked:wait() end)
    raises(
      "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
      function() q:write(buffer, "a", { wait = user_event }) end
    )
    q:write(buffer, "good")
    assert.equal("good", read_contents(q, buffer):bytes())
  end)

  it("leave an out-of-order queue usable when markers and barriers fail with a user event", function()
    if not device.out_of_order then
      return pending "the device has no out-of-order queues"
    end
    local own <close> = cl.context()
    local q, buffer, user_event = own:queue { out_of_order = true }, own:buffer(4), own:user_event()
    local blocked = { q:marker { wait = user_event }, q:barrier(), q:fill(buffer, "b"), q:marker() }
    user_event:fail()
    q:finish()
    assert.equal("failed", blocked[#blocked]:status())
    q:write(buffer, "good")
    assert.equal("good", read_contents(q, buffer):bytes())
  end)

  it("order prior commands before their waiters, for every command type", function()
    local result = helpers.run_clbuf("run spec/programs/chains.lua " .. (helpers.is_oclgrind and 10 or 50000))
    assert.matches("^%d%d%d+ chains\n$", result.out .. result.err)
  end)

  it("fail exactly where they follow a failed user event, in random programs", function()
    local result = helpers.run_clbuf "run spec/programs/failures.lua 1 100"
    assert.equal(0, result.status, result.err)
    assert.is_true(tonumber(result.out:match "^%d+") > 500)
  end)
end)

describe("upload and download", function()
  it("are correct around each size at which the strategy changes", function()
    local q = ctx:queue()
    for _, threshold in ipairs { 1, 2, 8, 12, 24, 32, 64 } do
      for _, size in ipairs { (threshold << 20) - 1, (threshold << 20) + 3 } do
        local buffer <close> = ctx:buffer(size + 9)
        local data <close> = cl.host("uchar", size, { offset = size % 61 }):random(size)
        local readback <close> = cl.host("uchar", size + 2, { offset = 1 })
        q:write(buffer, "<", { offset = 6 })
        q:write(buffer, ">", { offset = size + 7 })
        assert.is_true(q:upload(buffer, data, { offset = 7 }):duration() >= 0)
        q:read(buffer, readback, { offset = 6 })
        assert.same({ 60, 62 }, { readback[1], readback[#readback] })
        assert.is_nil(readback:slice(2, size + 1):mismatch(data))
        q:download(buffer, readback:fill(0):slice(2, size + 1), { offset = 7 })
        assert.same({ 0, 0 }, { readback[1], readback[#readback] })
        assert.is_nil(readback:slice(2, size + 1):mismatch(data))
      end
    end
    assert.is_true(ctx.staging.bytes <= 128 << 20)
  end)

  it("take strings and files, and keep the queue's order", function()
    local size = 13 << 20
    local q, first, second, view = ctx:queue(), ctx:buffer(size), ctx:buffer(size), cl.host("uchar", size)
    local bytes = view:random(1):bytes()
    for _, source in ipairs { bytes, cl.file("uchar", helpers.make_temporary_file("", bytes)) } do
      q:fill(first, "x")
      q:upload(first, source)
      q:read(first, view:fill(0), { blocking = false })
      q:upload(second, view)
      assert.is_nil(read_contents(q, second):mismatch(bytes))
    end
  end)
end)

describe("rectangles", function()
  it("reject invalid shapes", function()
    local q, buffer, view = ctx:queue(), ctx:buffer(64), cl.host("uchar", 64)
    for _, r in ipairs {
      {},
      { region = { 4, 0 } },
      { region = { 8, 9 } },
      { region = { 4, 2 }, dst_pitch = 3 },
      { region = { 4, 2, 2 }, dst_pitch = { 4, 9 } },
      { region = 4, src_origin = { 0, math.maxinteger } },
      { region = { 1 << 40, 1 << 40 } },
    } do
      raises("CL_INVALID_VALUE", function() q:write_rect(buffer, view, r) end)
    end
    raises(
      "CL_MEM_COPY_OVERLAP",
      function()
        q:copy_rect(buffer, buffer, { region = { 4, 2 }, dst_origin = { 2 }, src_pitch = 8, dst_pitch = 8 })
      end
    )
    raises(
      "CL_INVALID_VALUE",
      function()
        q:copy_rect(buffer, buffer, { region = { 4, 2 }, dst_origin = { 32 }, src_pitch = 8, dst_pitch = 4 })
      end
    )
  end)

  it("may interleave within one buffer, or on two queues", function()
    local q, buffer = ctx:queue(), ctx:buffer(8)
    q:write(buffer, "ab..cd..")
    q:copy_rect(buffer, buffer, { region = { 2, 2 }, dst_origin = { 2 }, src_pitch = 4, dst_pitch = 4 })
    assert.equal("ababcdcd", read_contents(q, buffer):bytes())
    local function make_column_options(x)
      return { region = { 2, 2 }, dst_origin = { x }, dst_pitch = 4, blocking = false }
    end
    q:write_rect(buffer, "1234", make_column_options(0))
    ctx:queue():write_rect(buffer, "5678", make_column_options(2))
    raises("unordered_access", function() ctx:queue():write_rect(buffer, "5678", make_column_options(1)) end)
  end)
end)
