local cl = require "clbuf"
local helpers = require "spec.support.helpers"
local ctx, raises = helpers.ctx, helpers.assert_raises

describe("hazards:", function()
  local unit, later = helpers.device.alignment, { blocking = false }
  local bump, move, peek, first =
    helpers.get_kernel "bump", helpers.get_kernel "move", helpers.get_kernel "peek", helpers.get_kernel "first"
  local q, other, buffer, spare, view
  before_each(function()
    q, other, view = ctx:queue(), ctx:queue(), cl.host("uint", unit // 2)
    buffer, spare = ctx:buffer(view, "copy_host_ptr", { name = "subject" }), ctx:buffer(view, "copy_host_ptr")
  end)
  after_each(function()
    q:finish()
    other:finish()
  end)

  local function assert_no_hazards(action) assert.same({}, ctx:tolerate(action)) end

  it("a message has the command, the buffer, both lines, the consequence and the hint", function()
    local _, line = q:map(buffer, "write"), debug.getinfo(1, "l").currentline
    local function launch_kernel() q:run(bump, 1, buffer) end
    raises(
      "use_while_mapped",
      launch_kernel,
      "hazard_spec.lua:" .. line + 1 .. ":",
      "kernel 'bump' uses buffer \"subject\"",
      "hazard_spec.lua:" .. line .. ": conflicts",
      "on real devices:",
      "cure:"
    )
  end)

  it("use_while_mapped covers the whole buffer, its parent and its sub-buffers", function()
    local left, right = buffer:sub(0, unit), buffer:sub(unit, unit)
    local mapped = q:map(left, "write", { size = 1 })
    raises("use_while_mapped", function() q:fill(left, "a", { offset = 8, size = 1 }) end)
    raises("use_while_mapped", function() q:run(move, 1, buffer, spare) end)
    assert_no_hazards(function() q:run(bump, 1, right) end)
    local unmapped = mapped:unmap()
    raises("use_while_mapped", function() other:copy(buffer, spare, { src_offset = 8, size = 1 }) end)
    assert_no_hazards(function() q:run(bump, 1, left) end)
    assert_no_hazards(function() other:fill(right, "a", { wait = unmapped }) end)
  end)

  it("a read map allows whatever only reads", function()
    local _ <close> = q:map(buffer, "read")
    local constant = ctx:buffer(4, "read_only")
    local _ <close> = q:map(constant, "read")
    assert_no_hazards(function()
      q:run(move, 1, buffer, spare)
      q:run(peek, 1, buffer, spare)
      q:run(first, 1, constant, spare)
      q:read(buffer, view)
    end)
    raises("use_while_mapped", function() q:run(first, 1, spare, buffer) end)
    raises("use_while_mapped", function() q:upload(buffer, view) end)
  end)

  it("a dropped mapping stays mapped until buf:unmap()", function()
    q:map(buffer, "write")[1] = 5
    collectgarbage()
    raises("use_while_mapped", function() q:read(buffer, view) end)
    buffer:unmap()
    q:read(buffer, view)
    assert.equal(5, view[1])
  end)

  it("overlapping_maps needs an overlap and a writer", function()
    q:map(buffer, "write", { size = 8 })
    raises("overlapping_maps", function() q:map(buffer, "read", { offset = 7, size = 2 }) end)
    raises("overlapping_maps", function() q:map(buffer:sub(0, 4), "write") end)
    assert_no_hazards(function()
      q:map(buffer, "write", { offset = 8, size = 8 })
      q:map(spare, "read")
      q:map(spare, "read")
    end)
  end)

  it("write_to_read_map covers every way to write", function()
    local mapped <close> = q:map(buffer, "read")
    for _, write in ipairs {
      function() mapped[1] = 1 end,
      function() mapped:slice(2, 3):fill(1) end,
      function() mapped:iota() end,
      function() mapped:random(1) end,
      function() mapped:set "a" end,
      function() q:read(spare, mapped) end,
      function() cl.copy(mapped, "a") end,
    } do
      raises("write_to_read_map", write)
    end
    assert_no_hazards(function() q:write(spare, mapped) end)
  end)

  it("map_pending lasts until the host synchronizes with the map", function()
    for _, synchronize in ipairs {
      function(m) m.event:wait() end,
      function() q:finish() end,
      function() q:read(spare, view) end,
      function(m)
        repeat
        until m.event:status() == "complete"
      end,
      function(m) other:marker({ wait = m.event }):wait() end,
    } do
      local mapped <close> = q:map(buffer, "read", later)
      other:finish()
      assert.matches("map_pending", tostring(mapped))
      raises("map_pending", function() return mapped[1] end)
      synchronize(mapped)
      assert.equal(0, mapped[1])
    end
  end)

  it("transfer_pending guards the bytes in flight, and no others", function()
    q:write(buffer, view:slice(1, 2), later)
    q:read(spare, view:slice(3, 4), later)
    assert_no_hazards(function() view[5] = view[1] end)
    raises("transfer_pending", function() view[2] = 1 end)
    raises("transfer_pending", function() return view[3] end)
    raises("transfer_pending", function() ctx:buffer(view, "copy_host_ptr") end)
  end)

  it("pinned staging is legal, and must stay mapped until the transfer ends", function()
    local staging = q:map(ctx:buffer(8, "alloc_host_ptr"), "write"):fill(3)
    local event = other:write(buffer, staging, later)
    raises("transfer_pending", function() staging:unmap() end)
    staging:unmap({ wait = event }):wait()
    assert.equal(3, helpers.read_contents(q, buffer)[8])
  end)

  it("a transfer from one of two overlapping read mappings blocks only that one's unmap", function()
    local whole, part = q:map(buffer, "read"), q:map(buffer, "read", { offset = 4, size = 8 })
    local event = other:write(spare, part, later)
    raises("transfer_pending", function() part:unmap() end)
    assert_no_hazards(function()
      whole:unmap()
      part:unmap { wait = event }
    end)
  end)

  it("unmapped_host_access lasts until a map or a read brings the bytes to the host", function()
    local over = ctx:buffer(view:slice(1, 4), "use_host_ptr")
    assert_no_hazards(function() view[5] = view[1] end)
    q:run(bump, 4, over):wait()
    raises("unmapped_host_access", function() return view[1] end)
    q:map(over, "read", { size = 4 }):unmap()
    assert.equal(1, view[1])
    q:map(over, "read", { offset = 4, size = 4, blocking = false }):unmap()
    raises("map_pending", function() return view[2] end)
    raises("unmapped_host_access", function() return view[3] end)
    q:read(over, view:slice(1, 4))
    assert.same({ 1, 1, 1, 1 }, view:slice(1, 4):totable())
  end)

  it("a host store to use_host_ptr memory is legal if a write transfers it before use", function()
    local part = view:slice(1, 4)
    local over = ctx:buffer(part, "use_host_ptr")
    local line = debug.getinfo(1, "l").currentline + 1
    part[2] = 9
    for _, dependent_action in ipairs {
      function() q:run(move, 4, over, spare) end,
      function() q:map(over, "read") end,
      function() q:copy(over, spare) end,
      function() q:read(over, part) end,
    } do
      raises(
        "unmapped_host_access",
        dependent_action,
        "hazard_spec.lua:" .. line .. ": conflicts",
        "no write has delivered"
      )
    end
    assert_no_hazards(function()
      q:copy(over, spare, { size = 4 })
      q:write(over, part)
      q:read(spare, part:slice(3, 3))
      q:write(over, part:slice(3, 3), { offset = 8 })
      part[4] = 1
      q:fill(over, 7, { type = "uint", offset = 12 })
    end)
    raises("unmapped_host_access", function() part[4] = 2 end, "not known to be complete")
    assert.same({ 0, 9, 0, 7 }, q:read(over, { type = "uint" }):totable())
  end)

  it("a failed store marks no byte dirty", function()
    local over = ctx:buffer(view, "use_host_ptr")
    raises("CL_INVALID_VALUE", function() view[1] = "x" end)
    raises("CL_INVALID_VALUE", function() view:set { 1, "x" } end)
    assert_no_hazards(function() q:copy(over, spare) end)
  end)

  it("stale bytes cite the command that wrote them", function()
    local a, b = ctx:buffer(view:slice(1, 4), "use_host_ptr"), ctx:buffer(view:slice(5, 8), "use_host_ptr")
    local line = debug.getinfo(1, "l").currentline + 1
    q:fill(a, "a")
    q:fill(a, "b", { offset = 8 })
    q:fill(b, "c"):wait()
    for element, lines_on in pairs { [1] = 0, [3] = 1, [5] = 2 } do
      raises("unmapped_host_access", function() return view[element] end, ":" .. line + lines_on .. ": conflicts")
    end
  end)

  it("shared_host_memory needs commands on two live buffers that overlap", function()
    local live_buffers = { ctx:buffer(view:slice(1, 4), "use_host_ptr") }
    q:fill(live_buffers[1], "a")
    local overlapping, disjoint =
      ctx:buffer(view:slice(4, 8), "use_host_ptr"), ctx:buffer(view:slice(9, 12), "use_host_ptr")
    raises("shared_host_memory", function() q:fill(overlapping, "b") end)
    assert_no_hazards(function() q:copy(live_buffers[1], disjoint) end)
    table.remove(live_buffers)
    assert_no_hazards(function() q:fill(overlapping, "b"):wait() end)
    local twin = cl.host("uint", 1)
    raises(
      "shared_host_memory",
      function() q:run(move, 1, ctx:buffer(twin, "use_host_ptr"), ctx:buffer(twin, "use_host_ptr")) end
    )
  end)

  it("access_against_flags is a write_only buffer for a parameter that only reads", function()
    local output = ctx:buffer(4, "write_only")
    raises("access_against_flags", function() q:run(move, 1, output, spare) end, "const uint *from")
    raises("access_against_flags", function() q:run(peek, 1, output, spare) end)
    assert_no_hazards(function() q:run(move, 1, buffer, output) end)
  end)

  it("a tolerated hazard leaves later checks correct", function()
    local reading = q:map(buffer, "read")
    local writing
    assert.equal(2, #ctx:tolerate(function()
      writing = q:map(buffer, "write")
      q:fill(buffer, "a")
    end))
    writing:unmap()
    raises("use_while_mapped", function() q:fill(buffer, "b") end, "mapped for reading")
    reading:unmap()
    raises("unordered_access", function() other:read(buffer, view) end)
    assert_no_hazards(function() q:read(buffer, view) end)
  end)

  it("unordered_access follows order through markers, barriers and the host", function()
    local third = ctx:queue()
    local written = q:run(bump, 1, buffer)
    raises("unordered_access", function() other:copy(buffer, spare) end)
    raises("unordered_access", function() other:migrate { buffer } end)
    assert_no_hazards(function()
      other:barrier { wait = third:marker { wait = written } }
      other:copy(buffer, spare)
      third:read(buffer, view)
      other:finish()
      q:run(bump, 1, buffer:sub(0, unit))
      other:run(bump, 1, buffer:sub(unit, unit))
    end)
  end)

  it("an out-of-order queue orders nothing by itself", function()
    if not helpers.device.out_of_order then
      return pending "the device has no out-of-order queues"
    end
    q = ctx:queue { out_of_order = true }
    q:fill(buffer, "a")
    q:marker()
    raises("unordered_access", function() q:read(buffer, view) end)
    q:barrier()
    assert_no_hazards(function() q:read(buffer, view, { wait = q:fill(buffer, "b") }) end)
    assert.equal("bbbb", view:slice(1, 1):bytes())
  end)

  it("an out-of-order queue lets commands overtake one that a user event blocks", function()
    if not helpers.device.out_of_order then
      return pending "the device has no out-of-order queues"
    end
    q = ctx:queue { out_of_order = true }
    local start = ctx:user_event()
    q:fill(buffer, "a", { wait = start })
    q:marker({ wait = other:marker() }):wait()
    q:map(spare, "read"):unmap():wait()
    q:barrier()
    q:barrier { wait = other:marker() }
    q:fill(buffer, "b")
    start:complete()
    q:finish()
    assert.equal("bbbb", helpers.read_contents(q, buffer):slice(1, 4):bytes())
  end)

  it("ctx:tolerate suppresses them, lists them, and keeps bounds and lifetimes", function()
    local mapped = q:map(buffer, "write", { type = "uint" })
    local found = ctx:tolerate(function()
      q:run(bump, 1, buffer):wait()
      raises("out_of_range", function() mapped[0] = 1 end)
    end)
    assert.same({ 1, "use_while_mapped" }, { #found, found[1].name })
    assert.matches("^spec/hazard_spec.lua:%d+: use_while_mapped: ", found[1].message)
    assert.equal(helpers.has_own_memory and 0 or 1, mapped[1])
    assert.has_error(function()
      ctx:tolerate(function() error("own", 0) end)
    end, "own")
    raises("use_while_mapped", function() q:run(bump, 1, buffer) end)
  end)
end)
