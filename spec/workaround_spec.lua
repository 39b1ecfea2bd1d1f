local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

-- Launches a kernel on the second half of a buffer, and returns the first number of each half.
local function bump_second_half(ctx)
  local q, half = ctx:queue(), ctx.device.alignment
  local parent = ctx:buffer(cl.host("uchar", 2 * half), "copy_host_ptr")
  q:run(ctx:program("kernel void k(global int *x) { *x += 1; }"):kernel "k", 1, parent:sub(half, half))
  local numbers = q:read(parent, { type = "int" })
  return { numbers[1], numbers[half // 4 + 1] }
end

describe("workarounds", function()
  it("are all in the manual, word for word #host", function()
    local rows = {}
    for i, each in ipairs(core.list_workarounds()) do
      rows[i] = ("| `%s` | %s | %s | %s |\n"):format(each.name, each.drivers, each.fault, each.action)
    end
    assert.equal(
      table.concat(rows),
      helpers.read_file("docs/drivers.md"):match "\n(| `rectangle_on_parents`.-\n)\n"
    )
  end)

  it("are counted and traced, on the drivers that need them", function()
    local ctx <close> = cl.context()
    local traced, counted = {}, {}
    local trace = cl.trace(function() assert.same({ 0, 1 }, bump_second_half(ctx)) end)
    for _, entry in ipairs(trace.entries) do
      if entry.kind == "workaround" then
        traced[entry.name] = (traced[entry.name] or 0) + 1
      end
    end
    for _, triggered in ipairs(ctx:workarounds()) do
      counted[triggered.name] = triggered.count
    end
    local expected = helpers.is_remote and { contents_sent_at_once = 1, sub_buffer_copied = 1 }
      or helpers.is_nvidia and { sub_buffer_kept = 1 }
      or {}
    assert.same(expected, counted)
    assert.same(expected, traced)
  end)

  it("copy disjoint rectangles that a driver reports as overlapping", function()
    local ctx <close> = cl.context()
    local q, buffer = ctx:queue(), ctx:buffer(cl.host("uchar", 64):iota(0), "copy_host_ptr")
    q:copy_rect(buffer, buffer, { region = { 6 }, src_origin = { 3 }, dst_origin = { 14 } })
    assert.same({ 3, 4, 5, 6, 7, 8 }, q:read(buffer, { offset = 14, size = 6 }):totable())
  end)

  it("leave a rectangle's origins and pitches unchanged when turned off", function()
    if helpers.is_nvidia then
      return pending "this driver rejects some legal rectangles"
    end
    local ctx <close> = cl.context { workarounds = false }
    local q, buffer = ctx:queue(), ctx:buffer(cl.host("uchar", 256):iota(0), "copy_host_ptr")
    -- PoCL 3.1 accepts these origins, but not the equivalent {5, 1, 1} and {0, 0, 3}.
    local pitch = { 7, 14 }
    local options =
      { region = 4, src_origin = { 5, 3 }, dst_origin = { 7, 5 }, src_pitch = pitch, dst_pitch = pitch }
    q:copy_rect(buffer, buffer, options)
    assert.same({ 26, 27, 28, 29 }, q:read(buffer, { offset = 42, size = 4 }):totable())
  end)

  it("can be turned off, which shows PoCL-Remote's fault with sub-buffers as plain C does", function()
    if helpers.is_nvidia then
      return pending "without its workaround, this driver can crash when the sub-buffer is released"
    end
    local ctx <close> = cl.context { workarounds = false }
    local numbers = bump_second_half(ctx)
    assert.same({}, ctx:workarounds())
    assert.equal(helpers.is_remote, numbers[2] ~= 1)
    assert.equal(
      table.concat(numbers, " ") .. "\n",
      helpers.run_shell(helpers.compile_program "spec/programs/sub_buffer.c", { env = helpers.WITHOUT_LEAK_CHECK }).out
    )
  end)
end)
