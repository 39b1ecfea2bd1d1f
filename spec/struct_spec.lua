local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

local Bits = {
  size = 4,
  alignment = 4,
  is_union = true,
  fields = { { name = "u", type = "uint", offset = 0 }, { name = "f", type = "float", offset = 0 } },
}
local Particle = core.make_type {
  name = "Particle",
  size = 48,
  alignment = 16,
  fields = {
    { name = "position", type = "float3", offset = 0 },
    { name = "id", type = "short", offset = 17 },
    { name = "history", type = { element = "int", length = 3 }, offset = 20 },
    { type = Bits, offset = 32 },
  },
}

describe("composite types #host", function()
  it("print their fields and padding", function()
    assert.matches("17 +2  short id\n +19 +1  %(padding%)\n +20 +12  int%[3%] history", tostring(Particle))
    assert.same(
      { 48, 16, "f", 32 },
      { Particle.size, Particle.alignment, Particle.fields[5].name, Particle.fields[5].offset }
    )
  end)

  it("read and write fields in place", function()
    local view = cl.host(Particle, { { id = 1 }, { position = { 1, 2, 3 }, history = { 4, 5, 6 }, f = 1 } })
    view[1].position.y, view[1].history[3] = 2.5, -7
    assert.same({ 2.5, -7 }, { string.unpack("=f", view:bytes(), 5), (string.unpack("=i4", view:bytes(), 29)) })
    assert.same({ 3, 5, 0x3F800000, 3 }, { view[2].position.z, view[2].history[2], view[2].u, #view[2].history })
    view[1] = view[2]
    view[2] = { id = 9 }
    assert.equal("Particle {position = {0, 0, 0}, id = 9, history = {0, 0, 0}, u = 0, f = 0}", tostring(view[2]))
    local names = {}
    for name in pairs(view[1]) do
      table.insert(names, name)
    end
    assert.same({ "position", "id", "history", "u", "f" }, names)
    view[1].u = 0x7F800001
    assert.equal(view:bytes(), cl.host(Particle, view:totable()):bytes())
    assert.matches("%[2%]%.id  0  %->  9", tostring(view:diff(cl.host(view.type, 2))))
  end)

  it("are exchanged and sorted like tables", function()
    local view, other =
      cl.host(Particle, { { id = 1, position = 1 }, { id = 2 } }), cl.host(Particle, { { id = 3 } })
    view[1], view[2] = view[2], view[1]
    local kept = view[1]
    view[1] = other[1]
    other[1] = kept
    view[1].position, view[2].position = view[2].position, view[1].position
    assert.same({ 3, 1, 2, 1 }, { view[1].id, view[2].id, other[1].id, view[1].position.x })

    local rows = cl.host("uchar4", { { 1 }, { 2 } }):reshape { 2, 1 }
    rows:row(0)[1], rows:row(1)[1] = rows:row(1)[1], rows:row(0)[1]
    assert.equal("\2\0\0\0\1\0\0\0", rows:bytes())

    local pairs_view = cl.host("int2", 500)
    for i = 1, #pairs_view do
      pairs_view[i] = { i * i * 7919 % 41, i % 3 }
    end
    local function is_less(a, b) return a[1] < b[1] or a[1] == b[1] and a[2] < b[2] end
    local expected = pairs_view:totable()
    table.sort(expected, is_less)
    table.sort(pairs_view, is_less)
    assert.same(expected, pairs_view:totable())
  end)

  it("reject any other use of a value that has been overwritten", function()
    local view = cl.host(Particle, { { id = 1 }, { id = 2 }, { id = 3 } })
    for _, action in ipairs {
      function()
        view[1], view[2], view[3] = view[2], view[3], view[1]
      end,
      function()
        view[2], view[1] = view[1], { id = 7 }
      end,
      function()
        view[2].position, view[1] = view[1].position, { id = 7 }
      end,
      function()
        local key = view[2]
        view[2] = view[1]
        assert.is_number(view[1].id)
        view[1] = key
      end,
    } do
      assert.error_matches(action, "refers to element %d of a view, which has been overwritten")
    end
    local first = view[1]
    first.id, first.position = 8, { 1, 2, 3 }
    view[1], view[2], view[3] = first, first, first
    assert.same({ 8, 8, 8 }, view:select_field("id"):totable())
  end)

  it("reject wrong names and values, and then store nothing", function()
    local view = cl.host(Particle, 3):fill { id = 5 }
    local before = view:bytes()
    helpers.assert_raises("CL_INVALID_VALUE", function() return view[1].mass end, "position, id, history, u, f")
    helpers.assert_raises("out_of_range", function() view[1].history[0] = 1 end)
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() view[1] = { id = 1, history = { 1, 0.5 } } end,
      "history[2]"
    )
    helpers.assert_raises(
      "CL_INVALID_VALUE",
      function() view:set { { id = 1 }, { id = 1 << 20 } } end,
      "id of element 2"
    )
    helpers.assert_raises("CL_INVALID_VALUE", function() view:sum() end, "select_field")
    assert.equal(before, view:bytes())
    assert.same({ 5, 5, 5 }, view:select_field("id"):totable())
  end)

  it("select and compare fields of large and shaped views", function()
    local count = 200000
    local view = cl.host(Particle, count):fill { position = { 1, 2, 3 } }
    view:select_field("history[2]"):iota()
    assert.same({ count - 1, 6 * count }, { view[count].history[2], view:select_field("position"):sum() })
    assert.equal(1, view:select_field("position"):min())
    assert.equal(1002, view:reshape({ 200, 1000 }):select_field("history"):select_field("[2]"):row(1)[3])
    local copy = view:snapshot()
    copy[150000].position.z = 3.01
    assert.same({ 150000, 150000 }, { view:mismatch(copy), view:mismatch(copy, {}) })
    assert.is_nil(view:mismatch(copy, { absolute = 0.1 }))
    assert.same({ 1, 2, 3 }, copy:select_field("position"):convert("uchar3"):slice(150000):slice(1, 1):totable()[1])
  end)

  it("convert between all scalar types, within their ranges", function()
    for _, from in ipairs(core.types) do
      for _, to in ipairs(core.types) do
        assert.same(cl.host(to, 128):iota():totable(), cl.host(from, 128):iota():convert(to):totable())
      end
    end
    assert.same({ 0, 255 }, cl.host("float", { -0.9, 255.9 }):convert("uchar"):totable())
    assert.equal(-(1 << 31), cl.host("float", { -2 ^ 31 }):convert("int")[1])
    for _, case in ipairs {
      { "float", 256, "uchar" },
      { "float", -1, "uint" },
      { "float", 2 ^ 31, "int" },
      { "half", 0 / 0, "int" },
      { "double", 2 ^ 64, "ulong" },
      { "ulong", -1, "long" },
      { "char", -1, "ulong" },
      { "int", -129, "char" },
    } do
      local view = cl.host(case[1], 5000)
      view[4321] = case[2]
      helpers.assert_raises("CL_INVALID_VALUE", function() view:convert(case[3]) end, "element 4321")
    end
  end)

  it("round bfloat16 to the nearest even", function()
    local view = cl.host("bfloat16", { 1 + 2 ^ -8, 1 + 3 * 2 ^ -8, 2 ^ -133, -1e39 })
    assert.same({ 0x3F80, 0x3F82, 1, 0xFF80 }, view:as("ushort"):totable())
    assert.same({ -math.huge, 1 + 2 ^ -6 }, { view:min(), view:max() })
    assert.is_nil(view:slice(1, 2):mismatch({ 1, 1.01 }, { ulps = 1 }))
    view = cl.host("bfloat16", 10000):random(1)
    assert(view:max() < 1 and math.abs(view:sum() - 5000) < 200)
  end)
end)

describe("a field reference", function()
  it("has hazards only in its own bytes", function()
    local ctx <close> = cl.context()
    local q, buffer, view = ctx:queue(), ctx:buffer(12), cl.host(Particle, 2)
    q:fill(buffer, 0)
    q:read(buffer, view:as("int", 20, 3), { blocking = false })
    view[1].id = 4
    assert.equal(4, view:select_field("id"):sum())
    assert.has_error(function() return view[1].history[1] end)
    assert.matches("not readable now", tostring(view[1]))
    q:finish()
    assert.equal(0, view[1].history[1])
  end)

  it("has the checks of its mapping, and keeps it alive", function()
    local ctx <close> = cl.context()
    local q, buffer = ctx:queue(), ctx:buffer(96)
    q:write(buffer, { { id = 1 }, { id = 2, history = { 3 } } }, { type = Particle })
    local mapping = q:map(buffer, "read", { type = Particle })
    local history = mapping[2].history
    assert.equal(3, history[1])
    assert.has_error(function() history[1] = 4 end)
    mapping:release()
    helpers.assert_raises("use_after_unmap", function() return history[1] end)
    q:fill(buffer, { 1, 2 }, { type = "int2" })
    history = q:read(buffer, { type = Particle })[2].history
    collectgarbage()
    assert.same({ 2, 1, 2 }, { history[1], history[2], history[3] })
  end)
end)
